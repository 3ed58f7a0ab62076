/* pmrec push: its command line, and what it says of each trace. */
#include "report/push/push.h"

#include "common/cli/message.h"
#include "common/cli/wording.h"
#include "format/labels.h"
#include "format/open.h"
#include "report/commands/commands.h"
#include "report/store/tables.h"

/* An agent's pushes must end even if the store hangs, or none would follow. */
#define PATIENCE_SECONDS 120

struct arguments {
	string_vector labels;
	const char *cluster;
	uint64_t retention_ns;
	bool quiet;
};

/* A bare number could be meant as days, and be taken for seconds. */
static struct error *parse_retention(void *field, const char *value)
{
	uint64_t *kept_ns = field;
	if (text_to_duration(value, 1, kept_ns) && *kept_ns >= NS_PER_DAY &&
	    strpbrk(value, "dh") != NULL)
		return NULL;
	return error_usage("'%s' is not a time of a day or more, such as 30d", value);
}

#define AT(kind, member) OPTION_AT(kind, struct arguments, member)

static const struct option_spec specs[] = {
	{ 0, "label", "KEY=VALUE", "add a label, or replace one that the trace has",
	  AT(LIST, labels) },
	{ 0, "cluster", "NAME", "make the tables sharded over this cluster of the server's",
	  AT(TEXT, cluster) },
	{ 0, "retention", "AGE", "drop what is older than this, such as 30d",
	  AT(CALLBACK, retention_ns), .parse = parse_retention },
	{ 'q', "quiet", NULL, "print only warnings and errors", AT(FLAG, quiet) },
	{ 0 },
};

struct run {
	struct arguments arguments;
	struct input_options input;
	struct buffer labels;
	struct store store;
	string_vector paths;
	struct arena storage;
	/* The traces that no second try would get into the store. */
	size_t refused;
};

static void run_deinit(struct run *run)
{
	vector_deinit(&run->arguments.labels);
	input_options_deinit(&run->input);
	buffer_deinit(&run->labels);
	store_deinit(&run->store);
	vector_deinit(&run->paths);
	arena_deinit(&run->storage);
}

static void tell_of_other_servers(const char *what)
{
	message_print("note",
		      "the cluster has no ZooKeeper to pass it on, so only this server has %s\n"
		      "run the same command with the URL of each other server",
		      what);
}

static struct error *prepare_tables(struct run *run)
{
	const char *cluster = run->arguments.cluster;
	struct store *store = &run->store;
	if (store->exists && cluster && strcmp(cluster, store->cluster) != 0)
		return error_new("%s exists, and is not sharded over %s\n"
				 "leave out --cluster, or name another database",
				 store->name, cluster);
	if (store->exists)
		return NULL;
	bool is_everywhere;
	TRY(tables_create(store, cluster, &is_everywhere));
	if (!run->arguments.quiet)
		message_print(NULL, "made the tables of %s", store->name);
	if (!is_everywhere && !run->arguments.quiet)
		tell_of_other_servers("the tables");
	return NULL;
}

static struct error *apply_retention(struct run *run)
{
	uint64_t days;
	bool is_everywhere;
	TRY(tables_drop_old(&run->store, run->arguments.retention_ns, &days, &is_everywhere));
	if (!run->arguments.quiet)
		message_print(NULL, "dropped %s", count_of(days, "day").text);
	if (!is_everywhere)
		tell_of_other_servers("dropped them");
	return NULL;
}

/* Tells of a fault of one trace, which is no reason to leave out the others. */
static struct error *refuse(struct run *run, struct error *err)
{
	if (error_is_shortage(err))
		return err;
	message_finish(err);
	run->refused++;
	return NULL;
}

static struct error *tell_result(struct run *run, const char *path,
				 const struct push_result *result)
{
	if (result->outcome == PUSH_KNOWN_IN_OTHER_STATE)
		return refuse(run,
			      error_new("%s has %s, and the store has the same recording with "
					"%s\none of them was cut short; the store keeps its own",
					path, count_of(result->samples, "sample").text,
					text_of_count(result->known_samples).text));
	if (result->outcome == PUSH_KNOWN_WITH_OTHER_LABELS)
		message_print("warning",
			      "%s is in the store already with other labels, and keeps those",
			      path);
	else if (result->outcome == PUSH_KNOWN && !run->arguments.quiet)
		message_print(NULL, "%s is in the store already", path);
	else if (!run->arguments.quiet)
		message_print(NULL, "pushed %s: %s", path,
			      count_of(result->samples, "sample").text);
	return NULL;
}

