/*
 * A row is a pair: a context (the values of the keys that describe a whole sample) and a place
 * (those of the keys that describe a call). Each is spelled out once and then known by its id.
 */
#include "report/aggregate/histogram.h"

#include "report/aggregate/sum_names.h"

struct place {
	/* The context that this place was last counted in, and their row; each one more. */
	uint32_t context;
	uint32_t row;
};

struct row_state {
	uint32_t context;
	uint32_t place;
	/* The last sum that was counted in the row's total, so that recursion counts once. */
	const struct sum *counted;
};

struct builder {
	struct histogram *histogram;
	struct input *input;
	const struct sums *sums;
	const struct histogram_options *options;
	bool thread_decides_context;
	bool by_origin;
	struct buffer text;
	/* The keys' values, and contexts and places as arrays of their ids. */
	struct intern_table values, contexts, places;
	/* One more than the id, by thread and by the index of a call. */
	u32_vector contexts_by_thread, places_by_call;
	/* The same by function id; empty if a key tells places in one function apart. */
	u32_vector places_by_function;
	VECTOR(struct place) place_states;
	/* One more than the index. */
	struct map rows_by_pair;
	VECTOR(struct row_state) row_states;
};

/* Stands for a call that --dso or --symbol hides. */
#define HIDDEN_PLACE UINT32_MAX

void histogram_deinit(struct histogram *histogram)
{
	vector_deinit(&histogram->rows);
	vector_deinit(&histogram->members);
	vector_deinit(&histogram->next_sums);
	arena_deinit(&histogram->storage);
	*histogram = (struct histogram){ 0 };
}

static void builder_deinit(struct builder *builder)
{
	buffer_deinit(&builder->text);
	intern_table_deinit(&builder->values);
	intern_table_deinit(&builder->contexts);
	intern_table_deinit(&builder->places);
	vector_deinit(&builder->contexts_by_thread);
	vector_deinit(&builder->places_by_call);
	vector_deinit(&builder->places_by_function);
	vector_deinit(&builder->place_states);
	map_deinit(&builder->rows_by_pair);
	vector_deinit(&builder->row_states);
}

/* The id of a place if `call` is given, or else of the sum's context. */
static struct error *spell(struct builder *builder, const struct sum *sum, const struct call *call,
			   uint32_t *ret)
{
	const struct sort_keys *keys = &builder->options->keys;
	const struct symbolizer *symbolizer = builder->input->symbolizer;
	uint32_t ids[MAX_SORT_KEYS] = { 0 };
	for (size_t i = 0; i < keys->count; i++) {
		if (sort_key_is_place(keys->items[i]) != (call != NULL))
			continue;
		buffer_clear(&builder->text);
		if (call)
			sort_key_put_place(keys->items[i], symbolizer, call, &builder->text);
		else
			sort_key_put_context(keys, i, symbolizer, builder->sums, sum,
					     &builder->text);
		TRY(buffer_check(&builder->text));
		TRY_ALLOC(intern(&builder->values, buffer_span(&builder->text), &ids[i]));
	}
	TRY_ALLOC(intern(call ? &builder->places : &builder->contexts,
			 span_of(ids, keys->count * sizeof(*ids)), ret));
	return NULL;
}

static struct error *find_context(struct builder *builder, const struct sum *sum, uint32_t *ret)
{
	uint32_t *known = &builder->contexts_by_thread.items[sum->key.thread];
	if (!*known || !builder->thread_decides_context) {
		TRY(spell(builder, sum, NULL, ret));
		*known = *ret + 1;
	}
	*ret = *known - 1;
	return NULL;
}

static struct call call_at(const struct builder *builder, uint32_t index)
{
	const struct symbolizer *symbolizer = builder->input->symbolizer;
	struct call call = symbolizer->calls.items[index];
	if (!builder->options->inlines) {
		call.function = symbolizer->frames.items[call.frame].function;
		call.inlined = false;
	}
	return call;
}

static struct error *add_place(struct builder *builder, uint32_t call_index)
{
	struct call call = call_at(builder, call_index);
	uint32_t *known = &builder->places_by_call.items[call_index];
	if (builder->options->children &&
	    !filter_keeps_call(&builder->input->filter, builder->input->symbolizer, &call)) {
		*known = HIDDEN_PLACE;
		return NULL;
	}
	uint32_t *shared = builder->places_by_function.count
				   ? &builder->places_by_function.items[call.function]
				   : known;
	if (!*shared) {
		TRY(spell(builder, NULL, &call, shared));
		++*shared;
	}
	*known = *shared;
	TRY_ALLOC(vector_resize(&builder->place_states, builder->places.keys.count));
	return NULL;
}

