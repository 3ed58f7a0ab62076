/*
 * Gives samples their Python frames. The records of common/runtimes/python_records.h pass through
 * here in order of time, each stack just ahead of its sample, which finds it by thread and time.
 * A stack that cannot be named in full is given to no sample.
 */
#pragma once

#include "common/runtimes/python_code.h"
#include "format/ingest/input.h"
#include "format/ingest/managed_functions.h"

/* More stacks than CPUs are never waiting at once. */
#define PYTHON_WAITING_SLOTS 512

/* The code objects that were described in one lifetime of keys. */
struct python_generation {
	uint64_t number;
	/* From a key to its `const struct python_code *`. */
	struct map codes;
	/* From a hash of a key and an instruction to the function's number and the line. */
	struct map places;
	struct arena storage;
};

struct waiting_stack {
	struct python_record_header header;
	bool is_cut;
	VECTOR(struct managed_frame) frames;
};

/* It starts zeroed but for `functions`. */
struct python_stacks {
	struct managed_functions *functions;
	/* The present one, and the one before for records that come late. */
	struct python_generation generations[2];
	/* By thread id. NULL until the first stack. */
	struct waiting_stack *waiting;
};

void python_stacks_deinit(struct python_stacks *stacks);

/* A malformed record is passed over. */
MUST_CHECK struct error *python_stacks_add(struct python_stacks *stacks, struct span record);

/* The frames that were read at a sample's instant, or none. They last until the next record. */
struct managed_stack python_stacks_take(struct python_stacks *stacks, uint32_t tid,
					uint64_t time_ns);
