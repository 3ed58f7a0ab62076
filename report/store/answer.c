#include "report/store/answer.h"

#include "common/base/text.h"
#include "report/store/row_binary.h"

static void index_deinit(struct answer_index *index)
{
	map_deinit(&index->positions);
	vector_deinit(&index->wanted);
}

void answer_deinit(struct answer *answer)
{
	vector_deinit(&answer->sums);
	vector_deinit(&answer->tallies);
	vector_deinit(&answer->notices);
	vector_deinit(&answer->groups);
	vector_deinit(&answer->stacks);
	vector_deinit(&answer->frames);
	vector_deinit(&answer->setups);
	index_deinit(&answer->group_index);
	index_deinit(&answer->stack_index);
	index_deinit(&answer->frame_index);
	index_deinit(&answer->setup_index);
	arena_deinit(&answer->storage);
}

static struct error *want(struct answer_index *index, uint64_t id)
{
	if (!map_find(&index->positions, id))
		TRY_ALLOC(map_put(&index->positions, id, 0) && vector_push(&index->wanted, id));
	return NULL;
}

static struct error *keep(struct answer *answer, struct span bytes, struct span *ret)
{
	*ret = span_of(arena_copy(&answer->storage, bytes), bytes.size);
	TRY_ALLOC(ret->data);
	return NULL;
}

static struct error *read_extent(struct answer *answer, struct cursor *cur)
{
	struct extent *extent = &answer->extent;
	uint64_t *const columns[] = {
		&extent->traces,     &extent->hosts,	   &extent->start_ns,
		&extent->end_ns,     &extent->recorded_ns, &extent->samples,
		&extent->incomplete, &extent->damaged,	   &answer->row_count
	};
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		*columns[i] = cursor_u64(cur);
	for (size_t count = row_array_length(cur); count; count--)
		TRY(want(&answer->setup_index, cursor_u64(cur)));
	return NULL;
}

/* There may be more rows, since traces keep coming. */
static struct error *read_row_count(struct answer *answer, struct cursor *cur)
{
	uint64_t found = cursor_u64(cur);
	answer->extent.missing_rows = answer->row_count - MIN(found, answer->row_count);
	return NULL;
}

static struct error *read_tally(struct answer *answer, struct cursor *cur)
{
	struct answer_tally *tally = vector_add(&answer->tallies);
	TRY_ALLOC(tally);
	tally->setup = cursor_u64(cur);
	tally->row.kind = cursor_u32(cur);
	tally->row.event = cursor_u32(cur);
	tally->row.amount = cursor_u64(cur);
	return want(&answer->setup_index, tally->setup);
}

static struct error *read_notice(struct answer *answer, struct cursor *cur)
{
	struct answer_notice *notice = vector_add(&answer->notices);
	TRY_ALLOC(notice);
	notice->setup = cursor_u64(cur);
	notice->row.kind = cursor_u32(cur);
	const char *text = row_text(cur, &answer->storage), *host = row_text(cur, &answer->storage);
	uint64_t traces = cursor_u64(cur);
	TRY_ALLOC(text && host);
	if (answer->notices.count > MOST_NOTICES) {
		notice->row.kind = NOTICE_WARNING;
		text = "the traces have further warnings, which are rarer\n"
		       "narrow --label, --since or --until to see them";
	} else if (notice->row.kind == NOTICE_WARNING && traces < answer->extent.traces) {
		text = arena_printf(&answer->storage, "%s\nthat is in %s of %s traces, as on %s",
				    text, text_of_count(traces).text,
				    text_of_count(answer->extent.traces).text, host);
	}
	TRY_ALLOC(notice->row.text = text);
	return want(&answer->setup_index, notice->setup);
}

static struct error *read_sum(struct answer *answer, struct cursor *cur)
{
	struct answer_sum *sum = vector_add(&answer->sums);
	TRY_ALLOC(sum);
	sum->group = cursor_u64(cur);
	sum->stack = cursor_u64(cur);
	sum->samples = cursor_u64(cur);
	sum->period = cursor_u64(cur);
	return want(&answer->stack_index, sum->stack);
}

