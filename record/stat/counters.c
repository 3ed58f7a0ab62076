#include "record/stat/counters.h"

#include "record/pmu/generic.h"
#include "record/stat/topology.h"
#include "record/target/breakpoints.h"
#include "record/target/proc.h"

static bool needs_log(const struct target *target, enum breakdown breakdown)
{
	return breakdown == BREAKDOWN_THREAD && target->kind == TARGET_COMMAND;
}

static bool splits_tasks_by_cpu(const struct target *target, enum breakdown breakdown)
{
	bool by_cpu = breakdown != BREAKDOWN_NONE && breakdown != BREAKDOWN_THREAD;
	return target_is_tasks(target) &&
	       (by_cpu || target->cpus_chosen || needs_log(target, breakdown));
}

static bool has_pinned_event(const struct plan *plan)
{
	vector_for_each(event, &plan->list.events) {
		if ((*event)->attr.pinned)
			return true;
	}
	return false;
}

/*
 * A task's time on the other core type would pass for time without a counter, and be made up for
 * by scaling. Opening the events for each CPU tells the two apart.
 */
static bool misses_core_type(const struct plan *plan)
{
	vector_for_each(measure, &plan->measures) {
		if (measure->misses_core_type)
			return true;
	}
	return false;
}

struct error *counters_prepare(struct plan *plan, const struct target *target,
			       enum breakdown breakdown)
{
	TRY(breakpoints_find(&plan->list, target));
	bool per_cpu = splits_tasks_by_cpu(target, breakdown);
	bool is_hybrid = plan->list.pmus.core_count > 1;
	/* See use_true_time(). It belongs to no measure. */
	if (per_cpu || (target_is_tasks(target) && (is_hybrid || has_pinned_event(plan))))
		TRY(event_list_parse(&plan->list, "dummy"));
	vector_for_each(item, &plan->list.events) {
		struct event *event = *item;
		target_prepare_event(target, event, true);
		/* Without the log, a new thread's counts would pass for its parent's. */
		if (breakdown == BREAKDOWN_THREAD)
			event->attr.inherit_stat = event->attr.inherit &=
				needs_log(target, breakdown);
	}
	TRY(plan_negotiate(plan, target_trial_scope(target, per_cpu)));
	return needs_log(target, breakdown) ? thread_log_check_kernel((int)target->cpus.items[0])
					    : NULL;
}

static struct error *find_place(const struct target *target, enum breakdown breakdown,
				struct topology *topology, struct counter *counter)
{
	struct event_scope scope = counter->opened.scope;
	struct place_key *place = &counter->place;
	*place = EVERYWHERE;
	vector_for_each(cgroup, &target->cgroups) {
		if (scope.cgroup && scope.pid == cgroup->fd)
			place->cgroup = cgroup->name;
	}
	if (breakdown == BREAKDOWN_CPU)
		place->cpu = scope.cpu;
	if (breakdown == BREAKDOWN_CORE || breakdown == BREAKDOWN_SOCKET) {
		struct cpu_place found;
		TRY(topology_find(topology, scope.cpu, &found));
		place->socket = found.socket;
		place->core = breakdown == BREAKDOWN_CORE ? found.core : NO_NUMBER;
	}
	if (breakdown == BREAKDOWN_THREAD && scope.pid > 0) {
		place->tid = scope.pid;
		struct proc_task task;
		if (TRY_OPTIONAL(proc_load_task(scope.pid, &task)))
			snprintf(counter->comm, sizeof(counter->comm), "%s", task.name);
	}
	return NULL;
}

static struct error *mark_redundant(struct counters *counters, struct topology *topology)
{
	AUTO_MAP struct map seen = { 0 };
	for (size_t i = 0; i < counters->items.count; i++) {
		const struct opened_event *opened = &counters->items.items[i].opened;
		if (!opened->event->per_package || opened->scope.cpu < 0)
			continue;
		struct cpu_place place;
		TRY(topology_find(topology, opened->scope.cpu, &place));
		/* Each die of a package has its own such counter. */
		uint64_t *count =
			map_slot(&seen, map_pair(opened->index, place.socket << 16 | place.die));
		TRY_ALLOC(count);
		counters->items.items[i].redundant = (*count)++ > 0;
	}
	return NULL;
}

struct error *counters_init(struct counters *counters, const struct plan *plan,
			    const struct target *target, enum breakdown breakdown,
			    pid_t command_pid)
{
	*counters = (struct counters){ .plan = plan, .target = target };
	struct event_set_options options = {
		.command_pid = command_pid,
		.per_cpu = splits_tasks_by_cpu(target, breakdown) || misses_core_type(plan),
	};
	AUTO_TOPOLOGY struct topology topology = { 0 };
	TRY(event_set_open(&counters->set, &plan->list, target, &options));
	vector_for_each(opened, &counters->set.opened) {
		TRY_ALLOC(vector_push(&counters->items, (struct counter){ .opened = *opened }));
		TRY(find_place(target, breakdown, &topology, vector_last(&counters->items)));
	}
	if (needs_log(target, breakdown))
		TRY(thread_log_init(&counters->threads, &counters->set, target, command_pid));
	return mark_redundant(counters, &topology);
}

void counters_deinit(struct counters *counters)
{
	thread_log_deinit(&counters->threads);
	event_set_deinit(&counters->set);
	vector_deinit(&counters->items);
}

