#include "report/input/filter.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "format/labels.h"
#include "report/input/patterns.h"
#include "report/input/time_range.h"
#include "report/symbolize/origin.h"

#define HIGHEST_CPU 65535

/* One value of a filter. */
struct filter_term {
	enum filter_kind kind;
	const char *text;
	/* For a pid or a tid. */
	uint64_t number;
	bool matched;
};

static bool is_given(const struct filter *filter, enum filter_kind kind)
{
	return filter->options->values[kind].count != 0 && !(filter->ignored & BIT(kind));
}

/* Up to the first comma that is not part of a name, as in map<a,b>, "a, b" or cpu/a=1,b=2/. */
static size_t term_length(const char *text, enum filter_kind kind)
{
	int depth = 0;
	bool between_slashes = false;
	size_t length = 0;
	for (; text[length]; length++) {
		if (text[length] == ',' && text[length + 1] != ' ' && depth <= 0 &&
		    !between_slashes)
			break;
		depth += (strchr("<([", text[length]) != NULL) -
			 (strchr(">)]", text[length]) != NULL);
		between_slashes ^= kind == FILTER_EVENT && text[length] == '/';
	}
	return length;
}

static struct error *add_terms(struct filter *filter, enum filter_kind kind, const char *text)
{
	for (;; text++) {
		size_t length = term_length(text, kind);
		struct filter_term term = { .kind = kind };
		term.text = arena_copy(&filter->storage, span_of(text, length));
		TRY_ALLOC(term.text);
		bool numeric = kind == FILTER_PID || kind == FILTER_TID;
		if (numeric && !text_to_u64(term.text, &term.number))
			return error_usage("'%s' is not a number", term.text);
		TRY_ALLOC(vector_push(&filter->terms, term));
		text += length;
		if (!*text)
			return NULL;
	}
}

static struct error *add_cpus(struct filter *filter, const char *text)
{
	AUTO_VECTOR u32_vector cpus = { 0 };
	TRY(text_to_ranges(text, HIGHEST_CPU, &cpus));
	TRY_ALLOC(vector_resize(&filter->cpus, HIGHEST_CPU + 1));
	vector_for_each(cpu, &cpus)
		filter->cpus.items[*cpu] = true;
	return NULL;
}

/* As with perf, spaces separate several ranges. */
static struct error *add_times(struct filter *filter, const char *text, struct time_range span)
{
	char *rest = arena_strdup(&filter->storage, text);
	TRY_ALLOC(rest);
	for (rest = text_trim(rest); rest;) {
		struct time_range range;
		TRY(time_range_parse(strsep(&rest, " "), span, &range));
		TRY_ALLOC(vector_push(&filter->times, range));
	}
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct time_range *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns);
}

static void join_times(struct filter *filter)
{
	vector_sort(&filter->times, compare_starts);
	size_t kept = 0;
	vector_for_each(range, &filter->times) {
		struct time_range *last = kept ? &filter->times.items[kept - 1] : NULL;
		if (last && range->start_ns <= last->end_ns)
			last->end_ns = MAX(last->end_ns, range->end_ns);
		else
			filter->times.items[kept++] = *range;
	}
	filter->times.count = kept;
}

struct error *filter_init(struct filter *filter, const struct filter_options *options,
			  struct time_range span)
{
	static const enum sample_column columns[FILTER_KIND_COUNT] = {
		[FILTER_EVENT] = COLUMN_EVENT,	 [FILTER_COMM] = COLUMN_THREAD,
		[FILTER_PID] = COLUMN_THREAD,	 [FILTER_TID] = COLUMN_THREAD,
		[FILTER_CPU] = COLUMN_CPU,	 [FILTER_TIME] = COLUMN_TIME,
		[FILTER_REGION] = COLUMN_REGION, [FILTER_DSO] = COLUMN_STACK,
		[FILTER_SYMBOL] = COLUMN_STACK,
	};
	*filter = (struct filter){ .options = options };
	filter->columns = options->values[FILTER_LABEL].count ? BIT(COLUMN_THREAD) : 0;
	for (enum filter_kind kind = 0; kind < FILTER_LABEL; kind++) {
		vector_for_each(value, &options->values[kind]) {
			filter->columns |= BIT(columns[kind]);
			struct error *err = kind == FILTER_CPU	  ? add_cpus(filter, *value)
					    : kind == FILTER_TIME ? add_times(filter, *value, span)
								  : add_terms(filter, kind, *value);
			if (!err)
				continue;
			if (error_is_shortage(err))
				return err;
			AUTO_DESTROY(error) struct error *cause = err;
			return error_usage("--%s: %s", filter_option_specs[kind].name,
					   cause->message);
		}
	}
	join_times(filter);
	return NULL;
}

