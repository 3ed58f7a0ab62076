#include "report/input/heap_replay.h"

#include "common/base/text.h"

void heap_replay_init(struct heap_replay *replay, const struct trace *trace, uint32_t recording,
		      const struct filter *filter)
{
	*replay = (struct heap_replay){ .filter = filter, .recording = recording };
	if (!trace_property_number(trace, recording, PROPERTY_SPAN_END, &replay->until_ns))
		replay->until_ns = UINT64_MAX;
	trace_scan_init(&replay->scan, trace, TRACE_ALLOCATIONS);
	while (replay->scan.next_block < trace->blocks.count &&
	       trace->blocks.items[replay->scan.next_block].recording != recording)
		replay->scan.next_block++;
}

void heap_replay_deinit(struct heap_replay *replay)
{
	vector_deinit(&replay->live);
	trace_scan_deinit(&replay->scan);
	map_deinit(&replay->indexes);
}

static uint64_t bytes_kept(const struct heap_replay *replay, const struct trace_allocation *block)
{
	const bool_vector *threads = &replay->filter->threads, *regions = &replay->filter->regions;
	bool is_kept = (!threads->count || threads->items[block->thread]) &&
		       (!regions->count || regions->items[block->region]);
	return is_kept ? block->bytes : 0;
}

/* Each gives false if the row changes nothing, as when a damaged trace lacks the block's start. */
static bool begin_block(struct heap_replay *replay, struct heap_step *ret)
{
	uint64_t *index = map_slot(&replay->indexes, replay->next.block);
	if (index && replay->indexes.count == replay->live.count)
		return false;
	replay->is_out_of_memory = !index || !vector_push(&replay->live, replay->next);
	if (replay->is_out_of_memory)
		return false;
	*index = replay->live.count - 1;
	ret->block = replay->next;
	replay->live_bytes += bytes_kept(replay, &ret->block);
	return true;
}

static bool end_block(struct heap_replay *replay, struct heap_step *ret)
{
	const uint64_t *found = map_find(&replay->indexes, replay->next.block);
	if (!found)
		return false;
	uint64_t index = *found;
	ret->block = replay->live.items[index];
	replay->live.items[index] = replay->live.items[--replay->live.count];
	*map_find(&replay->indexes, replay->live.items[index].block) = index;
	map_remove(&replay->indexes, ret->block.block);
	replay->live_bytes -= bytes_kept(replay, &ret->block);
	return true;
}

bool heap_replay_next(struct heap_replay *replay, struct heap_step *ret)
{
	while (!replay->is_out_of_memory) {
		replay->has_next =
			replay->has_next || trace_scan_next(&replay->scan, &replay->next);
		if (!replay->has_next || replay->scan.recording != replay->recording ||
		    replay->next.time_ns > replay->until_ns)
			return false;
		replay->has_next = false;
		uint32_t change = replay->next.change;
		bool begins = change == BLOCK_ALLOCATED || change == BLOCK_CARRIED_OVER;
		bool ends = change == BLOCK_FREED || change == BLOCK_LEFT;
		if ((begins && begin_block(replay, ret)) || (ends && end_block(replay, ret))) {
			ret->change = change;
			ret->time_ns = replay->time_ns = MAX(replay->time_ns, replay->next.time_ns);
			replay->step_count++;
			return true;
		}
	}
	return false;
}

struct error *heap_replay_check(struct heap_replay *replay)
{
	TRY_ALLOC(!replay->is_out_of_memory);
	return trace_scan_check(&replay->scan);
}
