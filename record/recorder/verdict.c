#include "record/recorder/verdict.h"

#include "common/text.h"
#include "record/events/cycles.h"
#include "record/events/generic.h"

/* With less than this, or with fewer samples to expect, a shortfall may be chance. */
#define SHORTEST_JUDGED_TIME_NS (50 * NS_PER_MS)
#define FEWEST_EXPECTED_SAMPLES 50
#define SHORTEST_RELIABLE_PERIOD_NS 50000

struct judge {
	const struct recording *recording;
	const struct drain *drain;
	const struct ending *ending;
	struct ingest *ingest;
	struct heading *closing;
	/* By the event's index. */
	struct event_reading *totals;
};

/* The kernel writes a LOST record only with the next record that fits, and there may be none. */
static struct error *tally_unreported_losses(const struct judge *judge,
					     const struct channel *channel)
{
	uint64_t lost = 0;
	vector_for_each(source, &channel->sources) {
		struct event_reading reading;
		lost += opened_event_read(*source, &reading) ? reading.lost : 0;
	}
	if (channel->ring.backward || lost <= channel->reported_lost)
		return NULL;
	lost -= channel->reported_lost;
	if (channel->role == RING_SIDE_BAND)
		return ingest_tally(judge->ingest, TALLY_LOST_SIDE_BAND, 0, lost);
	return ingest_tally(judge->ingest, channel->ended_full ? TALLY_LOST_RING : TALLY_MISSED,
			    channel->sources.items[0]->index + 1, lost);
}

static struct error *tally_totals(const struct judge *judge)
{
	const struct recording *recording = judge->recording;
	bool follows_tasks = target_is_tasks(&recording->target);
	/* A thread's event is enabled on every CPU at once, and so that time counts only once. */
	AUTO_FREE pid_t *last_thread = calloc(recording->plan.sampling.events.count, sizeof(pid_t));
	TRY_ALLOC(last_thread);
	vector_for_each(opened, &recording->sampling.opened) {
		struct event_reading reading, *total = &judge->totals[opened->index];
		if (!opened_event_read(opened, &reading))
			continue;
		total->value += reading.value;
		total->time_running += reading.time_running;
		if (!follows_tasks || last_thread[opened->index] != opened->scope.pid)
			total->time_enabled += reading.time_enabled;
		last_thread[opened->index] = opened->scope.pid;
	}
	for (uint32_t i = 0; i < recording->plan.sampling.events.count; i++) {
		struct event_reading *total = &judge->totals[i];
		total->time_enabled = MAX(total->time_enabled, total->time_running);
		TRY(ingest_tally(judge->ingest, TALLY_COUNT, i + 1, total->value));
		TRY(ingest_tally(judge->ingest, TALLY_TIME_ENABLED, i + 1, total->time_enabled));
		TRY(ingest_tally(judge->ingest, TALLY_TIME_RUNNING, i + 1, total->time_running));
	}
	return NULL;
}

static uint64_t time_in_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static bool usage_is_the_targets(const struct judge *judge)
{
	const struct target *target = &judge->recording->target;
	return target->kind == TARGET_COMMAND && judge->ending->command_ended &&
	       !judge->ending->was_paused;
}

/* The CPU time that an event should have seen, or 0 if that is not known. */
static uint64_t time_to_cover(const struct judge *judge, uint32_t index)
{
	const struct perf_attr *attr = &judge->recording->plan.sampling.events.items[index]->attr;
	uint64_t running_ns = judge->totals[index].time_running;
	if (!attr->exclude_kernel && !attr->exclude_user)
		return running_ns;
	if (!usage_is_the_targets(judge))
		return 0;
	const struct rusage *usage = &judge->ending->usage;
	uint64_t used_ns = time_in_ns(attr->exclude_user ? usage->ru_stime : usage->ru_utime);
	return MIN(used_ns, running_ns);
}