struct error *filter_add_times(struct filter *filter, const struct time_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		filter->columns |= BIT(COLUMN_TIME);
		TRY_ALLOC(vector_push(&filter->times, ranges[i]));
	}
	join_times(filter);
	return NULL;
}

void filter_deinit(struct filter *filter)
{
	vector_deinit(&filter->events);
	vector_deinit(&filter->threads);
	vector_deinit(&filter->regions);
	vector_deinit(&filter->cpus);
	vector_deinit(&filter->stacks);
	vector_deinit(&filter->origins);
	vector_deinit(&filter->times);
	vector_deinit(&filter->waits);
	vector_deinit(&filter->by_origin);
	vector_deinit(&filter->terms);
	arena_deinit(&filter->storage);
}

/* `id` is that of an event, a region, a module or a function, as the kind requires. */
static bool term_matches(const struct filter_term *term, const struct symbolizer *symbolizer,
			 uint32_t id)
{
	const struct trace *trace = symbolizer->trace;
	switch (term->kind) {
	case FILTER_EVENT:
		return id && (event_name_matches(term->text, trace->events.items[id].name) ||
			      event_name_matches(term->text, trace->events.items[id].requested));
	case FILTER_REGION:
		return id && region_matches(term->text, trace, id);
	case FILTER_DSO:
		return dso_matches(term->text, trace, id);
	default:
		return function_matches(term->text, &symbolizer->functions.items[id]);
	}
}

/* Also notes which terms have matched something. */
static bool passes(const struct filter *filter, enum filter_kind kind,
		   const struct symbolizer *symbolizer, uint32_t id)
{
	bool passed = !is_given(filter, kind);
	vector_for_each(term, &filter->terms) {
		if (term->kind == kind && term_matches(term, symbolizer, id))
			passed = term->matched = true;
	}
	return passed;
}

bool filter_keeps_thread(const struct filter *filter, const char *comm, uint32_t pid, uint32_t tid)
{
	bool passed[FILTER_KIND_COUNT] = {
		[FILTER_COMM] = !is_given(filter, FILTER_COMM),
		[FILTER_PID] = !is_given(filter, FILTER_PID),
		[FILTER_TID] = !is_given(filter, FILTER_TID),
	};
	vector_for_each(term, &filter->terms) {
		if ((term->kind == FILTER_COMM && comm && name_matches(term->text, comm)) ||
		    (term->kind == FILTER_PID && pid != TRACE_NONE && term->number == pid) ||
		    (term->kind == FILTER_TID && tid != TRACE_NONE && term->number == tid))
			passed[term->kind] = term->matched = true;
	}
	return passed[FILTER_COMM] && passed[FILTER_PID] && passed[FILTER_TID];
}

bool filter_keeps_call(const struct filter *filter, const struct symbolizer *symbolizer,
		       const struct call *call)
{
	uint32_t module = symbolizer->trace->frames.items[call->frame].module;
	bool in_dso = passes(filter, FILTER_DSO, symbolizer, module);
	return passes(filter, FILTER_SYMBOL, symbolizer, call->function) && in_dso;
}

