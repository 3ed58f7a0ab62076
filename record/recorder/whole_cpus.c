#include "record/recorder/whole_cpus.h"

#include "format/kernel/record.h"
#include "record/opening/cycle_codes.h"
#include "record/pmu/attr_kinds.h"
#include "record/pmu/machine.h"

/*
 * A task that ends loses less than one sample for each CPU that it ran on. So with more samples for
 * each exit than this, only about 2% are missing; and a few exits cost only a few samples.
 */
#define SAMPLES_PER_EXIT 50
#define FEWEST_EXITS 16
/* The snapshots a second that may be taken of other programs, only to be thrown away. */
#define MOST_WASTED_STACKS 32000

bool event_samples_time(const struct event *event)
{
	return (attr_is_clock(&event->attr) || event_is_cycles(event)) &&
	       event->attr.sample_period && !event->attr.aux_output &&
	       ring_role_of(event) == RING_SAMPLES;
}

/* A group's counts would be those of the CPU, and no longer those of the thread. */
static bool can_be_replaced(const struct event_list *list, size_t index)
{
	const struct event *event = list->events.items[index];
	return event_samples_time(event) && event_is_leader(event) && !event->sample_read &&
	       event_list_group_size(list, index) == 1;
}

/* At worst every CPU is busy with other programs, whose stacks the rings must carry as well. */
static bool rings_can_keep_up(struct whole_cpus_case recording, const struct perf_attr *attr)
{
	uint64_t frequency = attr->freq ? attr->sample_freq : NS_PER_SECOND / attr->sample_period;
	return !plan_has_large_samples(recording.plan) ||
	       frequency * recording.target->cpus.count <= MOST_WASTED_STACKS;
}

static bool is_suitable(struct whole_cpus_case recording)
{
	const struct record_options *options = recording.options;
	/* Other programs' samples would push the target's history out of the rings. */
	if (!recording.target->inherit || options->own_tasks_only || history_is_in_rings(options))
		return false;
	const struct event_list *list = &recording.plan->sampling;
	bool has_any = false;
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event *event = list->events.items[i];
		if (!event_samples_time(event))
			continue;
		if (!can_be_replaced(list, i) || !rings_can_keep_up(recording, &event->attr))
			return false;
		has_any = true;
	}
	return has_any;
}

static bool may_sample_whole_cpus(void)
{
	struct privileges privileges;
	privileges_read(&privileges);
	return privileges_allow(&privileges, 0);
}

bool whole_cpus_need_privilege(struct whole_cpus_case recording)
{
	return is_suitable(recording) && !may_sample_whole_cpus();
}

struct error *whole_cpus_open(struct whole_cpus_case recording, struct event_set *sampling)
{
	if (!is_suitable(recording) || !may_sample_whole_cpus())
		return NULL;
	return event_set_add_standby(sampling, &recording.plan->sampling, recording.target->cpus,
				     event_samples_time);
}

static bool is_high(const struct turnover *turnover)
{
	return turnover->exits >= FEWEST_EXITS &&
	       turnover->exits * SAMPLES_PER_EXIT >= turnover->samples;
}

void whole_cpus_watch(struct turnover *turnover, struct span records, struct event_set *set,
		      struct drain *drain, struct ingest *ingest)
{
	if (!set->has_standby || set->on_whole_cpus)
		return;
	struct cursor cur = cursor_of(records);
	for (struct span record; (record = kernel_record_next(&cur)).size;) {
		turnover->samples += record_header(record).type == PERF_RECORD_SAMPLE;
		turnover->exits += record_header(record).type == PERF_RECORD_EXIT;
	}
	if (!is_high(turnover))
		return;
	vector_for_each(opened, &set->opened) {
		if (opened->part == PART_STANDBY)
			ingest_keep_followed_only(ingest, opened->index + 1);
	}
	drain_hand_over(drain, set);
}
