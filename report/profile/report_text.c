/* The report for people: a heading, and for each event a summary and its table. */
#include "report/profile/report.h"

#include "report/input/heap_samples.h"
#include "report/text/duration_output.h"
#include "report/waits/overview.h"

/* On a narrower terminal the names need the room. */
#define NARROWEST_WITH_BARS 70
#define NARROWEST_WITH_EVERY_KEY 100
/* In a plain report of a trace with waits, so that no table buries the next. */
#define ROWS_BESIDE_WAITS 25
/* A heap profile has four tables. */
#define ROWS_OF_HEAP 10

static void describe_stacks(const struct event_sum *sum, struct buffer *out)
{
	uint64_t cut = 0;
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		cut += stack_end_is_cut(end) ? sum->stack_ends[end] : 0;
	if (cut)
		buffer_printf(out, ", %s cut", count_of(cut, "stack").text);
}

/* "±1.2 MiB", or nothing for an amount that is exact. */
static struct short_text text_of_margin(double variance, const struct unit_spelling *unit,
					const struct terminal *terminal)
{
	struct short_text text = { 0 };
	uint64_t margin = (uint64_t)fmin(heap_margin(variance), (double)INT64_MAX);
	if (margin)
		snprintf(text.text, sizeof(text.text), "%s%.26s", terminal->utf8 ? "±" : "+-",
			 unit->format(margin).text);
	return text;
}

static struct error *print_summary(const struct report *report, const struct event_report *section,
				   const struct terminal *terminal)
{
	const struct trace_event *event = &report->input->trace->events.items[section->event];
	const struct event_sum *sum = section->sum;
	AUTO_BUFFER struct buffer text = { 0 };
	if (*event->requested && strcmp(event->name, event->requested) != 0)
		buffer_printf(&text, " (for %s)", event->requested);
	bool branches = report->sums.by & SUM_BY_BRANCH;
	if (event->flags & EVENT_AUX && !sum->samples)
		buffer_put_text(&text, ": AUX data, which 'pmrec info' lists and 'pmrec export' "
				       "hands to a decoder");
	else
		buffer_printf(&text, ": %s",
			      count_of(sum->samples, branches ? "branch record" : "sample").text);
	if (sum->samples)
		buffer_printf(&text, ", %s%s", text_of_period(sum->period, event_unit(event)).text,
			      event_total_suffix(event));
	struct short_text margin =
		text_of_margin(sum->variance, unit_spelling(event_unit(event)), terminal);
	if (*margin.text)
		buffer_printf(&text, " (%s)", margin.text);
	if (sum->samples && (sum->exact || event->attr.precise_ip))
		buffer_printf(&text, ", %.1f%% exact", percent_of(sum->exact, sum->samples));
	describe_stacks(sum, &text);
	if (sum->period != sum->all_period) {
		buffer_printf(&text, " (%.2f%% of all, with ",
			      percent_of(sum->period, sum->all_period));
		filter_describe(&report->input->filter, &text);
		buffer_put_text(&text, ")");
	}
	fputc('\n', terminal->out);
	print_styled(terminal, STYLE_BOLD, event_name(report->input->trace, section->event));
	print_styled(terminal, STYLE_PLAIN, buffer_text(&text));
	fputc('\n', terminal->out);
	return buffer_check(&text);
}

/* Points to the views of whatever else was recorded. */
static void print_other_views(const struct report *report, const struct event_report *section,
			      const struct terminal *terminal)
{
	const struct perf_attr *attr = &report->input->trace->events.items[section->event].attr;
	const struct {
		bool recorded;
		const char *text;
	} views[] = {
		{ event_sum_has_stacks(section->sum), "call stacks (-g, --children, --calls)" },
		{ attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
			  !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK),
		  "branches (-b)" },
		{ attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC),
		  "data addresses (--mem-mode)" },
	};
	bool any = false;
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (!views[i].recorded)
			continue;
		print_styled(terminal, STYLE_DIM, any ? ", " : "Also recorded: ");
		print_styled(terminal, STYLE_DIM, views[i].text);
		any = true;
	}
	if (any)
		fputc('\n', terminal->out);
}

/* Some builds export no name for their main loop, but all do for some of its helpers. */
static bool has_sampled_python(const struct symbolizer *symbolizer)
{
	vector_for_each(function, &symbolizer->functions) {
		if (text_starts_with(function->mangled, "_Py"))
			return true;
	}
	return false;
}

static void suggest_managed_frames(const struct report *report, const struct event_report *section,
				   const struct terminal *terminal)
{
	const struct input *input = report->input;
	const char *advice = NULL;
	if (trace_has_managed_frames(input->trace))
		advice = "For a profile by Python function, add --frames managed";
	else if (!event_sum_has_stacks(section->sum) && has_sampled_python(input->symbolizer))
		advice = "For a profile by Python function, record with -g and report with "
			 "--frames managed";
	if (!advice || input->options->frames != FRAMES_ALL)
		return;
	print_styled(terminal, STYLE_DIM, advice);
	fputc('\n', terminal->out);
}

