/*
 * The lines of a function that an interpreter runs. It has no instructions, and nearly all of its
 * time is spent in other code, so a line counts every sample that was taken while it was being
 * executed, in whatever it has called. Under recursion, that is the innermost call's line.
 */
#pragma once

#include "report/annotate/code.h"
#include "report/annotate/sources.h"

/*
 * As code_ranges_find(), but a managed function's range has the samples in its callees too. Those
 * that have no others come last.
 */
MUST_CHECK struct error *all_ranges_find(struct input *input, const struct sums *sums,
					 const struct selection *selection, code_range_vector *ret);

struct managed_line {
	/* 0 for samples whose line is not known. */
	uint32_t number;
	/* With its indentation, or NULL. It lasts as long as the sources. */
	const char *text;
	uint64_t samples;
	uint64_t period;
};

typedef VECTOR(struct managed_line) managed_line_vector;

/* Fills `ret` in order of number. Long stretches without samples are left out. */
MUST_CHECK struct error *managed_lines_find(struct sources *sources, const struct sums *sums,
					    const struct selection *selection,
					    const struct sampled_range *range,
					    managed_line_vector *ret);
