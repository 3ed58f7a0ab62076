/* many_threads THREADS MILLIONS: each thread sorts that many million numbers, in small batches. */
#include <pthread.h>

#include "common/base/map.h"

#define BATCH 1000
#define MAX_THREADS 1024

static int compare(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void *work(void *millions)
{
	uint64_t numbers[BATCH], seed = 0;
	for (uintptr_t batch = 0; batch < (uintptr_t)millions * 1000000 / BATCH; batch++) {
		for (size_t i = 0; i < BATCH; i++)
			numbers[i] = hash_word(++seed);
		qsort(numbers, BATCH, sizeof(numbers[0]), compare);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	if (!count || count > MAX_THREADS)
		return 2;
	pthread_t threads[MAX_THREADS];
	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, work, (void *)strtoul(argv[2], NULL, 10)) !=
		    0)
			return 1;
	}
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
