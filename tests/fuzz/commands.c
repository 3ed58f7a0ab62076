/* The reading commands, whole. The first byte picks one, and the rest spells a trace's rows. */
#include "report/commands/commands.h"
#include "common/base/cursor.h"
#include "tests/fuzz/rows.h"

/* Stands for the trace's path, so that it is merged with itself. */
#define TRACE_AGAIN "@"

static const struct command {
	int (*run)(int argc, char **argv);
	const char *line;
} commands[] = {
	{ report_command, "report" },
	{ report_command, "report -g" },
	{ report_command, "report --call-graph=callee --format json" },
	{ report_command, "report --children --inline --sort srcline,address --format csv" },
	{ report_command, "report --sort pid,tid,cpu,host,region,time,srcfile --no-group" },
	{ report_command, "report --calls main" },
	{ report_command, "report " TRACE_AGAIN },
	{ report_command, "report -g " TRACE_AGAIN },
	{ export_command, "export --format pprof -o /dev/null " TRACE_AGAIN },
	{ report_command, "report -b --format json" },
	{ report_command, "report --mem-mode" },
	{ report_command, "report --time 10%-90% --region outer -C 0 -c app -d app -S *w*" },
	{ report_command, "report --threads --time 10%-90% -d app" },
	{ report_command, "report --processes" },
	{ report_command, "report --processes --format csv" },
	{ report_command, "report --waits" },
	{ report_command, "report --waits --sort time,cpu,srcline,lock --format json" },
	{ report_command, "report --sort state,syscall,lock,waker,waker_origin" },
	{ report_command, "report --latency -g" },
	{ report_command, "report --critical-path --tid 11 --time 10%-90%" },
	{ export_command, "export --critical-path --format firefox -o /dev/null" },
	{ script_command, "script --show-all-events -F +srcline" },
	{ script_command, "script --show-all-events --format json" },
	{ info_command, "info --verify -v" },
	{ info_command, "info --format json" },
	{ export_command, "export --format folded -o /dev/null" },
	{ export_command, "export --format pprof -o /dev/null" },
	{ export_command, "export --format firefox -o /dev/null" },
	{ export_command, "export --format html -o /dev/null" },
	{ export_command, "export --format perf -o /dev/null" },
	{ pack_command, "pack -o /dev/null" },
	{ annotate_command, "annotate" },
};

/* Sanitizers write to the descriptor and not to the stream, so they are still heard. */
static int run_silently(const struct command *command, int argc, char **argv)
{
	FILE *real_out = stdout, *real_err = stderr, *nowhere = fopen("/dev/null", "we");
	REQUIRE(nowhere);
	stdout = stderr = nowhere;
	int status = command->run(argc, argv);
	stdout = real_out;
	stderr = real_err;
	fclose(nowhere);
	return status;
}

static int run_command(struct span input)
{
	struct cursor cur = cursor_of(input);
	const struct command *command = &commands[cursor_u8(&cur) % ARRAY_SIZE(commands)];
	AUTO_BUFFER struct buffer file = { 0 }, path = { 0 };
	rows_to_trace(cursor_rest(&cur), &file);
	scratch_write("trace", buffer_span(&file));
	buffer_printf(&path, "%s/trace", scratch_folder());

	AUTO_FREE char *line = text_of_input(span_of_string(command->line));
	char *argv[32] = { 0 };
	int argc = 0;
	for (char *rest = line; rest;) {
		char *word = strsep(&rest, " ");
		argv[argc++] = strcmp(word, TRACE_AGAIN) == 0 ? (char *)buffer_text(&path) : word;
	}
	argv[argc++] = (char[]){ "-i" };
	argv[argc++] = (char *)buffer_text(&path);
	return run_silently(command, argc, argv);
}

static void run_commands(struct span input)
{
	run_command(input);
}

static void make_command_seeds(seed_vector *seeds)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct buffer *seed = seed_add(seeds);
		buffer_put_u8(seed, i);
		rows_put_example(seed);
		/* A line that fails would test little. Annotating needs a disassembler, though. */
		if (commands[i].run != annotate_command && run_command(buffer_span(seed)) != 0)
			fuzz_fail(__FILE__, __LINE__, commands[i].line);
	}
}

const struct fuzz_target commands_target = { "commands", run_commands, make_command_seeds };
