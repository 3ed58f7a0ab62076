/* The filters as they are typed, before there is a trace to apply them to. */
#pragma once

#include "common/cli/options.h"
#include "report/store/query.h"

enum filter_kind {
	FILTER_EVENT,
	FILTER_COMM,
	FILTER_PID,
	FILTER_TID,
	FILTER_CPU,
	FILTER_TIME,
	FILTER_REGION,
	FILTER_DSO,
	FILTER_SYMBOL,
	/* These also choose whole traces: see chosen_traces.h. */
	FILTER_LABEL,
	FILTER_SINCE,
	FILTER_UNTIL,
	FILTER_KIND_COUNT,
};

struct filter_options {
	/* What was typed for each use of each option. */
	string_vector values[FILTER_KIND_COUNT];
	/* --dso and --symbol match any frame of the stack, not just the sampled one. */
	bool match_callers;
	/* --symbol matches inlined calls too. */
	bool match_inlined;
};

/* For a struct filter_options. */
extern const struct option_spec filter_option_specs[];
void filter_options_deinit(struct filter_options *options);

#define FILTER_AT(kind) OPTION_AT(LIST, struct filter_options, values[kind])
/* The rows of those that choose whole traces. */
// clang-format off
#define CHOICE_OPTIONS \
	{ 0, "label", "KEY=VALUE", "only samples with this label; one key may be given several times", \
	  FILTER_AT(FILTER_LABEL) }, \
	{ 0, "since", "WHEN", "only from then on: '2026-03-01 14:30', yesterday, or 2h (ago)", \
	  FILTER_AT(FILTER_SINCE) }, \
	{ 0, "until", "WHEN", "only before then", FILTER_AT(FILTER_UNTIL) }
// clang-format on

/* Checks those three, and fills in the query's labels, which it borrows, and its range. */
MUST_CHECK struct error *filter_options_query(const struct filter_options *options,
					      struct store_query *query);