static struct error *push_file(struct run *run, const char *path)
{
	AUTO_INPUT struct input input = { 0 };
	struct operands one = { .items = (char *[]){ (char *)path, NULL }, .count = 1 };
	struct error *err = input_open(&input, &run->input, &one);
	if (err)
		return refuse(run, err);
	const struct trace_recording *recording = input.trace->recordings.items;
	if (!recording->has_end && file_is_being_written(path)) {
		message_print("warning", "%s is still being recorded, and is left for later", path);
		return NULL;
	}
	struct push_result result;
	TRY(push_trace(&run->store, &input, buffer_span(&run->labels), &result));
	if (result.outcome == PUSH_STORED && !recording->complete)
		message_print("warning", "%s is %s, which reports of the store will say", path,
			      recording->damaged_parts ? "damaged" : "incomplete");
	if (result.outcome == PUSH_STORED && !recording_has_wall_clock(input.trace, 0))
		message_print("warning", "%s has no date, so that of its file is taken for its end",
			      path);
	return tell_result(run, path, &result);
}

static struct error *push_all(struct run *run)
{
	for (size_t i = 0; i < run->paths.count; i++) {
		struct error *err = push_file(run, run->paths.items[i]);
		if (err)
			return error_advise(
				err, "%s from %s on may not be stored; pushing again is safe",
				count_of(run->paths.count - i, "trace").text, run->paths.items[i]);
	}
	return NULL;
}

static struct error *take_operands(struct run *run, const struct operands *operands)
{
	const struct arguments *arguments = &run->arguments;
	if (!operands->count || !is_store_url(operands->items[0]))
		return error_usage("push takes a store's URL first, and then the traces\n"
				   "for example: pmrec push clickhouse://localhost:8123/pmrec "
				   "trace.pmr");
	if (arguments->cluster && (!is_plain_store_name(arguments->cluster) ||
				   strlen(arguments->cluster) >= sizeof(run->store.cluster)))
		return error_usage("--cluster takes a name of letters, digits, _ and -");
	for (size_t i = 1; i < operands->count; i++) {
		if (is_store_url(operands->items[i]))
			return error_usage("push takes one URL, and after it only traces");
		TRY(trace_expand_path(operands->items[i], &run->storage, &run->paths));
	}
	if (operands->count == 1 && !arguments->cluster && !arguments->retention_ns)
		TRY_ALLOC(vector_push(&run->paths, DEFAULT_TRACE_PATH));
	return labels_put_typed(&arguments->labels, &run->labels);
}

static struct error *push(struct run *run, int argc, char **argv)
{
	const struct option_group groups[] = {
		{ "Options", specs, &run->arguments },
		LOCATOR_GROUP(&run->input),
	};
	const struct command_line line = {
		.name = "push",
		.synopsis = "[OPTIONS] URL [TRACE...]",
		.description =
			"Stores traces in a ClickHouse database, which report, diff, export and "
			"info\nread as they read a trace. A trace counts once, however often it is "
			"pushed.\n",
		.examples = "  pmrec push --label service=api clickhouse://db:8123/pmrec *.pmr\n"
			    "  pmrec push --retention 30d clickhouse://db:8123/pmrec\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	TRY(take_operands(run, &operands));
	TRY(store_init(&run->store, operands.items[0], PATIENCE_SECONDS));
	bool only_drops = !run->paths.count && !run->arguments.cluster;
	TRY(only_drops ? store_check_exists(&run->store) : prepare_tables(run));
	TRY(push_all(run));
	return run->arguments.retention_ns ? apply_retention(run) : NULL;
}

int push_command(int argc, char **argv)
{
	AUTO(run_deinit)
	struct run run = { .input = { .hardware.itrace = ITRACE_PROFILE,
				      .load.few_mappings = true,
				      .threads = THREADS_BY_ID } };
	return message_finish(push(&run, argc, argv)) ?: run.refused ? EXIT_BAD_TRACE : 0;
}