/* Makes the row of a context and a place the place's current one. */
static struct error *select_row(struct builder *builder, const struct sum *sum, uint32_t context,
				uint32_t call_index)
{
	struct histogram *histogram = builder->histogram;
	uint32_t place = builder->places_by_call.items[call_index] - 1;
	uint64_t *position = map_slot(&builder->rows_by_pair, map_pair(context, place));
	TRY_ALLOC(position);
	if (!*position) {
		struct histogram_row row = { .call = call_at(builder, call_index),
					     .thread = sum->key.thread };
		size_t members = histogram->members.count;
		if (members) {
			TRY_ALLOC(row.member_periods = arena_alloc(&histogram->storage,
								   2 * members * sizeof(uint64_t)));
			row.member_samples = row.member_periods + members;
		}
		TRY_ALLOC(vector_push(&histogram->rows, row));
		TRY_ALLOC(vector_push(&builder->row_states,
				      (struct row_state){ context, place, NULL }));
		*position = histogram->rows.count;
	}
	builder->place_states.items[place] = (struct place){ context + 1, *position };
	return NULL;
}

/* Gives NULL for a hidden call. */
static inline struct error *find_row(struct builder *builder, const struct sum *sum,
				     uint32_t context, uint32_t call_index,
				     struct histogram_row **ret)
{
	const uint32_t *known = &builder->places_by_call.items[call_index];
	*ret = NULL;
	if (!*known)
		TRY(add_place(builder, call_index));
	if (*known == HIDDEN_PLACE)
		return NULL;
	const struct place *place = &builder->place_states.items[*known - 1];
	if (place->context != context + 1)
		TRY(select_row(builder, sum, context, call_index));
	*ret = &builder->histogram->rows.items[place->row - 1];
	return NULL;
}

/* `member` points into the histogram's members, or is NULL for the selected event. */
static void count_in_total(struct builder *builder, struct histogram_row *row,
			   const struct sum *sum, const uint32_t *member)
{
	struct row_state *state = &builder->row_states.items[row - builder->histogram->rows.items];
	if (state->counted == sum)
		return;
	state->counted = sum;
	size_t index = member ? member - builder->histogram->members.items : 0;
	*(member ? &row->member_samples[index] : &row->total_samples) += sum->samples;
	*(member ? &row->member_periods[index] : &row->total_period) += sum->period;
	row->blocks += sum->blocks;
	row->variance += sum->variance;
}

static struct error *count_callers(struct builder *builder, const struct sum *sum, uint32_t context,
				   const uint32_t *member)
{
	const struct input *input = builder->input;
	uint64_t allowed = input->options->max_stack ?: UINT64_MAX;
	for (uint32_t stack = sum->key.stack; stack && allowed; allowed--) {
		const struct trace_stack *node = &input->trace->stacks.items[stack];
		const struct resolved_frame *frame = &input->symbolizer->frames.items[node->frame];
		for (uint32_t i = 0; i < (builder->options->inlines ? frame->call_count : 1); i++) {
			struct histogram_row *row;
			TRY(find_row(builder, sum, context, frame->first_call + i, &row));
			if (row)
				count_in_total(builder, row, sum, member);
		}
		stack = node->caller;
	}
	return NULL;
}

static struct error *count_sum(struct builder *builder, const struct sum *sum,
			       const uint32_t *member)
{
	const struct input *input = builder->input;
	uint32_t frame = input->trace->stacks.items[sum->key.stack].frame;
	const struct call *call = builder->by_origin
					  ? sum_charged_call(input, &sum->key)
					  : symbolizer_innermost(input->symbolizer, frame);
	uint32_t context;
	TRY(find_context(builder, sum, &context));
	struct histogram_row *row;
	TRY(find_row(builder, sum, context, call - input->symbolizer->calls.items, &row));
	if (member) {
		if (row)
			count_in_total(builder, row, sum, member);
		bool wants_totals = builder->options->children && builder->options->members;
		return wants_totals ? count_callers(builder, sum, context, member) : NULL;
	}
	builder->histogram->samples += sum->samples;
	builder->histogram->period += sum->period;
	if (row) {
		row->samples += sum->samples;
		row->period += sum->period;
		row->weight += sum->weight;
		count_in_total(builder, row, sum, NULL);
	}
	if (row && builder->options->lists_sums) {
		size_t index = sum - builder->sums->all.items;
		builder->histogram->next_sums.items[index] = row->first_sum;
		row->first_sum = index + 1;
	}
	return builder->options->children ? count_callers(builder, sum, context, NULL) : NULL;
}

