/* An allocator that hands out an array: to build into a program, or for a user to preload. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER 16

static _Alignas(HEADER) char arena[16 << 20];
static size_t taken;

void *malloc(size_t size)
{
	char *block = arena + taken + HEADER;
	taken += (size + 2 * HEADER - 1) / HEADER * HEADER;
	memcpy(block - HEADER, &size, sizeof(size));
	return block;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void free(void *block)
{
	if (block && (size_t)((char *)block - arena) >= sizeof(arena))
		abort();
}

static __attribute__((destructor)) void tell_of_use(void)
{
	if (taken && write(STDOUT_FILENO, "own malloc\n", 11) < 0)
		abort();
}
