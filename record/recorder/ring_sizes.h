/* How large a recording's rings are, how they give way to a limit, and when they wake the drain. */
#pragma once

#include "record/drain/ring_set.h"
#include "record/recorder/event_plan.h"
#include "record/recorder/metadata.h"

#define LOCKED_MEMORY_ADVICE                                                \
	"raise the limit on locked memory with ulimit -l, or: sudo sysctl " \
	"kernel.perf_event_mlock_kb=8192"

struct ring_sizes ring_sizes_wanted(const struct record_options *options,
				    const struct event_plan *plan);

/* Halves the buffers that can best spare it. Returns false if none can. */
bool ring_sizes_shrink(struct ring_sizes *sizes, const struct event_plan *plan);

void ring_sizes_set_wakeups(const struct ring_sizes *sizes, struct event_list *list);

/* Adds a notice for each size that is not the user's, or that is small enough to lose samples. */
MUST_CHECK struct error *ring_sizes_explain(const struct ring_sizes *sizes,
					    const struct record_options *options,
					    const struct event_plan *plan,
					    struct metadata *metadata);
