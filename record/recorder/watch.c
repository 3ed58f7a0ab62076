#include "record/recorder/watch.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "format/sources/sleepers.h"
#include "record/target/proc.h"

/* While switches keep being lost, the threads are looked up no more often than this. */
#define CENSUS_INTERVAL_NS (100 * NS_PER_MS)

void watch_set_ingest_options(const struct recording *recording, struct ingest_options *options)
{
	const struct event_plan *plan = &recording->plan;
	const struct target *target = &recording->target;
	options->waits = (struct wait_options){
		.are_thinned = plan->wakeups != NULL,
		.cover_every_task =
			!target->cpus_chosen && (target->inherit || target->kind == TARGET_CPUS),
		.cover_machine = target->kind == TARGET_CPUS,
		/* A hardware trace's decoder needs the records themselves. */
		.drop_switch_records =
			plan->off_cpu && !recording->options->switch_events && !plan->tracer,
	};
	options->command_pid = recording->command_pid;
	options->command_arguments = buffer_span(&recording->command_arguments);
}

struct error *watch_init(struct watch *watch, struct queue *queue, struct drain_options *drain)
{
	const struct recording *recording = watch->recording;
	struct lookout *lookout = &watch->lookout;
	*lookout = (struct lookout){
		.wants_arguments = recording_keeps_arguments(recording),
		/* With -C and no wake-ups, a thread can run elsewhere and sleep again unnoticed. */
		.wants_sleepers = recording->plan.off_cpu &&
				  (recording->plan.wakeups || !recording->target.cpus_chosen),
		.has_reports = recording->plan.wakeups != NULL,
		.has_other_clock = watch->clock->is_perf_clock,
	};
	drain->thins_wait_stacks = !recording->plan.wakeups;
	/* With another namespace's /proc, a number would name some other task. */
	if ((!lookout->wants_arguments && !lookout->wants_sleepers) ||
	    error_discard(proc_check_numbering()))
		return NULL;
	TRY(inspector_create(queue, drain->budget, recording->python.sleepers,
			     &lookout->inspector));
	drain->observer = lookout_observer(lookout);
	if (lookout->wants_sleepers)
		drain->visit_ms = LOOKOUT_INTERVAL_MS;
	return NULL;
}

void watch_deinit(struct watch *watch)
{
	inspector_destroy(watch->lookout.inspector);
	lookout_deinit(&watch->lookout);
	buffer_deinit(&watch->scratch);
}

static uint64_t now_on_trace_clock(const struct watch *watch)
{
	return trace_clock_at(watch->clock, clock_now_ns(CLOCK_MONOTONIC));
}

/* `time_ns` must not be later than the reading, so that any switch since then overrides it. */
static struct error *look_up_thread(struct watch *watch, uint32_t tid, uint64_t time_ns)
{
	struct proc_task task;
	if (!proc_read_task(tid, &task) || !strchr("RSDTtI", task.state))
		return NULL;
	bool is_blocked = task.state != 'R';
	const struct wakeups *wakeups = watch->recording->plan.wakeups;
	if (is_blocked && wakeups)
		wakeups_watch(wakeups, tid, clock_now_ns(CLOCK_MONOTONIC));
	if (is_blocked)
		inspector_ask(watch->lookout.inspector,
			      (struct question){ ASK_WHERE_ASLEEP, .id = tid });
	struct task_change change = { is_blocked ? CHANGE_FOUND_BLOCKED : CHANGE_FOUND_RUNNING,
				      task.pid, tid, TRACE_NONE, .time_ns = time_ns };
	return ingest_push_change(watch->ingest, &change);
}

