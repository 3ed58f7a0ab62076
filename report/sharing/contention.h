/*
 * Finds the cache lines that CPUs take from each other, in one pass over the accesses. The evidence
 * is a *conflict* between two threads on different CPUs:
 *
 * - Where the hardware gives data sources, a load that was served from another core's cache is in
 *   conflict with the last access of another thread.
 * - Otherwise it takes three samples: a thread accesses the line twice, a few samples apart and
 *   without leaving its CPU, another thread accesses it in between, and one of them writes. Threads
 *   that take turns, or share a CPU, never give that.
 */
#pragma once

#include "report/sharing/access.h"

struct line_conflicts {
	uint64_t count;
	/* For each byte: the conflicts that an access there was in, and those with both there. */
	uint32_t at[CACHE_LINE_SIZE], both_at[CACHE_LINE_SIZE];
	/* The hardware saw them; and it saw that the line had been modified. */
	bool by_hardware, was_modified;
	/* Otherwise, the times around the conflicts, in order. */
	VECTOR(struct time_range) times;
};

/* A zeroed one is empty. */
struct contention {
	VECTOR(struct line_conflicts) lines;
	/* One more than the index, by an access's `line`. */
	struct map positions;
	/* All samples, and those with an address, a source, a snoop result and a transfer. */
	uint64_t samples, addresses, sources, snoop_results, transfers;
	/* The samples at an access whose address could not be derived. */
	uint64_t lost_addresses;
	/* Two threads were seen running at once. */
	bool has_parallel_threads;
	bool lacks_cpus_or_times;
};

MUST_CHECK struct error *contention_find(struct contention *contention, const struct input *input);
void contention_deinit(struct contention *contention);
#define AUTO_CONTENTION AUTO(contention_deinit)

/* The conflicts on an access's line, if they are enough to go by and were at about that time. */
const struct line_conflicts *contention_at(const struct contention *contention,
					   const struct access *access);

/* Whether the conflicts of the accesses at an offset were with accesses to that same byte. */
bool conflicts_are_over_offset(const struct line_conflicts *conflicts, uint32_t offset);
