#include "format/ingest/cpu_tasks.h"

/* No kernel has more, so a higher number is TRACE_NONE or damaged. */
#define MOST_CPUS 65536

struct error *cpu_tasks_apply(cpu_task_vector *tasks, const struct task_change *change)
{
	bool is_switch = change->kind == CHANGE_RUN;
	if ((!is_switch && change->record.type != PERF_RECORD_ITRACE_START) ||
	    change->cpu >= MOST_CPUS)
		return NULL;
	if (change->cpu >= tasks->count)
		TRY_ALLOC(vector_resize(tasks, change->cpu + 1));
	struct cpu_task *task = &tasks->items[change->cpu];
	if (!task->is_known || task->tid != change->tid)
		task->since_ns = change->time_ns;
	task->is_known = true;
	task->follows_switches |= is_switch;
	task->pid = change->pid;
	task->tid = change->tid;
	return NULL;
}
