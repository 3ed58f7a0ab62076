#include "report/diff/diff.h"

#include <math.h>

#include "report/aggregate/histogram.h"
#include "report/aggregate/sum_names.h"
#include "report/diff/noise.h"
#include "report/diff/side_warnings.h"

#define QUIET_NOISE_PERCENT 12.0
#define BUSY_NOISE_PERCENT 60.0
/* For each second of CPU time. An idle machine has a few, a contended one hundreds. */
#define BUSY_PREEMPTIONS 40
#define NS_PER_HOUR 3.6e12
#define SCATTER_PER_DRIFT 0.5
/* The share of the whole, in percent, that a function must grow by to fail a gate. */
#define SMALLEST_REGRESSION 1.0

enum counterpart {
	COUNTERPART_NONE,
	COUNTERPART_REBUILT,
	COUNTERPART_SAME,
};

struct matcher {
	struct diff *diff;
	struct diff_event *event;
	/* By row. */
	struct intern_table keys;
	struct buffer key;
	/* A row stands for a line or an address of a binary that the other side lacks. */
	bool places_may_move;
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_NOISE] = "noise",
		[VERDICT_SLOWER] = "slower",
		[VERDICT_FASTER] = "faster",
	};
	return names[verdict];
}

void diff_deinit(struct diff *diff)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		sums_deinit(&diff->sums[side]);
		vector_deinit(&diff->counterparts[side]);
	}
	vector_for_each(event, &diff->events)
		vector_deinit(&event->rows);
	vector_deinit(&diff->events);
	warnings_deinit(&diff->warnings);
	arena_deinit(&diff->storage);
}

static void matcher_deinit(struct matcher *matcher)
{
	intern_table_deinit(&matcher->keys);
	buffer_deinit(&matcher->key);
}

static size_t run_count(const struct diff *diff, enum diff_side side)
{
	return diff->by_hour ? 1 : diff->inputs[side]->trace->recordings.count;
}

static struct error *find_counterparts(const struct trace *own, const struct trace *other,
				       u32_vector *ret)
{
	AUTO_INTERN_TABLE struct intern_table known = { 0 };
	uint32_t id;
	vector_for_each(module, &other->modules) {
		TRY_ALLOC(intern(&known, span_of_string(module->name), &id));
		if (module->identity.kind != IDENTITY_NONE && module_has_file_offsets(module))
			TRY_ALLOC(intern(
				&known, span_of(&module->identity, sizeof(module->identity)), &id));
	}
	ret->count = 0;
	vector_for_each(module, &own->modules) {
		enum counterpart counterpart = COUNTERPART_NONE;
		if (intern_find(&known, span_of_string(module->name), &id))
			counterpart =
				intern_find(&known,
					    span_of(&module->identity, sizeof(module->identity)),
					    &id)
					? COUNTERPART_SAME
					: COUNTERPART_REBUILT;
		TRY_ALLOC(vector_push(ret, counterpart));
	}
	return NULL;
}

static struct error *allocate_runs(struct diff *diff, struct diff_row *row)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		TRY_ALLOC(row->run_costs[side] = arena_alloc(
				  &diff->storage, run_count(diff, side) * sizeof(double)));
	return NULL;
}

struct diff_name diff_name_of(const struct diff *diff, enum diff_side side, uint32_t id)
{
	const struct symbolizer *symbolizer = diff->inputs[side]->symbolizer;
	const struct function *function = &symbolizer->functions.items[id];
	enum counterpart counterpart = diff->counterparts[side].items[function->module];
	const char *dso = module_name(symbolizer->trace, function->module);
	/* An offset means nothing in another build. */
	bool is_placeless = function->flags & FUNCTION_UNNAMED && counterpart != COUNTERPART_SAME;
	const char *name = is_placeless ? "[unnamed]"
			   : diff->inputs[side]->options->keeps_mangled_names
				   ? function->mangled
				   : function->short_name;
	struct span symbol = span_of(name, function_name_stem(name));
	/* Binaries that only one side has, such as app-old and app-new, are matched as one. */
	return (struct diff_name){ counterpart == COUNTERPART_NONE ? "" : dso, symbol,
				   !is_placeless && !name[symbol.size] };
}

