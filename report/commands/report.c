/* pmrec report: its command line. */
#include "report/profile/report.h"

#include "common/cli/csv.h"
#include "common/cli/message.h"
#include "report/calls/durations_view.h"
#include "report/commands/commands.h"
#include "report/info/perf_header.h"
#include "report/metrics/metric_output.h"
#include "report/sharing/sharing_view.h"
#include "report/tui/browser.h"
#include "report/waits/views.h"
#include "report/waits/weighting.h"

#define DEFAULT_TREE_LIMIT_PERCENT 0.5

struct arguments {
	struct report_options report;
	struct weighting_options weighting;
	struct header_choice header;
	const char *sort;
	bool threads;
	bool processes;
	bool waits;
	bool sharing;
	bool durations;
	bool metrics;
	bool branches;
	bool memory;
	bool no_children;
	bool inverted;
	bool no_pager;
	bool tui;
	bool ignored;
};

/* Its first number is the same limit as --percent-limit, so the later of the two holds. */
static struct error *parse_call_graph(void *field, const char *value)
{
	struct report_options *options = field;
	options->graph.number_count = 0;
	TRY(graph_choice_parse(&options->graph, value));
	if (options->graph.number_count)
		options->percent_limit = options->graph.numbers[0];
	return NULL;
}

static const char *const percentages[] = { "relative", "absolute", NULL };

#define AT(kind, member) OPTION_AT(kind, struct arguments, member)

static const struct option_spec view_specs[] = {
	{ 's', "sort", "KEYS",
	  "what makes a row (default: comm,dso,symbol), such as srcline, pid, tid, cpu, time, "
	  "origin, type,field or label:KEY; the manual has them all",
	  AT(TEXT, sort) },
	{ 0, "children", NULL, "show each row's total, which includes what it calls",
	  AT(FLAG, report.children) },
	{ 0, "no-children", NULL, NULL, AT(FLAG, no_children) },
	{ 'g', "call-graph", "ORDER",
	  "show a call tree: caller (the default) runs down from the entry points, callee up from "
	  "the hot functions; perf's fractal, flat and folded work too",
	  AT(CALLBACK, report), .parse = parse_call_graph, .value_optional = true },
	{ 0, "calls", "FUNCTION", "show one function's callers and callees",
	  AT(TEXT, report.calls) },
	{ 0, "threads", NULL, "show each thread's running, runnable and blocked time",
	  AT(FLAG, threads) },
	{ 0, "processes", NULL, "show the tree of processes, with their arguments and times",
	  AT(FLAG, processes) },
	{ 0, "waits", NULL,
	  "count and time the waits, by comm, origin, syscall, lock, waker and waker_origin",
	  AT(FLAG, waits) },
	{ 0, "durations", NULL, "count and time every call in a hardware trace, by dso and symbol",
	  AT(FLAG, durations) },
	{ 0, "metrics", NULL, "work out the metrics of record -M for each row, by dso and symbol",
	  AT(FLAG, metrics) },
	{ 0, "sharing", NULL, "show the cache lines that threads contend for, falsely or truly",
	  AT(FLAG, sharing) },
	{ 'b', "branch-stack", NULL,
	  "count branches, by dso_from, symbol_from, symbol_to and mispredict",
	  AT(FLAG, branches) },
	{ 0, "mem-mode", NULL, "count memory accesses, by mem, symbol and symbol_daddr",
	  AT(FLAG, memory) },
	{ 0, "group", NULL, "show a group's events side by side, as is the default with {...}:S",
	  AT(FLAG, report.group) },
	{ 0, "no-group", NULL, "show a table for each event", AT(FLAG, report.no_group) },
	{ 0 },
};

static const struct option_spec output_specs[] = {
	{ 0, "format", "FORMAT", "text, csv or json", AT(CHOICE, report.format),
	  .choices = table_formats },
	{ 0, "tui", NULL, "browse the functions and the tables; ? lists the keys", AT(FLAG, tui) },
	{ 0, "percent-limit", "PERCENT", "hide smaller rows (default: 0, and 0.5 in a text tree)",
	  AT(REAL, report.percent_limit) },
	{ 0, "percentage", "BASE",
	  "shares are of the filtered samples (relative) or of all samples (absolute)",
	  AT(CHOICE, report.percentage), .choices = percentages },
	{ 0, "time-quantum", "MS", "the step of --sort time (default: 100)",
	  AT(MILLISECONDS, report.time_quantum_ns) },
	{ 0, "no-pager", NULL, "print straight to the terminal", AT(FLAG, no_pager) },
	/* From perf, where it asks for what pmrec always does. */
	{ 0, "stdio", NULL, NULL, AT(FLAG, ignored) },
	{ 0 },
};

