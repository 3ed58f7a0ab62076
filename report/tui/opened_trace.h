/*
 * The traces that the browser was started on. A weight or a kind of frames rewrites a trace as it
 * is loaded, so the browser opens the traces again when the user picks another.
 */
#pragma once

#include "report/tables/tables.h"
#include "report/waits/weighting.h"

/* What can be changed while browsing. */
struct trace_choice {
	enum frame_kinds frames;
	struct weighting_options weighting;
};

/* The command line. Everything is borrowed. */
struct browser_request {
	const struct input_options *options;
	const struct operands *operands;
	struct weighting_options weighting;
	bool by_total;
	/* The option of a table to start in, such as "--waits"; or NULL. */
	const char *table_option;
};

struct opened_trace {
	const struct browser_request *request;
	struct trace_choice choice;
	/* The request's, changed to suit. They own nothing. */
	struct input_options options;
	struct input input;
};

MUST_CHECK struct error *opened_trace_create(const struct browser_request *request,
					     struct opened_trace **ret);
/* Opens the same traces with another choice. Fails if they came through a pipe, or have changed. */
MUST_CHECK struct error *opened_trace_create_again(const struct opened_trace *earlier,
						   struct trace_choice choice,
						   struct opened_trace **ret);
void opened_trace_destroy(struct opened_trace *opened);
DEFINE_AUTO_DESTROY(opened_trace)

/* The tables of the traces, which no weight applies to. */
MUST_CHECK struct error *opened_trace_tabulate(struct opened_trace *opened,
					       struct view_tables *ret);