static struct error *count_sums(struct builder *builder)
{
	struct selection selection = builder->options->selection;
	vector_for_each(sum, &builder->sums->all) {
		if (selection_keeps(&selection, sum))
			TRY(count_sum(builder, sum, NULL));
	}
	vector_for_each(member, &builder->histogram->members) {
		selection.event = *member;
		vector_for_each(sum, &builder->sums->all) {
			if (selection_keeps(&selection, sum))
				TRY(count_sum(builder, sum, member));
		}
	}
	return NULL;
}

static struct error *attach_values(struct builder *builder)
{
	struct histogram *histogram = builder->histogram;
	const struct sort_keys *keys = &builder->options->keys;
	for (size_t index = 0; index < histogram->rows.count; index++) {
		const struct row_state *state = &builder->row_states.items[index];
		const char **values =
			arena_alloc(&histogram->storage, (keys->count + 1) * sizeof(*values));
		TRY_ALLOC(values);
		for (size_t i = 0; i < keys->count; i++) {
			struct span ids = sort_key_is_place(keys->items[i])
						  ? builder->places.keys.items[state->place]
						  : builder->contexts.keys.items[state->context];
			uint32_t id;
			memcpy(&id, ids.data + i * sizeof(id), sizeof(id));
			values[i] = arena_strdup(&histogram->storage,
						 intern_text(&builder->values, id));
			TRY_ALLOC(values[i]);
		}
		histogram->rows.items[index].values = values;
	}
	return NULL;
}

int histogram_compare_values(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return sort_values_compare(a->values, b->values);
}

static int compare_rows(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return COMPARE(b->total_period, a->total_period) ?: COMPARE(a->period, b->period) ?:
	       histogram_compare_values(a, b) ?: COMPARE(b->samples, a->samples);
}

static int compare_rows_by_first_key(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return strverscmp(a->values[0], b->values[0]) ?: compare_rows(left, right);
}

/* All frames of a function are in binaries of one name. */
static bool function_decides_place(const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		if (sort_key_is_place(key) && key != SORT_DSO && key != SORT_SYMBOL)
			return false;
	}
	return true;
}

struct error *histogram_init(struct histogram *histogram, struct input *input,
			     const struct sums *sums, const struct histogram_options *options)
{
	const struct trace *trace = input->trace;
	*histogram = (struct histogram){ .keys = options->keys };
	bool needs_callers = sort_keys_need_callers(&options->keys);
	TRY(sums_resolve(sums, input, options->children || needs_callers,
			 options->inlines ? NAME_INLINES : sort_keys_detail(&options->keys)));
	for (size_t i = 0; options->members && i < options->members->count; i++)
		TRY_ALLOC(vector_push(&histogram->members, options->members->items[i]));
	for (uint32_t id = 1; options->group && id < sums->events.count; id++) {
		if (trace->events.items[id].leader == options->selection.event &&
		    id != options->selection.event && sums->events.items[id].samples)
			TRY_ALLOC(vector_push(&histogram->members, id));
	}
	AUTO(builder_deinit)
	struct builder builder = {
		.histogram = histogram,
		.input = input,
		.sums = sums,
		.options = options,
		.thread_decides_context = !needs_callers && !sort_keys_sum_by(&options->keys) &&
					  !sort_keys_have(&options->keys, SORT_STATE),
		.by_origin = options->by_origin || sort_keys_detail(&options->keys) == NAME_LINES,
	};
	TRY_ALLOC(vector_resize(&builder.contexts_by_thread, trace->threads.count));
	TRY_ALLOC(vector_resize(&builder.places_by_call, input->symbolizer->calls.count));
	if (function_decides_place(&options->keys))
		TRY_ALLOC(vector_resize(&builder.places_by_function,
					input->symbolizer->functions.count));
	if (options->lists_sums)
		TRY_ALLOC(vector_resize(&histogram->next_sums, sums->all.count));
	TRY(count_sums(&builder));
	TRY(attach_values(&builder));
	bool is_timeline = options->keys.count && options->keys.items[0] == SORT_TIME;
	vector_sort(&histogram->rows, is_timeline ? compare_rows_by_first_key : compare_rows);
	return NULL;
}
