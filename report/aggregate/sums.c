#include "report/aggregate/sums.h"

#include <pthread.h>

#include "common/base/parallel.h"
#include "report/input/heap_samples.h"

#define MOST_SLICES_IN_WAIT 1000000
/* A thread hands its sums over once it has this many, so that threads do not multiply memory. */
#define MOST_OWN_SUMS (64 * KIB)
#define MOST_RECENT_SUMS (128 * KIB)

/* A sum without the further keys. Its small size keeps the usual case in the CPU's caches. */
struct plain_sum {
	uint32_t event;
	uint32_t thread;
	uint32_t stack;
	uint32_t flags;
	uint64_t samples;
	uint64_t period;
};

/* One thread's part of the work. */
struct adder {
	/* It fills one of these two. A key may occur more than once in `plain`. */
	struct sums sums;
	VECTOR(struct plain_sum) plain;
	struct block_reader *reader;
	/* NULL if no wait is in pieces. */
	const struct whole_waits *whole_waits;
	const struct trace *trace;
	bool is_summed;
	/* By thread id, the thread that stands for it. */
	const uint32_t *thread_groups;
	/* By recent_slot(), one more than the index of the sum that was last added to there. */
	uint32_t *recent;
	uint32_t recent_mask;
} __attribute__((aligned(64)));

struct summation {
	const struct input *input;
	uint64_t columns;
	u32_vector thread_groups;
	struct whole_waits whole_waits;
	/* The lock guards the result. */
	struct sums *result;
	pthread_mutex_t lock;
	struct adder adders[PARALLEL_MAX_WORKERS];
};

void sums_deinit(struct sums *sums)
{
	vector_deinit(&sums->all);
	vector_deinit(&sums->events);
	row_index_deinit(&sums->index);
	*sums = (struct sums){ .by = sums->by, .slices = sums->slices };
}

static void summation_deinit(struct summation *summation)
{
	for (size_t i = 0; i < ARRAY_SIZE(summation->adders); i++) {
		sums_deinit(&summation->adders[i].sums);
		block_reader_destroy(summation->adders[i].reader);
		vector_deinit(&summation->adders[i].plain);
		free(summation->adders[i].recent);
	}
	vector_deinit(&summation->thread_groups);
	whole_waits_deinit(&summation->whole_waits);
	pthread_mutex_destroy(&summation->lock);
}

