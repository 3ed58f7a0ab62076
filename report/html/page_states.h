/* How long each thread was in each state, slice by slice. A zeroed set has none. */
#pragma once

#include "report/waits/task_timeline.h"

/* Slices in a row, in each of which the thread spent the same times. */
struct state_run {
	uint32_t first_slice;
	uint32_t slice_count;
	/* By enum thread_state. */
	uint64_t time_ns[THREAD_EXITED];
};

/* One task. Several are one thread of the page if a number was used again. */
struct state_track {
	uint32_t thread;
	/* When it entered its present state. */
	uint64_t since_ns;
	/* In order of time. Empty if the filters leave the task out. */
	VECTOR(struct state_run) runs;
};

struct page_states {
	/* By task. */
	VECTOR(struct state_track) tracks;
	bool lacks_wake_ups;
};
