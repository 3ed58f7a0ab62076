/* pmrec stat */
#include <fcntl.h>

#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/cli/csv.h"
#include "common/cli/message.h"
#include "record/commands/commands.h"
#include "record/commands/stat_measurement.h"
#include "record/commands/stat_topdown.h"
#include "record/stat/formula_plan.h"
#include "record/stat/metric_choice.h"
#include "record/stat/regions.h"
#include "record/stat/saved_plan.h"

#define DEFAULT_TOPDOWN_LEVEL 2

struct stat_options {
	string_vector events;
	string_vector groups;
	unsigned int topdown_level;
	const char *input;
	const char *config;
	unsigned int detail;
	bool regions;
	uint64_t interval_ns;
	uint64_t interval_limit;
	uint64_t repeats;
	uint64_t duration_ns;
	const char *pre;
	const char *post;
	/* By enum breakdown. */
	bool per[BREAKDOWN_THREAD + 1];
	int format;
	const char *separator;
	const char *output;
	bool quiet;
	struct target_options target;
};

static struct error *choose_separator(void *values, const char *separator)
{
	struct stat_options *options = values;
	if (options->format != STAT_PERF)
		options->format = STAT_CSV;
	return csv_parse_separator(&options->separator, separator);
}

static struct error *choose_json(void *format, UNUSED const char *value)
{
	*(int *)format = STAT_JSON;
	return NULL;
}

static struct error *add_detail(void *detail, UNUSED const char *value)
{
	++*(unsigned int *)detail;
	return NULL;
}

static struct error *choose_level(void *field, const char *text)
{
	uint64_t level = DEFAULT_TOPDOWN_LEVEL;
	if (text && (!text_to_u64(text, &level) || !level || level > TOPDOWN_LEVEL_LIMIT))
		return error_usage("the level is a number from 1 to %d", TOPDOWN_LEVEL_LIMIT);
	*(unsigned int *)field = level;
	return NULL;
}

#define AT(kind, member) OPTION_AT(kind, struct stat_options, member)

static const struct option_spec counting_specs[] = {
	{ 'e', "event", "EVENTS", "count these events; see pmrec list", AT(LIST, events) },
	{ 'M', "metrics", "GROUPS",
	  "count these metric groups, by name or file, or the vendor's metrics", AT(LIST, groups) },
	{ 0, "topdown", "LEVEL", "say what limits the core, down to this level (default: 2)",
	  AT(CALLBACK, topdown_level), .parse = choose_level, .value_optional = true },
	{ 0, "td-level", "LEVEL", NULL, AT(CALLBACK, topdown_level), .parse = choose_level },
	{ 0, "input", "FILE", "work on counts that stat or perf stat saved, and run nothing",
	  AT(TEXT, input) },
	{ 'd', "detailed", NULL, "add the group caches; twice, tlb too", AT(CALLBACK, detail),
	  .parse = add_detail },
	{ 0, "config", "FILE", "count the events in this file's [dynamic] section",
	  AT(TEXT, config) },
	{ 0, "regions", NULL, "count in each region that the command marks with libpmrec",
	  AT(FLAG, regions) },
	{ 'I', "interval-print", "MS", "print counts and rates this often",
	  AT(MILLISECONDS, interval_ns) },
	{ 0, "interval-count", "N", "stop after this many intervals", AT(NUMBER, interval_limit) },
	{ 'r', "repeat", "N", "run N times, and print the mean and spread", AT(NUMBER, repeats) },
	{ 0, "duration", "SECONDS", "stop after this long", AT(SECONDS, duration_ns) },
	{ 0, "timeout", "MS", "the same, in milliseconds", AT(MILLISECONDS, duration_ns) },
	{ 0, "pre", "COMMAND", "run this shell command before each run", AT(TEXT, pre) },
	{ 0, "post", "COMMAND", "and this one after each", AT(TEXT, post) },
	{ 0 },
};

static const struct option_spec output_specs[] = {
	{ 'A', "per-cpu", NULL, "a count for each CPU", AT(FLAG, per[BREAKDOWN_CPU]) },
	{ 0, "no-aggr", NULL, NULL, AT(FLAG, per[BREAKDOWN_CPU]) },
	{ 0, "per-core", NULL, "a count for each core", AT(FLAG, per[BREAKDOWN_CORE]) },
	{ 0, "per-socket", NULL, "a count for each socket", AT(FLAG, per[BREAKDOWN_SOCKET]) },
	{ 0, "per-thread", NULL, "a count for each thread", AT(FLAG, per[BREAKDOWN_THREAD]) },
	{ 0, "format", "FORMAT", "text, csv, json, or perf for the columns of perf stat -x",
	  AT(CHOICE, format),
	  .choices = (const char *const[]){ "text", "csv", "json", "perf", NULL } },
	{ 'x', "field-separator", "TEXT",
	  "CSV with this separator; add --format perf for perf's columns", .kind = OPTION_CALLBACK,
	  .parse = choose_separator },
	{ 'j', "json-output", NULL, NULL, AT(CALLBACK, format), .parse = choose_json },
	{ 'o', "output", "FILE", "write here instead of to standard error; - is standard output",
	  AT(TEXT, output) },
	{ 'q', "quiet", NULL, "print no notices", AT(FLAG, quiet) },
	{ 0 },
};