static bool keeps_frame(const struct filter *filter, const struct symbolizer *symbolizer,
			uint32_t frame)
{
	const struct call *calls = symbolizer_innermost(symbolizer, frame);
	bool kept = false;
	for (size_t i = 0; i < symbolizer->frames.items[frame].call_count; i++) {
		if (filter->options->match_inlined || !calls[i].inlined)
			kept |= filter_keeps_call(filter, symbolizer, &calls[i]);
	}
	return kept;
}

static struct error *update_stacks(struct filter *filter, struct symbolizer *symbolizer)
{
	const struct trace *trace = symbolizer->trace;
	bool inlines = filter->options->match_inlined && is_given(filter, FILTER_SYMBOL);
	TRY(symbolizer_resolve_all(symbolizer, inlines ? NAME_INLINES : NAME_FUNCTIONS));
	AUTO_VECTOR bool_vector frames = { 0 };
	for (uint32_t id = 0; id < trace->frames.count; id++)
		TRY_ALLOC(vector_push(&frames, keeps_frame(filter, symbolizer, id)));
	for (uint32_t id = filter->stacks.count; id < trace->stacks.count; id++) {
		const struct trace_stack *stack = &trace->stacks.items[id];
		bool kept = frames.items[stack->frame] ||
			    (filter->options->match_callers && stack->caller &&
			     filter->stacks.items[stack->caller]);
		TRY_ALLOC(vector_push(&filter->stacks, kept));
	}
	bool has_origins = filter_has_origins(filter);
	for (uint32_t id = filter->origins.count; has_origins && id < trace->stacks.count; id++)
		TRY_ALLOC(
			vector_push(&filter->origins, frames.items[origin_of(symbolizer, id).own]));
	return NULL;
}

struct error *filter_update(struct filter *filter, struct symbolizer *symbolizer)
{
	const struct trace *trace = symbolizer->trace;
	for (uint32_t id = filter->waits.count; id < trace->events.count; id++)
		TRY_ALLOC(
			vector_push(&filter->waits, event_samples_last(&trace->events.items[id])));
	for (uint32_t id = filter->by_origin.count; id < trace->events.count; id++)
		TRY_ALLOC(vector_push(&filter->by_origin,
				      filter->waits.items[id] ||
					      trace->events.items[id].flags & EVENT_HEAP));
	for (uint32_t id = filter->events.count;
	     filter->columns & BIT(COLUMN_EVENT) && id < trace->events.count; id++)
		TRY_ALLOC(
			vector_push(&filter->events, passes(filter, FILTER_EVENT, symbolizer, id)));

	for (uint32_t id = filter->threads.count;
	     filter->columns & BIT(COLUMN_THREAD) && id < trace->threads.count; id++) {
		const struct trace_thread *thread = &trace->threads.items[id];
		bool kept = filter_keeps_thread(filter, id ? thread->comm : NULL,
						trace->processes.items[thread->process].pid,
						thread->tid);
		struct label_sources labels = labels_of_thread(trace, id);
		bool has_labels = labels_match(&labels, &filter->options->values[FILTER_LABEL]);
		filter->labels_reject |= id && !has_labels;
		TRY_ALLOC(vector_push(&filter->threads, kept && has_labels));
	}
	for (uint32_t id = filter->regions.count;
	     filter->columns & BIT(COLUMN_REGION) && id < trace->regions.count; id++) {
		uint32_t parent = trace->regions.items[id].parent;
		bool kept = passes(filter, FILTER_REGION, symbolizer, id) ||
			    (parent && filter->regions.items[parent]);
		TRY_ALLOC(vector_push(&filter->regions, kept));
	}
	return filter->columns & BIT(COLUMN_STACK) ? update_stacks(filter, symbolizer) : NULL;
}

static bool allows(const bool_vector *table, uint32_t id)
{
	return !table->count || (id < table->count && table->items[id]);
}

void filter_ignore(struct filter *filter, enum filter_kind kind)
{
	filter->ignored |= BIT(kind);
	filter->events.count = filter->threads.count = 0;
}

