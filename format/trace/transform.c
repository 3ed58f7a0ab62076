#include "format/trace/transform.h"

#define LANE_COUNT 4096

/* Each transform is written once for both ways. Inlining makes `undo` a constant. */
#define BOTH_WAYS static inline __attribute__((always_inline))

BOTH_WAYS void delta(uint64_t *values, size_t count, bool undo)
{
	uint64_t previous = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = undo ? values[i] + previous : values[i];
		values[i] = undo ? value : value - previous;
		previous = value;
	}
}

BOTH_WAYS void lane_delta(const struct transform_context *context, uint64_t *values, size_t count,
			  bool undo)
{
	uint64_t last[LANE_COUNT];
	bool seen[LANE_COUNT] = { 0 };
	uint64_t row_before = 0;
	for (size_t i = 0; i < count; i++) {
		size_t lane = (context->cpus[i] * 16 + context->events[i]) % LANE_COUNT;
		uint64_t previous = seen[lane] ? last[lane] : row_before;
		uint64_t value = undo ? values[i] + previous : values[i];
		values[i] = undo ? value : value - previous;
		row_before = last[lane] = value;
		seen[lane] = true;
	}
}

/* An id above all before it becomes negative: minus its distance from the highest. */
BOTH_WAYS void fresh(uint64_t *values, size_t count, bool undo)
{
	uint64_t highest = 0;
	for (size_t i = 0; i < count; i++) {
		if (undo ? (int64_t)values[i] >= 0 : values[i] <= highest)
			continue;
		uint64_t other = highest - values[i];
		highest = undo ? other : values[i];
		values[i] = other;
	}
}

BOTH_WAYS void chain(uint64_t first_id, uint64_t *values, size_t count, bool undo)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t row_before = first_id + i - 1;
		if (undo)
			values[i] = values[i] ? values[i] - 1 : row_before;
		else
			values[i] = values[i] == row_before ? 0 : values[i] + 1;
	}
}

BOTH_WAYS void run(enum transform transform, const struct transform_context *context,
		   uint64_t *values, size_t count, bool undo)
{
	if (transform == TRANSFORM_DELTA)
		delta(values, count, undo);
	else if (transform == TRANSFORM_LANE_DELTA)
		lane_delta(context, values, count, undo);
	else if (transform == TRANSFORM_FRESH)
		fresh(values, count, undo);
	else if (transform == TRANSFORM_CHAIN)
		chain(context->first_id, values, count, undo);
}

void transform_apply(enum transform transform, const struct transform_context *context,
		     uint64_t *values, size_t count)
{
	run(transform, context, values, count, false);
}

void transform_undo(enum transform transform, const struct transform_context *context,
		    uint64_t *values, size_t count)
{
	run(transform, context, values, count, true);
}