static void read_counter(struct counter *counter)
{
	const struct opened_event *opened = &counter->opened;
	struct event_reading raw;
	if (!opened_event_read(opened, &raw)) {
		counter->added = READING_MISSED;
		return;
	}
	struct reading total = { raw.value, raw.time_enabled, raw.time_running };
	counter->added = reading_since(total, counter->total);
	counter->total = total;
	if (opened->event->snapshot)
		counter->added.value = total.value;
}

/* Gives each thread that has exited its own counter. What remains is the first thread's. */
static struct error *split_off_threads(struct counters *counters)
{
	TRY(thread_log_finish(&counters->threads));
	vector_for_each(logged, &counters->threads.rings) {
		struct reading *rest = &counters->items.items[logged->item].added;
		*rest = reading_since(*rest, logged->exited);
	}
	vector_for_each(ended, &counters->threads.exits) {
		struct counter part = counters->items.items[ended->item];
		part.added = ended->reading;
		part.place.tid = part.opened.scope.pid = (pid_t)ended->tid;
		TRY_ALLOC(vector_push(&counters->items, part));
	}
	vector_for_each(counter, &counters->items)
		snprintf(counter->comm, sizeof(counter->comm), "%s",
			 thread_log_name(&counters->threads, counter->place.tid));
	return NULL;
}

static bool follows_task(const struct opened_event *opened)
{
	return opened->scope.pid > 0 && !opened->scope.cgroup;
}

static bool has_false_time(const struct counter *counter)
{
	const struct opened_event *opened = &counter->opened;
	return follows_task(opened) && !counter->redundant &&
	       (opened->scope.cpu >= 0 || opened->event->leader->attr.pinned);
}

/* With the log, a thread's CPUs have been joined already. */
static uint64_t time_key(const struct counters *counters, const struct counter *counter)
{
	struct event_scope scope = counter->opened.scope;
	return map_pair(scope.pid, counters->threads.rings.count ? 0 : scope.cpu);
}

/*
 * A task's event on one CPU is enabled whenever the task runs anywhere, which would look like
 * multiplexing. A pinned event that finds no counter stops its clock, which would look like a full
 * count. The dummy event needs no counter, so its running time is the true time for both.
 */
static struct error *use_true_time(struct counters *counters)
{
	const struct event_list *list = &counters->plan->list;
	AUTO_MAP struct map times = { 0 };
	vector_for_each(counter, &counters->items) {
		if (follows_task(&counter->opened) && !counter->redundant &&
		    counter->opened.event == *vector_last(&list->events))
			TRY_ALLOC(map_put(&times, time_key(counters, counter),
					  counter->added.running_ns));
	}
	vector_for_each(counter, &counters->items) {
		const struct opened_event *opened = &counter->opened;
		if (!has_false_time(counter))
			continue;
		bool never_waits = attr_needs_no_counter(&opened->event->attr) &&
				   event_is_leader(opened->event) &&
				   event_list_group_size(list, opened->index) == 1;
		counter->added.enabled_ns = never_waits
						    ? counter->added.running_ns
						    : map_get(&times, time_key(counters, counter));
	}
	return NULL;
}

/* Moves what each core type, or for the log each CPU, has of one task into the first reading. */
static struct error *join_shares(struct counters *counters)
{
	AUTO_MAP struct map firsts = { 0 };
	for (size_t i = 0; i < counters->items.count; i++) {
		const struct opened_event *opened = &counters->items.items[i].opened;
		bool is_share = opened->scope.cpu < 0 ? opened->event->cpus.count
						      : counters->threads.rings.count;
		if (!follows_task(opened) || !is_share)
			continue;
		uint64_t *first =
			map_slot(&firsts, map_pair(opened->scope.pid, opened->event->spelling));
		TRY_ALLOC(first);
		struct counter *counter = &counters->items.items[i];
		counter->redundant = *first != 0;
		if (counter->redundant)
			reading_add_share(&counters->items.items[*first - 1].added, counter->added);
		else
			*first = i + 1;
	}
	return NULL;
}

static bool is_whole_machine(const struct target *target)
{
	return target->kind == TARGET_CPUS && !target->cpus_chosen;
}

struct error *counters_read(struct counters *counters, struct results *results)
{
	vector_for_each(counter, &counters->items)
		read_counter(counter);
	if (counters->threads.rings.count)
		TRY(split_off_threads(counters));
	TRY(join_shares(counters));
	TRY(use_true_time(counters));

	struct count_place *place = NULL;
	for (size_t i = 0; i < counters->items.count; i++) {
		const struct event *event = counters->items.items[i].opened.event;
		const struct counter *counter = &counters->items.items[i];
		size_t measure;
		if (counter->redundant || !plan_find_measure(counters->plan, event, &measure))
			continue;
		TRY(results_place(results, counter->place, &place));
		memcpy(place->comm, counter->comm, sizeof(place->comm));
		count_sum_add(&place->sums[measure], counter->added, plan_scale_of(event));
		if (event->system_wide && !is_whole_machine(counters->target))
			place->sums[measure].notes |= NOTE_SYSTEM_WIDE;
		/* Reading many CPUs takes a while, so the kernel's own time makes truer rates. */
		if (counters->target->kind == TARGET_CPUS && !reading_missed(counter->added))
			place->seconds_in_this_run =
				(double)counter->added.enabled_ns / NS_PER_SECOND;
	}
	/* Events that are not supported need a place to say so. */
	return place ? NULL : results_place(results, EVERYWHERE, &place);
}