struct layout {
	const struct report *report;
	const struct event_report *section;
	const struct terminal *terminal;
	bool bars, latency;
	const struct unit_spelling *unit;
	/* For the heap: which amount it is, and whether that is an estimate. */
	enum heap_measure measure;
	bool margins;
	/* 1 leaves out a Command column that would say the same in every row. */
	size_t first_key;
};

static bool counts_blocks(const struct layout *layout)
{
	return layout->measure != HEAP_MEASURES && layout->measure != HEAP_ALLOCATED_COUNT;
}

static void add_columns(const struct layout *layout, struct table *table)
{
	const struct report_options *options = layout->report->options;
	const struct trace *trace = layout->report->input->trace;
	const u32_vector *members = &layout->section->histogram.members;
	const char *own_name = event_name(trace, layout->section->event);
	if (options->children)
		table_add_column(table, "Total", TABLE_RIGHT);
	table_add_column(table,
			 members->count	     ? own_name
			 : options->children ? "Self"
					     : "Share",
			 TABLE_RIGHT);
	vector_for_each(member, members) {
		table_add_column(table, event_name(trace, *member), TABLE_RIGHT);
		table_add_column(table, "Ratio", TABLE_RIGHT);
	}
	if (layout->bars)
		table_add_column(table, "", TABLE_LEFT);
	if (layout->unit->title)
		table_add_column(table, layout->unit->title, TABLE_RIGHT);
	if (layout->measure == HEAP_ALLOCATED_COUNT)
		table_add_column(table, "Calls", TABLE_RIGHT);
	if (layout->margins)
		table_add_column(table, "Error", TABLE_RIGHT);
	if (counts_blocks(layout))
		table_add_column(table, "Blocks", TABLE_RIGHT);
	table_add_column(table, "Samples", TABLE_RIGHT);
	if (layout->latency)
		table_add_column(table, "Latency", TABLE_RIGHT);
	const struct sort_keys *keys = &layout->section->histogram.keys;
	for (size_t i = layout->first_key; i < keys->count; i++)
		table_add_column(table, sort_key_title(keys, i), TABLE_FLEXIBLE);
}

static void add_members(const struct layout *layout, const struct histogram_row *row,
			struct table *table)
{
	const u32_vector *members = &layout->section->histogram.members;
	for (size_t i = 0; i < members->count; i++) {
		uint64_t period = row->member_periods[i];
		table_add_share(
			table, percent_of(period, report_whole(layout->report, members->items[i])));
		double ratio = row->period ? (double)period / (double)row->period : 0;
		if (row->period)
			table_add_cell(table, STYLE_PLAIN,
				       ratio > 0 && ratio < 0.01 ? "%.1e" : "%.3f", ratio);
		else
			table_add_cell(table, STYLE_DIM, "-");
	}
}

static void add_row(const struct layout *layout, const struct histogram_row *row,
		    struct table *table)
{
	const struct report_options *options = layout->report->options;
	uint64_t whole = layout->section->whole;
	if (options->children)
		table_add_share(table, percent_of(row->total_period, whole));
	table_add_share(table, percent_of(row->period, whole));
	add_members(layout, row, table);
	if (layout->bars)
		table_add_cell(table, STYLE_CYAN, "%s",
			       text_of_bar(percent_of(row->total_period, whole) / 100,
					   layout->terminal->utf8)
				       .text);
	if (layout->unit->title || layout->measure == HEAP_ALLOCATED_COUNT)
		table_add_cell(table, STYLE_PLAIN, "%s",
			       layout->unit->format(row->total_period).text);
	if (layout->margins)
		table_add_cell(table, STYLE_DIM, "%s",
			       text_of_margin(row->variance, layout->unit, layout->terminal).text);
	if (counts_blocks(layout))
		table_add_cell(table, STYLE_PLAIN, "%s", text_of_count(row->blocks).text);
	table_add_cell(table, STYLE_DIM, "%s", text_of_count(row->total_samples).text);
	if (layout->latency)
		table_add_cell(table, STYLE_PLAIN, "%.1f",
			       (double)row->weight / (double)MAX(row->samples, 1));
	const struct sort_keys *keys = &layout->section->histogram.keys;
	for (size_t i = layout->first_key; i < keys->count; i++) {
		bool is_function = keys->items[i] == SORT_SYMBOL;
		table_add_cell(table, STYLE_PLAIN, "%s%s", row->values[i],
			       is_function && row->call.inlined ? " (inlined)" : "");
	}
}

