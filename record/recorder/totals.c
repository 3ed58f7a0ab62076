#include "record/recorder/totals.h"

struct thread_time {
	pid_t tid;
	uint64_t enabled_ns;
};

/*
 * A thread's event is enabled on every CPU at once, and so that time counts only once. The longest
 * is taken, since the kernel leaves out children's time on a CPU that they never ran on.
 */
static uint64_t more_time_enabled(struct thread_time *last, pid_t tid, uint64_t enabled_ns)
{
	uint64_t counted_ns = last->tid == tid ? last->enabled_ns : 0;
	*last = (struct thread_time){ tid, MAX(counted_ns, enabled_ns) };
	return last->enabled_ns - counted_ns;
}

static struct error *read_totals(const struct recording *recording, event_totals *ret)
{
	size_t count = recording->plan.sampling.events.count;
	bool follows_tasks = target_is_tasks(&recording->target);
	AUTO_FREE struct thread_time *last = calloc(count, sizeof(*last));
	TRY_ALLOC(last && vector_resize(ret, count));
	vector_for_each(opened, &recording->sampling.opened) {
		struct event_reading reading, *total = &ret->items[opened->index];
		if (opened->part == PART_STANDBY || !opened_event_read(opened, &reading))
			continue;
		total->value += reading.value;
		total->time_running += reading.time_running;
		if (follows_tasks)
			reading.time_enabled = more_time_enabled(
				&last[opened->index], opened->scope.pid, reading.time_enabled);
		total->time_enabled += reading.time_enabled;
	}
	return NULL;
}

/*
 * Events on whole CPUs count other programs as well. So once they have taken over, the target's
 * count is the sum of its samples' periods, and its times grow in proportion.
 */
static void extend_by_samples(const struct recording *recording, const struct ingest *ingest,
			      event_totals *totals)
{
	vector_for_each(opened, &recording->sampling.opened) {
		struct event_reading *total = &totals->items[opened->index];
		uint64_t periods = ingest_sample_sum(ingest, opened->index + 1).period;
		if (opened->part != PART_STANDBY || periods <= total->value)
			continue;
		double growth = total->value ? (double)periods / (double)total->value : 1;
		total->time_enabled = (uint64_t)((double)total->time_enabled * growth);
		total->time_running = (uint64_t)((double)total->time_running * growth);
		total->value = periods;
	}
}

static uint64_t rise(uint64_t before, uint64_t after)
{
	return after - MIN(before, after);
}

/*
 * A thread's event is also enabled while the thread is on another type of core, where the event's
 * twin counts. Each gets the share of that time which it ran for.
 */
static uint64_t own_time_enabled(const struct recording *recording, const event_totals *gains,
				 size_t index)
{
	const struct event_list *list = &recording->plan.sampling;
	const struct event *event = list->events.items[index];
	const struct event_reading *own = &gains->items[index];
	if (!target_is_tasks(&recording->target) || !event->cpus.count || event->system_wide)
		return MAX(own->time_enabled, own->time_running);
	uint64_t all_running = 0;
	for (size_t i = 0; i < list->events.count; i++) {
		if (list->events.items[i]->spelling == event->spelling)
			all_running += gains->items[i].time_running;
	}
	double share = all_running ? (double)own->time_running / (double)all_running : 1;
	return MAX((uint64_t)((double)own->time_enabled * share), own->time_running);
}

struct error *totals_update(event_totals *totals, const struct recording *recording,
			    struct ingest *ingest)
{
	AUTO_VECTOR event_totals gains = { 0 };
	TRY(read_totals(recording, &gains));
	if (recording->sampling.on_whole_cpus)
		extend_by_samples(recording, ingest, &gains);
	TRY_ALLOC(vector_resize(totals, gains.count));
	for (size_t i = 0; i < gains.count; i++) {
		struct event_reading before = totals->items[i], now = gains.items[i];
		totals->items[i] = now;
		gains.items[i] = (struct event_reading){
			.value = rise(before.value, now.value),
			.time_enabled = rise(before.time_enabled, now.time_enabled),
			.time_running = rise(before.time_running, now.time_running),
		};
	}
	for (uint32_t i = 0; i < gains.count; i++) {
		/* A flight recorder's count would include the time that it has forgotten. */
		if (!recording->options->overwrite)
			TRY(ingest_tally(ingest, TALLY_COUNT, i + 1, gains.items[i].value));
		TRY(ingest_tally(ingest, TALLY_TIME_ENABLED, i + 1,
				 own_time_enabled(recording, &gains, i)));
		TRY(ingest_tally(ingest, TALLY_TIME_RUNNING, i + 1, gains.items[i].time_running));
	}
	return NULL;
}
