/*
 * The functions that the sampler stands in for, as the program would have had them: those of libc,
 * of an allocator that it is linked with, or of a library that it preloads itself.
 */
#pragma once

#include "record/heap/sampler/system.h"

/* These call malloc, unless they are an allocator's own. The first argument is the size. */
#define NEW_OPERATORS(EACH)                      \
	EACH(_Znwm)                              \
	EACH(_Znam)                              \
	EACH(_ZnwmRKSt9nothrow_t)                \
	EACH(_ZnamRKSt9nothrow_t)                \
	EACH(_ZnwmSt11align_val_t)               \
	EACH(_ZnamSt11align_val_t)               \
	EACH(_ZnwmSt11align_val_tRKSt9nothrow_t) \
	EACH(_ZnamSt11align_val_tRKSt9nothrow_t)

/* These, with C23's, call free likewise. The first argument is the block. */
#define DELETE_OPERATORS(EACH)                    \
	EACH(free_sized)                          \
	EACH(free_aligned_sized)                  \
	EACH(_ZdlPv)                              \
	EACH(_ZdaPv)                              \
	EACH(_ZdlPvm)                             \
	EACH(_ZdaPvm)                             \
	EACH(_ZdlPvRKSt9nothrow_t)                \
	EACH(_ZdaPvRKSt9nothrow_t)                \
	EACH(_ZdlPvSt11align_val_t)               \
	EACH(_ZdaPvSt11align_val_t)               \
	EACH(_ZdlPvmSt11align_val_t)              \
	EACH(_ZdaPvmSt11align_val_t)              \
	EACH(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	EACH(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define NEXT_FUNCTIONS(EACH) \
	EACH(malloc)         \
	EACH(free)           \
	EACH(calloc)         \
	EACH(reallocarray)   \
	EACH(realloc)        \
	EACH(memalign)       \
	EACH(aligned_alloc)  \
	EACH(posix_memalign) \
	EACH(valloc)         \
	EACH(pvalloc)        \
	EACH(strdup)         \
	EACH(strndup)        \
	NEW_OPERATORS(EACH)  \
	DELETE_OPERATORS(EACH)

enum next_function {
#define NEXT_ENUMERATOR(name) NEXT_##name,
	NEXT_FUNCTIONS(NEXT_ENUMERATOR) NEXT_COUNT,
};

/* Each takes at most three integers or pointers, and passing it more than it wants does no harm. */
typedef void *any_function(uintptr_t, uintptr_t, uintptr_t);

struct next_definitions {
	/* NULL until it has been found. */
	any_function *functions[NEXT_COUNT];
	/* It belongs to an allocator other than libc's, and so need not call malloc or free. */
	bool is_allocators[NEXT_COUNT];
};

extern struct next_definitions next_definitions __attribute__((visibility("hidden")));

/* Finds those that the program has been started with. Only the first call does anything. */
void next_find_all(void);
/* Also finds one that a library has brought later. Never NULL. */
any_function *next_find(enum next_function function);

ALWAYS_INLINE any_function *next_function(enum next_function function)
{
	any_function *found = next_definitions.functions[function];
	return LIKELY(found) ? found : next_find(function);
}

/* The file of the allocator as symbols.h names it, or NULL if that is libc. */
const char *next_allocator_file(void);