static bool keys_equal(const struct sum_key *a, const struct sum_key *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* NULL when memory runs out. */
static struct sum *find_or_add(struct sums *sums, const struct sum_key *key)
{
	if (!vector_reserve(&sums->all, sums->all.count + 1))
		return NULL;
	struct rows rows = { sums->all.items, sums->all.count, sizeof(struct sum), sizeof(*key) };
	uint32_t position = row_index_place(&sums->index, rows, key);
	if (position == sums->all.count)
		sums->all.items[sums->all.count++] = (struct sum){ .key = *key };
	return position == ROW_NOT_FOUND ? NULL : &sums->all.items[position];
}

/* Neighbouring stacks get neighbouring slots, and each thread starts at a place of its own. */
static inline uint32_t recent_slot(uint32_t thread, uint32_t stack)
{
	const uint32_t odd_stride = 0x9e3779b1;
	return stack + thread * odd_stride;
}

static inline void accumulate(struct sum *total, const struct sum *sum)
{
	total->samples += sum->samples;
	total->period += sum->period;
	total->weight += sum->weight;
	total->blocks += sum->blocks;
	total->variance += sum->variance;
	total->continued += sum->continued;
}

static inline bool add_amount(struct adder *adder, const struct sum *amount)
{
	uint32_t *recent = &adder->recent[recent_slot(amount->key.thread, amount->key.stack) &
					  adder->recent_mask];
	struct sum *sum = *recent ? &adder->sums.all.items[*recent - 1] : NULL;
	if (!sum || !keys_equal(&sum->key, &amount->key)) {
		sum = find_or_add(&adder->sums, &amount->key);
		if (!sum)
			return false;
		*recent = sum - adder->sums.all.items + 1;
	}
	accumulate(sum, amount);
	return true;
}

static struct error *add_branches(struct adder *adder, const struct sum *sample,
				  const struct columns *columns, size_t row)
{
	struct span frames = columns_bytes(columns, COLUMN_BRANCH_FRAMES, row);
	struct span flags = columns_bytes(columns, COLUMN_BRANCH_FLAGS, row);
	size_t count = sample_branch_count(frames);
	for (size_t i = 0; i < count; i++) {
		struct sample_branch branch = sample_branch(frames, flags, i);
		struct sum part = { .key = sample->key,
				    .samples = 1,
				    .period =
					    sample->period / count + (i < sample->period % count) };
		part.key.from_frame = branch.from_frame;
		part.key.to_frame = branch.to_frame;
		part.key.flags |= (branch.flags & BIT(0) ? SUM_MISPREDICTED : 0) |
				  (branch.flags & BIT(1) ? SUM_PREDICTED : 0);
		TRY_ALLOC(add_amount(adder, &part));
	}
	TRY_ALLOC(count || add_amount(adder, sample));
	return NULL;
}

struct error *time_slices_plan(const struct input *input, uint64_t step_ns, struct time_slices *ret)
{
	struct time_range span;
	TRY(input_span(input, &span));
	step_ns = MAX(step_ns, 1);
	if ((span.end_ns - span.start_ns) / step_ns >= UINT32_MAX - 1)
		return error_usage("--time-quantum is too short for a trace of %s",
				   text_of_duration(span.end_ns - span.start_ns).text);
	*ret = (struct time_slices){ span.start_ns - span.start_ns % step_ns, step_ns, UINT32_MAX };
	return NULL;
}

/* Gives each slice its part of a wait. The sample itself counts in the first. */
static struct error *spread_wait(struct adder *adder, const struct filter *filter, struct sum part,
				 uint64_t start_ns, uint64_t duration_ns)
{
	const struct time_slices *slices = &adder->sums.slices;
	uint64_t end_ns = start_ns + MIN(duration_ns, UINT64_MAX - start_ns);
	uint32_t first = time_slices_find(&adder->sums.slices, start_ns),
		 last = time_slices_find(&adder->sums.slices, end_ns);
	if (last - first > MOST_SLICES_IN_WAIT)
		return error_new("a thread was blocked for more than %d steps of time\n"
				 "give a longer --time-quantum",
				 MOST_SLICES_IN_WAIT);
	for (uint64_t slice = first; slice <= last; slice++) {
		uint64_t until_ns =
			slice == last ? end_ns : slices->start_ns + (slice + 1) * slices->step_ns;
		part.key.slice = slice;
		part.period = filter_kept_ns(filter, start_ns, until_ns - start_ns);
		part.continued =
			!part.samples && start_ns == slices->start_ns + slice * slices->step_ns;
		start_ns = until_ns;
		if (!part.period)
			continue;
		TRY_ALLOC(add_amount(adder, &part));
		part.samples = 0;
	}
	return NULL;
}

/* Returns whether to add the sample. Counts what the filter takes away, which no sum will show. */
static bool apply_filter(const struct filter *filter, const struct columns *columns, size_t row,
			 struct sum *sum, struct event_sum *event)
{
	const uint64_t *const *values = columns->values;
	struct trace_sample sample;
	sample.event = sum->key.event;
	sample.thread = sum->key.thread;
	sample.period = sum->period;
	sample.cpu = filter->columns & BIT(COLUMN_CPU) ? values[COLUMN_CPU][row] : 0;
	sample.region = filter->columns & BIT(COLUMN_REGION) ? values[COLUMN_REGION][row] : 0;
	sample.time_ns = filter->columns & BIT(COLUMN_TIME) ? values[COLUMN_TIME][row] : 0;
	bool in_context = filter_keeps_context(filter, &sample);
	bool kept = in_context && filter_keeps_stack(filter, sum->key.event, sum->key.stack);
	filter_trim_wait(filter, &sample);
	event->all_samples += kept ? 0 : sum->samples;
	event->all_period += sum->period - (kept ? sample.period : 0);
	event->context_period += in_context && !kept ? sample.period : 0;
	sum->period = sample.period;
	return kept;
}

/* Of a wait in pieces, the first counts as the sample, and each has the wake-up of the last. */
static void describe_wait(const struct adder *adder, const uint64_t *const *values, size_t row,
			  struct sum *sum)
{
	if (adder->sums.by & SUM_BY_WAIT) {
		sum->key.syscall = values[COLUMN_SYSCALL][row];
		sum->key.data_frame = values[COLUMN_DATA_FRAME][row];
	}
	if (adder->sums.by & SUM_BY_WAKER)
		sum->key.wake_up =
			(struct wake_up){ values[COLUMN_WAKE_CAUSE][row], values[COLUMN_WAKER][row],
					  values[COLUMN_WAKER_STACK][row] };
	if (!adder->whole_waits || !is_piece_of_wait(sum->key.flags, values[COLUMN_WAITED][row]))
		return;
	const struct whole_wait *wait =
		whole_waits_find(adder->whole_waits, adder->trace, sum->key.thread,
				 values[COLUMN_TIME][row], values[COLUMN_WAITED][row]);
	sum->key.flags &= ~SAMPLE_WAIT_CONTINUES;
	sum->samples = !wait || wait->first_piece_ns == values[COLUMN_TIME][row];
	if (adder->sums.counts_only_new_waits && values[COLUMN_WAITED][row])
		sum->samples = 0;
	if (wait && adder->sums.by & SUM_BY_WAKER)
		sum->key.wake_up = wait->wake_up;
}

/* Arm SPE samples every kind of operation, and only some of them are accesses or branches. */
static bool is_other_operation(const struct adder *adder, const struct columns *columns, size_t row)
{
	unsigned int by = adder->sums.by;
	if (!(adder->trace->events.items[columns->values[COLUMN_EVENT][row]].flags & EVENT_AUX))
		return false;
	return (by & SUM_BY_MEMORY && !columns->values[COLUMN_DATA_SOURCE][row]) ||
	       (by & SUM_BY_BRANCH && !columns_bytes(columns, COLUMN_BRANCH_FRAMES, row).size);
}

static void take_summed_amounts(const uint64_t *const *values, size_t row, struct sum *sum)
{
	sum->samples = values[SUMMED_SAMPLES][row];
	sum->blocks = values[SUMMED_BLOCKS][row];
	memcpy(&sum->variance, &values[SUMMED_VARIANCE][row], sizeof(sum->variance));
}

static struct error *add_detailed_sample(struct adder *adder, const struct filter *filter,
					 struct sum sum, const struct columns *columns, size_t row)
{
	unsigned int by = adder->sums.by;
	const uint64_t *const *values = columns->values;
	if (by & (SUM_BY_MEMORY | SUM_BY_BRANCH) && is_other_operation(adder, columns, row))
		return NULL;
	if (adder->is_summed)
		take_summed_amounts(values, row, &sum);
	else if (filter->waits.items[sum.key.event])
		describe_wait(adder, values, row, &sum);
	if (filter->columns &&
	    !apply_filter(filter, columns, row, &sum, &adder->sums.events.items[sum.key.event]))
		return NULL;
	sum.key.thread = adder->thread_groups[sum.key.thread];
	if (adder->trace->events.items[sum.key.event].flags & EVENT_HEAP && !adder->is_summed) {
		sum.blocks = values[COLUMN_COUNT][row];
		sum.variance = heap_sample_variance(sum.period, values[COLUMN_WEIGHT][row]);
	}
	if (by & SUM_BY_CPU)
		sum.key.cpu = values[COLUMN_CPU][row];
	if (by & SUM_BY_REGION)
		sum.key.region = values[COLUMN_REGION][row];
	if (by & SUM_BY_MEMORY) {
		sum.key.data_frame = values[COLUMN_DATA_FRAME][row];
		sum.key.data_source = values[COLUMN_DATA_SOURCE][row];
		/* With PERF_SAMPLE_WEIGHT_STRUCT, other latencies fill the high half. */
		sum.weight = (uint32_t)values[COLUMN_WEIGHT][row];
	}
	if (by & SUM_BY_SLICE && filter->waits.items[sum.key.event] && !adder->is_summed)
		return spread_wait(adder, filter, sum, values[COLUMN_TIME][row],
				   values[COLUMN_PERIOD][row]);
	if (by & SUM_BY_SLICE)
		sum.key.slice = time_slices_find(&adder->sums.slices, values[COLUMN_TIME][row]);
	if (by & SUM_BY_BRANCH)
		return add_branches(adder, &sum, columns, row);
	TRY_ALLOC(add_amount(adder, &sum));
	return NULL;
}

static struct sum sum_of_row(const uint64_t *const *values, size_t row)
{
	return (struct sum){
		.key.event = values[COLUMN_EVENT][row],
		.key.thread = values[COLUMN_THREAD][row],
		.key.stack = values[COLUMN_STACK][row],
		.key.flags = values[COLUMN_FLAGS][row] & ~(SUM_MISPREDICTED | SUM_PREDICTED),
		.samples = 1,
		.period = values[COLUMN_PERIOD][row],
	};
}

/* Inlined, so that there is a loop of its own for a chunk of one event, thread and set of flags. */
static inline __attribute__((always_inline)) void
add_plain_loop(struct adder *adder, const struct columns *columns, bool has_one_context)
{
	struct plain_sum *sums = adder->plain.items;
	uint32_t sum_count = adder->plain.count, *recents = adder->recent,
		 mask = adder->recent_mask;
	const uint64_t *stacks = columns->values[COLUMN_STACK],
		       *periods = columns->values[COLUMN_PERIOD];
	size_t stack_mask = columns->row_masks[COLUMN_STACK],
	       period_mask = columns->row_masks[COLUMN_PERIOD];
	uint32_t event = 0, thread = 0, flags = 0;
	for (size_t row = 0, count = columns->count; row < count; row++) {
		if (!has_one_context || !row) {
			event = columns_value(columns, COLUMN_EVENT, row);
			thread = adder->thread_groups[columns_value(columns, COLUMN_THREAD, row)];
			flags = columns_value(columns, COLUMN_FLAGS, row);
		}
		uint32_t stack = stacks[row & stack_mask];
		uint32_t *recent = &recents[recent_slot(thread, stack) & mask];
		struct plain_sum *sum = &sums[*recent ? *recent - 1 : 0];
		if (!*recent || sum->stack != stack || sum->event != event ||
		    sum->thread != thread || sum->flags != flags) {
			sum = &sums[sum_count++];
			*sum = (struct plain_sum){ event, thread, stack, flags, 0, 0 };
			*recent = sum_count;
		}
		sum->samples++;
		sum->period += periods[row & period_mask];
	}
	adder->plain.count = sum_count;
}

/* The usual case, without a filter or more keys, in which no row needs a search. */
static struct error *add_plain_rows(struct adder *adder, const struct columns *columns)
{
	TRY_ALLOC(vector_reserve(&adder->plain, MOST_OWN_SUMS + columns->count));
	const size_t *varies = columns->row_masks;
	if (varies[COLUMN_EVENT] || varies[COLUMN_THREAD] || varies[COLUMN_FLAGS])
		add_plain_loop(adder, columns, false);
	else
		add_plain_loop(adder, columns, true);
	return NULL;
}

static bool is_plain(const struct summation *summation)
{
	return !summation->input->filter.columns && !(summation->result->by & ~SUM_BY_TYPE) &&
	       !summation->result->has_heap && !summation->whole_waits.all.count &&
	       !input_is_summed(summation->input);
}

static struct error *add_rows(struct adder *adder, const struct summation *summation,
			      const struct columns *columns)
{
	if (is_plain(summation))
		return add_plain_rows(adder, columns);
	for (size_t row = 0; row < columns->count; row++)
		TRY(add_detailed_sample(adder, &summation->input->filter,
					sum_of_row(columns->values, row), columns, row));
	return NULL;
}

static void count_in_event(struct event_sum *event, const struct trace *trace,
			   const struct sum *sum)
{
	event->has_callers |= trace->stacks.items[sum->key.stack].caller != 0;
	event->samples += sum->samples;
	event->all_samples += sum->samples;
	event->period += sum->period;
	event->variance += sum->variance;
	event->context_period += sum->period;
	event->all_period += sum->period;
	event->exact += sum->key.flags & PERF_RECORD_MISC_EXACT_IP ? sum->samples : 0;
	event->members += sum->key.flags & SAMPLE_MEMBER ? sum->samples : 0;
	event->stack_ends[sample_stack_end(sum->key.flags)] += sum->samples;
	event->stack_end_periods[sample_stack_end(sum->key.flags)] += sum->period;
}

static struct error *add_to_result(struct sums *sums, const struct input *input, struct sum *sum)
{
	sum->key.flags = frame_choice_flags(input->options->frames, sum->key.flags);
	count_in_event(&sums->events.items[sum->key.event], input->trace, sum);
	struct sum *total = find_or_add(sums, &sum->key);
	TRY_ALLOC(total);
	accumulate(total, sum);
	return NULL;
}

/* Moves what a thread has added up into `sums`. */
static struct error *hand_over(struct sums *sums, const struct input *input, struct adder *adder)
{
	size_t most = sums->all.count + adder->sums.all.count + adder->plain.count;
	TRY_ALLOC(vector_reserve(&sums->all, most) &&
		  (sums->all.count || row_index_reserve(&sums->index, most)));
	vector_for_each(sum, &adder->sums.all)
		TRY(add_to_result(sums, input, sum));
	vector_for_each(plain, &adder->plain) {
		struct sum sum = { .key.event = plain->event,
				   .key.thread = plain->thread,
				   .key.stack = plain->stack,
				   .key.flags = plain->flags & ~(SUM_MISPREDICTED | SUM_PREDICTED),
				   .samples = plain->samples,
				   .period = plain->period };
		TRY(add_to_result(sums, input, &sum));
	}
	row_index_deinit(&adder->sums.index);
	adder->sums.all.count = adder->plain.count = 0;
	return NULL;
}

static struct error *hand_over_early(struct summation *summation, struct adder *adder)
{
	pthread_mutex_lock(&summation->lock);
	struct error *err = hand_over(summation->result, summation->input, adder);
	pthread_mutex_unlock(&summation->lock);
	memset(adder->recent, 0, (adder->recent_mask + 1) * sizeof(*adder->recent));
	return err;
}

static struct error *start_adder(struct adder *adder, const struct summation *summation)
{
	const struct trace *trace = summation->input->trace;
	TRY(block_reader_create(trace, &adder->reader));
	adder->sums =
		(struct sums){ .by = summation->result->by, .slices = summation->result->slices };
	if (is_plain(summation))
		block_reader_allow_short(adder->reader);
	adder->sums.counts_only_new_waits = summation->result->counts_only_new_waits;
	adder->trace = trace;
	adder->is_summed = input_is_summed(summation->input);
	adder->whole_waits = summation->whole_waits.all.count ? &summation->whole_waits : NULL;
	adder->thread_groups = summation->thread_groups.items;
	size_t recent_count = 1;
	while (recent_count < MIN(trace->stacks.count, MOST_RECENT_SUMS))
		recent_count *= 2;
	adder->recent = calloc_written(recent_count, sizeof(*adder->recent));
	adder->recent_mask = recent_count - 1;
	TRY_ALLOC(adder->recent && vector_resize(&adder->sums.events, trace->events.count));
	return NULL;
}

static struct error *add_block(void *context, size_t index, unsigned int worker)
{
	struct summation *summation = context;
	const struct trace_block *block = &summation->input->trace->blocks.items[index];
	struct adder *adder = &summation->adders[worker];
	if (!(block->tables & BIT(TRACE_SAMPLES)))
		return NULL;
	if (!adder->reader)
		TRY(start_adder(adder, summation));
	block_reader_start(adder->reader, block, TRACE_SAMPLES, summation->columns);
	while (!block_reader_is_done(adder->reader)) {
		const struct columns *columns;
		struct error *err = block_reader_next(adder->reader, &columns);
		if (err) {
			TRY_OPTIONAL(err);
			adder->sums.unreadable_blocks++;
			continue;
		}
		TRY(add_rows(adder, summation, columns));
		if (adder->sums.all.count + adder->plain.count >= MOST_OWN_SUMS)
			TRY(hand_over_early(summation, adder));
	}
	return NULL;
}

static struct error *finish_adder(struct sums *sums, const struct input *input, struct adder *adder)
{
	const struct sums *part = &adder->sums;
	sums->unreadable_blocks += part->unreadable_blocks;
	for (size_t id = 0; id < part->events.count; id++) {
		sums->events.items[id].all_samples += part->events.items[id].all_samples;
		sums->events.items[id].all_period += part->events.items[id].all_period;
		sums->events.items[id].context_period += part->events.items[id].context_period;
	}
	return hand_over(sums, input, adder);
}

static uint64_t columns_for(unsigned int by)
{
	uint64_t columns = BIT(COLUMN_EVENT) | BIT(COLUMN_THREAD) | BIT(COLUMN_STACK) |
			   BIT(COLUMN_FLAGS) | BIT(COLUMN_PERIOD);
	if (by & SUM_BY_CPU)
		columns |= BIT(COLUMN_CPU);
	if (by & SUM_BY_REGION)
		columns |= BIT(COLUMN_REGION);
	if (by & SUM_BY_SLICE)
		columns |= BIT(COLUMN_TIME);
	if (by & SUM_BY_MEMORY)
		columns |= BIT(COLUMN_DATA_FRAME) | BIT(COLUMN_DATA_SOURCE) | BIT(COLUMN_WEIGHT);
	if (by & SUM_BY_BRANCH)
		columns |= BIT(COLUMN_BRANCH_FRAMES) | BIT(COLUMN_BRANCH_FLAGS);
	if (by & SUM_BY_WAIT)
		columns |= BIT(COLUMN_SYSCALL) | BIT(COLUMN_DATA_FRAME);
	if (by & SUM_BY_WAKER)
		columns |= BIT(COLUMN_WAKE_CAUSE) | BIT(COLUMN_WAKER) | BIT(COLUMN_WAKER_STACK);
	return columns;
}

struct error *sums_add(struct sums *sums, const struct input *input)
{
	if (input_is_summed(input) && sums->by & ~(SUM_BY_REGION | SUM_BY_SLICE))
		return error_new("this view needs single samples, and a store has only their sums");
	TRY_ALLOC(vector_resize(&sums->events, input->trace->events.count));
	AUTO(summation_deinit)
	struct summation summation = { .input = input,
				       .columns = columns_for(sums->by) | input->filter.columns,
				       .result = sums,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(thread_groups_find(input->trace, input->options->threads, &summation.thread_groups));
	if (filter_has_waits(&input->filter))
		TRY(whole_waits_init(&summation.whole_waits, input));
	if (summation.whole_waits.all.count)
		summation.columns |= BIT(COLUMN_TIME) | BIT(COLUMN_WAITED);
	vector_for_each(event, &input->trace->events)
		sums->has_heap |= (event->flags & EVENT_HEAP) != 0;
	if (sums->has_heap)
		summation.columns |= BIT(COLUMN_WEIGHT) | BIT(COLUMN_COUNT);
	if (input_is_summed(input))
		summation.columns |=
			BIT(SUMMED_SAMPLES) | BIT(SUMMED_BLOCKS) | BIT(SUMMED_VARIANCE);
	unsigned int workers = parallel_workers();
	TRY(parallel_for(input->trace->blocks.count, workers, add_block, &summation));
	for (unsigned int i = 0; i < workers; i++)
		TRY(finish_adder(sums, input, &summation.adders[i]));
	row_index_deinit(&sums->index);
	return NULL;
}

bool event_sum_has_stacks(const struct event_sum *event)
{
	/* A stack that lies wholly in the kernel counts as STACK_NONE. */
	return event->has_callers ||
	       event->stack_ends[STACK_NONE] + event->stack_ends[STACK_MISSING] < event->samples;
}

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[STACK_NONE] = "none",
		[STACK_COMPLETE] = "complete",
		[STACK_UNCHECKED] = "unchecked",
		[STACK_CUT_SNAPSHOT] = "cut_by_snapshot",
		[STACK_CUT_NO_RULE] = "cut_without_rule",
		[STACK_CUT_DEPTH] = "cut_by_depth",
		[STACK_MISSING] = "missing",
		[STACK_GUESSED] = "guessed",
		[STACK_CUT_SKID] = "cut_by_skid",
		[STACK_CUT_UNTRACED] = "cut_untraced",
	};
	return names[end];
}
