/*
 * The formulas that `record -M` stored, worked out for each row of any sort keys. It is data only,
 * so that every view can show it.
 *
 *	AUTO_METRIC_TABLE struct metric_table table = { 0 };
 *	if (trace_has_metrics(input->trace))
 *		TRY(metric_table_init(&table, input, &sums, &options, &warnings));
 *
 * A sample brings all that was counted since the one before it. So a value is a row's own only if
 * the program stays there for longer than that, and rows are marked where it does not.
 */
#pragma once

#include "format/trace/metric_definitions.h"
#include "report/aggregate/histogram.h"
#include "report/warnings/list.h"

/* With fewer samples, one or two that caught something else can decide the value. */
#define METRIC_ENOUGH_SAMPLES 30

struct metric_cell {
	/* NaN if the formula divides by zero, or the row has none of its samples. */
	double value;
	/* Those with which its counts were read. */
	uint64_t samples;
};

static inline bool metric_cell_has_few_samples(const struct metric_cell *cell)
{
	return cell->samples < METRIC_ENOUGH_SAMPLES;
}

struct metric_row {
	/* The text of each sort key, and NULL. */
	const char *const *values;
	/* One of the places that were counted here. */
	struct call call;
	uint64_t samples;
	double percent;
	/* Much of what was counted for it happened in other functions. */
	bool is_mixed;
	/* One for each metric. */
	struct metric_cell *cells;
};

struct metric_table_options {
	/* Its event is ignored. A zeroed one keeps everything. */
	struct selection selection;
	/* They must pass metric_keys_check(), and the sums must be by what they need. */
	struct sort_keys keys;
	/* A row includes what it calls. */
	bool children;
	bool inlines;
};

/* A zeroed table is empty. It borrows text from the trace. */
struct metric_table {
	struct sort_keys keys;
	/* The columns. */
	metric_definition_vector metrics;
	/* The heaviest first, or in order of time if that is the first key. */
	VECTOR(struct metric_row) rows;
	/* Everything that was selected. It has no values of keys. */
	struct metric_row total;
	struct histogram histogram;
	struct arena storage;
};

bool trace_has_metrics(const struct trace *trace);

/* Refuses the keys that describe one event's sample, and not the counts that came with it. */
MUST_CHECK struct error *metric_keys_check(const struct sort_keys *keys);

/* Whether rows are parts of functions, which share what is counted with their neighbours. */
bool metric_keys_split_functions(const struct sort_keys *keys);

/* The sums must have every event. If the formulas cannot be applied, a warning says why. */
MUST_CHECK struct error *metric_table_init(struct metric_table *table, struct input *input,
					   const struct sums *sums,
					   const struct metric_table_options *options,
					   struct warnings *warnings);
void metric_table_deinit(struct metric_table *table);
#define AUTO_METRIC_TABLE AUTO(metric_table_deinit)
