#include "record/recorder/audit.h"

#include "common/base/text.h"
#include "record/opening/cycles.h"
#include "record/pmu/generic.h"

/* With less than this, or with fewer samples to expect, a shortfall may be chance. */
#define SHORTEST_JUDGED_TIME_NS (50 * NS_PER_MS)
#define FEWEST_EXPECTED_SAMPLES 50

struct auditor {
	const struct recording *recording;
	const struct ending *ending;
	struct ingest *ingest;
	struct metadata *closing;
	/* By the event's index. */
	const struct event_reading *totals;
};

/* The kernel writes a LOST record only with the next record that fits, and there may be none. */
static struct error *tally_unreported_losses(const struct auditor *auditor,
					     const struct channel *channel)
{
	uint64_t lost = 0;
	vector_for_each(source, &channel->sources) {
		struct event_reading reading;
		lost += opened_event_read(*source, &reading) ? reading.lost : 0;
	}
	if (channel->ring.backward || channel->role == RING_WAIT_STACKS ||
	    lost <= channel->reported_lost)
		return NULL;
	lost -= channel->reported_lost;
	if (channel->role == RING_SWITCHES)
		return ingest_tally(auditor->ingest, TALLY_LOST_SWITCHES, 0, lost);
	if (channel->role == RING_SIDE_BAND)
		return ingest_tally(auditor->ingest, TALLY_LOST_SIDE_BAND, 0, lost);
	return ingest_tally(auditor->ingest, channel->ended_full ? TALLY_LOST_RING : TALLY_MISSED,
			    channel->sources.items[0]->index + 1, lost);
}

static uint64_t time_in_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static bool usage_is_the_targets(const struct auditor *auditor)
{
	const struct target *target = &auditor->recording->target;
	return target->kind == TARGET_COMMAND && auditor->ending->command_ended &&
	       !auditor->ending->was_paused;
}

/* The CPU time that an event should have seen, or 0 if that is not known. */
static uint64_t time_to_cover(const struct auditor *auditor, uint32_t index)
{
	const struct perf_attr *attr = &auditor->recording->plan.sampling.events.items[index]->attr;
	uint64_t running_ns = auditor->totals[index].time_running;
	if (!attr->exclude_kernel && !attr->exclude_user)
		return running_ns;
	if (!usage_is_the_targets(auditor))
		return 0;
	const struct rusage *usage = &auditor->ending->usage;
	uint64_t used_ns = time_in_ns(attr->exclude_user ? usage->ru_stime : usage->ru_utime);
	return MIN(used_ns, running_ns);
}

/* The time that one period of a timer or of cycles takes, on average. 0 for other events. */
static double period_in_ns(const struct event *event, const struct event_reading *total)
{
	const struct perf_attr *attr = &event->attr;
	if (!attr_is_clock(attr) && !(event_is_cycles(event) && total->value))
		return 0;
	if (attr->freq)
		return (double)NS_PER_SECOND / (double)attr->sample_freq;
	double unit_ns =
		attr_is_clock(attr) ? 1 : (double)total->time_running / (double)total->value;
	return (double)attr->sample_period * unit_ns;
}

static struct error *check_coverage(const struct auditor *auditor, uint32_t index, uint64_t lost)
{
	const struct event *event = auditor->recording->plan.sampling.events.items[index];
	const struct event_reading *total = &auditor->totals[index];
	double period_ns = period_in_ns(event, total);
	double used_ns = (double)time_to_cover(auditor, index);
	if (!target_is_tasks(&auditor->recording->target) || period_ns == 0 ||
	    used_ns < MAX(SHORTEST_JUDGED_TIME_NS, FEWEST_EXPECTED_SAMPLES * period_ns))
		return NULL;
	/* Periods vary: with a frequency, and where a kernel adds the timer ticks that it missed.
	 */
	double covered_ns = (double)ingest_sample_sum(auditor->ingest, index + 1).period;
	if (!attr_is_clock(&event->attr))
		covered_ns *= (double)total->time_running / (double)total->value;
	covered_ns += (double)lost * period_ns;
	if (covered_ns >= used_ns / 2)
		return NULL;
	/* A thread that ends takes what it has counted towards its next sample with it. */
	double taken_ns = (double)ingest_progress(auditor->ingest).exits * period_ns;
	return metadata_notice(
		auditor->closing, NOTICE_WARNING,
		"the samples of %s cover only %.0f%% of the %s of CPU time used\n%s", event->name,
		100 * covered_ns / used_ns, text_of_duration((uint64_t)used_ns).text,
		taken_ns >= (used_ns - covered_ns) / 2
			? "threads that run for less than one period get no sample: raise -F, or "
			  "use -a"
			: "the machine did not interrupt often enough: lower the rate, or look for "
			  "a busy host");
}

