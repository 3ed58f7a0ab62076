/*
 * The stacks of a trace that is loaded with `leaves_only`. Each frame has one stack of each kind
 * below, at a fixed place, so the stored stacks need not be loaded or searched at all.
 */
#pragma once

#include "format/trace/loader_state.h"

/* A stack's id is its frame's times LEAF_KIND_COUNT, plus its kind. */
enum leaf_kind {
	LEAF_WITHOUT_CALLERS,
	LEAF_WITH_CALLERS,
	/* See trace_has_unmapped_caller(). */
	LEAF_WITH_UNMAPPED_CALLER,
	LEAF_KIND_COUNT,
};

static inline bool frame_is_user_code(const struct trace *trace, uint32_t frame)
{
	uint32_t module = trace->frames.items[frame].module;
	return module && !module_is_kernel(&trace->modules.items[module]);
}

/* Adds the stacks of the frames that are new. */
MUST_CHECK struct error *leaves_update(struct trace *trace);

/* Adds the ids of a chunk of stacks to the epoch's map. Its frames' ids must be there. */
MUST_CHECK struct error *leaves_find(const struct trace *trace, struct epoch *epoch,
				     const struct chunk *chunk, struct table_decoder *decoder);
