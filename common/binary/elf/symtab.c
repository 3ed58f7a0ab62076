#include "common/binary/elf/symtab.h"

#include "common/binary/elf/go_module.h"
#include "common/binary/elf/shared_code.h"

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->offset + symbol->size;
}

/* By start, then the outer before the inner, then the best name first. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (a->symbol.offset != b->symbol.offset)
		return COMPARE(a->symbol.offset, b->symbol.offset);
	return COMPARE(b->symbol.size, a->symbol.size) ?: candidate_compare_names(a, b);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

/*
 * A label has no size. It takes that of an unwind-table function that starts there. Otherwise it
 * runs to the next thing known, unless names were stripped and some of what follows is nameless.
 */
static uint64_t size_of_label(const struct candidate *label, uint64_t next_offset,
			      const symbol_vector *functions, bool stripped)
{
	uint64_t offset = label->symbol.offset, size = MIN(label->room, next_offset - offset);
	const struct symbol *function = symbols_find(functions, offset);
	if (function && (!stripped || function->offset == offset))
		return MIN(size, end_of(function) - offset);
	if (stripped)
		return 0;
	size_t next = vector_upper_bound(functions, offset, offset);
	return next < functions->count ? MIN(size, functions->items[next].offset - offset) : size;
}

/* Labels inside a symbol with a size, and all but the best at one place, stay empty. */
static void size_labels(candidate_vector *list, const symbol_vector *functions, bool stripped)
{
	uint64_t covered = 0;
	size_t next = 0;
	vector_for_each(candidate, list) {
		struct symbol *symbol = &candidate->symbol;
		while (next < list->count && list->items[next].symbol.offset <= symbol->offset)
			next++;
		uint64_t next_offset =
			next < list->count ? list->items[next].symbol.offset : UINT64_MAX;
		if (!symbol->size && symbol->offset >= covered)
			symbol->size = size_of_label(candidate, next_offset, functions, stripped);
		covered = MAX(covered, end_of(symbol));
	}
}

/* Appends the part of `symbol` before `limit` that `table` does not yet reach. */
static bool append_rest(symbol_vector *table, const struct symbol *symbol, uint64_t limit)
{
	uint64_t start = MAX(symbol->offset, table->count ? end_of(vector_last(table)) : 0);
	uint64_t end = MIN(end_of(symbol), limit);
	return start >= end ||
	       vector_push(table, (struct symbol){ start, end - start, symbol->name });
}

/* Where symbols nest, the inner one has its range, and the outer one what is left around it. */
static struct error *flatten(const candidate_vector *list, symbol_vector *ret)
{
	AUTO_VECTOR symbol_vector open = { 0 };
	for (size_t i = 0; i <= list->count; i++) {
		const struct symbol *symbol = i < list->count ? &list->items[i].symbol : NULL;
		const struct symbol *last = open.count ? vector_last(&open) : NULL;
		if (symbol && (!symbol->size || (last && last->offset == symbol->offset &&
						 last->size == symbol->size)))
			continue;
		uint64_t limit = symbol ? symbol->offset : UINT64_MAX;
		for (; open.count; open.count--) {
			TRY_ALLOC(append_rest(ret, vector_last(&open), limit));
			if (end_of(vector_last(&open)) > limit)
				break;
		}
		if (symbol)
			TRY_ALLOC(vector_push(&open, *symbol));
	}
	return NULL;
}

static struct error *fill_gaps(const symbol_vector *named, const symbol_vector *functions,
			       symbol_vector *ret)
{
	size_t next = 0;
	for (size_t i = 0; i <= named->count; i++) {
		uint64_t limit = i < named->count ? named->items[i].offset : UINT64_MAX;
		for (; next < functions->count; next++) {
			TRY_ALLOC(append_rest(ret, &functions->items[next], limit));
			if (end_of(&functions->items[next]) > limit)
				break;
		}
		if (i < named->count)
			TRY_ALLOC(vector_push(ret, named->items[i]));
	}
	return NULL;
}

