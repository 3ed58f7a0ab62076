/*
 * Compares two profiles function by function, matching them by name so that a rebuild does not
 * matter. Each side may be several runs. Costs are periods, averaged over a side's runs; noise.h
 * decides which changes are real. A zeroed diff is empty.
 */
#pragma once

#include "report/aggregate/doubts.h"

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

/* Arrays are by side. */
struct diff_row {
	const char *dso;
	const char *symbol;
	/* Over all the runs. */
	uint64_t samples[DIFF_SIDES];
	double cost[DIFF_SIDES];
	double percent[DIFF_SIDES];
	enum verdict verdict;
};

/* An event that both sides have. */
struct diff_event {
	const char *name;
	bool counts_time;
	/* Its id in each side's trace. */
	uint32_t ids[DIFF_SIDES];
	struct diff_row total;
	/* Real changes first, and the largest first. */
	VECTOR(struct diff_row) rows;
};

struct diff_options {
	/* How far, in percent, a whole run's cost may drift on this machine without a cause. */
	double noise_percent;
};

struct diff {
	/* For drawing stacks: a side's sums cover all its runs, which are its recordings. */
	struct input *inputs[DIFF_SIDES];
	struct sums sums[DIFF_SIDES];
	VECTOR(struct diff_event) events;
	/* Of both sides, and of the comparison. */
	struct doubts doubts;
	struct arena storage;
};

/* Borrows the inputs. Fails if they have no event in common. */
MUST_CHECK struct error *diff_init(struct diff *diff, struct input *before, struct input *after,
				   const struct diff_options *options);
void diff_deinit(struct diff *diff);
#define AUTO_DIFF AUTO(diff_deinit)
