/*
 * Experiments on the running kernel: an event is opened, perhaps run, and closed again.
 * Negotiating, explaining a refusal and `pmrec sysinfo` all learn what they know this way.
 */
#pragma once

#include "record/pmu/open.h"

#define SCOPE_SELF ((struct event_scope){ .pid = 0, .cpu = -1 })

/* An event that every kernel has, and that takes the least permission. */
struct perf_attr trial_plain_attr(void);

/* Opens an event so that it stays idle. Returns as event_open() does. */
int trial_open(const struct perf_attr *attr, struct event_scope scope, int group_fd);

/* The same for a leader that is going to be enabled. */
int trial_open_to_run(const struct perf_attr *attr, struct event_scope scope);

/*
 * A running thread and a child that inherited all its events can trade them at a context switch,
 * and a leader that went to the child takes no more members. That cannot happen while the thread
 * has this event, which is not inherited. Returns -1 if the scope needs none, or it fails. Before
 * Linux 6.2, hardware events are traded apart from the others, so say which kind the leader is.
 */
int trial_open_anchor(struct event_scope scope, bool hardware);

/* Returns 0 if the event opens, or else the errno. */
int trial_errno(const struct perf_attr *attr, struct event_scope scope, int group_fd);

/* Returns 0 if an AUX buffer can be mapped for the event, or else the errno. */
int trial_map_aux(const struct perf_attr *attr, struct event_scope scope);

/* Enables the event, and copies the page that it shares with its owner. Returns 0 or an errno. */
int trial_read_user_page(const struct perf_attr *attr, struct event_scope scope,
			 struct perf_event_mmap_page *ret);

/* Work for an event to measure: a slice of some tens of microseconds in user mode. */
typedef void trial_work(void);
void trial_spin(void);

/* Counts one such slice in the calling thread. Returns as trial_sample() does. */
int trial_count(const struct perf_attr *attr, uint64_t *ret);

#define TRIAL_SAMPLE_LIMIT 512

struct trial_run {
	/* Stop at this many samples, at most TRIAL_SAMPLE_LIMIT, or after this much CPU time. */
	size_t wanted;
	uint64_t patience_ns;
	trial_work *work;
	/* The calling thread, or the CPU that it is bound to. */
	struct event_scope scope;
};

struct trial_samples {
	size_t count;
	size_t exact_count;
	uint64_t addresses[TRIAL_SAMPLE_LIMIT];
};

/*
 * Samples the calling thread with the attr's event, period, exclusions and precise level. Returns
 * 0 or an errno, which is EBUSY if the event never had a counter and so proved nothing.
 */
int trial_sample(const struct perf_attr *attr, const struct trial_run *run,
		 struct trial_samples *ret);

/* A period that gives a sample within a millisecond, and the time after which none will come. */
#define TRIAL_PERIOD 200000
#define TRIAL_PATIENCE_NS (100 * NS_PER_MS)
