/* pmrec top */
#include "common/cli/escape.h"
#include "common/cli/message.h"
#include "report/commands/commands.h"
#include "report/tui/browser.h"

/* The options that go to the recorder, which alone checks their values. */
enum passed {
	PASS_EVENT,
	PASS_FREQUENCY,
	PASS_PERIOD,
	PASS_STACKS,
	PASS_CALL_GRAPH,
	PASS_OFF_CPU,
	PASS_PAGES,
	PASS_STRICT,
	PASS_ALL_USER,
	PASS_ALL_KERNEL,
	PASS_DURATION,
	/* The targets. */
	PASS_PID,
	PASS_TID,
	PASS_ALL_CPUS,
	PASS_CPU,
	PASS_CGROUP,
	PASS_COUNT,
};

struct top_options {
	/* For each use of an option, its value or NULL. */
	string_vector passed[PASS_COUNT];
	uint64_t refresh_ns;
	uint64_t window_ns;
};

static void top_options_deinit(struct top_options *options)
{
	for (size_t i = 0; i < PASS_COUNT; i++)
		vector_deinit(&options->passed[i]);
}

static struct error *remember(void *field, const char *value)
{
	string_vector *uses = field;
	TRY_ALLOC(vector_push(uses, value));
	return NULL;
}

#define PASSED(index, ...)                                                               \
	[index] = { __VA_ARGS__, OPTION_AT(CALLBACK, struct top_options, passed[index]), \
		    .parse = remember }

static const struct option_spec recording_options[PASS_COUNT + 1] = {
	PASSED(PASS_EVENT, 'e', "event", "EVENTS", "what to sample (default: cycles:P)"),
	PASSED(PASS_FREQUENCY, 'F', "freq", "HZ",
	       "samples a second; a round rate can lock on to a program"),
	PASSED(PASS_PERIOD, 'c', "count", "PERIOD", "events between samples"),
	PASSED(PASS_STACKS, 'g', "stacks", NULL, "record call stacks"),
	PASSED(PASS_CALL_GRAPH, 0, "call-graph", "METHOD", "call stacks by dwarf, fp or lbr"),
	PASSED(PASS_OFF_CPU, 0, "off-cpu", NULL, "also the time that threads are blocked"),
	PASSED(PASS_PAGES, 'm', "mmap-pages", "PAGES", "the size of each ring"),
	PASSED(PASS_STRICT, 0, "strict", NULL, "refuse to substitute an event"),
	PASSED(PASS_ALL_USER, 0, "all-user", NULL, "sample user mode only"),
	PASSED(PASS_ALL_KERNEL, 0, "all-kernel", NULL, "sample the kernel only"),
	PASSED(PASS_DURATION, 0, "duration", "SECONDS", "stop recording after this time"),
	PASSED(PASS_PID, 'p', "pid", "PIDS", "running processes"),
	PASSED(PASS_TID, 't', "tid", "TIDS", "running threads"),
	PASSED(PASS_ALL_CPUS, 'a', "all-cpus", NULL, "the whole machine (the default)"),
	PASSED(PASS_CPU, 'C', "cpu", "CPUS", "everything on these CPUs"),
	PASSED(PASS_CGROUP, 'G', "cgroup", "CGROUPS", "everything in these cgroups"),
};

static const struct option_spec display_options[] = {
	{ 'd', "delay", "SECONDS", "the time between refreshes (default: 1)",
	  OPTION_AT(SECONDS, struct top_options, refresh_ns) },
	{ 0, "window", "SECONDS", "how long a sample counts (default: 10)",
	  OPTION_AT(SECONDS, struct top_options, window_ns) },
	{ 0 },
};

static struct error *spell_arguments(const struct top_options *options,
				     const struct operands *command, struct arena *storage,
				     string_vector *ret)
{
	bool has_target = command->count;
	for (size_t i = 0; i < PASS_COUNT; i++) {
		const struct option_spec *spec = &recording_options[i];
		const char *spelling = spec->letter ? arena_printf(storage, "-%c", spec->letter)
						    : arena_printf(storage, "--%s", spec->name);
		vector_for_each(value, &options->passed[i]) {
			TRY_ALLOC(spelling && vector_push(ret, spelling) &&
				  (!*value || vector_push(ret, *value)));
			has_target |= i >= PASS_PID;
		}
	}
	if (!has_target)
		TRY_ALLOC(vector_push(ret, "-a"));
	TRY_ALLOC(vector_push(ret, "--"));
	for (size_t i = 0; i < command->count; i++)
		TRY_ALLOC(vector_push(ret, command->items[i]));
	return NULL;
}

/* What the recorder and its command printed could not be shown while the browser was open. */
static void print_messages(struct buffer *messages)
{
	char *rest = (char *)buffer_text(messages);
	while (messages->size && rest && *rest) {
		escape_print(stderr, strsep(&rest, "\n"));
		fputc('\n', stderr);
	}
}

static struct error *watch(const struct top_options *options,
			   const struct input_options *input_options,
			   const string_vector *arguments)
{
	AUTO_LIVE struct live live = { 0 };
	TRY(live_init(&live, input_options, options->window_ns));
	AUTO(child_recorder_deinit) struct child_recorder recorder;
	TRY(child_recorder_init(&recorder, arguments));
	struct error *err =
		browse_live(&(struct live_source){ &recorder, &live, options->refresh_ns });
	print_messages(&recorder.messages);
	if (!err && child_recorder_failed(&recorder))
		err = error_new("the recorder failed");
	return err;
}

static struct error *run(int argc, char **argv)
{
	AUTO(top_options_deinit)
	struct top_options options = { .refresh_ns = NS_PER_SECOND,
				       .window_ns = 10 * NS_PER_SECOND };
	/* Reading debug information would hold up the refreshes. */
	AUTO_INPUT_OPTIONS struct input_options input_options = { .inlines = INLINE_NEVER,
								  .load.join_twins = true };
	const struct option_group groups[] = {
		{ "Recording, as for pmrec record", recording_options, &options },
		{ "Display", display_options, &options },
		STACK_GROUP(&input_options),
		LOCATOR_GROUP(&input_options),
	};
	const struct command_line line = {
		.name = "top",
		.synopsis = "[OPTIONS] [[--] COMMAND...]",
		.description = "Shows the hottest functions as they run. Press ? for the keys.\n",
		COMMON_OPTIONS("stacks", "pid", "event", "freq", "off-cpu", "delay"),
		.examples = "  sudo pmrec top\n"
			    "  pmrec top -g -p $(pidof server)\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
		.operands_are_command = true,
	};
	struct operands command;
	TRY(options_parse(&line, argc, argv, &command));
	if (command.helped)
		return NULL;
	if (options.refresh_ns < 10 * NS_PER_MS || options.window_ns < NS_PER_SECOND)
		return error_usage("--delay must be at least 10ms, and --window at least 1s");
	TRY(browser_check());
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector arguments = { 0 };
	TRY(spell_arguments(&options, &command, &storage, &arguments));
	return watch(&options, &input_options, &arguments);
}

int top_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
