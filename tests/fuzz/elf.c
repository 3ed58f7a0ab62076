/* A binary: its headers, symbols, lines and inlined calls, types, and unwinding through its code.
 */
#include "common/base/file.h"
#include "common/binary/accesses/access_names.h"
#include "common/binary/demangle/demangle.h"
#include "common/binary/dwarf/debug_info.h"
#include "common/binary/elf/symtab.h"
#include "common/binary/unwind/unwinder.h"
#include "common/cli/name_fold.h"
#include "tests/fuzz/target.h"

#define MAX_OFFSETS 48
#define MOST_NAME_COLUMNS 61

static void collect_offsets(const struct binary *binary, u64_vector *ret)
{
	AUTO_DESTROY(symtab) struct symtab *symtab = NULL;
	AUTO_ARENA struct arena storage = { 0 };
	if (error_discard(symtab_load(binary, NULL, &symtab)))
		return;
	vector_for_each(symbol, &symtab->symbols) {
		REQUIRE(symtab_find(symtab, symbol->offset) == symbol);
		const char *name = demangle(&storage, symbol->name, DEMANGLE_SHORT);
		touch_text(name);
		AUTO_BUFFER struct buffer fitted = { 0 };
		size_t width = symbol->offset % MOST_NAME_COLUMNS;
		REQUIRE(name_fit(&fitted, name ?: "", width) <= width);
		if (ret->count < MAX_OFFSETS)
			REQUIRE(vector_push(ret, symbol->offset) &&
				vector_push(ret, symbol->offset + symbol->size / 2));
	}
}

static void resolve_lines(const struct binary *binary, const u64_vector *offsets)
{
	AUTO_DESTROY(debug_info) struct debug_info *info = NULL;
	struct source_chain chains[MAX_OFFSETS];
	if (error_discard(debug_info_open(binary, NULL, &info)) ||
	    error_discard(debug_info_resolve(info, offsets->items, offsets->count, SOURCE_INLINES,
					     1, chains)))
		return;
	for (size_t i = 0; i < offsets->count; i++) {
		for (size_t depth = 0; depth < chains[i].count; depth++) {
			touch_text(chains[i].frames[depth].function);
			touch_text(chains[i].frames[depth].file);
		}
	}
}

/* The offsets come in pairs: the start of a function, and its middle. */
static void resolve_accesses(const struct binary *binary, const u64_vector *offsets)
{
	struct access_query queries[MAX_OFFSETS];
	size_t count = 0;
	for (size_t i = 0; i + 1 < offsets->count; i += 2) {
		uint64_t start = offsets->items[i], size = 2 * (offsets->items[i + 1] - start);
		queries[count++] = (struct access_query){ start, start, .function_size = size };
		queries[count++] =
			(struct access_query){ start + size / 2, start, .function_size = size };
	}
	AUTO_INTERN_TABLE struct intern_table names = { 0 };
	error_discard(access_names_resolve(
		&(struct access_batch){ binary, NULL, queries, count, &names }));
	for (size_t i = 0; i < count; i++) {
		touch_text(queries[i].own.type);
		touch_text(queries[i].charged.field);
	}
}

static bool locate(void *cfi, uint64_t runtime_addr, struct unwind_code *ret)
{
	*ret = (struct unwind_code){ cfi, .file_offset = runtime_addr };
	return true;
}

/* The offsets serve as every register in turn, and as the stack. */
static void unwind_from_each(const struct binary *binary, const u64_vector *offsets)
{
	AUTO_DESTROY(cfi) struct cfi *cfi = NULL;
	AUTO_DESTROY(unwinder) struct unwinder *unwinder = NULL;
	REQUIRE_OK(cfi_create(binary, NULL, &cfi));
	REQUIRE_OK(unwinder_create(&unwinder));
	vector_for_each(offset, offsets) {
		uint64_t registers[64];
		for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
			registers[i] = *offset;
		uint64_t mask = unwind_register_mask(binary->arch);
		struct unwind_input input = {
			.arch = binary->arch,
			.register_mask = mask,
			.registers =
				span_of(registers, __builtin_popcountll(mask) * sizeof(uint64_t)),
			.stack = span_of(offsets->items, offsets->count * sizeof(uint64_t)),
			.locate = locate,
			.context = cfi,
		};
		struct unwind_result result;
		unwinder_walk(unwinder, &input, &result);
		REQUIRE(result.count <= UNWIND_MAX_FRAMES);
	}
}

static void run_elf(struct span input)
{
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	if (error_discard(binary_open_memory(input, "input", &binary)))
		return;
	AUTO_VECTOR u64_vector offsets = { 0 };
	collect_offsets(binary, &offsets);
	resolve_lines(binary, &offsets);
	resolve_accesses(binary, &offsets);
	unwind_from_each(binary, &offsets);
}

static void make_elf_seeds(seed_vector *seeds)
{
	REQUIRE_OK(file_read(SEED_BINARY_PATH, MIB, seed_add(seeds)));
}

const struct fuzz_target elf_target = { "elf", run_elf, make_elf_seeds };
