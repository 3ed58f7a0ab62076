#include "report/profile/report.h"

#include "report/waits/key_warnings.h"

void report_deinit(struct report *report)
{
	vector_for_each(section, &report->sections) {
		histogram_deinit(&section->histogram);
		call_tree_deinit(&section->tree);
		vector_for_each(calls, &section->calls)
			neighbours_deinit(calls);
		vector_deinit(&section->calls);
	}
	vector_deinit(&report->sections);
	sums_deinit(&report->sums);
	warnings_deinit(&report->warnings);
}

uint64_t report_whole(const struct report *report, uint32_t event)
{
	const struct event_sum *sum = &report->sums.events.items[event];
	enum percentage percentage = report->options->percentage;
	return percentage == PERCENTAGE_RELATIVE   ? sum->period
	       : percentage == PERCENTAGE_ABSOLUTE ? sum->all_period
						   : sum->context_period;
}

const char *call_node_binary(const struct call_node *node, const struct symbolizer *symbolizer)
{
	if (node->kind != NODE_FUNCTION)
		return "";
	return module_name(symbolizer->trace, symbolizer->functions.items[node->id].module);
}

/* Members that were read with their leader's samples are columns without being asked. */
static bool shows_group(const struct report *report, uint32_t leader)
{
	if (!leader || report->options->no_group || !report->sums.events.items[leader].samples)
		return false;
	bool has_read_members = false;
	for (uint32_t id = 1; id < report->sums.events.count; id++)
		has_read_members |= report->input->trace->events.items[id].leader == leader &&
				    report->sums.events.items[id].members;
	return has_read_members || report->options->group;
}

static struct error *find_calls(struct report *report, struct event_report *section)
{
	const struct symbolizer *symbolizer = report->input->symbolizer;
	TRY(call_tree_resolve(&report->sums, report->input));
	struct selection selection = { .event = section->event };
	for (uint32_t id = 0; id < symbolizer->functions.count; id++) {
		if (!function_has_name(&symbolizer->functions.items[id], report->options->calls))
			continue;
		struct neighbours *calls = vector_add(&section->calls);
		TRY_ALLOC(calls);
		TRY(neighbours_init(calls, report->input, &report->sums, &selection, id));
		if (!calls->function.samples) {
			neighbours_deinit(calls);
			section->calls.count--;
		}
	}
	return NULL;
}

static struct error *build_tree(struct report *report, struct event_report *section)
{
	struct selection selection = { .event = section->event };
	if (report->options->graph.order == TREE_CALLER)
		return call_tree_init(&section->tree, report->input, &report->sums, &selection,
				      true);
	AUTO_CALL_TREE struct call_tree top_down = { 0 };
	TRY(call_tree_init(&top_down, report->input, &report->sums, &selection, false));
	double min_period = (double)section->whole * report->options->percent_limit / 100;
	return call_tree_init_inverted(&section->tree, &top_down,
				       (uint64_t)MIN(min_period, (double)INT64_MAX));
}

static int compare_self(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: histogram_compare_values(a, b);
}

static int compare_samples(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: compare_self(a, b);
}

static void order_rows(struct histogram *histogram, enum row_order order)
{
	if (order != ROWS_HEAVIEST_FIRST)
		vector_sort(&histogram->rows, order == ROWS_BY_SELF ? compare_self
					      : order == ROWS_BY_SAMPLES
						      ? compare_samples
						      : histogram_compare_values);
}

