/* `pmrec export`: writes a trace in another tool's format. */
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "format/perfdata/replay.h"
#include "report/commands/commands.h"
#include "report/export/formats.h"
#include "report/export/gzip.h"
#include "report/html/html.h"
#include "report/html/open_page.h"
#include "report/waits/weighting.h"

#define DEFAULT_PAGE "pmrec-profile.html"

enum format_id {
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_HTML,
	FORMAT_CHROME,
	FORMAT_PERF,
	FORMAT_AUX
};

static const char *const format_names[] = { "folded", "pprof", "firefox", "html",
					    "chrome", "perf",  "aux",	  NULL };

static struct error *export_html(struct export *export, FILE *out)
{
	return html_write_profile(export->input, &export->warnings, out);
}

static const struct format {
	/* The endings of the names that stand for it, before any ".gz". */
	const char *suffixes[6];
	/* NULL for the one format that is a folder. */
	struct error *(*write)(struct export *export, FILE *out);
	bool is_text;
	/* Anything but THREADS_APART marks a format of sums, which opens on one event. */
	enum thread_grouping threads;
} formats[] = {
	[FORMAT_FOLDED] = { { ".folded", ".collapsed", ".txt" },
			    export_folded,
			    true,
			    THREADS_BY_NAME },
	[FORMAT_PPROF] = { { ".pprof", ".pb", ".prof" }, export_pprof, false, THREADS_BY_ID },
	[FORMAT_FIREFOX] = { { ".json" }, export_firefox, true, THREADS_APART },
	[FORMAT_HTML] = { { ".html", ".htm" }, export_html, true, THREADS_BY_ID },
	[FORMAT_CHROME] = { { ".chrome" }, export_chrome, true, THREADS_APART },
	[FORMAT_PERF] = { { ".data", ".perf" }, export_perf, false, THREADS_APART },
	[FORMAT_AUX] = { { ".aux", "/" }, NULL, false, THREADS_APART },
};

struct export_options {
	/* An enum format_id, or -1. */
	int format;
	const char *output;
	bool open;
	struct weighting_options weighting;
};

static const struct option_spec export_option_specs[] = {
	{ 0, "format", "FORMAT", "what to write (default: by the output's name)",
	  OPTION_AT(CHOICE, struct export_options, format), .choices = format_names },
	{ 'o', "output", "FILE", "where to write (default: standard output)",
	  OPTION_AT(TEXT, struct export_options, output) },
	{ 0, "open", NULL, "show the web page in the browser (default output: " DEFAULT_PAGE ")",
	  OPTION_AT(FLAG, struct export_options, open) },
	{ 0 },
};

static struct error *choose_page(struct export_options *options)
{
	options->output = options->output ?: DEFAULT_PAGE;
	if (options->format < 0)
		options->format = FORMAT_HTML;
	if (options->format != FORMAT_HTML ||
	    !(text_ends_with(options->output, ".html") || text_ends_with(options->output, ".htm")))
		return error_usage(
			"--open shows a web page, so its output is a file that ends in .html");
	return NULL;
}

static struct error *choose_format(struct export_options *options)
{
	if (options->open)
		return choose_page(options);
	options->output = options->output ?: "-";
	AUTO_FREE char *name = strdup(options->output);
	TRY_ALLOC(name);
	if (text_ends_with(name, ".gz"))
		name[strlen(name) - strlen(".gz")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(formats) && options->format < 0; i++)
		for (const char *const *suffix = formats[i].suffixes; *suffix; suffix++)
			if (text_ends_with(name, *suffix))
				options->format = i;
	if (options->format < 0)
		return error_usage("the output's name does not tell which format to write\n"
				   "give --format, or end the name as 'pmrec export --help' lists");

	bool to_stdout = strcmp(options->output, "-") == 0;
	if (to_stdout && options->format == FORMAT_AUX)
		return error_usage("--format aux writes a folder: name it with -o");
	if (to_stdout && !formats[options->format].is_text && isatty(STDOUT_FILENO))
		return error_usage("--format %s is binary: name a file with -o",
				   format_names[options->format]);
	return NULL;
}

static struct error *choose_decoding(enum format_id format, struct hardware_trace_options *options)
{
	if (format == FORMAT_CHROME) {
		TRY(hardware_trace_want_calls(options, "--format chrome"));
		options->itrace.spreads_calls = true;
	}
	if (format == FORMAT_AUX && options->itrace.is_required)
		return error_usage("--format aux writes the raw bytes, so it takes no --itrace");
	/* These two hand the data on as it is. */
	if ((format == FORMAT_PERF || format == FORMAT_AUX) && !options->is_given)
		options->itrace.events = 0;
	return NULL;
}

