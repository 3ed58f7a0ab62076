/*
 * A negotiated list of events, opened on every thread and CPU of a target, for counting or
 * sampling. An event is opened only on the CPUs that have it, and one that counts for a whole
 * package is opened on its own CPUs whatever the target. Unsupported events are left out.
 */
#pragma once

#include "record/target/target.h"

/* An event on the target's tasks can have a standby on each whole CPU, to take over from it. */
enum event_part {
	PART_ONLY,
	PART_REPLACEABLE,
	PART_STANDBY,
};

/* One descriptor. A group's members follow their leader, with the same scope. */
struct opened_event {
	const struct event *event;
	/* The event's index in its list. */
	uint32_t index;
	struct event_scope scope;
	int fd;
	enum event_part part;
};

/* A zeroed set is empty. */
struct event_set {
	VECTOR(struct opened_event) opened;
	/* Threads that began while the events were being opened, and that may lack them. */
	size_t uncertain_threads;
	/* There are standbys, and they have taken over. */
	bool has_standby;
	bool on_whole_cpus;
};

struct event_set_options {
	/* The held command, for TARGET_COMMAND. */
	pid_t command_pid;
	/* Opens a task's events once for each CPU, as rings need. Otherwise `cpu` is mostly -1. */
	bool per_cpu;
};

/* The list must outlive the set, and its events have been through target_prepare_event(). */
MUST_CHECK struct error *event_set_open(struct event_set *set, const struct event_list *list,
					const struct target *target,
					const struct event_set_options *options);
void event_set_deinit(struct event_set *set);
#define AUTO_EVENT_SET AUTO(event_set_deinit)

/*
 * Opens a disabled standby on each of the CPUs, for every event that `is_wanted`. Those must be in
 * no group. If the kernel refuses one, the set stays as it was.
 */
MUST_CHECK struct error *event_set_add_standby(struct event_set *set, const struct event_list *list,
					       struct cpu_list cpus,
					       bool (*is_wanted)(const struct event *event));
/* From now on the standbys are enabled in place of the events that they stand by for. */
void event_set_hand_over(struct event_set *set, bool enabled);

/* Enables the groups that do not wait for the command's exec. Call it before launch_release(). */
void event_set_start(const struct event_set *set);
/* Enables or disables every group. */
void event_set_enable(const struct event_set *set, bool enabled);
/* The same for one descriptor. Does nothing to a member, which follows its leader. */
void opened_event_enable(const struct opened_event *opened, bool enabled);

/* What the attr's read_format lacks is 0. Inherited events are included. */
struct event_reading {
	uint64_t value;
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t lost;
};

/*
 * Reads one item of a set, with or without PERF_FORMAT_GROUP. Returns false if the kernel has
 * nothing to give, as for a pinned event that did not fit.
 */
bool opened_event_read(const struct opened_event *opened, struct event_reading *ret);
