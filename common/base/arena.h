/* Many small allocations that are freed together and never move. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>

#include "common/base/base.h"

struct arena {
	struct arena_block *newest;
	size_t used;
	/* Bytes held in all. */
	size_t size;
};

void arena_deinit(struct arena *arena);
#define AUTO_ARENA AUTO(arena_deinit)

/* Each returns NULL when memory runs out. Memory is zeroed and aligned to eight bytes. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy with a NUL behind it. */
char *arena_copy(struct arena *arena, struct span bytes);
PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *arena_vprintf(struct arena *arena, const char *format,
							  va_list arguments);

static inline char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, span_of_string(text));
}
