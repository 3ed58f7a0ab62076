/* The table of commands. */
#include "common/base/text.h"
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
	{ "stat", stat_command, "count events in a program, its regions or the machine" },
	{ "list", list_command, "list the events that this machine has" },
	{ "sysinfo", sysinfo_command, "find out what each PMU can do, and what is allowed" },
	{ NULL, NULL, NULL },
};

static void print_usage(FILE *out)
{
	fputs("Usage: pmrec COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-10s%s\n", command->name, command->summary);
	fputs("\nExamples:\n"
	      "  pmrec record -g ./app    profile a program, with call stacks\n"
	      "  pmrec report             show where the time went\n"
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
	struct error *err = error_usage("unknown command '%s'", argv[0]);
	err = suggestion_advise(&suggestion, err);
	return message_finish(error_advise(err, "'pmrec --help' lists the commands"));
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	const char *word = argv[1];
	if (strcmp(word, "--version") == 0 || strcmp(word, "version") == 0) {
		puts("pmrec " PMREC_VERSION);
		return message_finish(NULL);
	}
	if (strcmp(word, "help") != 0 && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
		return run_command(argc - 1, argv + 1);
	if (argc > 2)
		return run_command(2, (char *[]){ argv[2], (char[]){ "--help" }, NULL });
	print_usage(stdout);
	return message_finish(NULL);
}
