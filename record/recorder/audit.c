#include "record/recorder/audit.h"

#include "common/base/text.h"
#include "common/cli/wording.h"

/* With less than this, or with fewer samples to expect, a shortfall may be chance. */
#define SHORTEST_JUDGED_TIME_NS (50 * NS_PER_MS)
#define FEWEST_EXPECTED_SAMPLES 50
/* With a frequency, the kernel starts with a period of 1, so the first samples come this soon. */
#define FIRST_PERIOD_LIMIT 1000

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
	    channel->role == RING_TRIGGER || lost <= channel->reported_lost)
		return NULL;
	lost -= channel->reported_lost;
	if (channel->role == RING_SWITCHES)
		return ingest_tally(auditor->ingest, TALLY_LOST_SWITCHES, 0, lost);
	if (channel->role == RING_SIDE_BAND)
		return ingest_tally(auditor->ingest, TALLY_LOST_SIDE_BAND, 0, lost);
	return ingest_tally(auditor->ingest, channel->ended_full ? TALLY_LOST_RING : TALLY_MISSED,
			    channel->sources.items[0]->index + 1, lost);
}

static bool usage_is_the_targets(const struct auditor *auditor)
{
	const struct target *target = &auditor->recording->target;
	return target->kind == TARGET_COMMAND && auditor->ending->command_ended &&
	       !auditor->ending->was_paused;
}

static bool should_have_interrupted(const struct event *event, const struct event_reading *total)
{
	uint64_t period = event->attr.freq ? FIRST_PERIOD_LIMIT : event->attr.sample_period;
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
	return NULL;
}

static struct error *tell_of_triggers(const struct auditor *auditor)
{
	const struct recording *recording = auditor->recording;
	const char *trigger = recording->options->trigger;
	uint64_t count = 0;
	for (size_t i = 0; i < recording->plan.sampling.events.count; i++)
		count += recording->plan.sampling.events.items[i]->is_trigger
				 ? auditor->totals[i].value
				 : 0;
	if (count)
		return metadata_notice(auditor->closing, NOTICE_NOTE, "%s was reached %s", trigger,
				       count_of(count, "time").text);
	return metadata_notice(
		auditor->closing, NOTICE_WARNING,
		"%s was never reached, so the snapshot shows the end of the recording\n"
		"a function is not reached where it is inlined, or in a program that the command "
		"starts",
		trigger);
}

static struct error *tally_usage(const struct auditor *auditor)
{
	const struct record_options *options = auditor->recording->options;
	const struct rusage *usage = &auditor->ending->usage;
	/* The usage is that of the whole run, and these traces hold only a part of it. */
	if (options->overwrite || options->rotation.enabled)
		return NULL;
	TRY(ingest_tally(auditor->ingest, TALLY_USER_TIME, 0, timeval_ns(usage->ru_utime)));
	TRY(ingest_tally(auditor->ingest, TALLY_SYSTEM_TIME, 0, timeval_ns(usage->ru_stime)));
	return ingest_tally(auditor->ingest, TALLY_PREEMPTIONS, 0, usage->ru_nivcsw);
}

struct error *audit_recording(const struct recording *recording, const struct ending *ending,
			      const event_totals *totals, struct coverage *coverage,
			      struct ingest *ingest, struct metadata *closing)
{
	struct auditor auditor = { recording, ending, ingest, closing, totals->items };
	vector_for_each(channel, &recording->rings.channels)
		TRY(tally_unreported_losses(&auditor, channel));
	if (recording->sampling.on_whole_cpus)
		TRY(metadata_notice(
			closing, NOTICE_NOTE,
			"to catch the many short tasks, whole CPUs were sampled, and the "
			"samples of other programs dropped\n--own-tasks-only prevents that"));
	if (recording->options->trigger)
		TRY(tell_of_triggers(&auditor));
	if (ending->command_ended)
		TRY(metadata_property(closing, PROPERTY_EXIT_STATUS, "%d", ending->status));
	const struct rusage *usage = usage_is_the_targets(&auditor) ? &ending->usage : NULL;
	if (usage)
		TRY(tally_usage(&auditor));
	/* Nobody has counted the samples that a ring overwrote. */
	if (!history_is_in_rings(recording->options)) {
		for (uint32_t i = 0; i < totals->count; i++)
			TRY(check_event(&auditor, i, ingest_progress(ingest).lost_samples));
		TRY(coverage_check(coverage, recording, totals, usage, ingest, closing));
	}
	return usage ? coverage_check_followed(coverage, recording, usage, closing) : NULL;
}
