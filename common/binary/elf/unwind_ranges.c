/* Lists the functions in .eh_frame, which even a stripped binary keeps. */
#include "common/binary/elf/eh_frame.h"
#include "common/binary/elf/section.h"
#include "common/binary/elf/symbol_list.h"

struct error *symbol_list_unwind_ranges(const struct binary *binary, symbol_vector *ret)
{
	const struct section *section = binary_section(binary, ".eh_frame");
	AUTO_ARENA struct arena scratch = { 0 };
	struct eh_frame frames = { .elf_vaddr = section ? section->elf_vaddr : 0,
				   .is_64_bit = binary->is_64_bit };
	TRY(section_load(binary, section, &scratch, &frames.bytes));
	for (uint64_t offset = 0; offset < frames.bytes.size;) {
		struct eh_function function;
		if (!eh_frame_read(&frames, &offset, &function))
			continue;
		struct symbol range = { .size = function.size, .name = "" };
		if (range.size && range.size <= binary->size &&
		    binary_vaddr_to_offset(binary, function.elf_vaddr, &range.offset))
			TRY_ALLOC(vector_push(ret, range));
	}
	return NULL;
}
