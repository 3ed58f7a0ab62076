#include "report/profile/hierarchy.h"

/* The rows that agree in the keys down to some level. */
struct branch {
	struct histogram_row sum;
	const struct histogram_row *rows;
	size_t count;
};

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;
	return COMPARE(b->sum.period, a->sum.period) ?: COMPARE(a->rows, b->rows);
}

/* `rows` are in the order of their values. The recursion is as deep as there are keys. */
static struct error *add_level(const struct histogram_row *rows, size_t count, size_t level,
			       hierarchy_vector *ret)
{
	AUTO_VECTOR VECTOR(struct branch) branches = { 0 };
	bool is_last = !rows->values[level + 1];
	for (const struct histogram_row *row = rows; row < rows + count; row++) {
		if (row == rows || is_last ||
		    strcmp(row->values[level], row[-1].values[level]) != 0)
			TRY_ALLOC(vector_push(
				&branches, (struct branch){ { .values = row->values }, row, 0 }));
		struct branch *branch = vector_last(&branches);
		branch->count++;
		branch->sum.total_samples = branch->sum.samples += row->samples;
		branch->sum.total_period = branch->sum.period += row->period;
		branch->sum.blocks += row->blocks;
		branch->sum.variance += row->variance;
	}
	vector_sort(&branches, compare_branches);
	vector_for_each(branch, &branches) {
		TRY_ALLOC(vector_push(ret, (struct hierarchy_row){ branch->sum, level }));
		if (!is_last)
			TRY(add_level(branch->rows, branch->count, level + 1, ret));
	}
	return NULL;
}

struct error *hierarchy_make(const struct histogram *histogram, hierarchy_vector *ret)
{
	AUTO_VECTOR VECTOR(struct histogram_row) rows = { 0 };
	vector_for_each(row, &histogram->rows)
		TRY_ALLOC(vector_push(&rows, *row));
	vector_sort(&rows, histogram_compare_values);
	return rows.count && histogram->keys.count ? add_level(rows.items, rows.count, 0, ret)
						   : NULL;
}
