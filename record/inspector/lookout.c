#include "record/inspector/lookout.h"

#include "format/kernel/wait_report.h"

/*
 * With the drain's interval on top, these leave time to read a wait before it is LONG_WAIT_NS old.
 */
#define SLEEPER_AGE_NS (2 * NS_PER_MS)
#define THINNED_SLEEPER_AGE_NS (5 * NS_PER_MS)
/* A wait that was reported has its stack already, unless a full ring has lost that. */
#define REPORTED_DELAY_NS (15 * NS_PER_MS)
/* At most 3,000 sleepers are read in a second, or a second's worth at once. */
#define SLEEPER_COST_NS (NS_PER_SECOND / 3000)
#define SLEEPER_BURST_NS NS_PER_SECOND
/* A new process that has not called exec by then is taken to run its parent's program. */
#define FORK_PATIENCE_NS (50 * NS_PER_MS)

void lookout_deinit(struct lookout *lookout)
{
	map_deinit(&lookout->blocked);
	vector_deinit(&lookout->due);
}

static void see_switch(struct lookout *lookout, const struct kernel_record *record)
{
	const struct record_origin *origin = &record->origin;
	uint16_t way =
		record->misc & (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	bool is_reported = lookout->reported_tid == origin->tid;
	lookout->reported_tid = 0;
	if (origin->tid == 0 || origin->tid == UINT32_MAX ||
	    map_get(&lookout->blocked, origin->tid) >> 1 > origin->time_ns)
		return;
	uint64_t value = origin->time_ns << 1 | is_reported;
	if (way != PERF_RECORD_MISC_SWITCH_OUT || !map_put(&lookout->blocked, origin->tid, value))
		map_remove(&lookout->blocked, origin->tid);
}

static void see_report(struct lookout *lookout, struct span raw)
{
	struct cursor cur = cursor_of(raw);
	struct wait_report report = CURSOR_READ(&cur, struct wait_report);
	if (report.kind == WAIT_REPORT_BLOCK)
		lookout->reported_tid = report.tid;
}

static void see_side_band(struct lookout *lookout, const struct kernel_record *record,
			  uint64_t now_ns)
{
	struct question question = { ASK_ARGUMENTS, .began_ns = record->origin.time_ns };
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		question.id = record->comm.pid;
	} else if (record->type == PERF_RECORD_FORK && record->task.pid == record->task.tid) {
		question.id = record->task.pid;
		question.due_ns = now_ns + FORK_PATIENCE_NS;
	}
	if (question.id && lookout->wants_arguments)
		inspector_ask(lookout->inspector, question);
}

static void see_record(void *context, const struct kernel_record *record, uint64_t now_ns)
{
	struct lookout *lookout = context;
	if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK)
		see_side_band(lookout, record, now_ns);
	else if (record->type == PERF_RECORD_SAMPLE)
		see_report(lookout, record->sample.raw);
	else if (lookout->wants_sleepers)
		see_switch(lookout, record);
}

/* As the allowance runs low, the age rises, so that what is left goes to the longest waits. */
static uint64_t age_to_ask_at(const struct lookout *lookout, uint64_t now_ns)
{
	uint64_t ahead_ns = lookout->spent_until_ns - now_ns, half_ns = SLEEPER_BURST_NS / 2;
	uint64_t usual_ns = lookout->has_reports ? THINNED_SLEEPER_AGE_NS : SLEEPER_AGE_NS;
	return usual_ns + (ahead_ns > half_ns ? (ahead_ns - half_ns) / 4 : 0);
}

static void end_round(void *context, uint64_t now_ns)
{
	struct lookout *lookout = context;
	lookout->spent_until_ns = MAX(lookout->spent_until_ns, now_ns);
	uint64_t age_ns = age_to_ask_at(lookout, now_ns);
	lookout->due.count = 0;
	size_t position = 0;
	for (const struct map_entry *entry; lookout->spent_until_ns < now_ns + SLEEPER_BURST_NS &&
					    (entry = map_next(&lookout->blocked, &position));) {
		uint64_t due_ns =
			(entry->value >> 1) + age_ns + (entry->value & 1 ? REPORTED_DELAY_NS : 0);
		if ((lookout->has_other_clock || due_ns <= now_ns) &&
		    vector_push(&lookout->due, (uint32_t)entry->key))
			lookout->spent_until_ns += SLEEPER_COST_NS;
	}
	vector_for_each(tid, &lookout->due) {
		map_remove(&lookout->blocked, *tid);
		inspector_ask(lookout->inspector,
			      (struct question){ ASK_WHERE_ASLEEP, .id = *tid });
	}
}

struct record_observer lookout_observer(struct lookout *lookout)
{
	return (struct record_observer){ see_record, end_round, lookout };
}
