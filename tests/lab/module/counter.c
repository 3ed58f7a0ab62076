// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The counters of each CPU: they advance with time, and overflow by timer. */
#include <linux/sched/clock.h>

#include "lab.h"

/* Emulated interrupts are slow. This much time between two lets the program make progress. */
#define MIN_INTERRUPT_GAP_NS 50000
#define MAX_TIMER_NS (3600 * NSEC_PER_SEC)

struct counter {
	struct perf_event *event;
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct counter, counters[MAX_COUNTERS]);

/*
 * A real PMU starts, stops and samples all of its counters at one instant. Here the host may take
 * the CPU away between two of them, so meanwhile they see a clock that stands still.
 */
static DEFINE_PER_CPU(unsigned int, freezes);
static DEFINE_PER_CPU(u64, frozen_ns);

void counters_freeze(struct pmu *pmu)
{
	if (!this_cpu_read(freezes))
		this_cpu_write(frozen_ns, local_clock());
	this_cpu_inc(freezes);
}

void counters_thaw(struct pmu *pmu)
{
	this_cpu_dec(freezes);
}

static struct counter *counter_at(unsigned int index)
{
	return this_cpu_ptr(&counters[index]);
}

static bool is_stopped(const struct perf_event *event)
{
	return event->hw.state & PERF_HES_STOPPED;
}

/* Scaling the clock, rather than each interval, loses nothing to rounding. */
static u64 free_running_count(const struct perf_event *event)
{
	if (!settings.counting)
		return 0;
	u64 now_ns = this_cpu_read(freezes) ? this_cpu_read(frozen_ns) : local_clock();
	return mul_u64_u32_div(now_ns, event_model_of(event)->per_us, NSEC_PER_USEC);
}

static void update_count(struct perf_event *event)
{
	if (is_stopped(event))
		return;
	u64 now = free_running_count(event);
	u64 delta = now - local64_xchg(&event->hw.prev_count, now);
	local64_add(delta, &event->count);
	local64_sub(delta, &event->hw.period_left);
}

void counter_read(struct perf_event *event)
{
	if (batch_takes(event))
		batch_drain();
	update_count(event);
}

static void reload(struct perf_event *event)
{
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

static void arm_timer(struct perf_event *event, u64 min_delay_ns)
{
	if (!is_sampling_event(event) || !settings.interrupts ||
	    (event->attr.precise_ip && !settings.precise_interrupts))
		return;
	u64 left = clamp_t(s64, local64_read(&event->hw.period_left), 0, MAX_TIMER_NS);
	u64 delay_ns = left * NSEC_PER_USEC / event_model_of(event)->per_us;
	interrupt_timer_start(&counter_at(event->hw.idx)->timer, max(delay_ns, min_delay_ns));
}

void counter_start(struct perf_event *event, int flags)
{
	/* The kernel asks for a new period by clearing what is left of the old one. */
	if (!local64_read(&event->hw.period_left))
		reload(event);
	event->hw.state = 0;
	local64_set(&event->hw.prev_count, free_running_count(event));
	arm_timer(event, 0);
	perf_event_update_userpage(event);
}

void counter_stop(struct perf_event *event, int flags)
{
	counter_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	/* This also runs inside the timer, where hrtimer_cancel() would wait for itself. */
	hrtimer_try_to_cancel(&counter_at(event->hw.idx)->timer);
}

int counter_add(struct perf_event *event, int flags)
{
	for (unsigned int i = 0; i < settings.counters; i++) {
		if (counter_at(i)->event)
			continue;
		counter_at(i)->event = event;
		event->hw.idx = i;
		event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
		if (flags & PERF_EF_START)
			counter_start(event, PERF_EF_RELOAD);
		return 0;
	}
	return -EAGAIN;
}

void counter_del(struct perf_event *event, int flags)
{
	counter_stop(event, PERF_EF_UPDATE);
	counter_at(event->hw.idx)->event = NULL;
	perf_event_update_userpage(event);
}

static unsigned int position_in_group(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;
	unsigned int position = 0;
	if (event == leader)
		return 0;
	for_each_sibling_event(sibling, leader) {
		position++;
		if (sibling == event)
			break;
	}
	return position;
}

/* Auto counter reload: bit n of acr_mask restarts the period when member n overflows. */
static void reload_dependents(struct perf_event *cause)
{
	unsigned int position = position_in_group(cause);
	for (unsigned int i = 0; i < settings.counters && position < 64; i++) {
		struct perf_event *event = counter_at(i)->event;
		if (!event || event == cause || event->group_leader != cause->group_leader ||
		    is_stopped(event) || !(event->attr.config2 & BIT_ULL(position)))
			continue;
		update_count(event);
		reload(event);
		arm_timer(event, MIN_INTERRUPT_GAP_NS);
		journal_add(TOTAL_RELOADS, 1);
	}
}

static enum hrtimer_restart counter_overflow(struct hrtimer *timer)
{
	struct perf_event *event = container_of(timer, struct counter, timer)->event;
	u64 period = event->hw.last_period;

	counters_freeze(event->pmu);
	/* A late interrupt shortens the next period, unless a whole one was missed. */
	update_count(event);
	event->hw.last_period = event->hw.sample_period;
	if (local64_add_return(event->hw.sample_period, &event->hw.period_left) <= 0)
		reload(event);
	if (settings.acr)
		reload_dependents(event);

	bool is_throttled = sample_deliver(event, period);
	counters_thaw(event->pmu);
	if (is_throttled) {
		journal_add(TOTAL_THROTTLES, 1);
		counter_stop(event, 0);
	} else if (!is_stopped(event)) {
		update_count(event);
		arm_timer(event, MIN_INTERRUPT_GAP_NS);
	}
	return HRTIMER_NORESTART;
}

void counters_init(void)
{
	int cpu;
	for_each_possible_cpu(cpu) {
		for (unsigned int i = 0; i < MAX_COUNTERS; i++)
			interrupt_timer_init(&per_cpu(counters[i], cpu).timer, counter_overflow);
	}
}
