/*
 * What each thread was doing at each moment: running, waiting for a CPU, or blocked. A walk reads
 * the changes in order of time and keeps only the threads' present states.
 *
 * They come from the trace's table of states. A trace without one, such as an import, has the
 * kernel's records of switches, which lack the wake-ups, or only those of forks and exits, which
 * leave each state unknown.
 */
#pragma once

#include "report/input/input.h"

/* One thread from its creation to its exit, whatever it was called and in however many files. */
struct task {
	/* Tells apart equal numbers on different hosts. */
	uint32_t host;
	uint32_t pid;
	uint32_t tid;
	/* The process that created it, or 0 if that is not known. */
	uint32_t parent_pid;
	/* Its latest name and recording, and its row in the trace, which may be 0. */
	const char *comm;
	uint32_t recording;
	uint32_t thread;
	/* As far as the trace covers them. */
	uint64_t start_ns;
	uint64_t end_ns;
	/* Whether the trace has seen its creation, and its exit. */
	bool was_created;
	bool has_exited;
	/* By a signal, or by another thread's call of exit(). */
	bool was_killed;
	/* THREAD_EXITED also stands for the time outside any recording. */
	enum thread_state state;
	/* By state, the time that --time keeps. */
	uint64_t time_in_ns[THREAD_EXITED];
};

struct transition {
	/* Indices of tasks. The waker is 0 if there is none, or if the trace does not follow it. */
	uint32_t task;
	uint32_t waker;
	/* The waker's row in the trace. */
	uint32_t waker_thread;
	enum thread_state from;
	enum thread_state to;
	enum state_cause cause;
	uint64_t time_ns;
};

/* Start it zeroed but for the first members. */
struct task_timeline {
	const struct input *input;
	/* May be NULL. It is called once the task has changed. */
	struct error *(*observe)(void *context, const struct transition *transition);
	void *context;

	/* In the order of their appearance. Task 0 stands for none. */
	VECTOR(struct task) tasks;
	/* Whether any recording has context switches, and any that has them lacks wake-ups. */
	bool has_switches;
	bool lacks_wake_ups;

	/* The recording that is being walked, and how far. */
	uint32_t recording;
	struct time_range span;
	uint64_t now_ns;
	/* By recording. */
	u32_vector hosts;
	/* The latest task of each host and tid. */
	struct map latest;
	struct arena names;
};

void task_timeline_deinit(struct task_timeline *timeline);
#define AUTO_TASK_TIMELINE AUTO(task_timeline_deinit)

/* Takes the recordings one after the other, the earliest first. */
MUST_CHECK struct error *task_timeline_walk(struct task_timeline *timeline);

/* What a thread keeps across its rows in the trace, and what its samples can be found by. */
static inline uint64_t task_key(const struct task *task)
{
	return map_pair(task->host, task->tid);
}

/* The same for a row of the trace's threads. */
uint64_t task_timeline_key_of_thread(const struct task_timeline *timeline, uint32_t thread);

static inline bool recording_has_wake_ups(const struct trace *trace, uint32_t recording)
{
	return strcmp(trace_property(trace, recording, PROPERTY_WAKERS) ?: "", "1") == 0;
}

/* After a walk: the main thread of the command that a recording started and followed, or 0. */
uint32_t task_timeline_find_command(const struct task_timeline *timeline, uint32_t recording);

static inline uint64_t task_wall_ns(const struct task *task)
{
	const uint64_t *times = task->time_in_ns;
	return times[THREAD_RUNNING] + times[THREAD_RUNNABLE] + times[THREAD_BLOCKED] +
	       times[THREAD_UNKNOWN];
}
