/* What the recorder tells its user: notices, a live line on a terminal, and a summary per trace. */
#pragma once

#include "record/recorder/pipeline.h"

struct status {
	const struct record_options *options;
	/* The columns that the live line takes at the right edge; 0 while it is not shown. */
	int shown_width;
};

void status_print_notices(struct status *status, const struct metadata *metadata);

/* Does nothing unless pmrec is in the foreground of a terminal. */
void status_show(struct status *status, const struct pipeline_news *news, uint64_t elapsed_ns,
		 bool paused);
/* Removes the live line. Call it before printing anything else. */
void status_clear(struct status *status);

/* Says what a trace holds and, for the last one, what is doubtful and what to type next. */
void status_summarize(struct status *status, const struct finished_trace *trace);
void status_warn(struct status *status, const struct finished_trace *trace, bool rings_shrank);
void status_suggest_report(const struct status *status, const struct destination *destination);