static struct error *add_row(struct matcher *matcher, const struct histogram_row *source,
			     struct span symbol)
{
	struct diff *diff = matcher->diff;
	struct diff_row *row = vector_add(&matcher->event->rows);
	TRY_ALLOC(row && (row->values = arena_alloc(&diff->storage,
						    (diff->keys.count + 1) * sizeof(char *))));
	row->dso = "";
	for (size_t i = 0; i < diff->keys.count; i++) {
		bool is_symbol = diff->keys.items[i] == SORT_SYMBOL;
		row->values[i] = arena_copy(&diff->storage,
					    is_symbol ? symbol : span_of_string(source->values[i]));
		TRY_ALLOC(row->values[i]);
		if (is_symbol || !sort_keys_have(&diff->keys, SORT_SYMBOL))
			row->symbol = row->values[i];
	}
	return allocate_runs(diff, row);
}

/* A function is known by its diff_name, and everything else by its text. */
static struct error *match_row(struct matcher *matcher, enum diff_side side,
			       const struct histogram_row *source, struct diff_row **ret)
{
	struct diff *diff = matcher->diff;
	const struct symbolizer *symbolizer = diff->inputs[side]->symbolizer;
	const struct sort_keys *keys = &diff->keys;
	struct diff_name name = diff_name_of(diff, side, source->call.function);
	bool by_function = sort_keys_have(keys, SORT_SYMBOL);
	bool by_place = by_function || sort_keys_detail(keys) == NAME_LINES;
	buffer_clear(&matcher->key);
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i] == SORT_SYMBOL)
			buffer_put_span(&matcher->key, name.symbol);
		else
			buffer_put_text(&matcher->key, keys->items[i] == SORT_DSO && by_place
							       ? name.dso
							       : source->values[i]);
		buffer_put_u8(&matcher->key, 0);
	}
	uint32_t index;
	TRY_ALLOC(!matcher->key.failed &&
		  intern(&matcher->keys, buffer_span(&matcher->key), &index));
	if (index == matcher->event->rows.count)
		TRY(add_row(matcher, source, name.symbol));
	struct diff_row *row = *ret = &matcher->event->rows.items[index];
	uint32_t module = symbolizer->trace->frames.items[source->call.frame].module;
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i] == SORT_DSO)
			row->dso = row->values[i] = module_name(symbolizer->trace, module);
	}
	row->in_kernel = (by_place || *row->dso) &&
			 module_is_kernel(&symbolizer->trace->modules.items[module]);
	row->matched_dso = name.dso;
	row->functions[side] += by_function && name.is_whole;
	bool has_position = sort_keys_have(keys, SORT_ADDRESS) ||
			    (sort_keys_have(keys, SORT_SRCLINE) && source->call.file);
	matcher->places_may_move |=
		has_position && diff->counterparts[side].items[module] != COUNTERPART_SAME;
	return NULL;
}

static void add_cost(const struct diff *diff, struct diff_row *row, enum diff_side side,
		     const struct sum *sum)
{
	const struct trace *trace = diff->inputs[side]->trace;
	uint32_t run =
		trace->processes.items[trace->threads.items[sum->key.thread].process].recording;
	row->samples[side] += sum->samples;
	row->variance[side] += sum->variance;
	if (event_samples_last(&trace->events.items[sum->key.event]))
		row->blocked_ns[side] += sum->period;
	row->cost[side] += (double)sum->period / diff->divisors[side];
	if (diff->by_hour)
		row->run_costs[side][0] = row->cost[side];
	else
		row->run_costs[side][run] += (double)sum->period;
}

