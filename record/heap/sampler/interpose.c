/*
 * The functions that the program calls in place of its allocator's. Each passes its arguments on
 * unchanged, so alignment, errno, exceptions and the usable size are what they would have been.
 */
#include <errno.h>
#include <malloc.h>

#include "record/heap/sampler/next.h"
#include "record/heap/sampler/sampler.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

/*
 * One function of an allocator may call another, as musl's calloc does malloc, and that has then
 * counted the block. Looking back at the count needs no flag that an exception could leave set.
 */
ALWAYS_INLINE void *count_unless_counted(struct countdown before, void *block, size_t size)
{
	if (countdown.bytes_left != before.bytes_left || countdown.expiries != before.expiries ||
	    sampler_count(size))
		return block;
	return sampler_count_last(block, size);
}

ALWAYS_INLINE void *allocate(enum next_function function, size_t size, uintptr_t first,
			     uintptr_t second, uintptr_t third)
{
	any_function *next = next_function(function);
	struct countdown before = countdown;
	return count_unless_counted(before, next(first, second, third), size);
}

static OUT_OF_LINE void *malloc_last(size_t size)
{
	return sampler_count_last(next_function(NEXT_malloc)(size, 0, 0), size);
}

/* The count is above 0 only after a call that has found the next malloc. */
EXPORTED void *malloc(size_t size)
{
	if (sampler_count(size))
		return next_definitions.functions[NEXT_malloc](size, 0, 0);
	return malloc_last(size);
}

static OUT_OF_LINE void free_slowly(enum next_function function, void *block, uintptr_t second,
				    uintptr_t third)
{
	any_function *next = next_function(function);
	if (function == NEXT_free || next_definitions.is_allocators[function])
		sampler_note_free(block);
	next((uintptr_t)block, second, third);
}

/* Both ways end in a jump, so the usual one saves no register. */
ALWAYS_INLINE void release(enum next_function function, void *block, uintptr_t second,
			   uintptr_t third)
{
	any_function *next = next_definitions.functions[function];
	bool frees = function == NEXT_free || next_definitions.is_allocators[function];
	if (LIKELY(next && !(frees && mark_is_set(block))))
		next((uintptr_t)block, second, third);
	else
		free_slowly(function, block, second, third);
}

EXPORTED void free(void *block)
{
	release(NEXT_free, block, 0, 0);
}

/* If the product overflows the call fails, and then its size does not matter. */
EXPORTED void *calloc(size_t count, size_t size)
{
	return allocate(NEXT_calloc, count * size, count, size, 0);
}

/* The mark goes first, since the address may be another thread's as soon as the block has moved. */
static OUT_OF_LINE void *resize_sampled(enum next_function function, size_t size, void *block,
					size_t second, size_t third)
{
	any_function *next = next_function(function);
	mark_clear(block);
	uint64_t time_ns = system_time_ns();
	struct countdown before = countdown;
	void *moved = next((uintptr_t)block, second, third);
	if (moved || !size)
		sampler_send_free(block, time_ns);
	else
		mark_set(block);
	return count_unless_counted(before, moved, size);
}

/* It ends one block and allocates another of the whole new size, even if that is in place. */
ALWAYS_INLINE void *resize(enum next_function function, size_t size, void *block, size_t second,
			   size_t third)
{
	if (UNLIKELY(mark_is_set(block)))
		return resize_sampled(function, size, block, second, third);
	return allocate(function, size, (uintptr_t)block, second, third);
}

EXPORTED void *realloc(void *block, size_t size)
{
	return resize(NEXT_realloc, size, block, size, 0);
}

/* libc's calls realloc. */
EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
	any_function *next = next_function(NEXT_reallocarray);
	size_t total;
	if (!next_definitions.is_allocators[NEXT_reallocarray] ||
	    __builtin_mul_overflow(count, size, &total))
		return next((uintptr_t)block, count, size);
	return resize(NEXT_reallocarray, total, block, count, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return allocate(NEXT_memalign, size, alignment, size, 0);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return allocate(NEXT_aligned_alloc, size, alignment, size, 0);
}

EXPORTED int posix_memalign(void **ret, size_t alignment, size_t size)
{
	any_function *next = next_function(NEXT_posix_memalign);
	struct countdown before = countdown;
	int errnum = (int)(intptr_t)next((uintptr_t)ret, alignment, size);
	count_unless_counted(before, errnum ? NULL : *ret, size);
	return errnum;
}

EXPORTED void *valloc(size_t size)
{
	return allocate(NEXT_valloc, size, size, 0, 0);
}

EXPORTED void *pvalloc(size_t size)
{
	return allocate(NEXT_pvalloc, size, size, 0, 0);
}

/* libc's call malloc, but mimalloc can be built with its own. */
ALWAYS_INLINE char *copy_text(enum next_function function, const char *text, size_t limit)
{
	any_function *next = next_function(function);
	if (!next_definitions.is_allocators[function])
		return next((uintptr_t)text, limit, 0);
	size_t length = 0;
	while (length < limit && ((const volatile char *)text)[length])
		length++;
	return allocate(function, length + 1, (uintptr_t)text, limit, 0);
}

EXPORTED char *strdup(const char *text)
{
	return copy_text(NEXT_strdup, text, SIZE_MAX);
}

EXPORTED char *strndup(const char *text, size_t limit)
{
	return copy_text(NEXT_strndup, text, limit);
}

static OUT_OF_LINE void *new_counted(size_t size, uintptr_t second, uintptr_t third,
				     enum next_function function)
{
	any_function *next = next_function(function);
	if (!next_definitions.is_allocators[function])
		return next(size, second, third);
	return allocate(function, size, size, second, third);
}

#define DEFINE_NEW(name)                                                       \
	any_function name;                                                     \
	EXPORTED void *name(uintptr_t size, uintptr_t second, uintptr_t third) \
	{                                                                      \
		any_function *next = next_definitions.functions[NEXT_##name];  \
		if (next && !next_definitions.is_allocators[NEXT_##name])      \
			return next(size, second, third);                      \
		return new_counted(size, second, third, NEXT_##name);          \
	}
NEW_OPERATORS(DEFINE_NEW)

/* Only the symbol has the real name, since newer headers declare C23's with their true types. */
#define DEFINE_DELETE(name)                                                             \
	void own_##name(void *block, uintptr_t second, uintptr_t third) __asm__(#name); \
	EXPORTED void own_##name(void *block, uintptr_t second, uintptr_t third)        \
	{                                                                               \
		release(NEXT_##name, block, second, third);                             \
	}
DELETE_OPERATORS(DEFINE_DELETE)

/*
 * AddressSanitizer ends a program in which it is not the first library, unless it is told not to.
 */
const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
