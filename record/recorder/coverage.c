#include "record/recorder/coverage.h"

#include "common/base/text.h"
#include "record/opening/refusal.h"
#include "record/pmu/attr_kinds.h"
#include "record/recorder/whole_cpus.h"

#define ENOUGH_COVERAGE 0.9
/* A smaller shortfall may be chance, or the time that it takes to start the command. */
#define NOTABLE_SHORTFALL_NS (25 * NS_PER_MS)
#define NOTABLE_SHORTFALL_PERIODS 10
/* A cause is named if it explains this part of the shortfall. The largest always does. */
#define NOTABLE_CAUSE 0.15

/* The kernel tells user from system time at its ticks, which are at most this far apart. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

#define UNFOLLOWED_ADVICE                                                                         \
	"the kernel stops measuring a process as it exits, and a program that changes its user, " \
	"such as sudo; for that one, write sudo pmrec record COMMAND"

/* Why some CPU time has no samples. */
enum gap {
	GAP_OTHER_MODE,
	GAP_UNFOLLOWED,
	GAP_NO_COUNTER,
	GAP_SHORT_TASKS,
	GAP_NO_INTERRUPT,
	GAP_KINDS,
};

/* The CPU time for one event, together with its twins on other types of core. In nanoseconds. */
struct account {
	const struct recording *recording;
	const struct event *event;
	/* What has been counted since the trace began. */
	double count;
	double running;
	double periods;
	double lost_samples;
	double exits;
	bool was_throttled;

	double used;
	double covered;
	/* The time from one sample to the next, on average. */
	double interval;
	double missing[GAP_KINDS];
};

void coverage_deinit(struct coverage *coverage)
{
	vector_deinit(&coverage->totals);
	vector_deinit(&coverage->periods);
}

/* The side band's event is on every CPU, is never paused, and never waits for a counter. */
static uint64_t time_followed(const struct recording *recording)
{
	uint64_t total_ns = 0;
	vector_for_each(opened, &recording->side_band.opened) {
		struct event_reading reading;
		if (!opened->event->system_wide && opened_event_read(opened, &reading))
			total_ns += reading.time_running;
	}
	return total_ns;
}

static bool excludes_a_mode(const struct event *event)
{
	return event->attr.exclude_kernel || event->attr.exclude_user;
}

/* As with -e cycles:u,cycles:k, where nothing is missing from the trace. */
static bool has_complement(const struct account *account)
{
	bool lacks_kernel = account->event->attr.exclude_kernel;
	vector_for_each(other, &account->recording->plan.sampling.events) {
		const struct perf_attr *attr = &(*other)->attr;
		if (event_samples_time(*other) &&
		    !(lacks_kernel ? attr->exclude_kernel : attr->exclude_user))
			return true;
	}
	return false;
}

/* Blames as much of what is still unexplained on a cause as that cause can account for. */
static void blame(struct account *account, enum gap cause, double most)
{
	double unexplained = account->used - account->covered;
	for (enum gap other = 0; other < GAP_KINDS; other++)
		unexplained -= account->missing[other];
	account->missing[cause] += MAX(MIN(most, unexplained), 0);
}

/* `time_counted` is how long the event counted, which for cycles leaves out an excluded mode. */
static void add_up_samples(struct account *account, double time_counted)
{
	const struct perf_attr *attr = &account->event->attr;
	double unit_ns = attr_is_clock(attr) ? 1 : time_counted / MAX(account->count, 1);
	account->interval = attr->freq ? (double)NS_PER_SECOND / (double)attr->sample_freq
				       : (double)attr->sample_period * unit_ns;
	/* Lost samples have a warning of their own. */
	account->covered = account->periods * unit_ns + account->lost_samples * account->interval;
}