static struct error *add_side(struct matcher *matcher, enum diff_side side)
{
	struct diff *diff = matcher->diff;
	struct diff_event *event = matcher->event;
	struct input *input = diff->inputs[side];
	const struct trace *trace = input->trace;
	TRY(find_counterparts(trace, diff->inputs[!side]->trace, &diff->counterparts[side]));
	struct histogram_options options = { .selection.event = event->ids[side],
					     .keys = diff->keys,
					     .inlines = input->options->inlines == INLINE_ALWAYS,
					     .by_origin = true,
					     .lists_sums = true };
	AUTO_HISTOGRAM struct histogram histogram = { 0 };
	TRY(histogram_init(&histogram, input, &diff->sums[side], &options));
	vector_for_each(source, &histogram.rows) {
		struct diff_row *row;
		TRY(match_row(matcher, side, source, &row));
		histogram_for_each_sum(sum, &histogram, source, &diff->sums[side]) {
			add_cost(diff, row, side, sum);
			add_cost(diff, &event->total, side, sum);
		}
	}
	double whole = event->total.cost[side];
	event->total.percent[side] = 100;
	vector_for_each(row, &event->rows)
		row->percent[side] = whole > 0 ? 100 * row->cost[side] / whole : 0;
	return NULL;
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	int order = COMPARE(b->verdict != VERDICT_NOISE, a->verdict != VERDICT_NOISE);
	order = order ?: COMPARE(fabs(diff_row_change(b)), fabs(diff_row_change(a)));
	order = order ?: strcmp(a->symbol, b->symbol);
	for (size_t i = 0; !order && a->values[i]; i++)
		order = strcmp(a->values[i], b->values[i]);
	return order;
}

static struct error *compare_event(struct diff *diff, const struct noise_model *model,
				   uint32_t before, uint32_t after)
{
	const struct trace_event *row = &diff->inputs[DIFF_AFTER]->trace->events.items[after];
	struct diff_event *event = vector_add(&diff->events);
	TRY_ALLOC(event);
	*event = (struct diff_event){ .name = row->name,
				      .unit = event_unit(row),
				      .is_heaps = row->flags & EVENT_HEAP,
				      .ids = { before, after },
				      .total = { .dso = "", .symbol = "[total]" } };
	TRY(allocate_runs(diff, &event->total));
	AUTO(matcher_deinit) struct matcher matcher = { .diff = diff, .event = event };
	TRY(add_side(&matcher, DIFF_BEFORE));
	TRY(add_side(&matcher, DIFF_AFTER));
	TRY(noise_judge(model, event));
	vector_sort(&event->rows, compare_rows);
	if (event->is_heaps &&
	    row->attr.sample_period !=
		    diff->inputs[DIFF_BEFORE]->trace->events.items[before].attr.sample_period)
		TRY(warnings_add(&diff->warnings, "other-interval",
				 "the heaps were sampled at different intervals, so a small amount "
				 "may seem to be new or gone"));
	if (matcher.places_may_move && !warnings_have(&diff->warnings, "moved-lines"))
		TRY(warnings_add(
			&diff->warnings, "moved-lines",
			"the binaries differ, and lines and addresses are matched by number: "
			"one that an edit has moved is gone in one place and new in another"));
	if (!event->is_uneven || warnings_have(&diff->warnings, "busy-machine"))
		return NULL;
	if (diff->by_hour)
		return warnings_add(&diff->warnings, "uneven",
				    "many functions moved in %s, as when the load differs; only "
				    "large changes are marked\n"
				    "compare like hours, or hosts that ran side by side",
				    event->name);
	return warnings_add(
		&diff->warnings, "uneven",
		"many functions moved in %s, and one run of each version cannot tell "
		"whether the machine did that; only large changes are marked\n"
		"compare several runs (--runs), or say that the machine is quiet (--noise 10)",
		event->name);
}

/* That nothing is live in a heap is a result too, against which a new leak must show. */
static bool has_samples(const struct diff *diff, enum diff_side side, uint32_t event)
{
	const struct input *input = diff->inputs[side];
	if (input->trace->events.items[event].flags & EVENT_HEAP)
		return !input->filter.events.count || input->filter.events.items[event];
	return diff->sums[side].events.items[event].samples != 0;
}

