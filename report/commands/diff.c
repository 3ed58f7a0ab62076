/* pmrec diff: its command line. */
#include "common/base/output_file.h"
#include "common/cli/message.h"
#include "common/cli/wording.h"
#include "format/open.h"
#include "report/commands/commands.h"
#include "report/diff/diff_output.h"
#include "report/html/html.h"
#include "report/waits/weighting.h"

#define DEFAULT_TEXT_LIMIT_PERCENT 0.5

struct arguments {
	struct diff_options diff;
	struct weighting_options weighting;
	enum output_format format;
	const char *page;
	uint64_t runs;
	/* What --before and --after say. */
	string_vector terms[DIFF_SIDES];
	/* Each is negative unless given. */
	double fail_above;
	double percent_limit;
	bool no_pager;
};

static void arguments_deinit(struct arguments *arguments)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		vector_deinit(&arguments->terms[side]);
}

#define AT(kind, member) OPTION_AT(kind, struct arguments, member)

static struct error *parse_keys(void *keys, const char *value)
{
	TRY(sort_keys_parse(value, keys));
	if (sort_keys_have(keys, SORT_TIME))
		return error_usage("two runs have no time in common");
	return NULL;
}

static const struct option_spec specs[] = {
	{ 's', "sort", "KEYS",
	  "what makes a row (default: dso,symbol), such as srcline, dso or comm",
	  AT(CALLBACK, diff.keys), .parse = parse_keys },
	{ 0, "fail-above", "PERCENT",
	  "exit with 1 if a function or the total grew by more than this, and more than noise",
	  AT(REAL, fail_above) },
	{ 0, "runs", "N", "the first N traces are runs before the change, and the rest after it",
	  AT(NUMBER, runs) },
	{ 0, "before", "KEY=VALUE",
	  "a label, since=WHEN or until=WHEN for the first side of a store or a folder",
	  AT(LIST, terms[DIFF_BEFORE]) },
	{ 0, "after", "KEY=VALUE", "the same for the second side", AT(LIST, terms[DIFF_AFTER]) },
	{ 0, "noise", "PERCENT",
	  "how far the machine alone can move a whole run's cost (default: 12, or 60 if the "
	  "machine was busy)",
	  AT(REAL, diff.noise_percent) },
	{ 0, "format", "FORMAT", "text, csv or json", AT(CHOICE, format),
	  .choices = table_formats },
	{ 'o', "output", "FILE.html", "also write a web page with a differential flame graph",
	  AT(TEXT, page) },
	{ 0, "percent-limit", "PERCENT", "hide smaller unchanged rows (default: 0.5 in text)",
	  AT(REAL, percent_limit) },
	{ 0, "no-pager", NULL, "print straight to the terminal", AT(FLAG, no_pager) },
	{ 0 },
};

/* Completes the list of traces, of which the first `runs` are from before the change. */
static struct error *choose_paths(struct arguments *arguments, const struct operands *operands,
				  string_vector *paths)
{
	for (size_t i = 0; i < operands->count; i++)
		TRY_ALLOC(vector_push(paths, operands->items[i]));
	bool has_terms = arguments->terms[DIFF_BEFORE].count || arguments->terms[DIFF_AFTER].count;
	arguments->diff.by_hour = has_terms;
	vector_for_each(path, paths)
		arguments->diff.by_hour |= is_store_url(*path);
	if (has_terms && paths->count == 1) {
		const char *both = paths->items[0];
		TRY_ALLOC(vector_push(paths, both));
	}
	if (!paths->count && !arguments->runs)
		TRY_ALLOC(vector_push(paths, DEFAULT_TRACE_PATH ".old") &&
			  vector_push(paths, DEFAULT_TRACE_PATH));
	if (!arguments->runs && paths->count != 2)
		return error_usage(
			"diff takes two traces: BEFORE AFTER\n"
			"with --runs N, it takes N from before and then those from after\n"
			"with --before and --after, one store or folder serves for both");
	arguments->runs = MAX(arguments->runs, 1);
	if (arguments->runs >= paths->count)
		return error_usage("--runs leaves no trace for after the change");
	return NULL;
}

static struct error *print(const struct diff *diff, const struct arguments *arguments)
{
	double limit = arguments->percent_limit;
	if (arguments->format != FORMAT_TEXT) {
		warnings_print(&diff->warnings);
		(arguments->format == FORMAT_CSV ? diff_print_csv : diff_print_json)(diff, limit,
										     stdout);
		return NULL;
	}
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stdout);
	if (!arguments->no_pager)
		terminal_start_pager(&terminal);
	return diff_print_text(diff, limit < 0 ? DEFAULT_TEXT_LIMIT_PERCENT : limit, &terminal);
}

