/*
 * The memory that the recorder shares with the heap sampler in every process of the command. Like
 * the channel of regions it is a System V segment, which takes no descriptor and keeps what a
 * program wrote before it was killed.
 *
 * It is divided into lanes, each a ring of the records of heap_records.h. For each sample a thread
 * borrows the first lane that is free and has room. So a thread that is stopped, killed or
 * interrupted by a signal while it writes holds up neither the recorder nor any other writer.
 */
#pragma once

#include <stdatomic.h>

#include "common/base/base.h"
#include "common/runtimes/heap_records.h"

/* Holds "SEGMENT:COOKIE", both in decimal. */
#define HEAP_CHANNEL_VARIABLE "PMREC_HEAP"
#define HEAP_LANES 64
#define HEAP_LANE_SIZE (512 * KIB)
/* The largest mean distance between two samples. */
#define HEAP_INTERVAL_LIMIT (1024 * MIB)

/* Processes in other namespaces of these kinds have other ids or clocks than the recorder. */
#define HEAP_NAMESPACE_LINKS "/proc/self/ns/pid", "/proc/self/ns/time"
#define HEAP_NAMESPACE_KINDS 2
#define HEAP_NAMESPACE_SIZE 32

struct heap_lane {
	/* The thread that has borrowed it, or 0. */
	_Alignas(CACHE_LINE_SIZE) _Atomic uint32_t writer_tid;
	/* How many bytes have ever been written, and read. No record wraps around the end. */
	_Atomic uint64_t head;
	_Atomic uint64_t tail;
};

enum heap_channel_state {
	HEAP_CHANNEL_OPEN,
	/* Only frees are wanted. */
	HEAP_CHANNEL_PAUSED,
	/* The recorder has ended. */
	HEAP_CHANNEL_CLOSED,
};

struct heap_channel {
	/* Tells this segment from a later one that was given the same number. */
	uint64_t cookie;
	/* The mean number of bytes between two samples. With 1, every call is one. */
	uint64_t interval;
	uint32_t recorder_pid;
	uint32_t wants_python_frames;
	/* Where the recorder's HEAP_NAMESPACE_LINKS point. Empty if /proc does not say. */
	char namespaces[HEAP_NAMESPACE_KINDS][HEAP_NAMESPACE_SIZE];

	_Atomic uint32_t state;
	/* A thread has waited for room in vain, so none waits until the recorder has read again. */
	_Atomic uint32_t is_stalled;
	/* A process that was forked into another PID namespace has had something to tell. */
	_Atomic uint32_t has_foreigners;
	/* Records for which there was no room. The recorder takes the counts away. */
	_Atomic uint64_t lost_allocations;
	_Atomic uint64_t lost_frees;

	struct heap_lane lanes[HEAP_LANES];
	uint8_t data[HEAP_LANES][HEAP_LANE_SIZE];
};
