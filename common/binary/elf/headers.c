#include "common/binary/elf/headers.h"

#include <errno.h>
#include <gelf.h>

#include "common/base/cursor.h"
#include "common/binary/elf/image.h"

#define MAX_NOTE_BYTES 4096

static enum arch arch_of(const GElf_Ehdr *header)
{
	switch (header->e_machine) {
	case EM_X86_64:
		return ARCH_X86_64;
	case EM_386:
		return ARCH_X86_32;
	case EM_AARCH64:
		return ARCH_ARM64;
	case EM_ARM:
		return ARCH_ARM32;
	default:
		return ARCH_UNKNOWN;
	}
}

struct identity notes_build_id(struct span notes)
{
	for (struct cursor cur = cursor_of(notes); cursor_remaining(&cur);) {
		Elf64_Nhdr note = CURSOR_READ(&cur, Elf64_Nhdr);
		struct span owner = cursor_bytes(&cur, align_up(note.n_namesz, 4));
		struct span id = cursor_bytes(&cur, note.n_descsz);
		cursor_bytes(&cur, -note.n_descsz & 3);
		if (note.n_type == NT_GNU_BUILD_ID && span_equal(owner, span_of("GNU", 4)))
			return identity_of(IDENTITY_BUILD_ID, id);
	}
	return (struct identity){ 0 };
}

static struct error *read_build_id(struct binary *binary, uint64_t file_offset, uint64_t size)
{
	uint8_t notes[MAX_NOTE_BYTES];
	size = MIN(size, sizeof(notes));
	if (binary->identity.kind == IDENTITY_NONE &&
	    TRY_OPTIONAL(binary_read(binary, file_offset, size, notes)))
		binary->identity = notes_build_id(span_of(notes, size));
	return NULL;
}

static struct error *read_sections(struct binary *binary, Elf *elf)
{
	size_t count, names_index;
	errno = 0;
	if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names_index) != 0 ||
	    count > BINARY_MAX_HEADERS)
		return error_if_errno_is_shortage(binary->path);

	GElf_Shdr header;
	if (!count || !gelf_getshdr(elf_getscn(elf, names_index), &header) ||
	    header.sh_size > MIN(binary->size, 64 * MIB))
		return error_if_errno_is_shortage(binary->path);
	size_t names_size = header.sh_size;
	char *names = arena_alloc(&binary->names, names_size + 1);
	TRY_ALLOC(names);
	if (!TRY_OPTIONAL(binary_read(binary, header.sh_offset, names_size, names)))
		return NULL;

	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
		struct section section = {
			.name = names + MIN(header.sh_name, names_size),
			.type = header.sh_type,
			.link = header.sh_link,
			.flags = header.sh_flags,
			.elf_vaddr = header.sh_addr,
			.file_offset = header.sh_offset,
			.size = header.sh_size,
			.entry_size = header.sh_entsize,
		};
		TRY_ALLOC(vector_push(&binary->sections, section));
		if (section.type == SHT_NOTE)
			TRY(read_build_id(binary, section.file_offset, section.size));
		if (section.type == SHT_NOBITS && strcmp(section.name, ".text") == 0)
			binary->debug_only = true;
	}
	return NULL;
}

static struct error *read_segments(struct binary *binary, Elf *elf)
{
	struct segment dynamic = { 0 }, eh_frame_header = { 0 };
	GElf_Phdr header;
	/* The first call reads them all. */
	errno = 0;
	if (!gelf_getphdr(elf, 0, &header))
		TRY(error_if_errno_is_shortage(binary->path));
	for (int i = 0; i < BINARY_MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
		struct segment segment = {
			.file_offset = header.p_offset,
			.file_size = header.p_filesz,
			.elf_vaddr = header.p_vaddr,
			.memory_size = header.p_memsz,
			.alignment = header.p_align,
			.executable = header.p_flags & PF_X,
		};
		if (header.p_type == PT_LOAD)
			TRY_ALLOC(vector_push(&binary->segments, segment));
		else if (header.p_type == PT_NOTE)
			TRY(read_build_id(binary, header.p_offset, header.p_filesz));
		else if (header.p_type == PT_DYNAMIC)
			dynamic = segment;
		else if (header.p_type == PT_GNU_EH_FRAME)
			eh_frame_header = segment;
	}
	if (binary->sections.count)
		return NULL;
	return binary_infer_sections(binary, &dynamic, &eh_frame_header);
}

/* Before Linux 6.1, `perf inject --jit` wrote its files without program headers. */
static struct error *infer_code_segment(struct binary *binary)
{
	const struct section *text = binary_section(binary, ".text");
	if (binary->segments.count || binary->elf_type != ET_DYN || !text)
		return NULL;
	TRY_ALLOC(vector_push(&binary->segments, (struct segment){ .file_offset = text->file_offset,
								   .file_size = text->size,
								   .elf_vaddr = text->elf_vaddr,
								   .memory_size = text->size,
								   .executable = true }));
	return NULL;
}

/*
 * objcopy gives the segments of a debug file new offsets and no bytes (eu-strip leaves them be).
 * Linkers put each segment at the first free offset that agrees with its address modulo its
 * alignment, so the offsets in the binary can be worked out again.
 */
static void restore_segment_offsets(struct binary *binary)
{
	bool emptied = false;
	vector_for_each(segment, &binary->segments)
		emptied |= segment->executable && segment->file_size < segment->memory_size;
	if (!emptied)
		return;

	uint64_t free_offset = 0;
	vector_for_each(segment, &binary->segments) {
		uint64_t padding = (segment->elf_vaddr - free_offset) % MAX(segment->alignment, 1);
		segment->file_offset = free_offset + padding;
		segment->file_size = segment->memory_size;
		free_offset = segment->file_offset + segment->file_size;
	}
}

struct error *binary_read_headers(struct binary *binary)
{
	elf_version(EV_CURRENT);
	errno = 0;
	AUTO_ELF Elf *elf = binary->memory ? elf_memory((char *)binary->memory, binary->size)
					   : elf_begin(binary->fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
		return error_if_errno_is_shortage(binary->path)
			       ?: error_new("%s is not an ELF file", binary->path);
	if (header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s is a big-endian ELF file, which pmrec cannot read",
				 binary->path);

	binary->arch = arch_of(&header);
	binary->elf_type = header.e_type;
	binary->elf_machine = header.e_machine;
	binary->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	binary->entry_vaddr = header.e_entry;
	TRY(read_sections(binary, elf));
	TRY(read_segments(binary, elf));
	TRY(infer_code_segment(binary));
	if (binary->debug_only)
		restore_segment_offsets(binary);
	return NULL;
}