static void stat_options_deinit(struct stat_options *options)
{
	vector_deinit(&options->events);
	vector_deinit(&options->groups);
	target_options_deinit(&options->target);
}

static struct error *parse_options(int argc, char **argv, struct stat_options *options,
				   struct operands *ret)
{
	const struct option_group groups[] = {
		{ "What to count", counting_specs, options },
		{ "Where, if not in the command", target_option_specs, &options->target },
		{ "Output", output_specs, options },
	};
	const struct command_line line = {
		.name = "stat",
		.synopsis = "[OPTIONS] [--] [COMMAND...]",
		.description = "Counts events in a command and its children, or elsewhere.\n",
		COMMON_OPTIONS("event", "metrics", "topdown", "repeat", "pid", "all-cpus",
			       "interval-print", "format", "field-separator"),
		.examples =
			"  pmrec stat ./app                   time, faults, cycles and IPC\n"
			"  pmrec stat -r 5 -M caches ./app    cache misses, as the mean of five "
			"runs\n"
			"  pmrec stat --topdown ./app         why the core stalls\n"
			"  pmrec stat -a -I 1000 -M os        the whole machine, every second\n"
			"  pmrec stat --regions -M ipc ./app  each region that the program marks\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
		.operands_are_command = true,
	};
	return options_parse(&line, argc, argv, ret);
}

static struct error *choose_breakdown(const struct stat_options *options, enum breakdown *ret)
{
	*ret = BREAKDOWN_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(options->per); i++) {
		if (options->per[i] && *ret != BREAKDOWN_NONE)
			return error_usage("choose one of --per-cpu, --per-core, --per-socket and "
					   "--per-thread");
		*ret = options->per[i] ? i : *ret;
	}
	return NULL;
}

static struct error *check_options(const struct stat_options *options, const struct target *target,
				   enum breakdown breakdown, bool has_command)
{
	bool per_thread = breakdown == BREAKDOWN_THREAD;
	if (options->interval_limit && !options->interval_ns)
		return error_usage("--interval-count needs -I");
	if (options->interval_ns && options->interval_ns < NS_PER_MS)
		return error_usage("the interval is shorter than a millisecond");
	if (options->repeats > 1 && (options->interval_ns || per_thread))
		return error_usage("-r cannot be used with -I or --per-thread");
	if (options->repeats > 1 && !has_command && !options->duration_ns)
		return error_usage("-r needs a command or --duration");
	if (options->regions && options->format == STAT_PERF)
		return error_usage("perf has no column for a region\nuse --format csv");
	if (options->regions && (target->kind != TARGET_COMMAND || target->cpus_chosen))
		return error_usage("--regions needs a command to start, and no other target");
	if (options->regions && (options->interval_ns || (breakdown && !per_thread)))
		return error_usage("regions are counted for a whole run, in total or --per-thread");
	if (per_thread && target->kind == TARGET_COMMAND &&
	    (options->interval_ns || target->cpus_chosen))
		return error_usage("a command's threads are counted for their whole lives\n"
				   "for intervals, start it first and name it with -p");
	if (per_thread && !target_is_tasks(target))
		return error_usage("--per-thread needs a command, -p or -t");
	return NULL;
}

static struct error *make_plan(const struct stat_options *options, struct metric_choice *choice,
			       struct plan *plan)
{
	vector_for_each(events, &options->events)
		TRY(plan_add_events(plan, *events));
	if (options->config)
		TRY(plan_add_config(plan, options->config));
	TRY(metric_choice_add(choice, &options->groups, options->topdown_level));
	vector_for_each(recipe, &choice->recipes)
		TRY(recipe_is_vendors(*recipe) ? formula_plan_add(plan, *recipe)
					       : plan_add_recipe(plan, *recipe, false));
	if (!plan->measures.count)
		TRY(plan_add_group(plan, "default", true));
	if (options->detail)
		TRY(plan_add_group(plan, "caches", false));
	return options->detail > 1 ? plan_add_group(plan, "tlb", false) : NULL;
}