static const struct option_spec layout_specs[] = {
	{ 'F', "fields", "FIELDS",
	  "the columns: overhead, overhead_children, sample, period and sort keys",
	  AT(TEXT, report.layout.fields) },
	{ 't', "field-separator", "TEXT", "put this between the columns",
	  AT(CALLBACK, report.layout.separator), .parse = csv_parse_separator },
	{ 'q', "quiet", NULL, "print only the rows; warnings go to standard error",
	  AT(FLAG, report.layout.quiet) },
	{ 'H', "hierarchy", NULL, "show each sort key under the one before it",
	  AT(FLAG, report.layout.hierarchy) },
	{ 0, "show-total-period", NULL, "add each row's period",
	  AT(FLAG, report.layout.shows_period) },
	{ 'n', "show-nr-samples", NULL, "with these, add each row's samples",
	  AT(FLAG, report.layout.shows_samples) },
	{ 'G', "inverted", NULL, "the same as -g caller", AT(FLAG, inverted) },
	{ 0 },
};

/* `-g callee` leaves its words among the operands, where no file has that name. */
static void take_graph_words(struct report_options *options, struct operands *operands)
{
	size_t kept = 0;
	for (size_t i = 0; i < operands->count; i++) {
		struct report_options trial = *options;
		char *word = operands->items[i];
		if (options->graph.order && access(word, F_OK) != 0 &&
		    !error_discard(parse_call_graph(&trial, word)))
			*options = trial;
		else
			operands->items[kept++] = word;
	}
	operands->count = kept;
}

static void complete_graph(struct arguments *arguments)
{
	struct report_options *options = &arguments->report;
	struct graph_choice *graph = &options->graph;
	/* perf's default, for the styles that are perf's. */
	if (graph->order && graph->style != GRAPH_TREE && !graph->has_order &&
	    arguments->no_children)
		graph->order = TREE_CALLEE;
	if (arguments->inverted)
		graph->order = TREE_CALLER;
	if (options->format != FORMAT_TEXT || arguments->tui)
		graph->style = GRAPH_TREE;
}

/* The option of a view that is a table of its own, and not one of samples; or NULL. */
static const char *own_table_option(const struct arguments *arguments)
{
	return arguments->threads     ? "--threads"
	       : arguments->processes ? "--processes"
	       : arguments->durations ? "--durations"
	       : arguments->metrics   ? "--metrics"
	       : arguments->sharing   ? "--sharing"
	       : arguments->waits     ? "--waits"
				      : NULL;
}

static struct error *parse_call_keys(const char *text, struct sort_keys *ret)
{
	TRY(sort_keys_parse(text, ret));
	if (sort_keys_sum_by(ret) & ~(SUM_BY_CPU | SUM_BY_SLICE) || sort_keys_need_callers(ret))
		return error_usage(
			"calls can be sorted by their function, thread, CPU and time only");
	return NULL;
}

static struct error *complete_own_table(struct arguments *arguments)
{
	struct report_options *options = &arguments->report;
	if (arguments->threads + arguments->processes + arguments->sharing + arguments->waits +
			    arguments->durations + arguments->metrics >
		    1 ||
	    arguments->branches || arguments->memory || options->graph.order || options->calls ||
	    (options->children && !arguments->metrics) || weighting_is_given(&arguments->weighting))
		return error_usage("%s is a table of its own, which cannot go with another view",
				   own_table_option(arguments));
	if (arguments->metrics)
		return sort_keys_parse(arguments->sort ?: DEFAULT_METRIC_KEYS, &options->keys)
			       ?: metric_keys_check(&options->keys);
	if (arguments->durations)
		return parse_call_keys(arguments->sort ?: DEFAULT_CALL_KEYS, &options->keys);
	if (!arguments->waits)
		return arguments->sort ? error_usage("%s has fixed rows, so it takes no --sort",
						     own_table_option(arguments))
				       : NULL;
	TRY(sort_keys_parse(arguments->sort ?: DEFAULT_WAIT_KEYS, &options->keys));
	if (sort_keys_sum_by(&options->keys) & (SUM_BY_BRANCH | SUM_BY_MEMORY | SUM_BY_TYPE))
		return error_usage("a wait has no branches or memory accesses to sort by\nits "
				   "futex is the key 'lock'");
	return NULL;
}

