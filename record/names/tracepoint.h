/* The kernel's tracepoints, which tracefs names and numbers. pmrec never mounts it. */
#pragma once

#include "record/grammar/resolver.h"

#define TRACEFS_MOUNT_COMMAND "sudo mount -t tracefs nodev /sys/kernel/tracing"

/*
 * The events folder of tracefs. The error says how to get at it, and has the code ENOENT if it is
 * not mounted or EACCES if it is closed to this user.
 */
MUST_CHECK struct error *tracefs_find(struct arena *storage, const char **ret);

struct tracepoint {
	const char *system;
	/* "sched:sched_switch" */
	const char *name;
	const char *folder;
};

typedef VECTOR(struct tracepoint) tracepoint_vector;

/* Appends the tracepoints that match a glob SYSTEM:NAME, in any letter case. */
MUST_CHECK struct error *tracepoints_match(const char *events_folder, const char *pattern,
					   struct arena *storage, tracepoint_vector *ret);

/* The number for attr.config. */
MUST_CHECK struct error *tracepoint_read_id(const struct tracepoint *tracepoint, uint64_t *ret);

/* Whether a name has the form SYSTEM:NAME. */
bool is_tracepoint_name(const char *name);

/* Adds an event for each tracepoint that the spelling matches. */
MUST_CHECK struct error *lookup_tracepoints(const struct lookup *lookup, const char *events_folder);