bool filter_keeps_owner(const struct filter *filter, const struct trace_sample *sample)
{
	return allows(&filter->events, sample->event) && allows(&filter->threads, sample->thread) &&
	       allows(&filter->regions, sample->region) && allows(&filter->cpus, sample->cpu);
}

bool filter_keeps_context(const struct filter *filter, const struct trace_sample *sample)
{
	if (!filter_keeps_owner(filter, sample))
		return false;
	if (!filter->times.count)
		return true;
	if (filter->waits.items[sample->event])
		return filter_kept_ns(filter, sample->time_ns, sample->period) != 0;
	vector_for_each(range, &filter->times) {
		if (sample->time_ns >= range->start_ns && sample->time_ns <= range->end_ns)
			return true;
	}
	return false;
}

uint64_t filter_kept_ns(const struct filter *filter, uint64_t start_ns, uint64_t duration_ns)
{
	uint64_t end_ns = start_ns + MIN(duration_ns, UINT64_MAX - start_ns), kept_ns = 0;
	vector_for_each(range, &filter->times) {
		if (range->start_ns < end_ns && range->end_ns > start_ns)
			kept_ns += MIN(end_ns, range->end_ns) - MAX(start_ns, range->start_ns);
	}
	return filter->times.count ? kept_ns : duration_ns;
}

uint64_t filter_first_kept_ns(const struct filter *filter, uint64_t time_ns)
{
	vector_for_each(range, &filter->times) {
		if (range->end_ns > time_ns)
			return MAX(time_ns, range->start_ns);
	}
	return time_ns;
}

void filter_trim_wait(const struct filter *filter, struct trace_sample *sample)
{
	if (!filter->waits.items[sample->event])
		return;
	sample->period = filter_kept_ns(filter, sample->time_ns, sample->period);
	sample->time_ns = filter_first_kept_ns(filter, sample->time_ns);
}

void filter_describe(const struct filter *filter, struct buffer *out)
{
	const char *separator = "";
	for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
		vector_for_each(value, &filter->options->values[kind]) {
			buffer_printf(out, "%s--%s %s", separator, filter_option_specs[kind].name,
				      *value);
			separator = " ";
		}
	}
}

static const char *nearest_name(const struct filter_term *term, const struct symbolizer *symbolizer)
{
	const struct trace *trace = symbolizer->trace;
	struct suggestion suggestion = { .word = term->text };
	for (size_t id = 1; term->kind == FILTER_EVENT && id < trace->events.count; id++) {
		if (!(trace->events.items[id].flags & EVENT_SIDE_BAND))
			suggestion_offer(&suggestion, trace->events.items[id].name);
	}
	for (size_t id = 1; term->kind == FILTER_COMM && id < trace->threads.count; id++)
		suggestion_offer(&suggestion, trace->threads.items[id].comm);
	for (size_t id = 1; term->kind == FILTER_REGION && id < trace->regions.count; id++)
		suggestion_offer(&suggestion, trace->regions.items[id].name);
	for (size_t id = 1; term->kind == FILTER_DSO && id < trace->modules.count; id++) {
		if (text_starts_with(module_name(trace, id), term->text))
			return module_name(trace, id);
		suggestion_offer(&suggestion, module_name(trace, id));
	}
	for (size_t id = 1; term->kind == FILTER_SYMBOL && id < symbolizer->functions.count; id++)
		suggestion_offer(&suggestion, symbolizer->functions.items[id].short_name);
	return suggestion.best;
}

void filter_list_unmatched(const struct filter *filter, const struct symbolizer *symbolizer,
			   struct buffer *out)
{
	vector_for_each(term, &filter->terms) {
		if (term->matched)
			continue;
		buffer_printf(out, "%s--%s %s matches nothing in the trace", out->size ? "\n" : "",
			      filter_option_specs[term->kind].name, term->text);
		const char *nearest = nearest_name(term, symbolizer);
		if (nearest)
			buffer_printf(out, "; did you mean '%s'?", nearest);
	}
}
