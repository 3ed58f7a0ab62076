#include "record/commands/record_status.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/terminal.h"
#include "common/cli/wording.h"
#include "record/recorder/ring_sizes.h"

/* A smaller share of lost samples or cut stacks is counted without a warning. */
#define LOSS_WORTH_A_WARNING 0.01
#define CUTS_WORTH_A_WARNING 0.05
/* The size that the advice about lost samples names. */
#define LARGE_RING_SIZE (16 * MIB)
/* Escape sequences of the terminal. The last takes a column, counted from 1. */
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MOVE_TO_COLUMN "\033[%dG"

void status_print_notices(struct status *status, const struct metadata *metadata)
{
	status_clear(status);
	vector_for_each(notice, &metadata->notices) {
		if (notice->kind != NOTICE_NOTE || !status->options->quiet)
			message_print(notice->kind == NOTICE_WARNING ? "warning" : "notice", "%s",
				      notice->text);
	}
}

/* The line keeps to the right edge and leaves the cursor alone, as the command prints here too. */
static void draw(struct status *status, const char *text)
{
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stderr);
	const char *kind = getenv("TERM");
	int width = MAX((int)strlen(text), status->shown_width);
	if (terminal.width <= (size_t)width || !kind || strcmp(kind, "dumb") == 0 ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	fprintf(stderr, SAVE_CURSOR MOVE_TO_COLUMN "%s%*s%s" RESTORE_CURSOR,
		(int)terminal.width - width, terminal_style(&terminal, STYLE_DIM), width, text,
		terminal_style(&terminal, STYLE_PLAIN));
	status->shown_width = (int)strlen(text);
}

void status_show(struct status *status, const struct pipeline_news *news, uint64_t elapsed_ns,
		 bool paused)
{
	if (status->options->quiet || !isatty(STDERR_FILENO))
		return;
	AUTO_BUFFER struct buffer line = { 0 };
	uint64_t seconds = elapsed_ns / NS_PER_SECOND;
	buffer_printf(&line, "[pmrec %" PRIu64 ":%02" PRIu64, seconds / 60, seconds % 60);
	if (status->options->overwrite)
		buffer_printf(&line, ", SIGUSR2 to %d for a snapshot", getpid());
	else
		buffer_printf(&line, ", %s samples, %s", text_of_count(news->progress.samples).text,
			      text_of_size(news->size).text);
	if (news->progress.lost_samples)
		buffer_printf(&line, ", %s lost", text_of_count(news->progress.lost_samples).text);
	buffer_put_text(&line, paused ? ", paused]" : "]");
	draw(status, buffer_text(&line));
}

void status_clear(struct status *status)
{
	if (status->shown_width)
		draw(status, "");
}

/* How much a count of the progress rose during one trace. */
#define GAINED(trace, member) ((trace)->end.progress.member - (trace)->start.progress.member)

void status_summarize(struct status *status, const struct finished_trace *trace)
{
	status_clear(status);
	if (status->options->quiet)
		return;
	uint64_t samples = GAINED(trace, samples);
	uint64_t aux_bytes = GAINED(trace, aux_bytes);
	message_print(NULL, "wrote %s: %s sample%s%s%s%s in %s, %s lost, %s",
		      strcmp(trace->path, "-") == 0 ? "to standard output" : trace->path,
		      text_of_count(samples).text, samples == 1 ? "" : "s",
		      aux_bytes ? " and " : "", aux_bytes ? text_of_size(aux_bytes).text : "",
		      aux_bytes ? " of hardware trace" : "",
		      text_of_duration(trace->end.time_ns - trace->start.time_ns).text,
		      text_of_count(GAINED(trace, lost_samples)).text,
		      text_of_size(trace->size).text);
}

