/* `pmrec import`: turns a perf.data file into a trace, or unwinds a trace's stacks again. */
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "format/open.h"
#include "format/perfdata/source.h"
#include "format/sources/unwind_again.h"
#include "report/aggregate/sum_names.h"
#include "report/commands/commands.h"
#include "report/warnings/warnings.h"

struct import_command_options {
	const char *input;
	const char *output;
	bool keep_stacks;
	uint64_t jobs;
	bool quiet;
};

static const struct option_spec import_option_specs[] = {
	{ 'i', "input", "FILE", "what to read, or - (default: perf.data)",
	  OPTION_AT(TEXT, struct import_command_options, input) },
	{ 'o', "output", "FILE", "the trace to write, or - (default: " DEFAULT_TRACE_PATH ")",
	  OPTION_AT(TEXT, struct import_command_options, output) },
	{ 0, "keep-stacks", NULL, "keep the stack snapshots, to unwind them again later",
	  OPTION_AT(FLAG, struct import_command_options, keep_stacks) },
	{ 0, "jobs", "N", "unwind on at most N threads (default: all CPUs, up to 16)",
	  OPTION_AT(NUMBER, struct import_command_options, jobs) },
	{ 'q', "quiet", NULL, "print no summary and no warnings",
	  OPTION_AT(FLAG, struct import_command_options, quiet) },
	{ 0 },
};

static struct error *convert(struct recording_source *source, const char *name,
			     const struct import_options *options, struct trace_writer *writer)
{
	if (perfdata_recognize(source->view.bytes)) {
		struct perfdata_input input = recording_source_input(source);
		return error_wrap(perfdata_import(&input, options, writer), "cannot import %s",
				  name);
	}
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	TRY(trace_create(&trace));
	TRY(trace_add_file(trace, name, &source->view));
	return error_wrap(unwind_again(trace, options, writer), "cannot import %s", name);
}

/* Now is the time to hear of missing binaries: the perf.data file is still there. */
static struct error *summarize(const char *path, const struct locator_options *locator)
{
	struct input_options options = { .paths = { &path, 1, 1 },
					 .locator = *locator,
					 .load.leaves_only = true };
	AUTO_INPUT struct input input = { 0 };
	TRY(input_open(&input, &options, NULL));
	AUTO_SUMS struct sums sums = { 0 };
	TRY(sums_add(&sums, &input));
	TRY(sums_resolve(&sums, &input, false, NAME_FUNCTIONS));
	TRY(warnings_collect_and_print(&input, &sums));
	uint64_t samples = 0;
	vector_for_each(event, &sums.events)
		samples += event->samples - event->members;
	message_print(NULL, "wrote %s: %s sample%s, %s", path, text_of_count(samples).text,
		      samples == 1 ? "" : "s",
		      text_of_size(input.trace->recordings.items[0].bytes.size).text);
	return NULL;
}

static struct error *import(const struct import_command_options *options,
			    const struct locator_options *locator_options)
{
	bool to_stdout = strcmp(options->output, "-") == 0;
	if (to_stdout && isatty(STDOUT_FILENO))
		return error_usage("a trace is binary: name a file with -o");
	AUTO_DESTROY(locator) struct locator *locator = NULL;
	TRY(locator_create(locator_options, &locator));
	AUTO_RECORDING_SOURCE struct recording_source source = { 0 };
	TRY(recording_source_init(&source, options->input));

	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	TRY(output_file_init(&file, options->output));
	bool is_regular = file.temporary_path != NULL;
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create(file.fd, options->output, &writer));
	struct import_options import_options = { locator, options->keep_stacks, options->jobs };
	TRY(convert(&source, strcmp(options->input, "-") == 0 ? "standard input" : options->input,
		    &import_options, writer));
	TRY(output_file_publish(&file, true));
	return options->quiet || !is_regular ? NULL : summarize(options->output, locator_options);
}

static struct error *run(int argc, char **argv)
{
	struct import_command_options options = { .output = DEFAULT_TRACE_PATH };
	AUTO(locator_options_deinit) struct locator_options locator_options = { 0 };
	const struct option_group groups[] = {
		{ "Options", import_option_specs, &options },
		{ "Finding files", locator_option_specs, &locator_options },
	};
	const struct command_line line = {
		.name = "import",
		.synopsis = "[-i PERF_DATA] [-o TRACE] [OPTIONS]",
		.description =
			"Turns a recording of perf or simpleperf into a trace that holds its own "
			"names.\n"
			"Given a trace recorded with --keep-stacks, unwinds its stacks again.\n",
		.examples = "  pmrec import -i perf.data -o trace.pmr\n"
			    "  perf record -o - ./app | pmrec import -i -\n"
			    "  pmrec import -i device.pmr --symfs rootfs -o unwound.pmr\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	if (operands.count + (options.input != NULL) > 1)
		return error_usage("import takes one file");
	if (!options.input)
		options.input = operands.count ? operands.items[0] : "perf.data";
	return import(&options, &locator_options);
}

int import_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
