/*
 * What pmrec's BPF program says about a wait. It is the raw data of a sample, whose own fields
 * give the time and the task that was running. The program includes this file too.
 */
#pragma once

#include <linux/types.h>

/*
 * When threads block too often for each wait's stacks to be taken, a random share of the waits
 * shorter than this stands for them all. A longer wait is always recorded as itself.
 */
#define LONG_WAIT_NS 10000000

enum wait_report_kind {
	/* The running thread is about to block, and the sample of its stack is kept. */
	WAIT_REPORT_BLOCK,
	/* The thread is woken: by the running task, by an interrupt, or by a timer. */
	WAIT_REPORT_WOKEN_BY_TASK,
	WAIT_REPORT_WOKEN_BY_INTERRUPT,
	WAIT_REPORT_WOKEN_BY_TIMER,
	/* Follows WAIT_REPORT_WOKEN_BY_TASK, in a sample that has the running task's stack. */
	WAIT_REPORT_WAKER_STACK,
	/* The running thread is exiting, and not of its own accord. */
	WAIT_REPORT_KILLED,
};

struct wait_report {
	/* The first argument of the system call. */
	__u64 argument;
	/* The thread that waits, numbered as in pmrec's PID namespace. */
	__u32 tid;
	/* The system call's number, or -1 outside one. */
	__s32 syscall;
	/* For WAIT_REPORT_BLOCK: one in so many waits like this one is kept. */
	__u32 odds;
	__u16 kind;
	/* The thread runs a 32-bit program. */
	__u16 is_compat;
	/* The name of the running task, which may be one that pmrec knows nothing else about. */
	char comm[16];
};
