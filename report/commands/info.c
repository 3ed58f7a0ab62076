/* pmrec info: its command line. */
#include "report/info/info.h"

#include "common/cli/message.h"
#include "report/commands/commands.h"
#include "report/info/info_store.h"

/* How many values of each label a store is asked for. */
#define USUAL_VALUES 10
#define MOST_VALUES 100000

struct arguments {
	enum output_format format;
	bool verify;
	bool verbose;
};

static const struct option_spec specs[] = {
	{ 0, "verify", NULL, "decode everything, and fail unless the trace is whole",
	  OPTION_AT(FLAG, struct arguments, verify) },
	{ 'v', "verbose", NULL, "also list encodings, binaries and the size of each table",
	  OPTION_AT(FLAG, struct arguments, verbose) },
	{ 0, "format", "FORMAT", "text or json", OPTION_AT(CHOICE, struct arguments, format),
	  .choices = record_formats },
	{ 0 },
};

static const struct option_spec choice_specs[] = { CHOICE_OPTIONS, { 0 } };

static struct error *verification_error(const struct trace_info *info)
{
	vector_for_each(recording, &info->trace->recordings) {
		if (!recording->complete)
			return error_new("%s is %s", recording->path,
					 recording->damaged_parts ? "damaged" : "incomplete");
	}
	return info->complete ? NULL : error_new("the trace is damaged: a part does not decode");
}

static struct error *print(const struct input *input, const struct arguments *arguments)
{
	AUTO(trace_info_deinit) struct trace_info info = { 0 };
	TRY(trace_info_init(&info, input, arguments->verify));
	if (arguments->format == FORMAT_JSON) {
		warnings_print(&info.warnings);
		trace_info_print_json(&info, stdout);
	} else {
		AUTO_TERMINAL struct terminal terminal;
		terminal_init(&terminal, stdout);
		TRY(trace_info_print_text(&info, &terminal, arguments->verbose));
		if (arguments->verify && info.complete)
			puts("\nVerified: every checksum matches, and every part decodes.");
	}
	return arguments->verify ? verification_error(&info) : NULL;
}

static struct error *print_store(const char *url, const struct filter_options *filters,
				 const struct arguments *arguments)
{
	struct store_query query = { 0 };
	TRY(filter_options_query(filters, &query));
	AUTO(store_contents_deinit) struct store_contents contents = { 0 };
	bool wants_all = arguments->verbose || arguments->format == FORMAT_JSON;
	TRY(store_contents_init(&contents, url, &query, wants_all ? MOST_VALUES : USUAL_VALUES));
	TRY(store_info_print(&contents, arguments->format, stdout));
	return arguments->verify && !extent_is_whole(&contents.answer.extent)
		       ? error_new("%s has traces that are not whole", url)
		       : NULL;
}

static struct error *run(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { 0 };
	const struct option_group groups[] = {
		{ "Options", specs, &arguments },
		INPUT_GROUP(&input_options),
		{ "Filters", choice_specs, &input_options.filter },
		LOCATOR_GROUP(&input_options),
	};
	const struct command_line line = {
		.name = "info",
		.synopsis = "[OPTIONS] [TRACE...]",
		.description = "Says how a trace was recorded and what it holds.\n",
		.examples = "  pmrec info                         describe trace.pmr\n"
			    "  pmrec info --verify copy.pmr       check a file after a transfer\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	const char *first =
		input_options.paths.count ? input_options.paths.items[0] : operands.items[0];
	if (input_options.paths.count + operands.count == 1 && is_store_url(first))
		return print_store(first, &input_options.filter, &arguments);
	input_options.load.leaves_only = !arguments.verify;
	input_options.threads = THREADS_BY_NAME;
	AUTO_INPUT struct input input = { 0 };
	TRY(input_open(&input, &input_options, &operands));
	return print(&input, &arguments);
}

int info_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
