#include "format/perfdata/simpleperf.h"

#include "common/base/text.h"
#include "common/binary/elf/symtab.h"

enum binary_type {
	TYPE_KERNEL,
	TYPE_KERNEL_MODULE,
	TYPE_ELF,
	TYPE_DEX,
	TYPE_SYMBOL_MAP
};

/* In a mapping's protection: JIT code, whose symbols have runtime addresses. */
#define PROTECTION_JIT 0x4000
#define NO_OFFSET UINT64_MAX

struct simpleperf_binary {
	uint32_t type;
	/* The lowest address of code, and where that lies in the file or the loaded module. */
	uint64_t code_vaddr;
	uint64_t code_offset;
	/* By ELF address. NULL once the pipeline has it. */
	struct symtab *symtab;
};

const char *simpleperf_meta(const struct perfdata_file *file, const char *key)
{
	struct cursor cur = cursor_of(file->features[FEATURE_SIMPLEPERF_META]);
	while (cursor_remaining(&cur)) {
		const char *name = cursor_string(&cur);
		const char *value = cursor_string(&cur);
		if (strcmp(name, key) == 0)
			return value;
	}
	return "";
}

struct span simpleperf_event_name(const struct perfdata_file *file, size_t index)
{
	/* Each line is "name,type,config". */
	const char *line = simpleperf_meta(file, "event_type_info");
	for (; index && *line; index--) {
		line += strcspn(line, "\n");
		line += *line != '\0';
	}
	size_t length = strcspn(line, ",\n");
	return span_of(line, MIN(length, 255));
}

void simpleperf_symbols_deinit(struct simpleperf_symbols *symbols)
{
	vector_for_each(binary, &symbols->binaries)
		symtab_destroy(binary->symtab);
	vector_deinit(&symbols->binaries);
	intern_table_deinit(&symbols->paths);
}

static struct error *add_symbol(struct symtab *symtab, uint64_t vaddr, uint64_t size,
				struct span name)
{
	name.size = MIN(name.size, 64 * KIB);
	struct symbol symbol = { vaddr, size, arena_copy(&symtab->names, name) };
	TRY_ALLOC(symbol.name && vector_push(&symtab->symbols, symbol));
	return NULL;
}

static struct error *decode_plain(struct cursor *cur, struct simpleperf_binary *binary,
				  struct span *path)
{
	*path = span_of_string(cursor_string(cur));
	binary->type = cursor_u32(cur);
	binary->code_vaddr = cursor_u64(cur);
	for (uint32_t count = cursor_u32(cur); count && !cur->failed; count--) {
		uint64_t vaddr = cursor_u64(cur);
		uint32_t size = cursor_u32(cur);
		TRY(add_symbol(binary->symtab, vaddr, size, span_of_string(cursor_string(cur))));
	}
	if (binary->type != TYPE_DEX && cursor_remaining(cur) >= sizeof(uint64_t))
		binary->code_offset = cursor_u64(cur);
	return NULL;
}

/* A field of a protocol buffer, which is a number or bytes. */
struct protobuf_field {
	uint64_t tag;
	uint64_t number;
	struct span bytes;
};

static bool next_field(struct cursor *cur, struct protobuf_field *ret)
{
	if (!cursor_remaining(cur))
		return false;
	uint64_t key = cursor_varint(cur);
	*ret = (struct protobuf_field){ .tag = key >> 3, .bytes = span_of("", 0) };
	if ((key & 7) == 0)
		ret->number = cursor_varint(cur);
	else if ((key & 7) == 2)
		ret->bytes = cursor_bytes(cur, cursor_varint(cur));
	else
		cursor_bytes(cur, (key & 7) == 1 ? 8 : 4);
	return !cur->failed;
}

static struct protobuf_field find_field(struct span message, uint64_t tag)
{
	struct cursor cur = cursor_of(message);
	struct protobuf_field field;
	while (next_field(&cur, &field))
		if (field.tag == tag)
			return field;
	return (struct protobuf_field){ .bytes = span_of("", 0) };
}

