/*
 * Typed growable arrays. A zeroed vector is empty. The macros take the vector's address, may
 * evaluate it more than once, and give false or NULL when memory runs out.
 *
 *	AUTO_VECTOR VECTOR(int) numbers = { 0 };
 *	TRY_ALLOC(vector_push(&numbers, 7));
 */
#pragma once

#include "common/base/base.h"

#define VECTOR(type)                 \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

/* Frees the items, which are a vector's first member, when it leaves its scope. */
#define AUTO_VECTOR AUTO(free_at)

typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
/* Borrowed strings. */
typedef VECTOR(const char *) string_vector;

MUST_CHECK bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
MUST_CHECK bool vector_set_count(void *items_address, size_t *count, size_t *capacity,
				 size_t wanted, size_t item_size);

#define vector_deinit(v) (free((void *)(v)->items), memset((v), 0, sizeof(*(v))))

/* Makes room for `total` items without changing the count. */
#define vector_reserve(v, total)     \
	((total) <= (v)->capacity || \
	 vector_grow(&(v)->items, &(v)->capacity, (total), sizeof(*(v)->items)))

/* Sets the count. New items are zeroed. */
#define vector_resize(v, total) \
	vector_set_count(&(v)->items, &(v)->count, &(v)->capacity, (total), sizeof(*(v)->items))

#define vector_push(v, ...)                   \
	(vector_reserve(v, (v)->count + 1) && \
	 ((v)->items[(v)->count] = (__VA_ARGS__), ++(v)->count))

/* Appends a zeroed item and returns its address. */
#define vector_add(v) (vector_resize(v, (v)->count + 1) ? vector_last(v) : NULL)

#define vector_last(v) (&(v)->items[(v)->count - 1])

/* Replaces `removed` items at `index` with `added` uninitialized ones. */
#define vector_splice(v, index, removed, added)                                     \
	(vector_reserve(v, (v)->count + (added) + 1) &&                             \
	 (memmove((v)->items + (index) + (added), (v)->items + (index) + (removed), \
		  ((v)->count - (index) - (removed)) * sizeof(*(v)->items)),        \
	  (v)->count = (v)->count + (added) - (removed), true))

/* Declares `item` as a pointer to each item in turn. The vector must not grow meanwhile. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name being declared
#define vector_for_each(item, v) \
	for (__auto_type item = (v)->items; item && item < (v)->items + (v)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define vector_sort(v, compare)                                                               \
	((v)->count > 1 ? qsort((void *)(v)->items, (v)->count, sizeof(*(v)->items), compare) \
			: (void)0)

/* In a vector sorted by `member`, the number of items whose member is at most `key`. */
#define vector_upper_bound(v, member, key)                          \
	({                                                          \
		size_t low_ = 0, high_ = (v)->count;                \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((v)->items[middle_].member <= (key))    \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})

/* For sorting a u32_vector or a u64_vector in rising order. */
static inline int compare_u32(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static inline int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
