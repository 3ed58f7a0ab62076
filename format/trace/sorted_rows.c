#include "format/trace/sorted_rows.h"

#include "format/trace/places.h"

typedef int comparison(const void *left, const void *right);

/* Of equal rows the first is kept, so a name goes before an unnamed range at the same place. */
static int compare_symbols(const void *left, const void *right)
{
	const struct trace_symbol *a = left, *b = right;
	return compare_symbol_places(a, b) ?: COMPARE(!a->name[0], !b->name[0]) ?: COMPARE(b->size, a->size);
}

/* Sorts only the new rows and merges them in, since they are few once many files are loaded. */
static struct error *update_table(struct trace *trace, enum trace_table table, comparison *compare,
				  comparison *compare_places)
{
	row_vector *rows = trace_rows(trace, table);
	size_t size = schema_of(table)->row_size, *sorted = &trace->loader->sorted_counts[table];
	if (rows->count == *sorted)
		return NULL;
	size_t added_bytes = (rows->count - *sorted) * size;
	AUTO_FREE uint8_t *added = malloc(added_bytes);
	TRY_ALLOC(added);
	memcpy(added, rows->items + *sorted * size, added_bytes);
	qsort(added, rows->count - *sorted, size, compare);

	/* From the back, so that no row is overwritten before it has moved. */
	uint8_t *old_end = rows->items + *sorted * size;
	for (uint8_t *added_end = added + added_bytes, *out = old_end + added_bytes;
	     added_end > added;) {
		bool old_is_later =
			old_end > rows->items && compare(old_end - size, added_end - size) > 0;
		memcpy(out -= size, old_is_later ? (old_end -= size) : (added_end -= size), size);
	}
	size_t kept = 1;
	for (size_t i = 1; i < rows->count; i++) {
		if (compare_places(rows->items + (kept - 1) * size, rows->items + i * size) != 0)
			memmove(rows->items + kept++ * size, rows->items + i * size, size);
	}
	*sorted = rows->count = kept;
	return NULL;
}

struct error *sorted_rows_update(struct trace *trace)
{
	TRY(update_table(trace, TRACE_SYMBOLS, compare_symbols, compare_symbol_places));
	TRY(update_table(trace, TRACE_LINES, compare_line_places, compare_line_places));
	TRY(update_table(trace, TRACE_ACCESSES, compare_access_places, compare_access_places));
	return update_table(trace, TRACE_CODE, compare_code_places, compare_code_places);
}
