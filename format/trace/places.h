/* The order in which a loaded trace keeps its symbols, lines and code, and how to search them. */
#pragma once

#include "format/trace/rows.h"

static inline int compare_symbol_places(const void *left, const void *right)
{
	const struct trace_symbol *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->offset, b->offset);
}

static inline int compare_line_places(const void *left, const void *right)
{
	const struct trace_line *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->depth, b->depth);
}

static inline int compare_code_places(const void *left, const void *right)
{
	const struct trace_code *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->offset, b->offset);
}

static inline int compare_access_places(const void *left, const void *right)
{
	const struct trace_access *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->offset, b->offset);
}

/* The last item that does not sort after `key`, or NULL. */
#define FIND_FLOOR(v, key, compare)                                  \
	({                                                           \
		size_t low_ = 0, high_ = (v)->count;                 \
		while (low_ < high_) {                               \
			size_t middle_ = low_ + (high_ - low_) / 2;  \
			if (compare(&(v)->items[middle_], key) <= 0) \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_ ? &(v)->items[low_ - 1] : NULL;                 \
	})
