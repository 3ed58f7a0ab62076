/* The result of a comparison: for each event, what every function cost before and after. */
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"
#include "format/trace/rows.h"

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES,
};

static inline const char *diff_side_name(enum diff_side side)
{
	return side == DIFF_BEFORE ? "before" : "after";
}

enum verdict {
	VERDICT_NOISE,
	VERDICT_SLOWER,
	VERDICT_FASTER,
};

/* Arrays are by side. */
struct diff_row {
	/* The text of each sort key. */
	const char **values;
	/* Where the keys have none, the first is empty and the second is the last key's text. */
	const char *dso;
	const char *symbol;
	bool in_kernel;
	/* As in its diff_name. */
	const char *matched_dso;
	/* Over all the runs. */
	uint64_t samples[DIFF_SIDES];
	/* The same for the time, if the samples are waits. */
	uint64_t blocked_ns[DIFF_SIDES];
	/* The same for the variance of the periods, if they are the heap's. */
	double variance[DIFF_SIDES];
	double cost[DIFF_SIDES];
	double percent[DIFF_SIDES];
	/* The cost in each run. */
	double *run_costs[DIFF_SIDES];
	/* How many functions have this name, as overloads do. */
	uint32_t functions[DIFF_SIDES];
	enum verdict verdict;
};

static inline double diff_row_change(const struct diff_row *row)
{
	return row->cost[DIFF_AFTER] - row->cost[DIFF_BEFORE];
}

/* An event that both sides have. */
struct diff_event {
	const char *name;
	enum event_unit unit;
	bool is_heaps;
	/* Its id in each side's trace. */
	uint32_t ids[DIFF_SIDES];
	struct diff_row total;
	/* The total moved by more than sampling explains, but no more than the machine can. */
	bool may_be_drift;
	/* Most functions moved more unevenly than was allowed for, which has raised the bar. */
	bool is_uneven;
	/* Real changes first, and the largest first. */
	VECTOR(struct diff_row) rows;
};