static const char *default_keys(const struct arguments *arguments)
{
	return arguments->branches ? "dso_from,symbol_from,symbol_to,mispredict"
	       : arguments->memory ? "mem,symbol,symbol_daddr"
				   : "comm,dso,symbol";
}

static struct error *complete_table(struct arguments *arguments)
{
	struct report_options *options = &arguments->report;
	struct report_layout *layout = &options->layout;
	bool is_asked_for = arguments->sort || arguments->branches || arguments->memory ||
			    options->children || layout->fields || layout->hierarchy ||
			    layout->shows_period || graph_lists_stacks(&options->graph);
	bool is_replaced = options->graph.order || options->calls;
	options->is_default_view = !is_asked_for && !is_replaced && !layout_is_plain(layout) &&
				   options->format == FORMAT_TEXT;
	if (is_asked_for && options->calls)
		return error_usage("--calls has a table of its own, which cannot be sorted or "
				   "combined with --children");
	if (is_asked_for || !is_replaced)
		TRY(layout_choose_columns(layout, arguments->sort, default_keys(arguments),
					  &options->children, &options->keys));
	if (options->graph.order && sort_keys_sum_by(&options->keys) & SUM_BY_BRANCH)
		return error_usage("a call tree counts samples, so it cannot go with branch keys");
	if (layout->hierarchy &&
	    (options->children || options->group || graph_lists_stacks(&options->graph)))
		return error_usage(
			"--hierarchy adds up each row's own samples, so it cannot go with "
			"--children, --group or a list of stacks");
	options->no_group |= layout->hierarchy;
	return NULL;
}

static struct error *complete_arguments(struct arguments *arguments)
{
	struct report_options *options = &arguments->report;
	options->children &= !arguments->no_children;
	complete_graph(arguments);
	if ((own_table_option(arguments) || arguments->tui) && layout_is_plain(&options->layout))
		return error_usage(
			"-F, -t, -q, --hierarchy and --show-total-period lay out a table of "
			"samples\nfor the columns of %s, use --format csv",
			own_table_option(arguments) ?: "a report");
	if (arguments->tui && (arguments->sort || arguments->branches || arguments->memory ||
			       options->calls || options->format != FORMAT_TEXT))
		return error_usage("--tui has its own views, so it cannot go with --sort, --calls, "
				   "--branch-stack, --mem-mode or --format");
	if (own_table_option(arguments))
		return complete_own_table(arguments);
	if (options->graph.order && options->format == FORMAT_CSV) {
		message_print("note", "CSV has no call tree; see --format json or 'pmrec export'");
		options->graph.order = TREE_NONE;
	}
	options->has_percent_limit = options->percent_limit >= 0;
	if (!options->has_percent_limit) {
		bool is_text_tree = options->graph.order && options->format == FORMAT_TEXT;
		options->percent_limit = is_text_tree ? DEFAULT_TREE_LIMIT_PERCENT : 0;
	}
	return complete_table(arguments);
}

static struct error *start_output(struct terminal *terminal, const struct input *input,
				  const struct arguments *arguments)
{
	bool is_text = arguments->report.format == FORMAT_TEXT;
	terminal_init(terminal, stdout);
	if (is_text && !arguments->no_pager)
		terminal_start_pager(terminal);
	/* CSV and JSON have no comments. */
	return arguments->header.is_wanted
		       ? perf_header_print(input, is_text ? terminal->out : stderr)
		       : NULL;
}

static struct error *print(struct input *input, const struct arguments *arguments)
{
	AUTO(report_deinit) struct report report = { 0 };
	TRY(report_init(&report, input, &arguments->report));
	enum output_format format = arguments->report.format;
	bool is_plain = layout_is_plain(&arguments->report.layout) ||
			graph_lists_stacks(&arguments->report.graph);
	if (is_plain || format != FORMAT_TEXT)
		warnings_print(&report.warnings);
	AUTO_TERMINAL struct terminal terminal;
	TRY(start_output(&terminal, input, arguments));
	if (format != FORMAT_TEXT) {
		(format == FORMAT_CSV ? report_print_csv : report_print_json)(&report, stdout);
		return NULL;
	}
	return (is_plain ? report_print_plain : report_print_text)(&report, &terminal);
}

