/* What `pmrec report` has worked out, ready to be printed in any format. */
#pragma once

#include "report/aggregate/histogram.h"
#include "report/aggregate/neighbours.h"
#include "report/profile/layout.h"
#include "report/text/header.h"

/* What a share is a share of. */
enum percentage {
	/* The samples kept, before --dso and --symbol, which only hide rows. */
	PERCENTAGE_DEFAULT = -1,
	PERCENTAGE_RELATIVE,
	PERCENTAGE_ABSOLUTE,
};

struct report_options {
	enum output_format format;
	struct sort_keys keys;
	/* The user chose no view, so text may choose the columns that suit each event. */
	bool is_default_view;
	bool children;
	struct graph_choice graph;
	struct report_layout layout;
	/* The function whose callers and callees to show, or NULL. */
	const char *calls;
	double percent_limit;
	bool has_percent_limit;
	enum percentage percentage;
	uint64_t time_quantum_ns;
	bool group;
	bool no_group;
};

/* A table without keys has one row, of everything. */
static inline bool report_has_table(const struct report_options *options)
{
	return options->layout.column_count != 0;
}

static inline bool report_has_tree(const struct report_options *options)
{
	return options->graph.order && !graph_lists_stacks(&options->graph);
}

/* Everything about one event. */
struct event_report {
	uint32_t event;
	const struct event_sum *sum;
	/* The period that is 100%. */
	uint64_t whole;
	struct histogram histogram;
	struct call_tree tree;
	/* One for each function that has the name given to --calls. */
	VECTOR(struct neighbours) calls;
	/* It has a column in its leader's table, which text shows in place of this one. */
	bool shown_by_leader;
};

struct report {
	const struct report_options *options;
	struct input *input;
	struct sums sums;
	VECTOR(struct event_report) sections;
	struct warnings warnings;
};

MUST_CHECK struct error *report_init(struct report *report, struct input *input,
				     const struct report_options *options);
void report_deinit(struct report *report);

/* The period that is 100% for an event. */
uint64_t report_whole(const struct report *report, uint32_t event);

static inline bool report_shows(const struct report *report, const struct event_report *section,
				uint64_t period)
{
	return percent_of(period, section->whole) >= report->options->percent_limit;
}

MUST_CHECK struct error *report_print_text(const struct report *report,
					   const struct terminal *terminal);
MUST_CHECK struct error *report_print_plain(const struct report *report,
					    const struct terminal *terminal);
MUST_CHECK struct error *report_print_stacks(const struct report *report,
					     const struct event_report *section,
					     const struct histogram_row *row,
					     const struct terminal *terminal);
MUST_CHECK struct error *report_print_tree(const struct report *report,
					   const struct event_report *section,
					   const struct terminal *terminal);
MUST_CHECK struct error *report_print_calls(const struct report *report,
					    const struct event_report *section,
					    const struct neighbours *calls,
					    const struct terminal *terminal);
void report_print_csv(const struct report *report, FILE *out);
void report_print_json(const struct report *report, FILE *stream);

/* The binary of a node's function, or "". */
const char *call_node_binary(const struct call_node *node, const struct symbolizer *symbolizer);
