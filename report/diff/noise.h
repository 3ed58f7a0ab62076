/*
 * Tells a real change in cost from noise. Three things move a function's cost between runs of one
 * program: which instants were sampled; drift, when the machine runs everything slower or faster;
 * and scatter, because that hits some code harder than other code.
 *
 * Sampling noise follows from the counts. Drift and scatter start from an allowance, and are then
 * learnt from the other functions and from repeated runs. A function has changed if it moved both
 * in absolute terms and against the drift that the others show, or else with a whole program that
 * moved further than drift can explain. All of this is done on logarithms of ratios.
 */
#pragma once

#include "report/diff/diff_rows.h"

struct noise_model {
	size_t runs[DIFF_SIDES];
	/* The largest drift, and scatter, to expect between two runs; 0.1 is 10%. */
	double drift;
	double scatter;
	/*
	 * Functions that move more unevenly than this have really changed, however many they are.
	 */
	double most_scatter;
};

/* Sets the verdict of the total and of each row. */
MUST_CHECK struct error *noise_judge(const struct noise_model *model, struct diff_event *event);