/* A damaged table costs only its own names. */
static struct error *tolerate_damage(struct error *err)
{
	if (error_is_shortage(err))
		return err;
	error_destroy(err);
	return NULL;
}

static struct error *add_go_functions(candidate_vector *list, struct arena *names,
				      const struct binary *binary)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct go_table table = { 0 };
	TRY(go_module_load(binary, false, &scratch, &table));
	for (size_t i = 0; i < table.function_count; i++) {
		struct go_function function;
		struct candidate candidate = { .function = true };
		/* A function without frame sizes only marks where the C code of a program lies. */
		if (!go_table_function(&table, i, &function) || !function.frame_sizes ||
		    !binary_vaddr_to_offset(binary, function.elf_vaddr, &candidate.symbol.offset))
			continue;
		candidate.symbol.size = function.size;
		TRY_ALLOC((candidate.symbol.name = arena_strdup(names, function.name)) &&
			  vector_push(list, candidate));
	}
	return NULL;
}

struct error *symtab_list_candidates(struct symtab *symtab, const struct binary *binary,
				     const struct locator *locator, candidate_vector *ret)
{
	/* A table in a file without DWARF may have lost its local symbols to `strip -x`. */
	AUTO_DESTROY(binary) struct binary *debug_file = NULL;
	if (!binary_has_content(binary, DEBUG_SYMBOLS) || !binary_has_content(binary, DEBUG_DWARF))
		TRY(tolerate_damage(
			locator_find_debug_file(locator, binary, DEBUG_SYMBOLS, &debug_file)));

	const struct binary *file = debug_file ?: binary;
	const struct section *table = binary_section(file, ".symtab");
	if (table)
		TRY(tolerate_damage(
			symbol_list_add_table(ret, &symtab->names, binary, file, table)));
	symtab->stripped = ret->count == 0;
	if (symtab->stripped && binary_is_go(binary))
		TRY_OPTIONAL(add_go_functions(ret, &symtab->names, binary));

	/* .gnu_debugdata leaves out the names that are exported. */
	const struct section *exported = binary_section(binary, ".dynsym");
	if (exported && (symtab->stripped || !binary_has_content(file, DEBUG_DWARF)))
		TRY(tolerate_damage(
			symbol_list_add_table(ret, &symtab->names, binary, binary, exported)));
	return tolerate_damage(symbol_list_add_plt(ret, &symtab->names, binary));
}

struct error *symtab_load(const struct binary *binary, const struct locator *locator,
			  struct symtab **ret)
{
	AUTO_DESTROY(symtab) struct symtab *symtab = calloc(1, sizeof(*symtab));
	TRY_ALLOC(symtab);
	AUTO_VECTOR candidate_vector list = { 0 };
	AUTO_VECTOR symbol_vector functions = { 0 };
	AUTO_VECTOR symbol_vector named = { 0 };
	TRY(symtab_list_candidates(symtab, binary, locator, &list));
	TRY(tolerate_damage(symbol_list_unwind_ranges(binary, &functions)));
	/* Unlike damage, a file that was overwritten meanwhile is worth telling about. */
	uint8_t byte;
	TRY(binary_read(binary, 0, sizeof(byte), &byte));

	vector_sort(&list, compare_candidates);
	vector_sort(&functions, compare_symbols);
	TRY(symbol_list_mark_shared(&list, &symtab->names));
	size_labels(&list, &functions, symtab->stripped);
	TRY(flatten(&list, &named));
	TRY(fill_gaps(&named, &functions, &symtab->symbols));
	*ret = take_ptr(&symtab);
	return NULL;
}

void symtab_destroy(struct symtab *symtab)
{
	if (!symtab)
		return;
	vector_deinit(&symtab->symbols);
	arena_deinit(&symtab->names);
	free(symtab);
}

const struct symbol *symbols_find(const symbol_vector *symbols, uint64_t offset)
{
	size_t before = vector_upper_bound(symbols, offset, offset);
	const struct symbol *symbol = before ? &symbols->items[before - 1] : NULL;
	return symbol && offset - symbol->offset < symbol->size ? symbol : NULL;
}