static struct error *check_coverage(const struct judge *judge, uint32_t index, uint64_t lost)
{
	const struct event *event = judge->recording->plan.sampling.events.items[index];
	const struct perf_attr *attr = &event->attr;
	bool is_clock = attr_is_clock(attr);
	if (!target_is_tasks(&judge->recording->target) ||
	    !(is_clock || (attr->freq && event_is_cycles(event))))
		return NULL;
	uint64_t period_ns = attr->freq ? NS_PER_SECOND / attr->sample_freq : attr->sample_period;
	struct samples_seen seen = drain_samples_seen(judge->drain, index);
	/* Some kernels add the timer ticks that they missed to the next sample's period. */
	uint64_t covered_ns = (is_clock ? seen.period : seen.count * period_ns) + lost * period_ns;
	uint64_t used_ns = time_to_cover(judge, index);
	if (used_ns < MAX(SHORTEST_JUDGED_TIME_NS, FEWEST_EXPECTED_SAMPLES * period_ns) ||
	    covered_ns >= used_ns / 2)
		return NULL;
	return heading_notice(
		judge->closing, NOTICE_WARNING,
		"the samples of %s cover only %.0f%% of the %s of CPU time used\n%s", event->name,
		100.0 * (double)covered_ns / (double)used_ns, text_of_duration(used_ns).text,
		period_ns < SHORTEST_RELIABLE_PERIOD_NS
			? "the machine does not keep up with this rate: lower it"
			: "threads that run for less than one period get no sample: raise -F, or "
			  "use -a");
}

static bool should_have_interrupted(const struct event *event, const struct event_reading *total)
{
	/* In frequency mode the kernel starts with a period of 1. */
	uint64_t period = event->attr.freq ? 1000 : event->attr.sample_period;
	return event->pmu && event->pmu->is_core &&
	       total->time_running >= SHORTEST_JUDGED_TIME_NS &&
	       total->value / period >= FEWEST_EXPECTED_SAMPLES;
}

static struct error *check_event(const struct judge *judge, uint32_t index, uint64_t lost)
{
	const struct event *event = judge->recording->plan.sampling.events.items[index];
	const struct event_reading *total = &judge->totals[index];
	if (ring_role_of(event) != RING_SAMPLES || event->attr.sample_period == 0 ||
	    event->attr.aux_output)
		return NULL;
	if (total->time_running == 0 && total->time_enabled >= SHORTEST_JUDGED_TIME_NS &&
	    event->cpus.count == 0)
		return heading_notice(
			judge->closing, NOTICE_WARNING,
			"%s never got a counter\nanother user of the PMU, such as the "
			"NMI watchdog, may hold one that its group needs",
			event->name);
	uint64_t samples = drain_samples_seen(judge->drain, index).count + lost;
	if (samples == 0 && should_have_interrupted(event, total))
		return heading_notice(
			judge->closing, NOTICE_WARNING,
			"%s counted %s events, but the PMU never interrupted to take "
			"a sample\nthis is usual in virtual machines: use -e cpu-clock",
			event->name, text_of_count(total->value).text);
	return check_coverage(judge, index, lost);
}

struct error *verdict_give(const struct recording *recording, const struct drain *drain,
			   const struct ending *ending, struct ingest *ingest,
			   struct heading *closing)
{
	size_t event_count = recording->plan.sampling.events.count;
	AUTO_FREE struct event_reading *totals = calloc(event_count, sizeof(*totals));
	TRY_ALLOC(totals);
	struct judge judge = { recording, drain, ending, ingest, closing, totals };
	vector_for_each(channel, &recording->rings.channels)
		TRY(tally_unreported_losses(&judge, channel));
	if (ending->command_ended)
		TRY(heading_property(closing, PROPERTY_EXIT_STATUS, "%d", ending->status));
	/* Totals of the whole run say nothing about a trace that has only a part of it. */
	if (recording->options->overwrite || recording->options->rotation.enabled)
		return NULL;

	TRY(tally_totals(&judge));
	if (usage_is_the_targets(&judge)) {
		TRY(ingest_tally(ingest, TALLY_USER_TIME, 0, time_in_ns(ending->usage.ru_utime)));
		TRY(ingest_tally(ingest, TALLY_SYSTEM_TIME, 0, time_in_ns(ending->usage.ru_stime)));
		TRY(ingest_tally(ingest, TALLY_PREEMPTIONS, 0, ending->usage.ru_nivcsw));
	}
	/* Losses and throttling have warnings of their own. */
	struct ingest_progress progress = ingest_progress(ingest);
	for (uint32_t i = 0; i < event_count && progress.throttles == 0; i++)
		TRY(check_event(&judge, i, progress.lost_samples));
	return NULL;
}
