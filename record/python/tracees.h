/*
 * The Python threads that the tracer process has seized. A thread stops when a companion signals
 * it; it is read and let go at once, without the signal. Every other stop is passed on as if
 * nobody were watching: signals are delivered, job control stops stay stops, and a process that
 * executes another program is released.
 *
 * A stop is only looked at, never collected, until the thread is let go. So if the tracer is
 * killed at any point, the kernel still delivers the signal that the thread had stopped for.
 */
#pragma once

#include "common/base/map.h"
#include "record/python/capture.h"
#include "record/target/target.h"

typedef VECTOR(struct companion_plan) companion_plans;

/* It starts zeroed but for the first four members. */
struct tracees {
	const struct target *target;
	const companion_plans *plans;
	struct capture *capture;
	bool paused;

	/* From a thread's id to its `struct tracee *`. */
	struct map threads;
	uint64_t serial;
	/* One bit for each kind of warning that has been sent. */
	unsigned int warned;
	/* The processes that have been released at an exec. The owner empties this. */
	u32_vector executed;
};

/* Closes the companions. The threads are released when the tracer exits. */
void tracees_deinit(struct tracees *tracees);

bool tracees_has_process(const struct tracees *tracees, uint32_t pid);
/* Seizes the threads that are in the target. Those that cannot be keep their native samples. */
void tracees_add_process(struct tracees *tracees, uint32_t pid,
			 const struct python_process *interpreter);

/* Deals with every thread that has stopped or exited, without waiting. */
void tracees_serve(struct tracees *tracees);
/* Call it every few milliseconds: hands back the threads that block the companions' signal. */
void tracees_check(struct tracees *tracees);
void tracees_pause(struct tracees *tracees, bool paused);
