#include "record/opening/liveness.h"

#include "record/opening/cycle_codes.h"
#include "record/opening/trial.h"

static struct perf_attr in_user_mode(const struct event *event)
{
	return (struct perf_attr){
		.type = event->attr.type,
		.config = event->attr.config,
		.exclude_kernel = 1,
		.exclude_guest = event->attr.exclude_guest,
	};
}

static struct perf_attr cycles_beside(const struct event *event)
{
	struct perf_attr attr = in_user_mode(event);
	if (!event_is_cycles(event)) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = PERF_COUNT_HW_CPU_CYCLES;
	}
	return attr;
}

/* A trial may run on the wrong core type, and no virtual PMU is hybrid. */
static bool needs_trial(enum vital_sign sign, const struct event *event)
{
	return sign == SIGN_UNTESTED && event->cpus.count == 0;
}

static bool stays_at_zero(struct perf_attr attr)
{
	uint64_t value;
	return trial_count(&attr, &value) == 0 && value == 0;
}

bool liveness_never_counts(struct liveness *liveness, const struct event *event)
{
	/* The event itself may just be rare, but no code runs without cycles. */
	if (needs_trial(liveness->counts, event))
		liveness->counts =
			stays_at_zero(in_user_mode(event)) && stays_at_zero(cycles_beside(event))
				? SIGN_MISSING
				: SIGN_ASSUMED;
	return liveness->counts == SIGN_MISSING;
}

static enum vital_sign try_sampling(const struct event *event, unsigned int precise_level)
{
	struct perf_attr attr = cycles_beside(event);
	attr.sample_period = TRIAL_PERIOD;
	attr.precise_ip = precise_level;
	const struct trial_run run = { 1, TRIAL_PATIENCE_NS, trial_spin, SCOPE_SELF };
	struct trial_samples samples;
	bool missing = trial_sample(&attr, &run, &samples) == 0 && samples.count == 0;
	return missing ? SIGN_MISSING : SIGN_ASSUMED;
}

bool liveness_never_samples(struct liveness *liveness, const struct event *event)
{
	if (needs_trial(liveness->samples, event))
		liveness->samples = try_sampling(event, 0);
	return liveness->samples == SIGN_MISSING;
}

bool liveness_never_samples_precisely(struct liveness *liveness, const struct event *event)
{
	if (needs_trial(liveness->precise_samples, event) &&
	    !liveness_never_samples(liveness, event))
		liveness->precise_samples = try_sampling(event, 1);
	return liveness->precise_samples == SIGN_MISSING;
}