static struct error *write_page(struct diff *diff, const char *path)
{
	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	FILE *stream;
	TRY(output_file_init(&file, path));
	TRY(output_file_stream(&file, &stream));
	TRY(html_write_diff(diff, stream));
	return output_file_publish(&file, false);
}

/* A missing part of a run would pass for an improvement. */
static struct error *check_side_is_whole(const struct input *input, const struct sums *sums)
{
	const struct trace *trace = input->trace;
	if (!extent_is_whole(&input->choice.extent))
		return error_new("--fail-above needs whole traces, and some in %s are not",
				 trace->recordings.items[0].path);
	vector_for_each(recording, &trace->recordings) {
		if (!recording->complete)
			return error_new("--fail-above needs whole traces, and %s is not",
					 recording->path);
	}
	if (sums->unreadable_blocks || trace_total(trace, TALLY_MALFORMED))
		return error_new("--fail-above needs whole traces, and a part of one side "
				 "could not be decoded");
	for (size_t id = 0; id < sums->events.count; id++) {
		if (sums->events.items[id].samples &&
		    trace->events.items[id].flags & EVENT_OFF_CPU &&
		    trace_total(trace, TALLY_LOST_SWITCHES))
			return error_new(
				"--fail-above needs whole traces, and one side lost context "
				"switches, and with them some of its waits");
	}
	uint64_t lost = trace_lost_samples(trace), taken = lost;
	vector_for_each(event, &sums->events)
		taken += event->all_samples - event->members;
	taken = MAX(taken, lost + input->choice.extent.samples);
	if (percent_of(lost, taken) < NOTABLE_PERCENT)
		return NULL;
	return error_new("--fail-above needs whole traces, and one side lost %.1f%% of its samples",
			 percent_of(lost, taken));
}

static struct error *check_heaps_are_whole(const struct warnings *warnings)
{
	if (warnings_have(warnings, "lost-allocations") || warnings_have(warnings, "lost-frees"))
		return error_new("--fail-above needs whole traces, and one side lost allocations "
				 "or frees");
	/* A warning that only one side has begins with the name of that side. */
	vector_for_each(warning, &warnings->all) {
		if (strstr(warning->text, ": " HEAP_GAP_NOTICE))
			return error_new("--fail-above needs heap profiles that see the same, and "
					 "one side lacks something that the other does not");
	}
	if (warnings_have(warnings, "no-allocations"))
		return error_new("--fail-above needs whole traces, and one side has no allocation\n"
				 "to compare another event, name it with -e");
	return NULL;
}

static struct error *gate(const struct diff *diff, double percent)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		TRY(check_side_is_whole(diff->inputs[side], &diff->sums[side]));
	if (warnings_have(&diff->warnings, "other-ending"))
		return error_new("--fail-above needs runs that ended with the same exit status");
	vector_for_each(event, &diff->events) {
		if (event->is_heaps)
			TRY(check_heaps_are_whole(&diff->warnings));
	}
	vector_for_each(event, &diff->events) {
		const struct diff_row *row = diff_find_regression(event, percent);
		if (row)
			return error_new("%s %s (%s in %s), beyond the limit of %g%%",
					 row == &event->total ? "the program" : row->symbol,
					 event->is_heaps ? "allocates more" : "is slower",
					 diff_row_growth_text(row).text, event->name, percent);
	}
	return NULL;
}

/* The filters that choose traces, which can differ between the sides. */
struct side_filters {
	string_vector values[FILTER_KIND_COUNT];
};

static void side_filters_deinit(struct side_filters *own)
{
	for (enum filter_kind kind = FILTER_LABEL; kind < FILTER_KIND_COUNT; kind++)
		vector_deinit(&own->values[kind]);
}

static bool has_key(const string_vector *terms, const char *label)
{
	vector_for_each(term, terms) {
		if (span_equal(label_key(*term), label_key(label)))
			return true;
	}
	return false;
}

