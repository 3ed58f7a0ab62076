/* Each thread's count of the bytes until its next sample; see sampler.h. */
#pragma once

#include "record/heap/sampler/system.h"

struct countdown {
	/* It starts at 0, so that a thread's first call takes the slow way. */
	uint64_t bytes_left;
	/* How often the count has run out. */
	uint64_t expiries;
};

extern THREAD_LOCAL struct countdown countdown __attribute__((visibility("hidden")));
