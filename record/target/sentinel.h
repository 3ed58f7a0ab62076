/*
 * Finds out which events a new thread has inherited, which no system call tells. A thread inherits
 * what its creator had at one moment. So a sentinel is opened on a thread before its events and
 * another after them, and sentinels report every context switch of those who have a copy: a thread
 * that shows the second has all the events, and one that runs without showing the first has none.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/vector.h"
#include "record/pmu/cpu_list.h"
#include "record/ring/ring.h"

struct sentinel {
	/* The thread that it was opened on. */
	uint32_t origin;
	bool is_second;
	/* -1 once it is dismissed. */
	int fd;
};

struct sentinel_set {
	struct cpu_list cpus;
	/* For each CPU, on an event of pmrec's own, since any other thread may exit. */
	struct ring *rings;
	VECTOR(struct sentinel) sentinels;
	/*
	 * Both give 1 + an index in `sentinels`: by kernel id, and the best that a thread showed.
	 */
	struct map by_id;
	struct map by_thread;
	/* A ring has overflowed, so that a thread may have shown more than is known. */
	bool lost_some;
	struct arena storage;
};

/* The set starts zeroed, and needs sentinel_set_deinit() even after a failure. */
MUST_CHECK struct error *sentinel_set_init(struct sentinel_set *set);
void sentinel_set_deinit(struct sentinel_set *set);

/* Does nothing for a thread that has exited. */
MUST_CHECK struct error *sentinel_set_add(struct sentinel_set *set, uint32_t origin,
					  bool is_second);
/* Closes the sentinels that were opened on a thread, and forgets who has shown them. */
void sentinel_set_dismiss(struct sentinel_set *set, uint32_t origin);

/* Reads what has been reported. Call it often. */
MUST_CHECK struct error *sentinel_set_listen(struct sentinel_set *set);
/* The latest sentinel that a thread has shown, or NULL. */
const struct sentinel *sentinel_set_shown_by(const struct sentinel_set *set, uint32_t tid);