static struct error *read_heap_sum(struct answer *answer, struct cursor *cur)
{
	TRY(read_sum(answer, cur));
	struct answer_sum *sum = vector_last(&answer->sums);
	*sum = (struct answer_sum){ sum->group, sum->stack, .blocks = sum->samples,
				    .variance_bits = sum->period };
	return NULL;
}

static struct error *read_list(struct answer *answer, struct cursor *cur, struct span *ret)
{
	AUTO_BUFFER struct buffer list = { 0 };
	for (size_t count = row_array_length(cur); count; count--) {
		buffer_put_span(&list, row_string(cur));
		buffer_put_u8(&list, 0);
	}
	TRY(buffer_check(&list));
	return keep(answer, buffer_span(&list), ret);
}

static struct error *read_group(struct answer *answer, struct cursor *cur)
{
	struct answer_group *group = vector_add(&answer->groups);
	TRY_ALLOC(group &&
		  map_put(&answer->group_index.positions, cursor_u64(cur), answer->groups.count));
	group->setup = cursor_u64(cur);
	group->event = cursor_u32(cur);
	TRY_ALLOC(group->comm = row_text(cur, &answer->storage));
	TRY(read_list(answer, cur, &group->region));
	group->pid = cursor_u32(cur);
	group->time_ns = cursor_u64(cur);
	TRY(read_list(answer, cur, &group->labels));
	return want(&answer->setup_index, group->setup);
}

static struct error *read_stack(struct answer *answer, struct cursor *cur)
{
	uint64_t *position = map_find(&answer->stack_index.positions, cursor_u64(cur));
	struct answer_stack stack = { .flags = cursor_u32(cur) };
	struct span frames = cursor_array(cur, cursor_varint(cur), sizeof(uint64_t));
	if (!position || *position)
		return NULL;
	TRY(keep(answer, frames, &stack.frames));
	TRY_ALLOC(vector_push(&answer->stacks, stack));
	*position = answer->stacks.count;
	for (size_t i = 0; i < frames.size / sizeof(uint64_t); i++)
		TRY(want(&answer->frame_index, span_u64_at(frames, i)));
	return NULL;
}

/* A frame can come more than once, and with its lines only if some host had debug information. */
static struct error *read_frame(struct answer *answer, struct cursor *cur)
{
	uint64_t *position = map_find(&answer->frame_index.positions, cursor_u64(cur));
	struct stored_frame frame;
	TRY(stored_frame_read(cur, &answer->storage, &frame));
	if (position && !*position) {
		TRY_ALLOC(vector_push(&answer->frames, frame));
		*position = answer->frames.count;
	} else if (position && frame.lines.count) {
		answer->frames.items[*position - 1] = frame;
	}
	return NULL;
}

static struct error *read_setup(struct answer *answer, struct cursor *cur)
{
	uint64_t *position = map_find(&answer->setup_index.positions, cursor_u64(cur));
	struct span content;
	TRY(keep(answer, row_string(cur), &content));
	TRY_ALLOC(vector_push(&answer->setups, content));
	if (position)
		*position = answer->setups.count;
	return NULL;
}

struct error *answer_read(struct answer *answer, enum answer_part part, struct span reply)
{
	static struct error *(*const readers[ANSWER_PART_COUNT])(struct answer *,
								 struct cursor *) = {
		[ANSWER_EXTENT] = read_extent, [ANSWER_ROW_COUNT] = read_row_count,
		[ANSWER_TALLIES] = read_tally, [ANSWER_NOTICES] = read_notice,
		[ANSWER_SUMS] = read_sum,      [ANSWER_HEAP_SUMS] = read_heap_sum,
		[ANSWER_GROUPS] = read_group,  [ANSWER_STACKS] = read_stack,
		[ANSWER_FRAMES] = read_frame,  [ANSWER_SETUPS] = read_setup,
	};
	/* An old server answers count() with no row at all if it has counted nothing. */
	if (part == ANSWER_ROW_COUNT)
		answer->extent.missing_rows = answer->row_count;
	struct cursor cur = cursor_of(reply);
	while (cursor_remaining(&cur))
		TRY(readers[part](answer, &cur));
	return cursor_check(&cur, "the store's reply");
}
