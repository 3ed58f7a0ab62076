/*
 * Copies the top of the calling thread's stack, for the recorder to unwind. The ends of a thread's
 * own stack can be found out, and so that is read directly. Any other, such as a coroutine's, is
 * read through the kernel, which stops where the memory does.
 */
#pragma once

#include "record/heap/sampler/system.h"

/* Call it on the program's first thread. */
void stack_note_main_thread(void);

struct stack_extent {
	/* How many bytes to copy, at most. */
	size_t size;
	bool is_readable;
};

/* For the stack from this address upwards. */
struct stack_extent stack_measure(uint64_t addr);
