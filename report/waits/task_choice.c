#include "report/waits/task_choice.h"

#include "report/warnings/choice_warnings.h"

static bool filters_samples(const struct filter *filter)
{
	return filter->columns & ~(BIT(COLUMN_THREAD) | BIT(COLUMN_TIME)) || filter->labels_reject;
}

struct error *tasks_choose(const struct task_timeline *timeline, bool_vector *ret)
{
	const struct filter *filter = &timeline->input->filter;
	AUTO_SUMS struct sums sums = { 0 };
	AUTO_MAP struct map sampled = { 0 };
	if (filters_samples(filter))
		TRY(sums_add(&sums, timeline->input));
	vector_for_each(sum, &sums.all)
		TRY_ALLOC(map_put(&sampled, task_timeline_key_of_thread(timeline, sum->key.thread),
				  true));
	ret->count = 0;
	TRY_ALLOC(vector_resize(ret, timeline->tasks.count));
	for (size_t id = 1; id < ret->count; id++) {
		const struct task *task = &timeline->tasks.items[id];
		ret->items[id] = filter_keeps_thread(filter, task->comm, task->pid, task->tid) &&
				 (!filters_samples(filter) || map_get(&sampled, task_key(task))) &&
				 (!filter->times.count || task_wall_ns(task));
	}
	return NULL;
}

struct error *tasks_collect_warnings(const struct task_timeline *timeline, bool chose_any,
				     struct warnings *ret)
{
	TRY(warnings_collect_recorded(ret, timeline->input->trace));
	TRY(warn_of_choice(ret, timeline->input));
	if (timeline->tasks.count <= 1)
		return warnings_add(ret, "not-recorded", "the trace has no record of any thread");
	return warnings_collect_filter(ret, timeline->input, chose_any);
}
