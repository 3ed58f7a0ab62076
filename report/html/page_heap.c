/*
 * Live bytes on the page. They are no sum over time: a range has the blocks that are live at its
 * end, and those that a process left behind within it. So the page gets the moments at which blocks
 * came and went, and leaves out those that did both within one slice.
 */
#include "format/trace/heap_events.h"
#include "report/html/page.h"
#include "report/input/heap_replay.h"

struct block_lives {
	const struct page *page;
	struct input *input;
	uint32_t event;
	/* By enum cell_list. An id in `keys` is an index in the sums. */
	struct sums sums[CELL_LIST_COUNT];
	struct intern_table keys[CELL_LIST_COUNT];
};

static void block_lives_deinit(struct block_lives *lives)
{
	for (size_t list = 0; list < CELL_LIST_COUNT; list++) {
		sums_deinit(&lives->sums[list]);
		intern_table_deinit(&lives->keys[list]);
	}
}

static struct error *count_block(struct block_lives *lives, enum cell_list list,
				 const struct trace_allocation *block, uint32_t slice)
{
	struct sum_key key = {
		.event = lives->event,
		.thread = block->thread,
		.stack = block->stack,
		.flags = frame_choice_flags(lives->input->options->frames, block->flags),
		.slice = slice,
	};
	uint32_t id;
	TRY_ALLOC(INTERN_KEY(&lives->keys[list], key, &id) &&
		  vector_resize(&lives->sums[list].all, lives->keys[list].keys.count));
	struct sum *sum = &lives->sums[list].all.items[id];
	sum->key = key;
	sum->samples++;
	sum->period += block->bytes;
	return NULL;
}

/* `end` has no change for a block that is still live. */
static struct error *add_life(struct block_lives *lives, const struct heap_step *end)
{
	const struct filter *filter = &lives->input->filter;
	const struct time_slices *slices = &lives->page->slices;
	const struct trace_allocation *block = &end->block;
	struct trace_sample owner = { .event = lives->event,
				      .cpu = TRACE_NONE,
				      .thread = block->thread,
				      .region = block->region };
	uint32_t last = time_slices_find(slices, end->time_ns);
	uint32_t first = time_slices_find(slices, block->time_ns);
	bool is_left = end->change == BLOCK_LEFT && end->time_ns >= slices->start_ns;
	if (!filter_keeps_owner(filter, &owner) ||
	    !filter_keeps_stack(filter, lives->event, block->stack) ||
	    (end->change && !is_left && first >= last))
		return NULL;
	TRY(count_block(lives, CELLS_ALLOCATED, block, end->change ? MIN(first, last) : first));
	return end->change ? count_block(lives, is_left ? CELLS_LEFT : CELLS_FREED, block, last)
			   : NULL;
}

static struct error *replay_lives(struct block_lives *lives)
{
	const struct filter *filter = &lives->input->filter;
	AUTO_HEAP_REPLAY struct heap_replay replay;
	heap_replay_init(&replay, lives->input->trace, 0, filter);
	if (filter->times.count)
		replay.until_ns = MIN(replay.until_ns, vector_last(&filter->times)->end_ns);
	for (struct heap_step step; heap_replay_next(&replay, &step);) {
		if (step.change == BLOCK_FREED || step.change == BLOCK_LEFT)
			TRY(add_life(lives, &step));
	}
	vector_for_each(block, &replay.live)
		TRY(add_life(lives, &(struct heap_step){ .block = *block }));
	return heap_replay_check(&replay);
}

bool page_follows_blocks(const struct page *page, const struct input *input, uint32_t event)
{
	const bool_vector *kept = &input->filter.events;
	const struct trace_event *row = &input->trace->events.items[event];
	return heap_measure_of(row) == HEAP_LIVE_BYTES && !(row->flags & EVENT_SIDE_BAND) &&
	       (!kept->count || kept->items[event]) && input->trace->recordings.count == 1 &&
	       recording_has_allocations(input->trace, 0) && page->slices.step_ns;
}

struct error *page_add_blocks(struct page *page, struct page_series series)
{
	AUTO(block_lives_deinit)
	struct block_lives lives = { .page = page, .input = series.input, .event = series.event };
	TRY(replay_lives(&lives));
	for (series.list = CELLS_ALLOCATED; series.list < CELL_LIST_COUNT; series.list++) {
		series.sums = &lives.sums[series.list];
		TRY(page_add(page, &series));
	}
	return NULL;
}