/* Each thread is stamped with `start_ns` or, if that is 0, with the time at which it is read. */
static struct error *take_census(struct watch *watch, uint64_t start_ns)
{
	const struct target *target = &watch->recording->target;
	/* With -C, a thread's wake-up on another CPU would go unseen. */
	if (!watch->lookout.inspector || target->cpus_chosen)
		return NULL;
	AUTO_VECTOR u32_vector tids = { 0 };
	TRY(ingest_list_recorded_threads(watch->ingest, &tids));
	vector_for_each(id, &target->ids) {
		if (target->kind == TARGET_THREADS)
			TRY_ALLOC(vector_push(&tids, *id));
		else if (target->inherit || start_ns)
			TRY_OPTIONAL(proc_list_threads(*id, &tids));
	}
	vector_sort(&tids, compare_u32);
	vector_for_each(tid, &tids) {
		if (tid == tids.items || tid[0] != tid[-1])
			TRY(look_up_thread(watch, *tid, start_ns ?: now_on_trace_clock(watch)));
	}
	return NULL;
}

static struct error *push_mark(struct watch *watch, enum change_kind kind, uint64_t time_ns,
			       uint64_t until_ns)
{
	struct task_change change = { kind, .time_ns = time_ns, .until_ns = until_ns };
	return ingest_push_change(watch->ingest, &change);
}

struct error *watch_start(struct watch *watch, uint64_t time_ns)
{
	if (!watch->recording->plan.off_cpu)
		return NULL;
	return watch->recording->options->delay_ns ? push_mark(watch, CHANGE_PAUSE, time_ns, 0)
						   : take_census(watch, time_ns);
}

struct error *watch_take_answer(struct watch *watch, enum entry_kind kind, struct span body)
{
	struct cursor cur = cursor_of(body);
	if (kind == ENTRY_SLEEPER) {
		struct sleeper sleeper = CURSOR_READ(&cur, struct sleeper);
		sleeper.start_ns = trace_clock_at(watch->clock, sleeper.start_ns);
		sleeper.end_ns = trace_clock_at(watch->clock, sleeper.end_ns);
		return sleepers_push(watch->ingest, &sleeper, cursor_rest(&cur), &watch->scratch);
	}
	struct arguments_entry entry = CURSOR_READ(&cur, struct arguments_entry);
	struct task_change change = { CHANGE_ARGUMENTS, entry.pid,
				      .time_ns = trace_clock_at(watch->clock, entry.time_ns),
				      .arguments = { cursor_rest(&cur), entry.began_ns } };
	return ingest_push_change(watch->ingest, &change);
}

struct error *watch_end_round(struct watch *watch, const struct round *round)
{
	TRY(ingest_tally(watch->ingest, TALLY_LOST_SWITCHES, 0, round->dropped_switches));
	if (!watch->recording->plan.off_cpu)
		return NULL;
	const struct trace_clock *clock = watch->clock;
	if (round->paused_ns)
		TRY(push_mark(watch, CHANGE_PAUSE, trace_clock_at(clock, round->paused_ns), 0));
	if (round->resumed_ns)
		TRY(push_mark(watch, CHANGE_RESUME, trace_clock_at(clock, round->resumed_ns), 0));
	if (round->gap_start_ns)
		TRY(push_mark(watch, CHANGE_GAP, trace_clock_at(clock, round->gap_start_ns),
			      trace_clock_at(clock, round->gap_end_ns)));
	watch->needs_census |= round->gap_start_ns != 0;
	bool is_due =
		watch->needs_census && round->time_ns >= watch->census_ns + CENSUS_INTERVAL_NS;
	if (round->last || !(is_due || round->resumed_ns))
		return NULL;
	watch->needs_census = false;
	watch->census_ns = round->time_ns;
	return take_census(watch, 0);
}

struct error *watch_audit(struct watch *watch, struct metadata *closing)
{
	struct inspector *inspector = watch->lookout.inspector;
	uint64_t refusals = inspector ? inspector_refusals(inspector) : 0;
	if (!refusals)
		return NULL;
	return metadata_notice(closing, NOTICE_WARNING,
			       "the kernel refused to show where a sleeping thread is (%s time%s)\n"
			       "that takes the right to trace it, which the program or "
			       "kernel.yama.ptrace_scope can withhold: use sudo",
			       text_of_count(refusals).text, refusals == 1 ? "" : "s");
}