static void balance_with_usage(struct account *account, const struct rusage *usage)
{
	const struct event *event = account->event;
	double user = (double)timeval_ns(usage->ru_utime);
	double system = (double)timeval_ns(usage->ru_stime);
	double followed = (double)time_followed(account->recording);
	if (account->recording->sampling.on_whole_cpus)
		account->running = followed;
	/* The usage lacks the children that nobody waited for. */
	account->used = MAX(user + system, account->running);
	double excluded = event->attr.exclude_kernel ? system : event->attr.exclude_user ? user : 0;
	add_up_samples(account, account->running * (1 - excluded / MAX(user + system, 1)));
	/* Processes exit in the kernel, so without it that time is among the excluded. */
	double unfollowed = user + system - followed - (event->attr.exclude_kernel ? system : 0);
	if (excluded > 0 && has_complement(account))
		account->used -= excluded;
	else
		blame(account, GAP_OTHER_MODE, excluded);
	blame(account, GAP_UNFOLLOWED, unfollowed);
	/* A timer needs no counter, but waits with the group whose counts it samples. */
	if (!attr_is_clock(&event->attr) || event->sample_read)
		blame(account, GAP_NO_COUNTER, followed - account->running);
}

/* Leaves `used` at 0 if there is no telling. */
static void balance(struct account *account, const struct rusage *usage)
{
	bool on_whole_cpus = account->recording->sampling.on_whole_cpus;
	bool lacks_mode = excludes_a_mode(account->event);
	if (usage) {
		balance_with_usage(account, usage);
	} else if (!on_whole_cpus && !(lacks_mode && has_complement(account))) {
		account->used = account->running;
		add_up_samples(account, account->running);
	}
	/* A thread that ends takes what it has counted towards its next sample with it. */
	if (!on_whole_cpus)
		blame(account, GAP_SHORT_TASKS, account->exits * account->interval);
	if (lacks_mode && attr_is_clock(&account->event->attr) && !account->was_throttled) {
		/*
		 * The time in the other mode is known only as what remains: without the usage, and
		 * for tasks so short that no tick saw them, whose time all counts as the user's.
		 */
		double unsure = usage ? account->exits * LONGEST_TICK_NS : account->used;
		blame(account, has_complement(account) ? GAP_SHORT_TASKS : GAP_OTHER_MODE, unsure);
	}
	blame(account, GAP_NO_INTERRUPT, account->used);
}

struct explanation {
	/* Completes "60% was ...". */
	const char *where;
	const char *advice;
};

static struct explanation explain_other_mode(const struct event *event)
{
	if (event->attr.exclude_user)
		return (struct explanation){ "in user mode", "to see that too, leave out the "
							     "modifier k or --all-kernel" };
	return (struct explanation){
		"in the kernel",
		event->forced_user_only
			? "to see the kernel too, use sudo or: " PARANOID_COMMAND(1)
			: "to see the kernel too, leave out the modifier u or --all-user"
	};
}

static struct explanation explain(const struct account *account, enum gap cause)
{
	switch (cause) {
	case GAP_OTHER_MODE:
		return explain_other_mode(account->event);
	case GAP_UNFOLLOWED:
		return (struct explanation){ "not measured by the kernel", UNFOLLOWED_ADVICE };
	case GAP_NO_COUNTER:
		return (struct explanation){
			"spent without a counter",
			"record fewer events, or name the event for every type of core"
		};
	case GAP_SHORT_TASKS:
		return (struct explanation){
			"in threads that ended before their next sample",
			whole_cpus_need_privilege((struct whole_cpus_case){
				account->recording->options, &account->recording->target,
				&account->recording->plan })
				? "to sample such threads, use sudo, or raise -F"
				: "to sample such threads, raise -F, or use -a"
		};
	default:
		if (account->was_throttled)
			return (struct explanation){ "spent while sampling was throttled",
						     "lower the rate (-F, -c)" };
		return (struct explanation){ "spent without an interrupt",
					     "lower the rate, or look for a busy host" };
	}
}

static struct error *warn(const struct account *account, struct metadata *out)
{
	AUTO_BUFFER struct buffer causes = { 0 };
	AUTO_BUFFER struct buffer advice = { 0 };
	for (enum gap cause = 0; cause < GAP_KINDS; cause++) {
		if (account->missing[cause] < NOTABLE_CAUSE * (account->used - account->covered))
			continue;
		struct explanation explanation = explain(account, cause);
		buffer_printf(&causes, "%s %.0f%% was %s", causes.size ? "," : ":",
			      100 * account->missing[cause] / account->used, explanation.where);
		buffer_printf(&advice, "\n%s", explanation.advice);
	}
	TRY(buffer_check(&causes) ?: buffer_check(&advice));
	double percent = 100 * account->covered / account->used;
	TRY(metadata_property(out, PROPERTY_COVERAGE, "%.0f", percent));
	const struct event *event = account->event;
	return metadata_notice(out, NOTICE_WARNING,
			       "the samples of %s cover only %.0f%% of the %s of CPU time used%s%s",
			       event->cpus.count ? event->typed : event->name, percent,
			       text_of_duration((uint64_t)account->used).text, buffer_text(&causes),
			       buffer_text(&advice));
}

