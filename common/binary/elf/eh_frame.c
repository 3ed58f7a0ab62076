#include "common/binary/elf/eh_frame.h"

#include <dwarf.h>

/* The halves of a DW_EH_PE encoding: the number's format, and what it is relative to. */
#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70
#define INDEX_VERSION 1

/* A number in one of the DW_EH_PE formats, before anything is added to it. */
static uint64_t read_encoded(const struct eh_frame *section, struct cursor *cur, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return section->is_64_bit ? cursor_u64(cur) : cursor_u32(cur);
	case DW_EH_PE_udata4:
		return cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cur);
	default:
		cur->failed = true;
		return 0;
	}
}

/* How the FDEs that use this CIE encode their addresses. */
static uint8_t address_encoding(const struct eh_frame *section, const Dwarf_CIE *cie)
{
	struct cursor cur = cursor_of(span_of(cie->augmentation_data, cie->augmentation_data_size));
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&cur);
		if (*letter == 'L')
			cursor_u8(&cur);
		if (*letter == 'P')
			read_encoded(section, &cur, cursor_u8(&cur));
	}
	return DW_EH_PE_absptr;
}

static bool read_entry(const struct eh_frame *section, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *ret)
{
	const uint8_t ident[EI_NIDENT] = {
		[EI_CLASS] = section->is_64_bit ? ELFCLASS64 : ELFCLASS32, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)section->bytes.data, .d_size = section->bytes.size };
	bool found = offset < data.d_size &&
		     dwarf_next_cfi(ident, &data, !section->is_debug_frame, offset, next, ret) == 0;
	*next = found ? *next : UINT64_MAX;
	return found;
}

bool eh_frame_read(const struct eh_frame *section, uint64_t *offset, struct eh_function *ret)
{
	Dwarf_CFI_Entry own, common;
	Dwarf_Off after_common;
	if (!read_entry(section, *offset, offset, &own) || dwarf_cfi_cie_p(&own) ||
	    !read_entry(section, own.fde.CIE_pointer, &after_common, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	ret->cie = common.cie;
	uint8_t encoding = address_encoding(section, &ret->cie);
	struct cursor cur = cursor_of(span_of(own.fde.start, own.fde.end - own.fde.start));
	ret->elf_vaddr = read_encoded(section, &cur, encoding);
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		ret->elf_vaddr += section->elf_vaddr + (own.fde.start - section->bytes.data);
	size_t size_position = cur.position;
	ret->size = read_encoded(section, &cur, encoding);
	ret->size_field = span_of(own.fde.start + size_position, cur.position - size_position);
	if (ret->cie.augmentation[0] == 'z')
		cursor_bytes(&cur, cursor_varint(&cur));
	ret->instructions = cursor_rest(&cur);
	return !cur.failed;
}

/* The index is a sorted list of these, each an offset from the start of the index. */
struct index_entry {
	int32_t function;
	int32_t fde;
};

static struct index_entry entry_at(struct span entries, size_t position)
{
	uint64_t word = span_u64_at(entries, position);
	return (struct index_entry){ (int32_t)word, (int32_t)(word >> 32) };
}

bool eh_frame_find(const struct eh_frame *section, const struct eh_frame *index, uint64_t elf_vaddr,
		   struct eh_function *ret)
{
	struct cursor cur = cursor_of(index->bytes);
	uint8_t version = cursor_u8(&cur), pointer_encoding = cursor_u8(&cur);
	uint8_t count_encoding = cursor_u8(&cur), entry_encoding = cursor_u8(&cur);
	read_encoded(index, &cur, pointer_encoding);
	uint64_t count = read_encoded(index, &cur, count_encoding);
	struct span entries = cursor_array(&cur, count, sizeof(struct index_entry));
	/* Every linker uses this encoding. */
	if (!entries.size || version != INDEX_VERSION ||
	    entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;

	int64_t wanted = (int64_t)(elf_vaddr - index->elf_vaddr);
	size_t first = 0;
	for (; count > 1; count -= count / 2)
		first += entry_at(entries, first + count / 2).function <= wanted ? count / 2 : 0;
	uint64_t offset = index->elf_vaddr + entry_at(entries, first).fde - section->elf_vaddr;
	return eh_frame_read(section, &offset, ret) && elf_vaddr - ret->elf_vaddr < ret->size;
}