/* Without a PMU, one explanation serves for many events. A cause follows the event's name. */
static bool fail_alike(const struct measure *a, const struct measure *b)
{
	const char *cause_a = strstr(a->refusal, ": "), *cause_b = strstr(b->refusal, ": ");
	return (a->recipe && a->recipe == b->recipe) ||
	       (cause_a && cause_b && strcmp(cause_a, cause_b) == 0);
}

static void print_refusal(const struct measure *measure)
{
	if (measure->spelling == NO_SPELLING && measure->recipe && measure->recipe->needs)
		message_print("note", "this machine lacks %s\nits group needs %s", measure->name,
			      measure->recipe->needs);
	else if (measure->by_default)
		message_print("note", "%.*s", (int)strcspn(measure->refusal, "\n"),
			      measure->refusal);
	else
		message_print("note", "%s", measure->refusal);
}

static void print_notices(const struct plan *plan, enum stat_format format)
{
	vector_for_each(notice, &plan->list.notices)
		message_print("note", "%s", notice->text);
	const struct measure *last = NULL;
	vector_for_each(measure, &plan->measures) {
		/*
		 * CSV and JSON may share this stream, and their reader did not ask for the event.
		 */
		bool is_noise = measure->by_default && format != STAT_TEXT;
		if (!measure->refusal || is_noise || (last && fail_alike(measure, last)))
			continue;
		print_refusal(measure);
		last = measure;
	}
}

static bool uses_stdout(const struct stat_options *options)
{
	return options->output && strcmp(options->output, "-") == 0;
}

static void note_missing_levels(const struct stat_options *options,
				const struct metric_choice *choice,
				const struct stat_printer *printer)
{
	if (options->quiet || options->topdown_level <= DEFAULT_TOPDOWN_LEVEL ||
	    (metric_choice_has_tree(choice) && topdown_text_gives_advice(printer)))
		return;
	const char *command = choice->library.cores.items[0].download_command;
	if (command)
		message_print("note", "further levels need the vendor's files\n%s", command);
}

static struct error *measure_and_print(const struct stat_options *options,
				       const struct metric_choice *choice,
				       struct measurement *measurement)
{
	vector_for_each(warning, &choice->warnings)
		message_print("warning", "%s", *warning);
	struct stat_printer *printer = &measurement->printer;
	printer->format = options->format;
	note_missing_levels(options, choice, printer);
	printer->separator = options->separator;
	printer->writes_file = options->output && !uses_stdout(options);
	vector_for_each(recipe, &choice->recipes)
		printer->has_vendor_metrics |= recipe_is_vendors(*recipe);

	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	printer->out = stderr;
	if (options->output) {
		TRY(output_file_init(&file, options->output));
		TRY(output_file_stream(&file, &printer->out));
	}
	/* Intervals are for reading while they come. */
	if (options->interval_ns)
		TRY(output_file_publish(&file, false));
	TRY(measurement_run(measurement));
	TRY(output_file_publish(&file, false));
	if (!options->output && ferror(stderr))
		return error_new("cannot write the results");
	vector_for_each(warning, &measurement->warnings)
		message_print("warning", "%s", *warning);
	if (measurement->fatal_signal && !measurement->interrupted && !options->quiet)
		message_print("note", "%s was killed: %s", measurement->command[0],
			      strsignal(measurement->fatal_signal));
	return NULL;
}

static struct error *read_input(const char *path, struct saved_counts *ret)
{
	bool is_stdin = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd =
		is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_from_errno("cannot open %s", path);
	AUTO_BUFFER struct buffer bytes = { 0 };
	TRY(file_read_fd(fd, path, SAVED_SIZE_LIMIT, &bytes));
	return saved_counts_parse(ret, is_stdin ? "standard input" : path, buffer_span(&bytes));
}

static struct error *check_input_options(const struct stat_options *options, char **command)
{
	const struct target_options *target = &options->target;
	enum breakdown breakdown;
	TRY(choose_breakdown(options, &breakdown));
	if (command[0] || target->pids.count || target->tids.count || target->cgroups.count ||
	    target->cpus || target->all_cpus || options->events.count || options->config ||
	    options->detail || options->regions || options->interval_ns || options->repeats > 1 ||
	    options->duration_ns || options->pre || options->post || breakdown)
		return error_usage(
			"--input counts nothing, and adds up what the file holds\n"
			"it goes with -M, --topdown and the options for the output's form");
	if (options->format == STAT_PERF)
		return error_usage("perf's columns include how long each event ran, which --input "
				   "does not keep\nuse --format csv");
	return NULL;
}

