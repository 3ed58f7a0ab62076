#include "common/binary/go/pclntab.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define POINTER_SIZE 8
/* Which of a function's extra tables, and of its extra data, are about inlined calls. */
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3
#define NO_FUNCTION_DATA UINT32_MAX

/* runtime.pcHeader */
struct table_header {
	uint32_t magic;
	uint8_t zeros[2], address_step, pointer_size;
	uint64_t function_count, file_count, text_vaddr;
	uint64_t names, unit_files, file_names, value_tables, functions;
};

/* The start of runtime._func. */
struct function_record {
	uint32_t entry, name, argument_size, defer_return;
	uint32_t frame_sizes, files, lines, table_count, first_unit_file;
};

/* runtime.inlinedCall, until Go 1.19 and since. */
struct old_inlined_call {
	uint32_t parent_and_kind, file, line, name, call_offset;
};

struct inlined_call {
	uint32_t kind, name, call_offset, first_line;
};

bool go_table_recognize(struct span bytes)
{
	struct cursor cur = cursor_of(bytes);
	uint32_t magic = cursor_u32(&cur);
	uint16_t zeros = cursor_u16(&cur);
	return (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) && !zeros && cursor_u8(&cur) &&
	       cursor_u8(&cur) == POINTER_SIZE;
}

static struct cursor cursor_at(struct span bytes, uint64_t offset)
{
	struct cursor cur = cursor_of(bytes);
	cursor_seek(&cur, offset);
	return cur;
}

static struct span rest_from(struct span bytes, uint64_t offset)
{
	struct cursor cur = cursor_at(bytes, offset);
	return cursor_rest(&cur);
}

bool go_table_init(struct go_table *table, struct span bytes)
{
	struct cursor cur = cursor_of(bytes);
	struct table_header header = CURSOR_READ(&cur, struct table_header);
	struct span functions = rest_from(bytes, header.functions);
	/* The index has two words for each function, and then the end of the last. */
	if (cur.failed || !go_table_recognize(bytes) ||
	    header.function_count >= functions.size / sizeof(uint64_t))
		return false;
	*table = (struct go_table){
		.function_count = header.function_count,
		.has_start_lines = header.magic == MAGIC_GO_1_20,
		.address_step = header.address_step,
		.names = rest_from(bytes, header.names),
		.unit_files = rest_from(bytes, header.unit_files),
		.file_names = rest_from(bytes, header.file_names),
		.value_tables = rest_from(bytes, header.value_tables),
		.functions = functions,
	};
	return true;
}

static uint32_t entry_offset(const struct go_table *table, size_t index)
{
	return (uint32_t)span_u64_at(table->functions, index);
}

/* NULL unless a name starts just there. */
static const char *text_at(struct span texts, uint32_t offset)
{
	struct cursor cur = cursor_at(texts, offset);
	const char *text = cursor_string(&cur);
	return cur.failed || (offset && texts.data[offset - 1]) ? NULL : text;
}

/* One of `count` words, or `absent`. The cursor moves past them all. */
static uint32_t pick_word(struct cursor *cur, uint32_t count, uint32_t index, uint32_t absent)
{
	struct cursor words = cursor_of(cursor_array(cur, count, sizeof(uint32_t)));
	cursor_array(&words, index, sizeof(uint32_t));
	uint32_t word = cursor_u32(&words);
	return words.failed ? absent : word;
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *ret)
{
	struct cursor cur = cursor_at(table->functions, span_u64_at(table->functions, index) >> 32);
	struct function_record record = CURSOR_READ(&cur, struct function_record);
	uint32_t first_line = table->has_start_lines ? cursor_u32(&cur) : 0;
	struct function_trailer {
		uint8_t kind, flags, padding, data_count;
	} trailer = CURSOR_READ(&cur, struct function_trailer);
	uint32_t start = entry_offset(table, index), end = entry_offset(table, index + 1);
	*ret = (struct go_function){
		.name = text_at(table->names, record.name),
		.elf_vaddr = table->text_vaddr + start,
		.size = end - start,
		.first_line = first_line,
		.flags = trailer.flags,
		.frame_sizes = record.frame_sizes,
		.files = record.files,
		.lines = record.lines,
		.first_unit_file = record.first_unit_file,
	};
	ret->inline_indices = pick_word(&cur, record.table_count, INLINE_INDEX_TABLE, 0);
	ret->inline_tree = pick_word(&cur, trailer.data_count, INLINE_TREE_DATA, NO_FUNCTION_DATA);
	return !cur.failed && ret->name && record.entry == start && start < end;
}

bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *ret)
{
	uint64_t wanted = elf_vaddr - table->text_vaddr;
	size_t first = 0;
	for (size_t count = table->function_count; count > 1; count -= count / 2)
		first += entry_offset(table, first + count / 2) <= wanted ? count / 2 : 0;
	return table->function_count && go_table_function(table, first, ret) &&
	       elf_vaddr - ret->elf_vaddr < ret->size;
}

/* A table is pairs of varints: a zigzag change of the value, from -1, and how far that holds. */
static int32_t value_at(const struct go_table *table, uint32_t values,
			const struct go_function *function, uint64_t elf_vaddr)
{
	struct cursor cur = cursor_at(table->value_tables, values);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = function->elf_vaddr; values;) {
		uint32_t change = cursor_varint(&cur);
		uint32_t length = cursor_varint(&cur);
		if (cur.failed || !length || (!change && end != function->elf_vaddr))
			break;
		value += change >> 1 ^ -(change & 1);
		end += (uint64_t)length * table->address_step;
		if (elf_vaddr < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr)
{
	return value_at(table, function->frame_sizes, function, elf_vaddr);
}

static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      uint32_t index, struct go_position *ret)
{
	struct cursor cur = cursor_at(table->function_data, function->inline_tree);
	struct inlined_call call;
	if (table->has_start_lines) {
		cursor_array(&cur, index, sizeof(call));
		call = CURSOR_READ(&cur, struct inlined_call);
	} else {
		cursor_array(&cur, index, sizeof(struct old_inlined_call));
		struct old_inlined_call old = CURSOR_READ(&cur, struct old_inlined_call);
		call = (struct inlined_call){ .name = old.name, .call_offset = old.call_offset };
	}
	ret->function = text_at(table->names, call.name);
	ret->first_line = call.first_line;
	ret->call_vaddr = function->elf_vaddr + call.call_offset;
	/* The call's own position is further out, and so earlier in the tree. */
	return !cur.failed && ret->function && call.name && call.call_offset < function->size &&
	       value_at(table, function->inline_indices, function, ret->call_vaddr) <
		       (int32_t)index;
}

bool go_position_at(const struct go_table *table, const struct go_function *function,
		    uint64_t elf_vaddr, struct go_position *ret)
{
	int32_t file = value_at(table, function->files, function, elf_vaddr);
	int32_t line = value_at(table, function->lines, function, elf_vaddr);
	struct cursor cur = cursor_at(table->unit_files,
				      ((uint64_t)function->first_unit_file + (uint32_t)file) *
					      sizeof(uint32_t));
	uint32_t name = cursor_u32(&cur);
	*ret = (struct go_position){ function->name,
				     file < 0 || cur.failed ? NULL
							    : text_at(table->file_names, name),
				     .line = MAX(line, 0), .first_line = function->first_line };
	int32_t index = value_at(table, function->inline_indices, function, elf_vaddr);
	return index < 0 || read_inlined_call(table, function, index, ret);
}
