/* Lists the functions in .eh_frame, which even a stripped binary keeps. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/base/map.h"
#include "common/binary/elf/section.h"
#include "common/binary/elf/symbol_list.h"

/* A number in one of the DW_EH_PE formats, before anything is added to it. */
static uint64_t read_encoded(const struct binary *binary, struct cursor *cur, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return binary->is_64_bit ? cursor_u64(cur) : cursor_u32(cur);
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
static uint8_t address_encoding(const struct binary *binary, const Dwarf_CIE *cie)
{
	struct cursor cur = cursor_of(span_of(cie->augmentation_data, cie->augmentation_data_size));
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&cur);
		if (*letter == 'L')
			cursor_u8(&cur);
		if (*letter == 'P')
			read_encoded(binary, &cur, cursor_u8(&cur));
	}
	return DW_EH_PE_absptr;
}

struct error *symbol_list_unwind_ranges(const struct binary *binary, symbol_vector *ret)
{
	const struct section *section = binary_section(binary, ".eh_frame");
	AUTO_ARENA struct arena scratch = { 0 };
	struct span bytes;
	TRY(section_load(binary, section, &scratch, &bytes));

	const uint8_t ident[EI_NIDENT] = {
		[EI_CLASS] = binary->is_64_bit ? ELFCLASS64 : ELFCLASS32, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)bytes.data, .d_size = bytes.size };
	AUTO_MAP struct map encodings = { 0 };
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off offset = 0, next;
	     dwarf_next_cfi(ident, &data, true, offset, &next, &entry) == 0; offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			TRY_ALLOC(
				map_put(&encodings, offset, address_encoding(binary, &entry.cie)));
			continue;
		}
		uint8_t encoding = map_get(&encodings, entry.fde.CIE_pointer);
		struct cursor cur =
			cursor_of(span_of(entry.fde.start, entry.fde.end - entry.fde.start));
		uint64_t elf_vaddr = read_encoded(binary, &cur, encoding);
		if ((encoding & 0x70) == DW_EH_PE_pcrel)
			elf_vaddr += section->elf_vaddr + (entry.fde.start - bytes.data);
		struct symbol range = { .size = read_encoded(binary, &cur, encoding), .name = "" };
		if (!cur.failed && range.size && range.size <= binary->size &&
		    binary_vaddr_to_offset(binary, elf_vaddr, &range.offset))
			TRY_ALLOC(vector_push(ret, range));
	}
	return NULL;
}
