/*
 * The chain of work and waits that a result depended on. It is found backwards from the result: a
 * thread's time is on the path back to the moment when another thread woke or created it, and from
 * there that thread's time is. So the path holds each moment once, and speeding up anything that is
 * not on it gains nothing.
 *
 * A wait that a timer, a device or the kernel ended is on the path itself. Where the waker is not
 * known, or was not recorded, the chain is lost: that wait is marked, and the path goes on before
 * it.
 */
#pragma once

#include "report/waits/task_timeline.h"

enum path_kind {
	PATH_RUNNING,
	PATH_RUNNABLE,
	PATH_BLOCKED,
	/* A thread frees its memory after its exit is reported, and only then wakes its parent. */
	PATH_EXITING,
	PATH_LOST,
	PATH_KIND_COUNT,
};

struct path_segment {
	uint64_t start_ns;
	uint64_t end_ns;
	/* The task_key(), and the thread's row in the trace at that time, which may be 0. */
	uint64_t task_key;
	uint32_t thread;
	enum path_kind kind;
};

/* A transition, in less room. */
struct task_step {
	uint64_t time_ns;
	uint32_t thread;
	uint32_t waker : 26;
	uint32_t state : 3;
	uint32_t cause : 3;
};

typedef VECTOR(struct task_step) step_list;

struct critical_path {
	struct task_timeline timeline;
	/* By task. */
	VECTOR(step_list) steps;
	/* Sorted by thread, and then by time. With several runs of a command, each has a path. */
	VECTOR(struct path_segment) segments;
	uint64_t time_ns[PATH_KIND_COUNT];
	/* Several threads ended together, and the trace does not say which called exit(). */
	bool end_is_guessed;
};

/* Starts from the end of --time in --tid, or else from the thread that ended the command. */
MUST_CHECK struct error *critical_path_init(struct critical_path *path, const struct input *input);
void critical_path_deinit(struct critical_path *path);

/* The index of a thread's first segment that ends after a time; or that of some other segment. */
size_t critical_path_seek(const struct critical_path *path, uint64_t task_key, uint64_t time_ns);