static bool falls_short(const struct account *account)
{
	double shortfall = account->used - account->covered;
	/* A counter that never counted or never interrupted has a warning of its own. */
	bool is_dead = !attr_is_clock(&account->event->attr) && account->periods == 0;
	return !is_dead && account->covered < ENOUGH_COVERAGE * account->used &&
	       shortfall >= NOTABLE_SHORTFALL_NS &&
	       shortfall >= NOTABLE_SHORTFALL_PERIODS * account->interval;
}

/* Adds what the event and its twins have counted since the last call to the account. */
static void take_counts(struct coverage *coverage, const event_totals *totals,
			const struct ingest *ingest, struct account *account)
{
	const struct event_list *list = &account->recording->plan.sampling;
	for (size_t i = 0; i < totals->count; i++) {
		if (list->events.items[i]->spelling != account->event->spelling)
			continue;
		struct event_reading before = coverage->totals.items[i], now = totals->items[i];
		uint64_t periods = ingest_sample_sum(ingest, i + 1).period;
		account->count += (double)now.value - (double)before.value;
		account->running += (double)now.time_running - (double)before.time_running;
		account->periods += (double)(periods - coverage->periods.items[i]);
		coverage->totals.items[i] = now;
		coverage->periods.items[i] = periods;
	}
}

static bool is_first_of_spelling(const struct event_list *list, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (list->events.items[i]->spelling == list->events.items[index]->spelling)
			return false;
	}
	return true;
}

struct error *coverage_check(struct coverage *coverage, const struct recording *recording,
			     const event_totals *totals, const struct rusage *usage,
			     const struct ingest *ingest, struct metadata *out)
{
	const struct target *target = &recording->target;
	if (!target_is_tasks(target))
		return NULL;
	bool is_whole_run = !coverage->totals.count && target->inherit && !target->cpus_chosen;
	TRY_ALLOC(vector_resize(&coverage->totals, totals->count) &&
		  vector_resize(&coverage->periods, totals->count));
	struct ingest_progress before = coverage->progress, now = ingest_progress(ingest);
	coverage->progress = now;
	const struct event_list *list = &recording->plan.sampling;
	for (size_t i = 0; i < totals->count; i++) {
		if (!event_samples_time(list->events.items[i]) || !is_first_of_spelling(list, i))
			continue;
		struct account account = {
			.recording = recording,
			.event = list->events.items[i],
			.lost_samples = (double)(now.lost_samples - before.lost_samples),
			.exits = (double)(now.exits - before.exits),
			.was_throttled = now.throttles > before.throttles,
		};
		take_counts(coverage, totals, ingest, &account);
		balance(&account, is_whole_run ? usage : NULL);
		if (!falls_short(&account))
			continue;
		coverage->warnings++;
		TRY(warn(&account, out));
	}
	return NULL;
}

struct error *coverage_check_followed(const struct coverage *coverage,
				      const struct recording *recording, const struct rusage *usage,
				      struct metadata *out)
{
	if (coverage->warnings || !recording->target.inherit || recording->sampling.on_whole_cpus)
		return NULL;
	uint64_t used_ns = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
	uint64_t followed_ns = time_followed(recording);
	if (followed_ns >= used_ns / 2 || used_ns - followed_ns < 2 * NOTABLE_SHORTFALL_NS)
		return NULL;
	return metadata_notice(
		out, NOTICE_WARNING,
		"only %s of the command's %s of CPU time could be measured\n" UNFOLLOWED_ADVICE,
		text_of_duration(followed_ns).text, text_of_duration(used_ns).text);
}
