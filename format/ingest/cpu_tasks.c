#include "format/ingest/cpu_tasks.h"

/* No kernel has more, so a higher number is TRACE_NONE or damaged. */
#define MOST_CPUS 65536
/* A traced CPU remembers at least half as many switches. */
#define MOST_TASKS 32768

void cpu_tasks_deinit(cpu_history_vector *cpus)
{
	vector_for_each(cpu, cpus)
		vector_deinit(&cpu->tasks);
	vector_deinit(cpus);
}

struct error *cpu_tasks_apply(cpu_history_vector *cpus, const struct task_change *change)
{
	bool is_switch = change->kind == CHANGE_RUN;
	if ((!is_switch && change->record.type != PERF_RECORD_ITRACE_START) ||
	    change->cpu >= MOST_CPUS)
		return NULL;
	if (change->cpu >= cpus->count)
		TRY_ALLOC(vector_resize(cpus, change->cpu + 1));
	struct cpu_history *cpu = &cpus->items[change->cpu];
	cpu->is_traced |= !is_switch;
	struct cpu_task last =
		cpu->tasks.count ? *vector_last(&cpu->tasks) : (struct cpu_task){ 0 };
	struct cpu_task task = { .is_known = true,
				 .is_from_switch = is_switch || last.is_from_switch,
				 .pid = change->pid,
				 .tid = change->tid,
				 .since_ns = MAX(change->time_ns, last.since_ns) };
	if (last.is_known && last.tid == task.tid) {
		task.since_ns = last.since_ns;
		cpu->tasks.count--;
	}
	if (!cpu->is_traced)
		cpu->tasks.count = 0;
	if (cpu->tasks.count == MOST_TASKS)
		TRY_ALLOC(vector_splice(&cpu->tasks, 0, MOST_TASKS / 2, 0));
	TRY_ALLOC(vector_push(&cpu->tasks, task));
	return NULL;
}

struct cpu_task cpu_tasks_find(const cpu_history_vector *cpus, uint32_t cpu, uint64_t time_ns)
{
	if (cpu >= cpus->count)
		return (struct cpu_task){ 0 };
	const struct cpu_history *history = &cpus->items[cpu];
	size_t end = vector_upper_bound(&history->tasks, since_ns, time_ns);
	return end ? history->tasks.items[end - 1] : (struct cpu_task){ 0 };
}

struct error *cpu_tasks_restate(const cpu_history_vector *cpus, struct trace_writer *writer)
{
	vector_for_each(cpu, cpus) {
		if (!cpu->is_traced || !cpu->tasks.count)
			continue;
		const struct cpu_task *task = vector_last(&cpu->tasks);
		const uint32_t body[] = { task->pid, task->tid };
		struct trace_record row = { .type = PERF_RECORD_ITRACE_START,
					    .pid = task->pid,
					    .tid = task->tid,
					    .cpu = cpu - cpus->items,
					    .time_ns = task->since_ns,
					    .body = span_of(body, sizeof(body)) };
		TRY(trace_writer_add(writer, TRACE_RECORDS, &row, NULL));
	}
	return NULL;
}
