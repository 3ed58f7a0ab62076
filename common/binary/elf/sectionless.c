/* Finds the dynamic symbols and unwind tables of a binary whose section headers are gone. */
#include <dwarf.h>
#include <elf.h>

#include "common/base/cursor.h"
#include "common/binary/elf/headers.h"

#define MAX_DYNAMIC_BYTES 4096

/* The section ends at `end_vaddr` or with its segment, whichever comes first. */
static struct error *add_section(struct binary *binary, struct section section, uint64_t end_vaddr)
{
	vector_for_each(segment, &binary->segments) {
		uint64_t inside = section.elf_vaddr - segment->elf_vaddr;
		if (inside < segment->file_size) {
			section.file_offset = segment->file_offset + inside;
			section.size =
				MIN(segment->file_size - inside, end_vaddr - section.elf_vaddr);
		}
	}
	section.flags = SHF_ALLOC;
	TRY_ALLOC(vector_push(&binary->sections, section));
	return NULL;
}

static bool locates_table(uint64_t tag)
{
	return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM ||
	       tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA || tag == DT_REL;
}

static struct error *infer_symbols(struct binary *binary, const struct segment *dynamic)
{
	uint8_t bytes[MAX_DYNAMIC_BYTES];
	size_t size = MIN(dynamic->file_size, sizeof(bytes));
	if (!TRY_OPTIONAL(binary_read(binary, dynamic->file_offset, size, bytes)))
		return NULL;

	uint64_t values[DT_NUM] = { 0 };
	AUTO_VECTOR u64_vector tables = { 0 };
	for (struct cursor cur = cursor_of(span_of(bytes, size)); cursor_remaining(&cur);) {
		uint64_t tag = binary->is_64_bit ? cursor_u64(&cur) : cursor_u32(&cur);
		uint64_t value = binary->is_64_bit ? cursor_u64(&cur) : cursor_u32(&cur);
		if (tag < DT_NUM)
			values[tag] = value;
		if (locates_table(tag))
			TRY_ALLOC(vector_push(&tables, value));
	}
	if (!values[DT_SYMTAB] || !values[DT_STRTAB])
		return NULL;

	/* Nothing states the number of symbols, but another table always follows them. */
	uint64_t end_vaddr = UINT64_MAX;
	vector_for_each(table, &tables) {
		if (*table > values[DT_SYMTAB])
			end_vaddr = MIN(end_vaddr, *table);
	}
	struct section strings = { ".dynstr", SHT_STRTAB, .elf_vaddr = values[DT_STRTAB] };
	struct section symbols = { ".dynsym", SHT_DYNSYM, .link = binary->sections.count,
				   .elf_vaddr = values[DT_SYMTAB] };
	TRY(add_section(binary, strings, values[DT_STRTAB] + values[DT_STRSZ]));
	return add_section(binary, symbols, end_vaddr);
}

static struct error *infer_eh_frame(struct binary *binary, const struct segment *segment)
{
	struct {
		uint8_t version, pointer_encoding, count_encoding, table_encoding;
		int32_t distance;
	} start;
	if (segment->file_size < sizeof(start) ||
	    !TRY_OPTIONAL(binary_read(binary, segment->file_offset, sizeof(start), &start)) ||
	    start.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return NULL;

	struct section header = { ".eh_frame_hdr", SHT_PROGBITS, .elf_vaddr = segment->elf_vaddr };
	struct section frames = { ".eh_frame", SHT_PROGBITS,
				  .elf_vaddr = segment->elf_vaddr + 4 + start.distance };
	TRY(add_section(binary, header, segment->elf_vaddr + segment->file_size));
	return add_section(binary, frames, UINT64_MAX);
}

struct error *binary_infer_sections(struct binary *binary, const struct segment *dynamic,
				    const struct segment *eh_frame_header)
{
	TRY(infer_symbols(binary, dynamic));
	return infer_eh_frame(binary, eh_frame_header);
}
