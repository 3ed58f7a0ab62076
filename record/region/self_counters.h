/*
 * The counters that a thread opens on itself, behind both regions and counter sets. They form one
 * group, so that one read gives them all, or on a hybrid CPU one more for each core type. If they
 * do not fit on the PMU together, they are grouped as they were spelled and take turns.
 *
 * The program may close descriptors that it does not know of. So these are kept at numbers that are
 * seldom reused (descriptors.h), and are recognized by their event's id before they are trusted.
 */
#pragma once

#include <pthread.h>

#include "record/grammar/event.h"
#include "record/region/reading.h"

#define SELF_COUNTER_LIMIT 128

struct self_counter {
	int fd;
	uint64_t id;
	/* Its event's place in the list. */
	size_t index;
	/* For a leader, the size of its group. 0 for a member. */
	size_t group_size;
	/* NULL unless rdpmc is on offer. */
	struct perf_event_mmap_page *page;
	/* The kernel had to be excluded. */
	bool user_only;
	/* See attr_is_blind(). */
	bool blind;
};

enum self_counters_purpose {
	/* The program asked for them, so they may take any descriptors that its limit allows. */
	COUNTERS_OF_SET,
	/* pmrec did, so they fail with EMFILE rather than leave the program short. */
	COUNTERS_OF_REGIONS,
};

/* A zeroed set is closed. */
struct self_counters {
	enum self_counters_purpose purpose;
	/* Members follow their leader. */
	struct self_counter *items;
	size_t count;
	pthread_t owner;
	uint64_t generation;
	/* How the last read was done. */
	bool used_rdpmc;
};

/* Makes the attrs of parsed events fit for self_counters_init(). */
MUST_CHECK struct error *self_counters_prepare(struct event_list *list);

/* Opens a counter for each event, disabled. Errors carry their errno. */
MUST_CHECK struct error *self_counters_init(struct self_counters *counters,
					    const struct event_list *list,
					    enum self_counters_purpose purpose);
/* Safe in a forked child, and after the program has closed the descriptors. */
void self_counters_deinit(struct self_counters *counters);

/* Each returns false with errno set on failure. Neither may be called in a forked child. */
bool self_counters_switch(const struct self_counters *counters, bool on);
/* Fills one reading for each event. */
bool self_counters_read(struct self_counters *counters, struct reading *ret);