/* Whatever terms their names have for the rate and the stacks. Other types vary by machine. */
static bool count_the_same(const struct trace_event *a, const struct trace_event *b)
{
	const struct perf_attr *x = &a->attr, *y = &b->attr;
	bool is_fixed = x->type < PERF_TYPE_MAX && x->type != PERF_TYPE_TRACEPOINT &&
			x->type != PERF_TYPE_BREAKPOINT;
	return is_fixed && a->flags == b->flags && x->type == y->type && x->config == y->config &&
	       x->config1 == y->config1 && x->config2 == y->config2 &&
	       x->exclude_user == y->exclude_user && x->exclude_kernel == y->exclude_kernel;
}

/* The event of the other side that counts the same thing in the same places, or 0. */
static uint32_t find_event(const struct diff *diff, enum diff_side side, uint32_t id)
{
	const struct trace_event *own = &diff->inputs[side]->trace->events.items[id];
	const struct trace *other = diff->inputs[!side]->trace;
	uint32_t alike = 0;
	for (uint32_t candidate = 1; candidate < other->events.count; candidate++) {
		if (!has_samples(diff, !side, candidate))
			continue;
		if (strcmp(other->events.items[candidate].name, own->name) == 0)
			return candidate;
		if (!alike && count_the_same(own, &other->events.items[candidate]))
			alike = candidate;
	}
	return alike;
}

static struct error *explain_nothing_in_common(const struct input *after, const char *unmatched)
{
	AUTO_BUFFER struct buffer terms = { 0 };
	filter_list_unmatched(&after->filter, after->symbolizer, &terms);
	return error_new("the traces have no %ssamples of a common event%s%s%s",
			 after->filter.columns ? "matching " : "", unmatched,
			 terms.size ? "\n" : "", buffer_text(&terms));
}

static struct error *compare_events(struct diff *diff, const struct noise_model *model)
{
	AUTO_BUFFER struct buffer unmatched = { 0 };
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const struct trace *trace = diff->inputs[side]->trace;
		for (uint32_t id = 1; id < trace->events.count; id++) {
			if (!has_samples(diff, side, id))
				continue;
			uint32_t other = find_event(diff, side, id);
			if (!other)
				buffer_printf(&unmatched, "\n%s has samples only %s",
					      trace->events.items[id].name, diff_side_name(side));
			else if (side == DIFF_BEFORE)
				TRY(compare_event(diff, model, id, other));
		}
	}
	if (!diff->events.count)
		return explain_nothing_in_common(diff->inputs[DIFF_AFTER], buffer_text(&unmatched));
	if (!unmatched.size)
		return NULL;
	return warnings_add(&diff->warnings, "unmatched-event", "not every event can be compared%s",
			    buffer_text(&unmatched));
}

static bool was_busy(const struct trace *trace)
{
	uint64_t preemptions = trace_total(trace, TALLY_PREEMPTIONS);
	uint64_t time_ns =
		trace_total(trace, TALLY_USER_TIME) + trace_total(trace, TALLY_SYSTEM_TIME);
	return (double)preemptions > BUSY_PREEMPTIONS * fmax((double)time_ns / NS_PER_SECOND, 0.25);
}

/* How busy the machine is changes no allocation. */
static bool compares_only_heaps(const struct diff *diff)
{
	const struct trace *trace = diff->inputs[DIFF_AFTER]->trace;
	for (uint32_t id = 1; id < trace->events.count; id++) {
		if (has_samples(diff, DIFF_AFTER, id) &&
		    !(trace->events.items[id].flags & EVENT_HEAP))
			return false;
	}
	return true;
}

