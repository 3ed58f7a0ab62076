#include "common/base/arena.h"

struct arena_block {
	struct arena_block *older;
	size_t capacity;
	uint8_t data[];
};

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = align_up(size, 8);
	if (!arena->newest || size > arena->newest->capacity - arena->used) {
		size_t capacity = MIN(arena->size + KIB, 256 * KIB);
		capacity = MAX(capacity, size);
		struct arena_block *block = calloc(1, sizeof(*block) + capacity);
		if (!block)
			return NULL;
		block->older = arena->newest;
		block->capacity = capacity;
		arena->newest = block;
		arena->used = 0;
		arena->size += capacity;
	}
	arena->used += size;
	return arena->newest->data + arena->used - size;
}

char *arena_copy(struct arena *arena, struct span bytes)
{
	char *copy = arena_alloc(arena, bytes.size + 1);
	if (copy && bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	va_list copy;
	va_copy(copy, arguments);
	/* Most text is short, and then is formatted only once. */
	char small[256];
	int length = vsnprintf(small, sizeof(small), format, copy);
	va_end(copy);
	if (length >= 0 && (size_t)length < sizeof(small))
		return arena_copy(arena, span_of(small, length));
	char *text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1);
	if (text)
		vsnprintf(text, (size_t)length + 1, format, arguments);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}
