#include "record/heap/sampler/stack.h"

#include <sys/auxv.h>

/* The kernel keeps other mappings further than this from the top of the main thread's stack. */
#define DEEPEST_STACK (120 * MIB)

/* All 0 until the thread's first sample. */
static THREAD_LOCAL struct {
	/* Above every frame. */
	uint64_t top;
	/* From here to the top, every page has been found readable. */
	uint64_t readable_from;
	/* The page below that is not. */
	bool has_met_guard;
} own;

/* The kernel puts these random bytes between the first frame and the environment's text. */
void stack_note_main_thread(void)
{
	own.top = own.readable_from = getauxval(AT_RANDOM);
}

struct stack_extent stack_measure(uint64_t addr)
{
	/* glibc and musl keep another thread's variables right above its stack. */
	if (!own.top)
		own.top = own.readable_from = (uintptr_t)&own;
	while (own.top - addr < DEEPEST_STACK && addr < own.readable_from && !own.has_met_guard) {
		uint64_t page = (own.readable_from - 1) & ~(SMALLEST_PAGE - 1);
		if (system_can_read(page))
			own.readable_from = page;
		else
			own.has_met_guard = true;
	}
	if (addr < own.readable_from || addr >= own.top)
		return (struct stack_extent){ HEAP_STACK_LIMIT, false };
	return (struct stack_extent){ MIN(own.top - addr, HEAP_STACK_LIMIT), true };
}