static struct error *print_table(const struct report *report, const struct event_report *section,
				 const struct terminal *terminal)
{
	const struct trace *trace = report->input->trace;
	struct layout layout = {
		.report = report,
		.section = section,
		.terminal = terminal,
		.bars = terminal->width >= NARROWEST_WITH_BARS,
		.unit = unit_spelling(event_unit(&trace->events.items[section->event])),
		.measure = heap_measure_of(&trace->events.items[section->event]),
		.margins = heap_margin(section->sum->variance) >= 1,
	};
	layout.first_key = report->options->is_default_view && terminal->width &&
			   terminal->width < NARROWEST_WITH_EVERY_KEY;
	vector_for_each(row, &section->histogram.rows) {
		layout.latency |= row->weight != 0;
		if (strcmp(row->values[0], section->histogram.rows.items->values[0]) != 0)
			layout.first_key = 0;
	}
	AUTO_TABLE struct table table = { .indent = " " };
	add_columns(&layout, &table);
	bool is_brief = report->options->is_default_view && !report->options->has_percent_limit &&
			filter_has_origins(&report->input->filter);
	int most_rows = layout.measure == HEAP_MEASURES ? ROWS_BESIDE_WAITS : ROWS_OF_HEAP;
	uint64_t hidden_rows = 0, hidden_period = 0;
	vector_for_each(row, &section->histogram.rows) {
		if (is_brief ? row - section->histogram.rows.items < most_rows
			     : report_shows(report, section, row->total_period)) {
			add_row(&layout, row, &table);
			continue;
		}
		hidden_rows++;
		hidden_period += row->period;
	}
	fputc('\n', terminal->out);
	TRY(table_print(&table, terminal));
	fputs(terminal_style(terminal, STYLE_DIM), terminal->out);
	if (hidden_rows && is_brief)
		print_hidden_rows(terminal->out, hidden_rows,
				  percent_of(hidden_period, section->whole));
	else if (hidden_rows)
		fprintf(terminal->out, " and %s below %g%%, with %.2f%% in all\n",
			count_of(hidden_rows, "row").text, report->options->percent_limit,
			percent_of(hidden_period, section->whole));
	if (section->histogram.members.count)
		fputs(" A ratio is the count of the event before it for each count of the first.\n",
		      terminal->out);
	fputs(terminal_style(terminal, STYLE_PLAIN), terminal->out);
	return NULL;
}

/* A plain report of a trace with waits opens with where the wall clock went. */
static struct error *print_overview(const struct report *report, const struct terminal *terminal)
{
	vector_for_each(section, &report->sections) {
		if (report->input->trace->events.items[section->event].flags & EVENT_OFF_CPU)
			return overview_print(terminal, report->input, &section->histogram);
	}
	return NULL;
}

/* Divides a critical path by what its threads were doing. */
static void print_states(const struct report *report, const struct event_report *section,
			 const struct terminal *terminal)
{
	const struct trace_event *event = &report->input->trace->events.items[section->event];
	uint64_t times[THREAD_EXITED] = { 0 }, all_ns = section->sum->period;
	vector_for_each(sum, &report->sums.all)
		times[sample_state(event, sum->key.flags)] += sum->period;
	fprintf(terminal->out,
		"%.1f%% running, %.1f%% waiting for a CPU, %.1f%% blocked, %.1f%% where the chain "
		"is lost\n",
		percent_of(times[THREAD_RUNNING], all_ns),
		percent_of(times[THREAD_RUNNABLE], all_ns),
		percent_of(times[THREAD_BLOCKED], all_ns),
		percent_of(times[THREAD_UNKNOWN], all_ns));
}

struct error *report_print_text(const struct report *report, const struct terminal *terminal)
{
	TRY(header_print(terminal, report->input));
	if (report->options->is_default_view)
		TRY(print_overview(report, terminal));
	TRY(header_print_warnings(terminal, &report->warnings));
	vector_for_each(section, &report->sections) {
		if (section->shown_by_leader)
			continue;
		TRY(print_summary(report, section, terminal));
		if (!section->sum->samples)
			continue;
		if (report->input->trace->events.items[section->event].flags & EVENT_WALL_CLOCK)
			print_states(report, section, terminal);
		if (report->options->is_default_view &&
		    !(report->input->trace->events.items[section->event].flags & EVENT_HEAP))
			print_other_views(report, section, terminal);
		if (report->options->is_default_view && section == report->sections.items)
			suggest_managed_frames(report, section, terminal);
		if (report_has_table(report->options))
			TRY(print_table(report, section, terminal));
		if (report->options->graph.order)
			TRY(report_print_tree(report, section, terminal));
		vector_for_each(calls, &section->calls)
			TRY(report_print_calls(report, section, calls, terminal));
	}
	return NULL;
}
