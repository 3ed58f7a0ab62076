/* pmrec pack */
#include <sys/stat.h>

#include "common/base/output_file.h"
#include "common/cli/message.h"
#include "common/cli/wording.h"
#include "format/aux/decoding.h"
#include "format/open.h"
#include "report/commands/commands.h"
#include "report/pack/packer.h"

struct options {
	struct pack_options pack;
	const char *output;
	bool quiet;
};

static const struct option_spec own_options[] = {
	{ 'o', "output", "FILE",
	  "the packed trace (default: replace the input); - is standard output",
	  OPTION_AT(TEXT, struct options, output) },
	{ 0, "no-source", NULL, "leave the source text out, or remove it",
	  OPTION_AT(FLAG, struct options, pack.no_source) },
	VMLINUX_OPTION(struct options, pack.vmlinux_path),
	{ 'q', "quiet", NULL, "print warnings only", OPTION_AT(FLAG, struct options, quiet) },
	{ 0 },
};

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;
	return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static struct error *choose_output(const struct trace *trace, const char **path)
{
	const struct trace_recording *recording = trace->recordings.items;
	struct stat status;
	if (trace->recordings.count > 1)
		return error_usage("pack takes one trace at a time");
	if (recording->imported && (!*path || is_same_file(*path, recording->path)))
		return error_usage("%s is a perf.data file, which pack does not replace\n"
				   "name the packed trace with -o",
				   recording->path);
	if (!*path && (stat(recording->path, &status) < 0 || !S_ISREG(status.st_mode)))
		return error_usage("the trace comes from a pipe: name the packed trace with -o");
	*path = *path ?: recording->path;
	if (strcmp(*path, "-") == 0 && isatty(STDOUT_FILENO))
		return error_usage("a trace is not text: redirect standard output, or use -o FILE");
	return NULL;
}

static void print_summary(const struct pack_summary *summary, const char *path, uint64_t size)
{
	message_print(NULL, "packed %s (%s): the code of %s, and %s from %s", path,
		      text_of_size(size).text, count_of(summary->functions, "function").text,
		      count_of(summary->source_lines, "source line").text,
		      count_of(summary->source_files, "file").text);
}

static struct error *pack(struct input *input, const struct options *options)
{
	const char *path = options->output;
	TRY(choose_output(input->trace, &path));
	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	AUTO_WARNINGS struct warnings warnings = { 0 };
	struct pack_summary summary;
	TRY(output_file_init(&file, path));
	TRY(trace_writer_create(file.fd, path, &writer));
	TRY(pack_trace(input, &options->pack, writer, &warnings, &summary));
	/* A trace that is packed in place loses nothing, so NAME.old can stay the one before it. */
	const struct trace_recording *recording = input->trace->recordings.items;
	TRY(output_file_publish(&file,
				recording->damaged_parts || !is_same_file(path, recording->path)));
	if (!recording->complete || trace_has_decodable_aux(input->trace))
		TRY(warnings_collect_recorded(&warnings, input->trace));
	warnings_print(&warnings);
	if (!options->quiet)
		print_summary(&summary, path, trace_writer_size(writer));
	return NULL;
}

static struct error *open_and_pack(const struct input_options *input_options,
				   const struct options *options)
{
	AUTO_INPUT struct input input = { 0 };
	TRY(input_open(&input, input_options, NULL));
	return pack(&input, options);
}

/* Packs in place each trace that the one path stands for. */
static struct error *pack_each(const struct input_options *input_options,
			       const struct options *options)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector paths = { 0 };
	TRY(trace_expand_path(input_options->paths.items[0], &storage, &paths));
	vector_for_each(path, &paths) {
		struct input_options one = *input_options;
		one.paths = (string_vector){ path, 1, 1 };
		TRY(open_and_pack(&one, options));
	}
	return NULL;
}

static struct error *run(int argc, char **argv)
{
	struct options options = { 0 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { 0 };
	const struct option_group groups[] = {
		INPUT_GROUP(&input_options),
		{ "Options", own_options, &options },
		LOCATOR_GROUP(&input_options),
	};
	const struct command_line line = {
		.name = "pack",
		.synopsis = "[OPTIONS] [TRACE]",
		.description = "Adds the lines, inlined calls, code and source of the sampled "
			       "functions to a\n"
			       "trace, so that every view works on a machine that has none of the "
			       "files.\n",
		.examples = "  pmrec pack -o share.pmr\n"
			    "  pmrec pack --no-source -i trace.pmr -o share.pmr\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	for (size_t i = 0; i < operands.count; i++)
		TRY_ALLOC(vector_push(&input_options.paths, operands.items[i]));
	input_options.hardware = (struct hardware_trace_options){
		.itrace = { .events = BIT(ITRACE_COVERAGE), .reads_samples = true },
		.vmlinux_path = options.pack.vmlinux_path,
	};
	bool may_be_folder = input_options.paths.count == 1 && !options.output;
	return may_be_folder ? pack_each(&input_options, &options)
			     : open_and_pack(&input_options, &options);
}

int pack_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
