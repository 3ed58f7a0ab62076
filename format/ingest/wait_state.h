/* What off_cpu.c keeps for each thread: its state, and the wait that it is in or about to begin. */
#pragma once

#include "format/trace/rows.h"

struct wait {
	/* When it began, or 0; and how far it has been written. */
	uint64_t since_ns;
	uint64_t written_ns;
	uint32_t cpu;
	uint32_t syscall;
	uint64_t futex;
	/* The thread's saved stack is that of this wait. */
	bool has_stack;
	/* One in so many waits like it is kept when they are thinned. 0 if this one is not. */
	uint32_t odds;

	/*
	 * An enum state_cause, once there has been a wake-up. It can come before the wait begins.
	 */
	uint32_t cause;
	uint64_t woken_ns;
	/* The waker's id in this epoch, and its tid. */
	uint32_t waker;
	uint32_t waker_tid;
	bool has_waker_stack;
};

struct wait_state {
	enum thread_state state;
	/* It has been in a known state, so it belongs to the target. */
	bool is_recorded;
	/* A signal, or another thread's exit, is ending it. */
	bool is_killed;
	struct wait wait;
};
