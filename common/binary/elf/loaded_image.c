#include "common/binary/elf/loaded_image.h"

#include <elf.h>

#include "common/base/buffer.h"
#include "common/binary/elf/open.h"

#define MAX_PROGRAM_HEADERS 32
#define MAX_IMAGE_SIZE (512 * MIB)
/* lld and mold leave up to this much between segments in memory, and nothing in the file. */
#define MAX_SEGMENT_GAP (2 * MIB)

struct loaded_library {
	int memory_fd;
	uint64_t page_size;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_PROGRAM_HEADERS];
	/* What the loader added to every address. */
	uint64_t bias;
};

static bool read_memory(const struct loaded_library *library, uint64_t runtime_addr, size_t size,
			void *ret)
{
	return pread(library->memory_fd, ret, size, (off_t)runtime_addr) == (ssize_t)size;
}

/* Whether the headers at `base` are those of the library that `code` is a segment of. */
static bool read_headers(struct loaded_library *library, uint64_t base, struct loaded_code code)
{
	const Elf64_Ehdr *header = &library->header;
	if (!read_memory(library, base, sizeof(*header), &library->header) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > MAX_PROGRAM_HEADERS ||
	    !read_memory(library, base + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
			 library->segments))
		return false;
	uint64_t page_mask = ~(library->page_size - 1);
	for (size_t i = 0; i < header->e_phnum; i++) {
		const Elf64_Phdr *segment = &library->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_offset == 0)
			library->bias = base - segment->p_vaddr;
		if (segment->p_flags & PF_X &&
		    (segment->p_offset & page_mask) == code.file_offset &&
		    ((library->bias + segment->p_vaddr) & page_mask) == code.runtime_addr)
			return true;
	}
	return false;
}

static bool find_headers(struct loaded_library *library, struct loaded_code code)
{
	for (uint64_t gap = 0; gap <= MAX_SEGMENT_GAP; gap += library->page_size) {
		if (read_headers(library, code.runtime_addr - code.file_offset - gap, code))
			return true;
	}
	return false;
}

/* glibc adds the bias to the addresses in the dynamic section, and musl does not. */
static void undo_relocation(const struct loaded_library *library, uint8_t *entries, size_t size)
{
	Elf64_Dyn entry;
	for (size_t at = 0; at + sizeof(entry) <= size; at += sizeof(entry)) {
		memcpy(&entry, entries + at, sizeof(entry));
		if (entry.d_un.d_ptr - library->bias < MAX_IMAGE_SIZE)
			entry.d_un.d_ptr -= library->bias;
		memcpy(entries + at, &entry, sizeof(entry));
	}
}

/* The program's own data is left out: it is of no use, and may be private. */
static bool is_wanted(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_DYNAMIC ||
	       (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W));
}

static struct error *copy_segment(const struct loaded_library *library, const Elf64_Phdr *segment,
				  struct buffer *image)
{
	if (segment->p_offset > MAX_IMAGE_SIZE || segment->p_filesz > MAX_IMAGE_SIZE)
		return error_new("it is too large to be read from memory");
	size_t end = segment->p_offset + segment->p_filesz;
	if (end > image->size) {
		size_t added = end - image->size;
		uint8_t *room = buffer_extend(image, added);
		TRY_ALLOC(room);
		memset(room, 0, added);
	}
	uint8_t *place = image->data + segment->p_offset;
	if (!read_memory(library, library->bias + segment->p_vaddr, segment->p_filesz, place))
		return error_new("it is no longer loaded");
	if (segment->p_type == PT_DYNAMIC)
		undo_relocation(library, place, segment->p_filesz);
	return NULL;
}

struct error *binary_open_loaded(int memory_fd, struct loaded_code code, const char *path,
				 struct binary **ret)
{
	struct loaded_library library = { memory_fd, .page_size = sysconf(_SC_PAGESIZE) };
	if (!find_headers(&library, code))
		return error_new("%s is not loaded as a 64-bit library", path);
	AUTO_BUFFER struct buffer image = { 0 };
	buffer_put(&image, &library.header, sizeof(library.header));
	TRY(buffer_check(&image));
	for (size_t i = 0; i < library.header.e_phnum; i++) {
		if (is_wanted(&library.segments[i]))
			TRY(error_wrap(copy_segment(&library, &library.segments[i], &image), "%s",
				       path));
	}
	/* Section headers are never loaded. */
	library.header.e_shoff = 0;
	library.header.e_shnum = library.header.e_shstrndx = 0;
	memcpy(image.data, &library.header, sizeof(library.header));
	return binary_open_memory(buffer_span(&image), path, ret);
}
