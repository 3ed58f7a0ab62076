#include "format/trace/leaves.h"

struct error *leaves_update(struct trace *trace)
{
	size_t id = trace->stacks.count;
	TRY_ALLOC(trace->frames.count < UINT32_MAX / LEAF_KIND_COUNT &&
		  vector_resize(&trace->stacks, trace->frames.count * LEAF_KIND_COUNT));
	/* The stacks of the unknown frame stand for the callers that are left out. */
	for (id = MAX(id, LEAF_KIND_COUNT); id < trace->stacks.count; id++)
		trace->stacks.items[id] =
			(struct trace_stack){ id % LEAF_KIND_COUNT, id / LEAF_KIND_COUNT };
	return NULL;
}

static enum leaf_kind kind_of(const struct trace *trace, uint32_t frame, uint32_t caller)
{
	if (!caller)
		return LEAF_WITHOUT_CALLERS;
	bool is_unmapped = frame_is_user_code(trace, frame)
				   ? !trace->frames.items[caller / LEAF_KIND_COUNT].module
				   : caller % LEAF_KIND_COUNT == LEAF_WITH_UNMAPPED_CALLER;
	return is_unmapped ? LEAF_WITH_UNMAPPED_CALLER : LEAF_WITH_CALLERS;
}

struct error *leaves_find(const struct trace *trace, struct epoch *epoch, const struct chunk *chunk,
			  struct table_decoder *decoder)
{
	struct payload_layout layout;
	TRY(payload_layout_parse(chunk->payload, &layout));
	if (!layout.first_id)
		return NULL;
	TRY(table_decoder_run(decoder, schema_of(TRACE_STACKS), &layout, ALL_COLUMNS));
	const uint64_t *callers = decoder->columns.values[STACK_COLUMN_CALLER];
	const uint64_t *frames = decoder->columns.values[STACK_COLUMN_FRAME];
	struct id_map *ids = &epoch->ids[TRACE_STACKS];
	for (size_t i = payload_first_new_row(&layout, ids->last_id); i < layout.row_count; i++) {
		uint32_t frame = id_map_row(&epoch->ids[TRACE_FRAMES], frames[i]);
		enum leaf_kind kind = kind_of(trace, frame, id_map_row(ids, callers[i]));
		TRY_ALLOC(id_map_add(ids, layout.first_id + i, frame * LEAF_KIND_COUNT + kind));
	}
	return NULL;
}
