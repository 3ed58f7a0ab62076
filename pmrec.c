/* The table of commands. */
#include <signal.h>

#include "common/base/text.h"
#include "common/cli/build_options.h"
#include "common/cli/message.h"
#include "config.h"
#include "record/commands/commands.h"
#include "report/commands/commands.h"

static const struct command {
	const char *name;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", record_command, "sample a command, processes or the machine into a trace" },
	{ "report", report_command, "show where the samples fell" },
	{ "annotate", annotate_command, "show a function's lines and instructions" },
	{ "top", top_command, "show the hottest functions as they run" },
	{ "diff", diff_command, "compare two profiles, and tell changes from noise" },
	{ "script", script_command, "list the samples one by one" },
	{ "info", info_command, "say how a trace was recorded and what it holds" },
	{ "export", export_command, "write a trace for perf, pprof or another viewer" },
	{ "import", import_command, "turn a perf.data file into a trace" },
	{ "pack", pack_command, "add lines, code and source to a trace, to share it" },
	{ "push", push_command, "store traces in ClickHouse, to read a fleet as one" },
	{ "stat", stat_command, "count events in a program, its regions or the machine" },
	{ "list", list_command, "list the events that this machine has" },
	{ "sysinfo", sysinfo_command, "find out what each PMU can do, and what is allowed" },
	{ NULL, NULL, NULL },
};

/* What to type in place of those of perf's commands that pmrec has no command for. */
static const struct perf_command {
	const char *name;
	const char *answer;
} perf_commands[] = {
	{ "archive", "a trace holds its names already, and can be read on any machine\n"
		     "'pmrec pack' adds lines, code and source" },
	{ "buildid-list",
	  "'pmrec info -v' lists the binaries that have samples, with their build-ids" },
	{ "c2c", "'pmrec record --mem ./app' and then 'pmrec report --sharing'\n"
		 "show the cache lines that threads fight over" },
	{ "evlist", "'pmrec info' lists the events of a trace, and how each was sampled" },
	{ "inject", "'pmrec record' stores build-ids and the names of JIT code by itself\n"
		    "'pmrec import perf.data' does so for a recording of perf's\n"
		    "'pmrec report --itrace' decodes a hardware trace as it reads it" },
	{ "lock", "'pmrec record --off-cpu ./app' and then 'pmrec report --waits --sort lock'\n"
		  "show the waits for a program's locks; the kernel's own are left to perf" },
	{ "mem", "'pmrec record --mem ./app' samples memory accesses\n"
		 "'pmrec report --mem-mode' shows where they hit\n"
		 "'pmrec report --sort type,field' shows which data they touched" },
	{ "probe", "a probe needs no defining: 'pmrec record -e uprobe:./app:main ./app'\n"
		   "a kernel probe that perf has defined is an event like any tracepoint" },
	{ "sched",
	  "'pmrec record --off-cpu ./app' records the scheduling\n"
	  "'pmrec report --threads' shows each thread's running, runnable and blocked time\n"
	  "'pmrec report --waits' shows what they waited for" },
	{ "trace", "'pmrec record -e raw_syscalls:sys_enter ./app' and then 'pmrec script'\n"
		   "list the system calls\n"
		   "'pmrec record --off-cpu ./app' and then 'pmrec report --waits --sort syscall'\n"
		   "show those that blocked" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: pmrec COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-10s%s\n", command->name, command->summary);
	fputs("\nExamples:\n"
	      "  pmrec record -g ./app    profile a program, with call stacks\n"
	      "  pmrec report             show where the time went\n"
	      "  pmrec export --open      the same as a flame graph, in the browser\n"
	      "\nMore: pmrec COMMAND --help, or man pmrec\n",
	      out);
}

static int run_command(int argc, char **argv)
{
	struct suggestion suggestion = { .word = argv[0] };
	for (const struct command *command = commands; command->name; command++) {
		if (strcmp(command->name, argv[0]) == 0)
			return command->run(argc, argv);
		suggestion_offer(&suggestion, command->name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(perf_commands); i++) {
		if (strcmp(perf_commands[i].name, argv[0]) == 0)
			return message_finish(error_usage("'%s' is perf's command; in pmrec:\n%s",
							  argv[0], perf_commands[i].answer));
	}
	struct error *err = error_usage("unknown command '%s'", argv[0]);
	err = suggestion_advise(&suggestion, err);
	return message_finish(error_advise(err, "'pmrec --help' lists the commands"));
}

static int print_version(bool with_build_options)
{
	puts("pmrec " PMREC_VERSION);
	if (with_build_options)
		build_options_print(stdout);
	int status = message_finish(NULL);
	/* Scripts read the version from standard output, so that stays one line. */
	if (!with_build_options)
		build_options_print_lacking(stderr);
	return status;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only writes and exits
	signal(SIGBUS, message_exit_on_bus_error);
	const char *word = argv[1];
	if (strcmp(word, "--version") == 0 || strcmp(word, "version") == 0)
		return print_version(argc > 2 && strcmp(argv[2], "--build-options") == 0);
	if (strcmp(word, "help") != 0 && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
		return run_command(argc - 1, argv + 1);
	if (argc > 2)
		return run_command(2, (char *[]){ argv[2], (char[]){ "--help" }, NULL });
	print_usage(stdout);
	return message_finish(NULL);
}
