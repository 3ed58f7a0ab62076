/*
 * Records who wakes the target's threads, with the BPF program wakeups.bpf.c. It needs no tracefs,
 * and all of it goes away with pmrec's descriptors.
 */
#pragma once

#include "record/target/event_set.h"

struct wakeups;

/* Loads and attaches the program, which reports nothing yet. The error says why this user, kernel
 * or build cannot. */
MUST_CHECK struct error *wakeups_create(struct wakeups **ret);
void wakeups_destroy(struct wakeups *wakeups);

/* Adds the events that the program writes to. Wakers' stacks are taken as by `wait_stacks`. */
MUST_CHECK struct error *wakeups_add_events(struct event_list *list,
					    const struct event *wait_stacks);

/* Connects the program to the events that have a `wait_role`. Call it once. */
MUST_CHECK struct error *wakeups_connect(const struct wakeups *wakeups,
					 const struct event_set *events);

/* Has another perf_event program, or with -1 none, run for each wait whose stack is kept. */
void wakeups_continue_with(const struct wakeups *wakeups, int program_fd);

/* Tells the program of a thread that is blocked already, whose switch it has not seen. */
void wakeups_watch(const struct wakeups *wakeups, uint32_t tid, uint64_t since_ns);