/* Then it is no fault that there are no samples. */
static bool hands_on_aux_alone(const struct export *export, enum format_id format)
{
	vector_for_each(event, &export->sums.events) {
		if (event->all_samples)
			return false;
	}
	return format == FORMAT_PERF && replay_aux_info(export->input->trace).size;
}

static struct error *write_file(struct export *export, const struct export_options *options)
{
	const struct format *format = &formats[options->format];
	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	TRY(output_file_init(&file, options->output));
	FILE *out;
	TRY(output_file_stream(&file, &out));
	if (options->format == FORMAT_PPROF || text_ends_with(options->output, ".gz")) {
		TRY(gzip_open(out, &out));
		struct error *err = format->write(export, out);
		fclose(out);
		TRY(err);
	} else {
		TRY(format->write(export, out));
	}
	return output_file_publish(&file, options->format == FORMAT_PERF);
}

static void export_deinit(struct export *export)
{
	sums_deinit(&export->sums);
	warnings_deinit(&export->warnings);
}

static void choose_input(const struct export_options *options, struct input_options *input)
{
	input->filter.match_inlined |=
		options->format != FORMAT_PERF && input->inlines != INLINE_NEVER;
	if (!weighting_is_given(&options->weighting))
		input->threads = formats[options->format].threads;
	bool is_summed = input->threads != THREADS_APART;
	input->summed = (struct summed_view){ .is_possible = is_summed, .obstacle = "this export" };
	input->load = (struct load_options){ .few_mappings = is_summed,
					     .join_processes = is_summed,
					     .join_twins = formats[options->format].threads !=
							   THREADS_APART };
	if (options->format == FORMAT_HTML)
		input->load.most_whole_files = HTML_MOST_WHOLE_FILES;
}

static struct error *export_input(struct input *input, const struct export_options *options)
{
	AUTO(export_deinit) struct export export = { .input = input, .sums.by = SUM_BY_REGION };
	if (options->format != FORMAT_HTML)
		TRY(sums_add(&export.sums, input));
	if (options->format == FORMAT_HTML) {
		TRY(write_file(&export, options));
	} else if (options->format == FORMAT_AUX) {
		TRY(export_aux(&export, options->output));
		TRY(warnings_collect_recorded(&export.warnings, input->trace));
	} else {
		TRY(write_file(&export, options));
		TRY(hands_on_aux_alone(&export, options->format)
			    ? warnings_collect_recorded(&export.warnings, input->trace)
			    : warnings_collect(&export.warnings, input, &export.sums));
	}
	warnings_print(&export.warnings);
	return options->open ? open_page(options->output) : NULL;
}

static struct error *run(int argc, char **argv)
{
	struct export_options options = { .format = -1 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { .hardware.itrace =
									  ITRACE_PROFILE };
	const struct option_group groups[] = { { "Output", export_option_specs, &options },
					       WEIGHTING_GROUP(&options.weighting),
					       ITRACE_GROUP(&input_options),
					       INPUT_GROUPS(&input_options) };
	const struct command_line line = {
		.name = "export",
		.synopsis = "[--format FORMAT] -o FILE [OPTIONS] [TRACE...]",
		.description =
			"Writes traces or perf.data files in another tool's format:\n"
			"  folded   *.folded  for flamegraph.pl and speedscope\n"
			"  pprof    *.pb.gz   for pprof, Pyroscope and Parca\n"
			"  firefox  *.json    for the Firefox Profiler\n"
			"  html     *.html    one web page: flame graph, timeline and tables\n"
			"  chrome   *.chrome  every call of a hardware trace, for Perfetto and "
			"speedscope\n"
			"  perf     *.data    for perf, BOLT and llvm-profgen\n"
			"  aux      FOLDER/   the raw bytes of each AUX stream\n",
		COMMON_OPTIONS("open", "output", "format", "event", "input"),
		.examples = "  pmrec export --open\n"
			    "  pmrec export --format folded | flamegraph.pl > flame.svg\n"
			    "  pmrec export --comm server -o server.pb.gz\n"
			    "  pmrec export -o perf.data && perf script --itrace=b\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	TRY(choose_format(&options));
	TRY(choose_decoding(options.format, &input_options.hardware));
	choose_input(&options, &input_options);

	AUTO_INPUT struct input input = { 0 };
	TRY(input_open(&input, &input_options, &operands));
	TRY(weighting_apply(&input, &options.weighting));
	return export_input(&input, &options);
}

int export_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
