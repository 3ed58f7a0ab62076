/*
 * Splits a command's counts by thread. The kernel adds every new thread's and child's counts to
 * the first thread's descriptor, but it can also write them to a ring when that thread exits.
 */
#pragma once

#include "common/base/map.h"
#include "record/region/reading.h"
#include "record/ring/ring.h"
#include "record/target/event_set.h"

/* One thread's count of one spelling, over all CPUs. */
struct thread_exit {
	/* The index in the event set of one of the descriptors that it is part of. */
	size_t item;
	uint32_t tid;
	struct reading reading;
};

/* A thread was given a name, or began with its parent's. */
struct thread_naming {
	uint64_t time_ns;
	uint32_t tid;
	uint32_t parent_tid;
	char name[16];
};

struct logged_ring {
	struct ring ring;
	/* The index in the event set and the spelling, unless it is a ring of names. */
	size_t item;
	uint32_t spelling;
	/* How much of that descriptor's total belongs to threads that have exited. */
	struct reading exited;
};

/* A zeroed log follows nothing. */
struct thread_log {
	VECTOR(struct logged_ring) rings;
	VECTOR(int) own_fds;
	VECTOR(struct thread_exit) exits;
	/* From a tid and a spelling to the index of their exit plus one. */
	struct map exit_numbers;
	VECTOR(struct thread_naming) namings;
	/* From a tid to the index of its naming plus one. Made by thread_log_finish(). */
	struct map names;
	/* Records that came too fast. */
	bool lost;
	/* Threads that have begun and not exited. */
	int64_t running;
};

/* Fails on a kernel that accepts inherit_stat and then reports nothing, as Linux 6.12 does. */
MUST_CHECK struct error *thread_log_check_kernel(int cpu);

/* The set's events must have inherit_stat, and be open on the held command once for each CPU. */
MUST_CHECK struct error *thread_log_init(struct thread_log *log, const struct event_set *set,
					 const struct target *target, pid_t command_pid);
void thread_log_deinit(struct thread_log *log);

/* Call it often while the command runs. */
MUST_CHECK struct error *thread_log_drain(struct thread_log *log);
/* Drains once more, and works out the names. */
MUST_CHECK struct error *thread_log_finish(struct thread_log *log);

/* The thread's last name, or "". */
const char *thread_log_name(const struct thread_log *log, uint32_t tid);