static void warn_of_cut_stacks(const struct finished_trace *trace)
{
	double too_deep = (double)(GAINED(trace, stack_ends[STACK_CUT_SNAPSHOT]) +
				   GAINED(trace, stack_ends[STACK_CUT_DEPTH]));
	double no_rule = (double)GAINED(trace, stack_ends[STACK_CUT_NO_RULE]);
	double samples = (double)GAINED(trace, samples);
	double skidded = (double)GAINED(trace, stack_ends[STACK_CUT_SKID]);
	if (skidded > samples * CUTS_WORTH_A_WARNING)
		message_print("warning",
			      "%.0f%% of the stacks are cut, being taken after the function of "
			      "their precise sample had returned",
			      100 * skidded / samples);
	if (too_deep + no_rule <= samples * CUTS_WORTH_A_WARNING)
		return;
	message_print("warning", "%.0f%% of the stacks are cut, %s",
		      100 * (too_deep + no_rule) / samples,
		      too_deep >= no_rule ? "mostly for being too deep"
					  : "mostly at code without unwind information");
}

static const char *remedy_for_losses(const struct record_options *options, bool rings_shrank)
{
	if (rings_shrank)
		return LOCKED_MEMORY_ADVICE;
	return options->buffers.ring < LARGE_RING_SIZE ? "enlarge the rings (-m 16M)"
						       : "enlarge the rings further (-m)";
}

void status_warn(struct status *status, const struct finished_trace *trace, bool rings_shrank)
{
	status_clear(status);
	double lost = (double)GAINED(trace, lost_samples);
	double all = lost + (double)GAINED(trace, samples);
	const char *remedy = remedy_for_losses(status->options, rings_shrank);
	if (lost > all * LOSS_WORTH_A_WARNING)
		message_print("warning",
			      "%.1f%% of the samples were lost\nlower the rate (-F, -c), or %s",
			      100 * lost / all, remedy);
	if (GAINED(trace, aux_losses))
		message_print("warning",
			      "the hardware trace has %s where its buffer was full\n"
			      "enlarge that (-m ,64M), or take snapshots (-S)",
			      count_of(GAINED(trace, aux_losses), "gap").text);
	if (GAINED(trace, lost_switches))
		message_print("warning",
			      "%s records of context switches were lost, so what threads did "
			      "meanwhile is unknown\n%s",
			      text_of_count(GAINED(trace, lost_switches)).text, remedy);
	if (GAINED(trace, thinned_waits) && !status->options->quiet)
		message_print(
			"notice",
			"threads blocked too often for every stack to be taken: %s short waits "
			"are counted in the weights of others",
			text_of_count(GAINED(trace, thinned_waits)).text);
	if (GAINED(trace, lost_side_band))
		message_print("warning",
			      "%s mappings or task changes were lost, so names may be missing or "
			      "wrong\n%s",
			      text_of_count(GAINED(trace, lost_side_band)).text, remedy);
	if (GAINED(trace, lost_heap_records))
		message_print(
			"warning",
			"%s allocations or frees were lost, so the heap's amounts are wrong\n"
			"the recorder fell behind or was stopped; raise the interval of --heap",
			text_of_count(GAINED(trace, lost_heap_records)).text);
	if (GAINED(trace, throttles))
		message_print("warning",
			      "the kernel throttled sampling %s times\nlower the rate (-F, -c), or "
			      "raise kernel.perf_event_max_sample_rate",
			      text_of_count(GAINED(trace, throttles)).text);
	warn_of_cut_stacks(trace);
}

void status_suggest_report(const struct status *status, const struct destination *destination)
{
	if (status->options->quiet || destination->is_stream)
		return;
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_put_text(&path, destination->path[0] == '-' ? "./" : "");
	spell_command((char *[]){ destination->path, NULL }, &path);
	buffer_printf(&command, "pmrec report%s",
		      status->options->metrics.count   ? " --metrics"
		      : status->options->stacks.method ? " -g"
						       : "");
	bool is_series = status->options->rotation.enabled && destination->earlier_paths.count;
	if (is_series)
		buffer_printf(&command, " %s.[0-9]*", buffer_text(&path));
	if (is_series || strcmp(destination->path, "trace.pmr") != 0)
		buffer_printf(&command, " %s", buffer_text(&path));
	message_print("next", "%s", buffer_text(&command));
}
