/*
 * Turns the sampler's records into samples, in order of time. It follows the command's processes
 * and their live blocks, so that a free finds its block by the address, and weights each sample.
 *
 * A block belongs to the process that allocated it. A child's copy is not counted again.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/heap/blind_spots.h"

/* It starts zeroed but for its first three members. */
struct heap_blocks {
	struct ingest *ingest;
	/* The id of alloc-bytes. */
	uint32_t event;
	/* The mean number of bytes between two samples. */
	uint64_t interval;

	/* From a pid to its struct heap_process. */
	struct map processes;
	uint64_t last_number;
	uint64_t last_time_ns;

	/* The most that one program had loaded, and the most that was live in one process. */
	uint64_t most_loaded_bytes;
	uint64_t most_live_bytes;
	/* Allocations of processes that the kernel has not told of. The owner may reset it. */
	uint64_t strays;
	/* Addresses that were allocated again without a free. */
	uint64_t reused_addresses;
	struct blind_spots blind_spots;
};

void heap_blocks_deinit(struct heap_blocks *blocks);

/* Queues one of the sampler's records, which may hold anything, for a time on the trace's clock. */
MUST_CHECK struct error *heap_blocks_push(struct heap_blocks *blocks, struct span record,
					  uint64_t time_ns);

/* For ingest_options.on_change. */
MUST_CHECK struct error *heap_blocks_follow(void *blocks, const struct task_change *change,
					    const struct binary *binary);

/* Warns of the programs that have run for a while by this time, and have not been heard of. */
MUST_CHECK struct error *heap_blocks_audit(struct heap_blocks *blocks, uint64_t time_ns);