static struct error *print_own_table(struct input *input, const struct arguments *arguments)
{
	const struct report_options *options = &arguments->report;
	AUTO_TERMINAL struct terminal terminal;
	TRY(start_output(&terminal, input, arguments));
	struct view_request request = {
		.input = input,
		.format = options->format,
		.terminal = &terminal,
		.percent_limit = options->percent_limit,
		.keys = options->keys,
		.has_default_keys = !arguments->sort,
		.time_quantum_ns = options->time_quantum_ns,
	};
	if (arguments->metrics)
		return metrics_view_print(&request, options->children);
	if (arguments->durations)
		return durations_view_print(&request);
	if (arguments->sharing)
		return sharing_view_print(&request);
	if (arguments->waits)
		return waits_view_print(&request);
	return arguments->threads ? threads_view_print(&request) : processes_view_print(&request);
}

/* Tells the input what the view looks at, so that nothing else is loaded. */
static void choose_input(const struct arguments *arguments, struct input_options *input)
{
	const struct report_options *options = &arguments->report;
	bool is_tree = options->graph.order || options->calls;
	bool has_own_rows = own_table_option(arguments) && !arguments->metrics;
	input->filter.match_callers = options->children || is_tree || has_own_rows;
	input->filter.match_inlined |= is_tree && input->inlines != INLINE_NEVER;
	input->summed.obstacle = own_table_option(arguments);
	if (has_own_rows || weighting_is_given(&arguments->weighting))
		return;
	if (!own_table_option(arguments))
		input->summed = sort_keys_summed_view(&options->keys, options->time_quantum_ns);
	input->threads = sort_keys_threads(&options->keys);
	input->load = (struct load_options){
		.leaves_only =
			!options->children && !is_tree && !sort_keys_need_callers(&options->keys),
		.few_mappings = input->threads != THREADS_APART,
		.join_processes = input->threads != THREADS_APART,
	};
}

static struct error *run(int argc, char **argv)
{
	struct arguments arguments = { .report = { .percent_limit = -1,
						   .percentage = PERCENTAGE_DEFAULT,
						   .time_quantum_ns = 100 * NS_PER_MS } };
	AUTO_INPUT_OPTIONS struct input_options input_options = { .hardware.itrace =
									  ITRACE_PROFILE };
	const struct option_group groups[] = {
		{ "Views", view_specs, &arguments },
		WEIGHTING_GROUP(&arguments.weighting),
		{ "Output", output_specs, &arguments },
		{ "Laid out as by perf", layout_specs, &arguments },
		{ NULL, perf_header_specs, &arguments.header },
		ITRACE_GROUP(&input_options),
		INPUT_GROUPS(&input_options),
	};
	const struct command_line line = {
		.name = "report",
		.synopsis = "[OPTIONS] [TRACE...]",
		.description = "Shows where the samples fell. Several traces are merged.\n",
		COMMON_OPTIONS("call-graph", "children", "sort", "calls", "tui", "waits", "threads",
			       "critical-path", "format"),
		.examples = "  pmrec report                       the hottest functions\n"
			    "  pmrec report --sort srcline        the hottest source lines\n"
			    "  pmrec report -g                    the call tree\n"
			    "  pmrec report --calls malloc        who calls malloc\n"
			    "  pmrec report --waits               what threads waited for\n"
			    "  pmrec report --critical-path -g    what the wall clock depended on\n"
			    "  pmrec report --sort host *.pmr     many machines at once\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	const struct report_options *options = &arguments.report;
	take_graph_words(&arguments.report, &operands);
	TRY(complete_arguments(&arguments));
	choose_input(&arguments, &input_options);
	if (arguments.tui && !arguments.header.is_alone)
		return browse_trace(&(struct browser_request){
			&input_options, &operands, arguments.weighting, options->children,
			own_table_option(&arguments) });
	if (arguments.durations)
		TRY(hardware_trace_want_calls(&input_options.hardware, "--durations"));
	else if (own_table_option(&arguments))
		input_options.hardware.itrace.events = 0;

	AUTO_INPUT struct input input = { 0 };
	if (arguments.header.is_alone)
		input_options.hardware.itrace.events = 0;
	TRY(input_open(&input, &input_options, &operands));
	if (arguments.header.is_alone)
		return perf_header_print(&input, stdout);
	if (own_table_option(&arguments))
		return print_own_table(&input, &arguments);
	TRY(weighting_apply(&input, &arguments.weighting));
	return print(&input, &arguments);
}

int report_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