static bool should_have_interrupted(const struct event *event, const struct event_reading *total)
{
	/* In frequency mode the kernel starts with a period of 1. */
	uint64_t period = event->attr.freq ? 1000 : event->attr.sample_period;
	return event->pmu && event->pmu->is_core &&
	       total->time_running >= SHORTEST_JUDGED_TIME_NS &&
	       total->value / period >= FEWEST_EXPECTED_SAMPLES;
}

static struct error *check_event(const struct auditor *auditor, uint32_t index, uint64_t lost)
{
	const struct event *event = auditor->recording->plan.sampling.events.items[index];
	const struct event_reading *total = &auditor->totals[index];
	if (ring_role_of(event) != RING_SAMPLES || event->attr.sample_period == 0 ||
	    event->attr.aux_output)
		return NULL;
	/* A task's event does not run either while the task is on CPUs that lack it. */
	const struct target *target = &auditor->recording->target;
	if (total->time_running == 0 && total->time_enabled >= SHORTEST_JUDGED_TIME_NS &&
	    event->cpus.count == 0 && !(target->cpus_chosen && target_is_tasks(target)))
		return metadata_notice(
			auditor->closing, NOTICE_WARNING,
			"%s never got a counter\nanother user of the PMU, such as the "
			"NMI watchdog, may hold one that its group needs",
			event->name);
	uint64_t samples = ingest_sample_sum(auditor->ingest, index + 1).count + lost;
	if (samples == 0 && should_have_interrupted(event, total))
		return metadata_notice(
			auditor->closing, NOTICE_WARNING,
			"%s counted %s events, but the PMU never interrupted to take "
			"a sample\nthis is usual in virtual machines: use -e cpu-clock",
			event->name, text_of_count(total->value).text);
	/* Throttling has a warning of its own. */
	return ingest_progress(auditor->ingest).throttles ? NULL
							  : check_coverage(auditor, index, lost);
}

/* The side band's event is on every CPU, and never waits for a counter. */
static uint64_t time_followed(const struct recording *recording)
{
	uint64_t total_ns = 0;
	vector_for_each(opened, &recording->side_band.opened) {
		struct event_reading reading;
		total_ns += opened_event_read(opened, &reading) ? reading.time_running : 0;
	}
	return total_ns;
}

/* The kernel takes its events from a process whose exec changes its credentials. */
static struct error *check_command_was_followed(const struct auditor *auditor)
{
	const struct rusage *usage = &auditor->ending->usage;
	uint64_t used_ns = time_in_ns(usage->ru_utime) + time_in_ns(usage->ru_stime);
	uint64_t followed_ns = time_followed(auditor->recording);
	if (!auditor->recording->plan.sampling.events.items[0]->attr.inherit ||
	    used_ns < 2 * SHORTEST_JUDGED_TIME_NS || followed_ns >= used_ns / 2)
		return NULL;
	return metadata_notice(auditor->closing, NOTICE_WARNING,
			       "only %s of the command's %s of CPU time could be measured\n"
			       "the kernel stops at a program that changes its user, such as sudo: "
			       "write sudo pmrec record COMMAND",
			       text_of_duration(followed_ns).text, text_of_duration(used_ns).text);
}

static struct error *tally_usage(const struct auditor *auditor)
{
	const struct record_options *options = auditor->recording->options;
	const struct rusage *usage = &auditor->ending->usage;
	/* It says nothing about a trace that has only a part of the run. */
	if (options->overwrite || options->rotation.enabled)
		return NULL;
	TRY(ingest_tally(auditor->ingest, TALLY_USER_TIME, 0, time_in_ns(usage->ru_utime)));
	TRY(ingest_tally(auditor->ingest, TALLY_SYSTEM_TIME, 0, time_in_ns(usage->ru_stime)));
	return ingest_tally(auditor->ingest, TALLY_PREEMPTIONS, 0, usage->ru_nivcsw);
}

struct error *audit_recording(const struct recording *recording, const struct ending *ending,
			      const event_totals *totals, struct ingest *ingest,
			      struct metadata *closing)
{
	struct auditor auditor = { recording, ending, ingest, closing, totals->items };
	vector_for_each(channel, &recording->rings.channels)
		TRY(tally_unreported_losses(&auditor, channel));
	if (ending->command_ended)
		TRY(metadata_property(closing, PROPERTY_EXIT_STATUS, "%d", ending->status));
	if (usage_is_the_targets(&auditor)) {
		TRY(tally_usage(&auditor));
		TRY(check_command_was_followed(&auditor));
	}
	/* Nobody has counted the samples that a ring overwrote. */
	if (history_is_in_rings(recording->options))
		return NULL;
	for (uint32_t i = 0; i < totals->count; i++)
		TRY(check_event(&auditor, i, ingest_progress(ingest).lost_samples));
	return NULL;
}
