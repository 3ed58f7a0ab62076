/* A table as an outline: the values of its first key, under each those of the second, and so on. */
#pragma once

#include "report/aggregate/histogram.h"

struct hierarchy_row {
	/* Of its `values`, those up to `level` hold. It has no members. */
	struct histogram_row sum;
	size_t level;
};

typedef VECTOR(struct hierarchy_row) hierarchy_vector;

/* Appends the outline, heaviest first at each level. The histogram is one without children. */
MUST_CHECK struct error *hierarchy_make(const struct histogram *histogram, hierarchy_vector *ret);
