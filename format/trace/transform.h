/* Rewrites a column's numbers so that they compress better, and back. Arithmetic wraps. */
#pragma once

#include "format/trace/schema.h"

struct transform_context {
	/* The id of the chunk's first row. */
	uint64_t first_id;
	/* Columns 0 and 1 as stored, for TRANSFORM_LANE_DELTA. */
	const uint64_t *events;
	const uint64_t *cpus;
};

/* Both work in place. */
void transform_apply(enum transform transform, const struct transform_context *context,
		     uint64_t *values, size_t count);
void transform_undo(enum transform transform, const struct transform_context *context,
		    uint64_t *values, size_t count);
