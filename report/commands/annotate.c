/* pmrec annotate */
#include <sys/stat.h>

#include "common/cli/message.h"
#include "report/annotate/annotation.h"
#include "report/annotate/managed.h"
#include "report/commands/commands.h"
#include "report/text/header.h"

#define HOT_LINES 10

struct annotate_options {
	struct annotation_options annotation;
	bool lists_every_line;
	bool no_pager;
	bool ignored;
	/* NULL for the hottest function. */
	const char *symbol;
};

static const struct option_spec own_options[] = {
	{ 's', "function", "SYMBOL", "the function to show",
	  OPTION_AT(TEXT, struct annotate_options, symbol) },
	{ 'l', "print-line", NULL, "list every line with samples, not just the ten hottest",
	  OPTION_AT(FLAG, struct annotate_options, lists_every_line) },
	{ 0, "no-source", NULL, "show instructions only",
	  OPTION_AT(FLAG, struct annotate_options, annotation.no_source) },
	VMLINUX_OPTION(struct annotate_options, annotation.vmlinux_path),
	{ 0, "no-pager", NULL, "print straight to the terminal",
	  OPTION_AT(FLAG, struct annotate_options, no_pager) },
	/* From perf, where they ask for what pmrec always does. */
	{ 0, "stdio", NULL, NULL, OPTION_AT(FLAG, struct annotate_options, ignored) },
	{ 0, "stdio2", NULL, NULL, OPTION_AT(FLAG, struct annotate_options, ignored) },
	{ 'n', "show-nr-samples", NULL, NULL, OPTION_AT(FLAG, struct annotate_options, ignored) },
	{ 0 },
};

static const struct option_spec frames_option[] = { FRAMES_OPTION, DEMANGLE_OPTION, { 0 } };

/* What one run of the command works with. */
struct annotate_job {
	const struct annotate_options *options;
	struct input *input;
	struct sums sums;
	struct terminal terminal;
	/* The function to show when no name was given. */
	uint32_t hottest;
	bool printed;
	/* Why the first function that could not be shown could not. */
	struct error *failure;
};

static void job_deinit(struct annotate_job *job)
{
	sums_deinit(&job->sums);
	terminal_deinit(&job->terminal);
	error_destroy(job->failure);
}

static void print_row(const struct annotate_job *job, const struct annotation *annotation,
		      const struct annotation_row *row, const char *text)
{
	const struct terminal *terminal = &job->terminal;
	double share = percent_of(row->period, annotation->period);
	enum style heat = row->kind == ANNOTATION_SOURCE ? STYLE_CYAN : style_of_share(share);
	if (row->samples)
		fprintf(terminal->out, "%s%6.2f%% %8s%s  ", terminal_style(terminal, heat), share,
			text_of_count(row->samples).text, terminal_style(terminal, STYLE_PLAIN));
	else
		fprintf(terminal->out, "%18s", "");
	print_styled(terminal, annotation_row_style(row), text);
	fputc('\n', terminal->out);
}

static void print_heading(const struct terminal *terminal, const char *title)
{
	fprintf(terminal->out, "\n%s  Share  Samples  %s%s\n", terminal_style(terminal, STYLE_BOLD),
		title, terminal_style(terminal, STYLE_PLAIN));
}

static struct error *print_annotation(struct annotate_job *job, uint32_t event,
				      const struct sampled_range *range,
				      const struct annotation *annotation)
{
	const struct terminal *terminal = &job->terminal;
	const struct trace *trace = job->input->trace;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s in %s: %.2f%% of %s, %s",
		      job->input->symbolizer->functions.items[range->function].name,
		      module_name(trace, range->module),
		      percent_of(range->period, job->sums.events.items[event].context_period),
		      trace->events.items[event].name, count_of(range->samples, "sample").text);
	if (annotation->counts_callees)
		buffer_put_text(&text, ", with what it calls");
	fputs(job->printed ? "\n" : "", terminal->out);
	print_styled(terminal, STYLE_BOLD, buffer_text(&text));
	fputc('\n', terminal->out);
	TRY(header_print_warnings(terminal, &annotation->warnings));
	job->printed = true;

	if (annotation->hot_lines.count)
		print_heading(terminal, "Hottest lines");
	size_t most = job->options->lists_every_line ? SIZE_MAX : HOT_LINES;
	for (size_t i = 0; i < MIN(annotation->hot_lines.count, most); i++)
		print_row(job, annotation, &annotation->hot_lines.items[i],
			  annotation->hot_lines.items[i].text);
	print_heading(terminal, "Code");
	for (size_t i = 0; i < annotation->rows.count; i++) {
		buffer_clear(&text);
		annotation_put_row(annotation, i, terminal->utf8, &text);
		print_row(job, annotation, &annotation->rows.items[i], buffer_text(&text));
	}
	return buffer_check(&text);
}

static bool is_wanted(const struct annotate_job *job, const struct sampled_range *range)
{
	const struct function *function = &job->input->symbolizer->functions.items[range->function];
	const char *symbol = job->options->symbol;
	return symbol ? function_has_name(function, symbol) : range->function == job->hottest;
}