/* A side's own terms replace the common filters of the same key. `filters` borrows from `own`. */
static struct error *add_terms(const string_vector *terms, struct side_filters *own,
			       struct filter_options *filters)
{
	for (enum filter_kind kind = FILTER_LABEL; kind < FILTER_KIND_COUNT; kind++) {
		vector_for_each(value, &filters->values[kind]) {
			if (kind != FILTER_LABEL || !has_key(terms, *value))
				TRY_ALLOC(vector_push(&own->values[kind], *value));
		}
	}
	vector_for_each(term, terms) {
		enum filter_kind kind = text_starts_with(*term, "since=")   ? FILTER_SINCE
					: text_starts_with(*term, "until=") ? FILTER_UNTIL
									    : FILTER_LABEL;
		TRY_ALLOC(vector_push(&own->values[kind],
				      kind == FILTER_LABEL ? *term : strchr(*term, '=') + 1));
	}
	for (enum filter_kind kind = FILTER_LABEL; kind < FILTER_KIND_COUNT; kind++)
		filters->values[kind] = own->values[kind];
	return NULL;
}

static struct error *compare(const struct input_options *options, const struct arguments *arguments)
{
	/* These borrow everything from `options`. */
	struct input_options earlier = *options, later = *options;
	if (!weighting_is_given(&arguments->weighting))
		earlier.load = later.load = (struct load_options){
			.leaves_only =
				!arguments->page && !sort_keys_need_callers(&arguments->diff.keys),
			.few_mappings = sort_keys_threads(&arguments->diff.keys) != THREADS_APART
		};
	if (!weighting_is_given(&arguments->weighting))
		earlier.summed = later.summed = sort_keys_summed_view(&arguments->diff.keys, 0);
	earlier.must_measure = later.must_measure = arguments->diff.by_hour;
	AUTO(side_filters_deinit) struct side_filters first = { 0 }, second = { 0 };
	TRY(add_terms(&arguments->terms[DIFF_BEFORE], &first, &earlier.filter));
	TRY(add_terms(&arguments->terms[DIFF_AFTER], &second, &later.filter));
	earlier.paths.count = arguments->runs;
	later.paths.items += arguments->runs;
	later.paths.count -= arguments->runs;
	AUTO_INPUT struct input before = { 0 };
	AUTO_INPUT struct input after = { 0 };
	TRY(input_open(&before, &earlier, NULL));
	TRY(input_open(&after, &later, NULL));
	TRY(weighting_apply(&before, &arguments->weighting));
	TRY(weighting_apply(&after, &arguments->weighting));
	AUTO_DIFF struct diff diff = { 0 };
	TRY(diff_init(&diff, &before, &after, &arguments->diff));
	if (arguments->page)
		TRY(write_page(&diff, arguments->page));
	if (!arguments->page || strcmp(arguments->page, "-") != 0)
		TRY(print(&diff, arguments));
	return arguments->fail_above < 0 ? NULL : gate(&diff, arguments->fail_above);
}

static struct error *run(int argc, char **argv)
{
	AUTO(arguments_deinit)
	struct arguments arguments = { .diff.noise_percent = -1,
				       .fail_above = -1,
				       .percent_limit = -1 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { .hardware.itrace =
									  ITRACE_PROFILE };
	const struct option_group groups[] = {
		{ "Options", specs, &arguments },
		WEIGHTING_GROUP(&arguments.weighting),
		ITRACE_GROUP(&input_options),
		INPUT_GROUPS(&input_options),
	};
	const struct command_line line = {
		.name = "diff",
		.synopsis = "[OPTIONS] [BEFORE AFTER]",
		.description = "Shows which functions got slower or faster, and which changes are "
			       "noise.\n",
		COMMON_OPTIONS("sort", "fail-above", "runs", "output", "format"),
		.examples =
			"  pmrec diff                                    the last two recordings\n"
			"  pmrec diff --fail-above 10 old.pmr new.pmr    a gate for CI\n"
			"  pmrec diff --runs 5 old/*.pmr new/*.pmr       on a noisy machine\n"
			"  pmrec diff --before version=1 --after version=2 "
			"clickhouse://db:8123/pmrec\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	const char *page = arguments.page;
	/* This also keeps a slip of the fingers from replacing a trace. */
	if (page && !text_ends_with(page, ".html") && !text_ends_with(page, ".htm") &&
	    strcmp(page, "-") != 0)
		return error_usage("-o writes a web page, so its name must end in .html\n"
				   "for the table, redirect the standard output");
	if (page && arguments.diff.keys.count)
		return error_usage("the page compares functions, so -o cannot go with --sort");
	TRY(choose_paths(&arguments, &operands, &input_options.paths));
	return compare(&input_options, &arguments);
}

int diff_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
