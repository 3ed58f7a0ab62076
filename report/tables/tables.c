#include "report/tables/tables.h"

#include "report/calls/durations_view.h"
#include "report/metrics/metric_output.h"
#include "report/sharing/sharing_view.h"
#include "report/tables/types.h"
#include "report/waits/views.h"

/* In the order in which they are shown, after the waits. */
static struct error *(*const tabulators[])(struct input *input, struct view_table *ret) = {
	metrics_tabulate,   locks_tabulate,   sharing_tabulate,	  types_tabulate,
	durations_tabulate, threads_tabulate, processes_tabulate,
};

void view_tables_deinit(struct view_tables *tables)
{
	vector_for_each(table, &tables->all)
		view_table_deinit(table);
	vector_deinit(&tables->all);
}

/* Moves the table into the list, unless it is empty. */
static struct error *take_table(struct view_tables *tables, struct view_table *table)
{
	TRY(view_table_check(table));
	if (!table->rows.count)
		return NULL;
	TRY_ALLOC(vector_push(&tables->all, *table));
	*table = (struct view_table){ 0 };
	return NULL;
}

struct error *view_tables_collect(struct input *input, struct view_tables *ret)
{
	/* They are made from single samples. */
	if (input_is_summed(input))
		return NULL;
	AUTO_VIEW_TABLE struct view_table waits = { 0 }, longest = { 0 };
	TRY(waits_tabulate(input, &waits, &longest));
	TRY(take_table(ret, &waits));
	TRY(take_table(ret, &longest));
	for (size_t i = 0; i < ARRAY_SIZE(tabulators); i++) {
		AUTO_VIEW_TABLE struct view_table table = { 0 };
		TRY(tabulators[i](input, &table));
		TRY(take_table(ret, &table));
	}
	return NULL;
}
