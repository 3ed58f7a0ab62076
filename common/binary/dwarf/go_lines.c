#include "common/binary/dwarf/go_lines.h"

#define MAX_INLINE_DEPTH 64

struct error *go_lines_resolve(const struct go_table *table, uint64_t elf_vaddr,
			       enum source_detail detail, struct arena *storage,
			       struct source_chain *ret)
{
	*ret = (struct source_chain){ 0 };
	struct go_function function;
	if (!go_table_find(table, elf_vaddr, &function))
		return NULL;
	struct source_frame frames[MAX_INLINE_DEPTH];
	size_t count = 0;
	for (struct go_position position = { .call_vaddr = elf_vaddr }; position.call_vaddr;) {
		bool is_whole = go_position_at(table, &function, position.call_vaddr, &position);
		frames[count++] = (struct source_frame){ position.function, position.file,
							 position.line, position.first_line };
		if (detail == SOURCE_LINES || !is_whole || count == MAX_INLINE_DEPTH) {
			frames[0].function = NULL;
			count = 1;
			break;
		}
	}
	TRY_ALLOC(ret->frames = arena_alloc(storage, count * sizeof(*frames)));
	memcpy((void *)ret->frames, frames, count * sizeof(*frames));
	ret->count = count;
	return NULL;
}