static struct error *choose_model(struct diff *diff, const struct diff_options *options,
				  struct noise_model *ret)
{
	bool is_given = options->noise_percent >= 0;
	*ret = (struct noise_model){
		.runs = { run_count(diff, DIFF_BEFORE), run_count(diff, DIFF_AFTER) },
		.drift = (is_given ? options->noise_percent : QUIET_NOISE_PERCENT) / 100,
	};
	ret->scatter = ret->drift * SCATTER_PER_DRIFT;
	ret->most_scatter = is_given ? ret->scatter : BUSY_NOISE_PERCENT / 100 * SCATTER_PER_DRIFT;
	if (is_given || diff->by_hour || compares_only_heaps(diff) ||
	    !(was_busy(diff->inputs[DIFF_BEFORE]->trace) ||
	      was_busy(diff->inputs[DIFF_AFTER]->trace)))
		return NULL;
	ret->drift = BUSY_NOISE_PERCENT / 100;
	if (MIN(ret->runs[DIFF_BEFORE], ret->runs[DIFF_AFTER]) > 1)
		return NULL;
	return warnings_add(
		&diff->warnings, "busy-machine",
		"the program had to compete for CPUs, which can change its speed by half\n"
		"compare several runs of each version (--runs), or use an idle machine");
}

static struct error *choose_divisor(struct diff *diff, enum diff_side side)
{
	const struct input *input = diff->inputs[side];
	const struct extent *extent = &input->choice.extent;
	diff->divisors[side] = diff->by_hour ? (double)extent->recorded_ns / NS_PER_HOUR
					     : (double)run_count(diff, side);
	if (!input->choice.is_measured || (extent->traces && diff->divisors[side] > 0))
		return NULL;
	AUTO_BUFFER struct buffer filters = { 0 };
	filter_describe(&input->filter, &filters);
	return error_new("%s: %s has no recorded time%s%s\n"
			 "'pmrec info' lists the labels and times that there are",
			 diff_side_name(side), input->trace->recordings.items[0].path,
			 filters.size ? " with " : "", buffer_text(&filters));
}

struct error *diff_init(struct diff *diff, struct input *before, struct input *after,
			const struct diff_options *options)
{
	*diff = (struct diff){ .keys = options->keys,
			       .inputs = { before, after },
			       .by_hour = options->by_hour };
	if (!diff->keys.count)
		diff->keys = (struct sort_keys){ { SORT_DSO, SORT_SYMBOL }, .count = 2 };
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		struct input *input = diff->inputs[side];
		diff->sums[side].by = sort_keys_sum_by(&diff->keys);
		TRY(choose_divisor(diff, side));
		TRY(sums_add(&diff->sums[side], input));
		TRY(sums_resolve(&diff->sums[side], input, sort_keys_need_callers(&diff->keys),
				 input->options->inlines == INLINE_ALWAYS
					 ? NAME_INLINES
					 : sort_keys_detail(&diff->keys)));
	}
	TRY(warnings_collect_sides(&diff->warnings, diff->inputs, diff->sums));
	if (!diff->by_hour)
		TRY(warn_of_endings(&diff->warnings, diff->inputs));
	struct noise_model model;
	TRY(choose_model(diff, options, &model));
	return compare_events(diff, &model);
}

const struct diff_row *diff_find_regression(const struct diff_event *event, double percent)
{
	/* Renaming or inlining a function moves its cost to another, which is no regression. */
	double moved = 0;
	vector_for_each(row, &event->rows) {
		if (row->verdict == VERDICT_FASTER && !row->samples[DIFF_AFTER])
			moved += row->cost[DIFF_BEFORE];
	}
	double whole = event->total.cost[DIFF_BEFORE];
	vector_for_each(row, &event->rows) {
		double growth = diff_row_change(row) - moved;
		if (row->verdict == VERDICT_SLOWER && growth > whole * SMALLEST_REGRESSION / 100 &&
		    growth > (row->cost[DIFF_BEFORE] + moved) * percent / 100)
			return row;
	}
	bool grew = event->total.verdict == VERDICT_SLOWER &&
		    diff_row_change(&event->total) > whole * percent / 100;
	return grew ? &event->total : NULL;
}
