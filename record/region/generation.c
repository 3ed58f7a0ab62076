#include "record/region/generation.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
/* Lies in a page that the kernel zeroes in a child. NULL before Linux 4.14. */
static _Atomic uint64_t *current;
/* Lies in ordinary memory, so that a child goes on counting where its parent was. */
static _Atomic uint64_t latest;

static void prepare(void)
{
	size_t size = sizeof(*current);
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return;
	if (madvise(page, size, MADV_WIPEONFORK) == 0)
		current = page;
	else
		munmap(page, size);
}

uint64_t process_generation(void)
{
	pthread_once(&prepared, prepare);
	if (!current)
		return (uint64_t)getpid();
	uint64_t generation = atomic_load_explicit(current, memory_order_relaxed);
	if (generation)
		return generation;
	atomic_compare_exchange_strong(current, &generation, ++latest);
	return *current;
}
