/*
 * Compares two profiles function by function, or by other sort keys, matching them by name so that
 * a rebuild does not matter. Each side may be several runs. Costs are periods, averaged over a
 * side's runs; noise.h decides which changes are real. A wait is a cost of its origin. A zeroed
 * diff is empty.
 */
#pragma once

#include "report/aggregate/sort_key.h"
#include "report/diff/diff_rows.h"
#include "report/warnings/warnings.h"

/* "noise", "slower" or "faster" */
const char *verdict_name(enum verdict verdict);

struct diff_options {
	/*
	 * How far, in percent, a whole run's cost may drift without a cause. Negative: the default.
	 */
	double noise_percent;
	/* The sides are stretches of recording, not runs. Their extents must have been measured. */
	bool by_hour;
	/* What makes a row. With none, it is the binary and the function. */
	struct sort_keys keys;
};

struct diff {
	struct sort_keys keys;
	/* For drawing stacks: a side's sums cover all its runs, which are its recordings. */
	struct input *inputs[DIFF_SIDES];
	struct sums sums[DIFF_SIDES];
	/* Each side is then one run, and its costs are for an hour on one host. */
	bool by_hour;
	/* What a side's periods are divided by to give costs: its runs, or its hours. */
	double divisors[DIFF_SIDES];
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