static struct error *add_section(struct report *report, uint32_t event)
{
	const struct report_options *options = report->options;
	struct event_report *section = vector_add(&report->sections);
	TRY_ALLOC(section);
	uint32_t leader = report->input->trace->events.items[event].leader;
	*section = (struct event_report){
		.event = event,
		.sum = &report->sums.events.items[event],
		.whole = report_whole(report, event),
	};
	section->shown_by_leader = report_has_table(options) && !options->graph.order &&
				   !options->calls && section->sum->samples && leader != event &&
				   shows_group(report, leader);
	struct histogram_options table = {
		.selection.event = event,
		.keys = options->keys,
		.children = options->children,
		.inlines = report->input->options->inlines == INLINE_ALWAYS,
		.group = shows_group(report, event),
		.lists_sums = graph_lists_stacks(&options->graph),
	};
	table.by_origin =
		report->input->trace->events.items[event].flags & (EVENT_WALL_CLOCK | EVENT_HEAP);
	if (options->is_default_view &&
	    report->input->trace->events.items[event].flags & EVENT_WALL_CLOCK)
		table.keys = (struct sort_keys){ { SORT_COMM, SORT_STATE, SORT_DSO, SORT_SYMBOL },
						 .count = 4 };
	else if (options->is_default_view && report->input->filter.waits.items[event] &&
		 event_sum_has_stacks(section->sum))
		table.keys = (struct sort_keys){ { SORT_COMM, SORT_ORIGIN, SORT_VIA }, .count = 3 };
	if (table.lists_sums)
		TRY(call_tree_resolve(&report->sums, report->input));
	if (report_has_table(options))
		TRY(histogram_init(&section->histogram, report->input, &report->sums, &table));
	order_rows(&section->histogram, options->layout.order);
	if (report_has_tree(options))
		TRY(build_tree(report, section));
	return options->calls ? find_calls(report, section) : NULL;
}

/* Says so when the view needs something that was not recorded. */
static struct error *warn_of_view(struct report *report)
{
	const struct report_options *options = report->options;
	bool has_samples = false, has_stacks = false;
	uint64_t sampled = 0;
	vector_for_each(section, &report->sections) {
		has_samples |= section->sum->samples != 0;
		has_stacks |= event_sum_has_stacks(section->sum);
		sampled |= report->input->trace->events.items[section->event].attr.sample_type;
	}
	const char *lacking = NULL;
	bool needs_stacks = options->children || options->graph.order || options->calls ||
			    sort_keys_need_callers(&options->keys);
	if (needs_stacks && !has_stacks)
		lacking = "call stacks\nrecord with -g";
	else if (report->sums.by & SUM_BY_BRANCH && !(sampled & PERF_SAMPLE_BRANCH_STACK))
		lacking = report->input->decoded.instructions
				  ? "branch stacks\ndecode them with --itrace=i1000il"
				  : "branch stacks\nrecord with -b or -j";
	else if (report->sums.by & SUM_BY_MEMORY &&
		 !(sampled & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)))
		lacking = "data addresses\nrecord with -d";
	if (!lacking || !has_samples)
		return NULL;
	return warnings_add(&report->warnings, "not-recorded", "the trace has no %s", lacking);
}

static struct error *check_calls(const struct report *report)
{
	vector_for_each(section, &report->sections) {
		if (section->calls.count)
			return NULL;
	}
	struct suggestion suggestion = { .word = report->options->calls };
	vector_for_each(function, &report->input->symbolizer->functions)
		suggestion_offer(&suggestion, function->name);
	return suggestion_advise(
		&suggestion,
		error_new("no sampled stack has a function called '%s'", report->options->calls));
}

static bool is_reported(const struct report *report, uint32_t event)
{
	const struct filter *filter = &report->input->filter;
	if (report->sums.events.items[event].samples)
		return true;
	return event && !(report->input->trace->events.items[event].flags & EVENT_SIDE_BAND) &&
	       (!filter->events.count || filter->events.items[event]);
}

struct error *report_init(struct report *report, struct input *input,
			  const struct report_options *options)
{
	*report = (struct report){ .options = options, .input = input };
	TRY(sort_keys_plan_sums(&options->keys, input, options->time_quantum_ns, &report->sums));
	TRY(sums_add(&report->sums, input));
	for (uint32_t event = 0; event < report->sums.events.count; event++) {
		if (is_reported(report, event))
			TRY(add_section(report, event));
	}
	if (options->calls)
		TRY(check_calls(report));
	TRY(warnings_collect(&report->warnings, input, &report->sums));
	TRY(warnings_collect_wait_keys(&report->warnings, input, &report->sums));
	return warn_of_view(report);
}
