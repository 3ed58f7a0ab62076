/*
 * Compares two profiles function by function, matching them by name so that a rebuild does not
 * matter. Each side may be several runs. Costs are periods, averaged over a side's runs; noise.h
 * decides which changes are real. A zeroed diff is empty.
 */
#pragma once

#include "report/warnings/warnings.h"

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES,
};

enum verdict {
	VERDICT_NOISE,
	VERDICT_SLOWER,
	VERDICT_FASTER,
};

/* "noise", "slower" or "faster" */
const char *verdict_name(enum verdict verdict);

/* Arrays are by side. */
struct diff_row {
	const char *dso;
	const char *symbol;
	bool in_kernel;
	/* As in its diff_name. */
	const char *matched_dso;
	/* Over all the runs. */
	uint64_t samples[DIFF_SIDES];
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
	bool counts_time;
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

struct diff_options {
	/* How far, in percent, a whole run's cost may drift without a cause. Negative: the default.
	 */
	double noise_percent;
};

struct diff {
	/* For drawing stacks: a side's sums cover all its runs, which are its recordings. */
	struct input *inputs[DIFF_SIDES];
	struct sums sums[DIFF_SIDES];
	VECTOR(struct diff_event) events;
	/* By module, whether the other side has it too. */
	u32_vector counterparts[DIFF_SIDES];
	/* Of both sides, and of the comparison. */
	struct warnings warnings;
	struct arena storage;
};

/* Borrows the inputs. Fails if they have no event in common. */
MUST_CHECK struct error *diff_init(struct diff *diff, struct input *before, struct input *after,
				   const struct diff_options *options);
void diff_deinit(struct diff *diff);
#define AUTO_DIFF AUTO(diff_deinit)

/* What functions are matched by. */
struct diff_name {
	/* Empty for a binary that only one side has. */
	const char *dso;
	struct span symbol;
	/* The symbol is the function's own name, with nothing cut off. */
	bool is_whole;
};

struct diff_name diff_name_of(const struct diff *diff, enum diff_side side, uint32_t id);

/* The first row, or the total, that really grew by more than `percent` and matters; or NULL. */
const struct diff_row *diff_find_regression(const struct diff_event *event, double percent);
