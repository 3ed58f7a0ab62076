/* many_stacks COUNT: takes one page fault at the end of each of so many distinct chains of calls.
 */
#include <stdlib.h>
#include <sys/mman.h>

#define DEPTH 24
#define PAGES 256
#define PAGE_SIZE 4096
#define CALLED __attribute__((noinline))

static CALLED void left(unsigned int path, int depth, volatile char *page);
static CALLED void right(unsigned int path, int depth, volatile char *page);

/* Each bit of the path chooses the next function. The last line keeps the call from being a jump.
 */
#define STEP                                                           \
	if (depth)                                                     \
		(path & 1 ? left : right)(path >> 1, depth - 1, page); \
	*page = (char)(depth + __LINE__)

static CALLED void left(unsigned int path, int depth, volatile char *page)
{
	STEP;
}

static CALLED void right(unsigned int path, int depth, volatile char *page)
{
	STEP;
}

int main(int argc, char **argv)
{
	const size_t size = (size_t)PAGES * PAGE_SIZE;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || pages == MAP_FAILED)
		return 2;
	for (unsigned long i = 0, count = strtoul(argv[1], NULL, 10); i < count; i++) {
		if (i % PAGES == 0)
			madvise(pages, size, MADV_DONTNEED);
		/* An odd factor spreads the paths and repeats none. */
		left(i * 0x9e3779b1, DEPTH, pages + i % PAGES * PAGE_SIZE);
	}
	return 0;
}
