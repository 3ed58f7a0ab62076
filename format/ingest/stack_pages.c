#include "format/ingest/stack_pages.h"

#include <sys/uio.h>

/* The kernel copies no more than this, whatever pages there are. */
#define LARGEST_SNAPSHOT (64 * KIB)
#define SMALLEST_PAGE (4 * KIB)
#define MOST_PAGES (LARGEST_SNAPSHOT / SMALLEST_PAGE)

void stack_pages_fill(uint32_t pid, const struct unwind_result *walk)
{
	/* Only the pages of the frame that the walk stopped in, which are sure to be stack. */
	if (walk->snapshot_end % SMALLEST_PAGE || walk->wanted_addr < walk->snapshot_end ||
	    walk->wanted_addr - walk->snapshot_start >= LARGEST_SNAPSHOT)
		return;
	struct iovec pages[MOST_PAGES];
	size_t count = 0;
	for (uint64_t page = walk->snapshot_end; page <= walk->wanted_addr && count < MOST_PAGES;
	     page += SMALLEST_PAGE)
		pages[count++] = (struct iovec){ (void *)(uintptr_t)page, 1 };
	uint8_t bytes[MOST_PAGES];
	/* If the process has ended or may not be read, its stacks stay cut, and say so. */
	process_vm_readv((pid_t)pid, &(struct iovec){ bytes, count }, 1, pages, count, 0);
}