/* A name can stand for several functions, and one that cannot be shown must not hide the rest. */
static struct error *annotate_event(struct annotate_job *job, uint32_t event)
{
	struct selection selection = { .event = event };
	AUTO_VECTOR code_range_vector ranges = { 0 };
	TRY(all_ranges_find(job->input, &job->sums, &selection, &ranges));
	vector_for_each(range, &ranges) {
		if (!is_wanted(job, range))
			continue;
		AUTO_ANNOTATION struct annotation annotation = { 0 };
		struct error *err = annotation_init(&annotation, job->input, &job->sums, &selection,
						    range, &job->options->annotation);
		if (error_is_shortage(err))
			return err;
		if (err)
			job->failure = error_first(job->failure, err);
		else
			TRY(print_annotation(job, event, range, &annotation));
	}
	return NULL;
}

/* Finds the hottest function of the event with the most samples, or checks the name given. */
static struct error *choose_function(struct annotate_job *job)
{
	struct selection busiest = { 0 };
	for (uint32_t event = 0; event < job->sums.events.count; event++) {
		if (job->sums.events.items[event].samples >
		    job->sums.events.items[busiest.event].samples)
			busiest.event = event;
	}
	const char *symbol = job->options->symbol;
	AUTO_VECTOR code_range_vector ranges = { 0 };
	TRY(all_ranges_find(job->input, &job->sums, symbol ? NULL : &busiest, &ranges));
	if (!ranges.count)
		return error_new("there are no samples to annotate%s",
				 job->input->filter.columns ? ": none passes the filters" : "");
	job->hottest = ranges.items[0].function;
	struct suggestion suggestion = { .word = symbol };
	vector_for_each(range, &ranges) {
		if (is_wanted(job, range))
			return NULL;
		suggestion_offer(&suggestion,
				 job->input->symbolizer->functions.items[range->function].name);
	}
	struct error *err = error_new("no samples fell in a function named '%s'", symbol);
	return error_advise(
		suggestion_advise(&suggestion, err),
		"'pmrec report' lists the functions; inlined code is shown in its caller");
}

static struct error *annotate(struct input *input, const struct annotate_options *options)
{
	AUTO(job_deinit) struct annotate_job job = { .options = options, .input = input };
	AUTO_WARNINGS struct warnings warnings = { 0 };
	TRY(sums_add(&job.sums, input));
	TRY(choose_function(&job));
	TRY(warnings_collect(&warnings, input, &job.sums));
	terminal_init(&job.terminal, stdout);
	if (!options->no_pager)
		terminal_start_pager(&job.terminal);
	TRY(header_print_warnings(&job.terminal, &warnings));
	job.printed = warnings.all.count;
	for (uint32_t event = 0; event < job.sums.events.count; event++)
		TRY(annotate_event(&job, event));
	return take_ptr(&job.failure);
}

/* A program often has its hottest function's name, so an executable file is not a trace. */
static bool names_trace(const char *word)
{
	struct stat status;
	if (strcmp(word, "-") == 0 || text_ends_with(word, ".pmr"))
		return true;
	return stat(word, &status) == 0 && !S_ISDIR(status.st_mode) && !(status.st_mode & S_IXUSR);
}

static struct error *sort_operands(const struct operands *operands,
				   struct annotate_options *options, struct input_options *input)
{
	for (size_t i = 0; i < operands->count; i++) {
		const char *word = operands->items[i];
		if (is_store_url(word) || names_trace(word))
			TRY_ALLOC(vector_push(&input->paths, word));
		else if (options->symbol)
			return error_usage("both '%s' and '%s' look like functions; name one, and "
					   "traces with -i",
					   options->symbol, word);
		else
			options->symbol = word;
	}
	return NULL;
}

static struct error *run(int argc, char **argv)
{
	struct annotate_options options = { 0 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { .hardware.itrace =
									  ITRACE_PROFILE };
	const struct option_group groups[] = {
		{ "Options", own_options, &options },
		{ "Disassembly", disassembler_option_specs, &options.annotation.disassembler },
		INPUT_GROUP(&input_options),
		{ "Stacks", frames_option, &input_options },
		FILTER_GROUP(&input_options),
		LOCATOR_GROUP(&input_options),
	};
	const struct command_line line = {
		.name = "annotate",
		.synopsis = "[OPTIONS] [SYMBOL] [TRACE...]",
		.description = "Shows a function's source lines and instructions with their shares "
			       "of its\n"
			       "samples. Without SYMBOL, it is the hottest function.\n",
		COMMON_OPTIONS("function", "input", "no-source", "disassembler-style",
			       "source-map"),
		.examples = "  pmrec annotate\n"
			    "  pmrec annotate -M intel parse_row\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	TRY(sort_operands(&operands, &options, &input_options));
	input_options.needs_managed_frames = true;
	input_options.load = (struct load_options){ .leaves_only = true, .few_mappings = true };
	input_options.threads = THREADS_BY_NAME;
	input_options.summed.is_possible = true;
	input_options.hardware.vmlinux_path = options.annotation.vmlinux_path;
	AUTO_INPUT struct input input = { 0 };
	TRY(input_open(&input, &input_options, NULL));
	return annotate(&input, &options);
}

int annotate_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
