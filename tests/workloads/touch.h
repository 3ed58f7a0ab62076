/* Causes a known number of page faults. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void touch_pages(size_t count)
{
	size_t page_size = getpagesize(), size = (count + 1) * page_size;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		memory[i * page_size] = 1;
	munmap((void *)memory, size);
}