/* Without -M or --topdown, it shows the counts and every metric that they are enough for. */
static struct error *run_on_input(const struct stat_options *options)
{
	AUTO_SAVED_COUNTS struct saved_counts saved = { 0 };
	TRY(read_input(options->input, &saved));
	vector_for_each(warning, &saved.warnings)
		message_print("warning", "%s", *warning);
	AUTO_METRIC_CHOICE struct metric_choice choice = { .source.saved = &saved };
	AUTO_PLAN struct plan plan = { 0 };
	bool shows_all = !options->groups.count && !options->topdown_level;
	if (shows_all)
		TRY(metric_choice_add_all(&choice) ?: saved_plan_add_all_events(&plan, &saved));
	else
		TRY(metric_choice_add(&choice, &options->groups, options->topdown_level));
	vector_for_each(recipe, &choice.recipes)
		TRY(saved_plan_add_recipe(&plan, &saved, *recipe, shows_all));
	AUTO_MEASUREMENT struct measurement measurement = {
		.plan = &plan,
		.saved = &saved,
		.printer = { .target = options->input, .record_arguments = "-- COMMAND" },
	};
	return measure_and_print(options, &choice, &measurement);
}

/* NULL when memory runs out. */
static const char *record_arguments(const struct target *target, struct arena *storage)
{
	if (target->kind == TARGET_COMMAND && !target->cpus_chosen)
		return arena_printf(storage, "-- %s", target->description);
	if (target->ids.count == 1)
		return arena_printf(storage, "-%c %u", target->kind == TARGET_THREADS ? 't' : 'p',
				    target->ids.items[0]);
	return "-a";
}

static struct error *run(const struct stat_options *options, char **command, int *ret_status)
{
	enum breakdown breakdown;
	TRY(choose_breakdown(options, &breakdown));
	AUTO_TARGET struct target target = { 0 };
	TRY(target_init(&target, &options->target, command));
	TRY(check_options(options, &target, breakdown, command[0] != NULL));
	AUTO_METRIC_CHOICE struct metric_choice choice = { .source.whole_cpus =
								   target.kind == TARGET_CPUS };
	AUTO_PLAN struct plan plan = { 0 };
	TRY(make_plan(options, &choice, &plan));
	AUTO_SUPERVISOR struct supervisor supervisor = { 0 };
	TRY(supervisor_init(&supervisor));
	TRY(options->regions ? regions_prepare(&plan)
			     : counters_prepare(&plan, &target, breakdown));
	if (!options->quiet)
		print_notices(&plan, options->format);
	/* Anywhere but on a terminal, the note would end up among a script's rows. */
	if (!options->quiet && options->separator && options->format == STAT_CSV &&
	    isatty(STDERR_FILENO))
		message_print("note", "these are not perf's columns; --format perf gives those");
	if (!options->quiet && target.skipped_children)
		message_print("note", SKIPPED_CHILDREN_NOTICE, target.description,
			      target.skipped_children);
	if (!options->quiet && breakdown == BREAKDOWN_THREAD && target.kind == TARGET_PROCESSES)
		message_print("note", "--per-thread counts only the threads that exist now");

	AUTO_MEASUREMENT struct measurement measurement = {
		.plan = &plan,
		.target = &target,
		.supervisor = &supervisor,
		.command = command,
		.pre = options->pre,
		.post = options->post,
		.divert_stdout = uses_stdout(options),
		.repeats = options->repeats,
		.interval_ns = options->interval_ns,
		.interval_limit = options->interval_limit,
		.duration_ns = options->duration_ns,
		.printer = { .target = target.description,
			     .record_arguments = record_arguments(&target, &plan.storage),
			     .cpus = target.cpus,
			     .breakdown = breakdown,
			     .has_cgroups = target.kind == TARGET_CGROUPS,
			     .has_regions = options->regions,
			     .has_intervals = options->interval_ns != 0,
			     .has_repeats = options->repeats > 1 },
	};
	TRY_ALLOC(measurement.printer.record_arguments);
	struct error *err = measure_and_print(options, &choice, &measurement);
	*ret_status = measurement.status;
	return err;
}

int stat_command(int argc, char **argv)
{
	AUTO(stat_options_deinit) struct stat_options options = { .repeats = 1 };
	/* Whole lines, so that the command's own output cannot split a row. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	struct operands operands;
	int status = 0;
	struct error *err = parse_options(argc, argv, &options, &operands);
	if (!err && !operands.helped && options.input)
		err = check_input_options(&options, operands.items) ?: run_on_input(&options);
	else if (!err && !operands.helped)
		err = run(&options, operands.items, &status);
	if (message_finish(err) != 0 && status != EXIT_CANNOT_RUN && status != EXIT_NOT_FOUND)
		return EXIT_OWN_FAILURE;
	return status;
}