static struct error *decode_message(struct cursor *cur, struct simpleperf_binary *binary,
				    struct span *path)
{
	enum {
		PATH = 1,
		TYPE,
		CODE_VADDR,
		SYMBOL,
		DEX_FILE,
		ELF_FILE,
		KERNEL_MODULE
	};
	struct protobuf_field field;
	while (next_field(cur, &field)) {
		if (field.tag == PATH)
			*path = field.bytes;
		else if (field.tag == TYPE)
			binary->type = field.number;
		else if (field.tag == CODE_VADDR)
			binary->code_vaddr = field.number;
		else if (field.tag == ELF_FILE || field.tag == KERNEL_MODULE)
			binary->code_offset = find_field(field.bytes, 1).number;
		else if (field.tag == SYMBOL)
			TRY(add_symbol(binary->symtab, find_field(field.bytes, 1).number,
				       find_field(field.bytes, 2).number,
				       find_field(field.bytes, 3).bytes));
	}
	return NULL;
}

static struct error *load_feature(struct simpleperf_symbols *symbols, struct perfdata_file *file,
				  enum perfdata_feature feature)
{
	struct cursor list = cursor_of(file->features[feature]);
	while (cursor_remaining(&list)) {
		struct cursor cur = cursor_of(cursor_bytes(&list, cursor_u32(&list)));
		AUTO_DESTROY(symtab) struct symtab *symtab = calloc(1, sizeof(*symtab));
		TRY_ALLOC(symtab);
		struct simpleperf_binary binary = { .code_offset = NO_OFFSET, .symtab = symtab };
		struct span path = span_of("", 0);
		TRY(feature == FEATURE_SIMPLEPERF_FILES ? decode_plain(&cur, &binary, &path)
							: decode_message(&cur, &binary, &path));
		file->damaged_features |= cur.failed || list.failed;
		uint32_t id;
		if (cur.failed || !symtab->symbols.count || intern_find(&symbols->paths, path, &id))
			continue;
		TRY_ALLOC(intern(&symbols->paths, path, &id));
		TRY_ALLOC(vector_push(&symbols->binaries, binary));
		symtab = NULL;
	}
	return NULL;
}

struct error *simpleperf_symbols_load(struct simpleperf_symbols *symbols,
				      struct perfdata_file *file)
{
	TRY(load_feature(symbols, file, FEATURE_SIMPLEPERF_FILES2));
	return load_feature(symbols, file, FEATURE_SIMPLEPERF_FILES);
}

/* What to add to a symbol's address to get its offset in the trace's module. */
static uint64_t address_shift(const struct simpleperf_binary *binary,
			      const struct kernel_mmap *mapping)
{
	bool has_offset = binary->code_offset != NO_OFFSET;
	if (binary->type == TYPE_KERNEL_MODULE)
		return mapping->start + (has_offset ? binary->code_offset : 0) - binary->code_vaddr;
	if (binary->type != TYPE_ELF || mapping->protection & PROTECTION_JIT)
		return 0;
	return (has_offset ? binary->code_offset : mapping->offset) - binary->code_vaddr;
}

static int compare_symbols(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->offset, ((const struct symbol *)b)->offset);
}

struct error *simpleperf_symbols_provide(struct simpleperf_symbols *symbols,
					 struct kernel_mmap *mapping, struct ingest *ingest)
{
	const char *path = mapping->path;
	if (text_starts_with(path, PERFDATA_KERNEL_NAME))
		path = PERFDATA_KERNEL_NAME;
	uint32_t id;
	if (!intern_find(&symbols->paths, span_of_string(path), &id))
		return NULL;
	struct simpleperf_binary *binary = &symbols->binaries.items[id];
	if (mapping->protection & PROTECTION_JIT || binary->type == TYPE_SYMBOL_MAP)
		mapping->offset = mapping->start;
	if (!binary->symtab)
		return NULL;

	uint64_t shift = address_shift(binary, mapping);
	vector_for_each(symbol, &binary->symtab->symbols)
		symbol->offset += shift;
	vector_sort(&binary->symtab->symbols, compare_symbols);
	struct symbol *all = binary->symtab->symbols.items;
	for (size_t i = 1; i < binary->symtab->symbols.count; i++)
		all[i - 1].size = MIN(all[i - 1].size, all[i].offset - all[i - 1].offset);
	return ingest_provide_symbols(ingest, path, take_ptr(&binary->symtab));
}
