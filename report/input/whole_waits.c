#include "report/input/whole_waits.h"

/* The pieces of a wait share its thread and its start. */
static uint64_t key_of(const struct trace *trace, uint32_t thread, uint64_t time_ns,
		       uint64_t waited_ns)
{
	return hash_word(time_ns - waited_ns) ^ trace->threads.items[thread].tid;
}

/* Pieces differ in more than their time: an early one may lack its stack. */
static uint64_t kept_of_piece(const struct filter *filter, const uint64_t *const *values,
			      size_t row)
{
	if (!filter_keeps_stack(filter, values[COLUMN_EVENT][row], values[COLUMN_STACK][row]))
		return 0;
	return filter_kept_ns(filter, values[COLUMN_TIME][row], values[COLUMN_PERIOD][row]);
}

static struct error *add_piece(struct whole_waits *waits, const struct input *input,
			       const uint64_t *const *values, size_t row)
{
	uint64_t time_ns = values[COLUMN_TIME][row];
	uint64_t *position =
		map_slot(&waits->positions, key_of(input->trace, values[COLUMN_THREAD][row],
						   time_ns, values[COLUMN_WAITED][row]));
	TRY_ALLOC(position);
	if (!*position) {
		TRY_ALLOC(vector_push(&waits->all,
				      (struct whole_wait){ .first_piece_ns = UINT64_MAX }));
		*position = waits->all.count;
	}
	struct whole_wait *wait = &waits->all.items[*position - 1];
	uint64_t kept_ns = kept_of_piece(&input->filter, values, row);
	wait->kept_ns += kept_ns;
	if (kept_ns)
		wait->first_piece_ns = MIN(wait->first_piece_ns, time_ns);
	if (time_ns < wait->last_piece_ns)
		return NULL;
	wait->last_piece_ns = time_ns;
	wait->wake_up = (struct wake_up){ values[COLUMN_WAKE_CAUSE][row], values[COLUMN_WAKER][row],
					  values[COLUMN_WAKER_STACK][row] };
	if (values[COLUMN_FLAGS][row] & SAMPLE_WAIT_CONTINUES)
		wait->wake_up = (struct wake_up){ .cause = CAUSE_NOT_WOKEN };
	return NULL;
}

static struct error *add_pieces(struct whole_waits *waits, const struct input *input,
				const struct columns *columns)
{
	const uint64_t *const *values = columns->values;
	for (size_t row = 0; row < columns->count; row++) {
		if (is_piece_of_wait(values[COLUMN_FLAGS][row], values[COLUMN_WAITED][row]))
			TRY(add_piece(waits, input, values, row));
	}
	return NULL;
}

struct error *whole_waits_init(struct whole_waits *waits, const struct input *input)
{
	const uint64_t wanted = BIT(COLUMN_EVENT) | BIT(COLUMN_STACK) | BIT(COLUMN_THREAD) |
				BIT(COLUMN_FLAGS) | BIT(COLUMN_TIME) | BIT(COLUMN_PERIOD) |
				BIT(COLUMN_WAITED) | BIT(COLUMN_WAKE_CAUSE) | BIT(COLUMN_WAKER) |
				BIT(COLUMN_WAKER_STACK);
	*waits = (struct whole_waits){ 0 };
	AUTO_DESTROY(block_reader) struct block_reader *reader = NULL;
	TRY(block_reader_create(input->trace, &reader));
	vector_for_each(block, &input->trace->blocks) {
		block_reader_start(reader, block, TRACE_SAMPLES, wanted);
		while (!block_reader_is_done(reader)) {
			const struct columns *columns;
			/* A damaged chunk is reported by whoever adds the samples up. */
			if (TRY_OPTIONAL(block_reader_next(reader, &columns)))
				TRY(add_pieces(waits, input, columns));
		}
	}
	/* A wait of which the filter keeps nothing still counts once among all samples. */
	vector_for_each(wait, &waits->all)
		wait->first_piece_ns = MIN(wait->first_piece_ns, wait->last_piece_ns);
	return NULL;
}

void whole_waits_deinit(struct whole_waits *waits)
{
	vector_deinit(&waits->all);
	map_deinit(&waits->positions);
}

const struct whole_wait *whole_waits_find(const struct whole_waits *waits,
					  const struct trace *trace, uint32_t thread,
					  uint64_t time_ns, uint64_t waited_ns)
{
	uint64_t position = map_get(&waits->positions, key_of(trace, thread, time_ns, waited_ns));
	return position ? &waits->all.items[position - 1] : NULL;
}
