#include "report/waits/path_profile.h"

#include <math.h>

#include "common/base/syscall_name.h"
#include "common/base/text.h"
#include "format/trace/notices.h"
#include "report/input/unit.h"
#include "report/input/whole_waits.h"
#include "report/waits/critical_path.h"
#include "report/waits/derived_event.h"
#include "report/warnings/warnings.h"

/* If a clock's samples cover less than half of a thread's time, they do not stand for the rest. */
#define MOST_STRETCH 2.0
/* Sampling noise of this many percentage points gets a warning. */
#define NOTABLE_NOISE 10

static const struct {
	enum thread_state state;
	/* For the time that no sample covers. */
	const char *label;
} kinds[PATH_KIND_COUNT] = {
	[PATH_RUNNING] = { THREAD_RUNNING, "[not sampled]" },
	[PATH_RUNNABLE] = { THREAD_RUNNABLE, "[waiting for a CPU]" },
	[PATH_BLOCKED] = { THREAD_BLOCKED, "[not sampled]" },
	[PATH_EXITING] = { THREAD_RUNNING, "[exiting]" },
	[PATH_LOST] = { THREAD_UNKNOWN, "[chain lost]" },
};

/* One thread's time of one kind on the path. */
struct account {
	uint64_t exact_ns;
	/* The periods of its samples, and what each is to be multiplied by. */
	double sampled;
	double scale;
};

struct path_profile {
	struct critical_path path;
	struct derived_event event;
	struct whole_waits whole_waits;
	/* By the task_key(), the index of the first of a thread's accounts, one for each kind. */
	struct map first_accounts;
	VECTOR(struct account) accounts;
	uint32_t label_frames[PATH_KIND_COUNT];
	/* The stacks that end in a label, by their callers and their kind. */
	struct map labelled_stacks;
	/* The samples are read twice: to add them up, and then to write them. */
	bool is_writing;
	/* What has been written as lost, and of running code. */
	uint64_t lost_ns;
	uint64_t running_samples;
	uint64_t running_sampled_ns;
};

static void path_profile_deinit(struct path_profile *profile)
{
	critical_path_deinit(&profile->path);
	derived_event_deinit(&profile->event);
	whole_waits_deinit(&profile->whole_waits);
	map_deinit(&profile->first_accounts);
	vector_deinit(&profile->accounts);
	map_deinit(&profile->labelled_stacks);
}

static struct account *account_of(const struct path_profile *profile,
				  const struct path_segment *segment)
{
	return &profile->accounts.items[map_get(&profile->first_accounts, segment->task_key) +
					segment->kind];
}

static struct error *open_accounts(struct path_profile *profile)
{
	vector_for_each(segment, &profile->path.segments) {
		size_t count = profile->accounts.count;
		if (!map_find(&profile->first_accounts, segment->task_key))
			TRY_ALLOC(map_put(&profile->first_accounts, segment->task_key, count) &&
				  vector_resize(&profile->accounts, count + PATH_KIND_COUNT));
		account_of(profile, segment)->exact_ns += segment->end_ns - segment->start_ns;
	}
	return NULL;
}

/* Time in the kernel must not be spread over the program's functions, if it was not sampled. */
static void scale_accounts(struct path_profile *profile)
{
	const struct trace_event *source =
		&profile->event.input->trace->events.items[profile->event.source];
	for (size_t i = 0; i < profile->accounts.count; i++) {
		struct account *account = &profile->accounts.items[i];
		bool is_running = i % PATH_KIND_COUNT == PATH_RUNNING;
		account->scale =
			account->sampled > 0 ? (double)account->exact_ns / account->sampled : 0;
		if (!is_running || event_is_cpu_time(source))
			account->scale =
				MIN(account->scale,
				    is_running && !source->attr.exclude_kernel ? MOST_STRETCH : 1);
	}
}

/* Puts the label of a kind on top of a stack. */
static struct error *label_stack(struct path_profile *profile, enum path_kind kind, uint32_t *stack)
{
	struct trace *trace = profile->event.input->trace;
	if (!profile->label_frames[kind])
		TRY(derived_event_label(&profile->event, kinds[kind].label,
					&profile->label_frames[kind]));
	uint64_t *known = map_slot(&profile->labelled_stacks, map_pair(*stack, kind));
	TRY_ALLOC(known);
	if (!*known) {
		*known = trace->stacks.count;
		TRY_ALLOC(vector_push(&trace->stacks,
				      (struct trace_stack){ *stack, profile->label_frames[kind] }));
	}
	*stack = *known;
	return NULL;
}

static struct error *write_sample(struct path_profile *profile, enum path_kind kind,
				  struct trace_sample sample)
{
	if (!sample.period)
		return NULL;
	sample.flags &= ~(SAMPLE_STATE_MASK | SAMPLE_WAIT_CONTINUES | SAMPLE_MEMBER);
	sample.flags |= kinds[kind].state << SAMPLE_STATE_SHIFT;
	sample.waited_ns = sample.wait_ns = sample.wait_count = 0;
	profile->lost_ns += kind == PATH_LOST ? sample.period : 0;
	return derived_event_add(&profile->event, &sample);
}

/* Only its timer ends a sleep, so the chain holds there even if no wake-up was recorded. */
static bool is_sleep(const struct trace *trace, const struct trace_sample *wait, uint32_t recording)
{
	const char *call = syscall_name(trace_arch(trace, recording), wait->syscall);
	return wait->wake_cause == CAUSE_NONE && call && text_ends_with(call, "nanosleep");
}

static struct error *take_wait(struct path_profile *profile, struct trace_sample wait,
			       uint32_t recording)
{
	const struct critical_path *path = &profile->path;
	const struct trace *trace = path->timeline.input->trace;
	const struct whole_wait *whole =
		is_piece_of_wait(wait.flags, wait.waited_ns)
			? whole_waits_find(&profile->whole_waits, trace, wait.thread, wait.time_ns,
					   wait.waited_ns)
			: NULL;
	if (whole) {
		wait.wake_cause = whole->wake_up.cause;
		wait.waker = whole->wake_up.waker;
		wait.waker_stack = whole->wake_up.stack;
	}
	uint64_t key = task_timeline_key_of_thread(&path->timeline, wait.thread);
	uint64_t length_ns = MIN(wait.wait_ns ?: wait.period, UINT64_MAX - wait.time_ns),
		 end_ns = wait.time_ns + length_ns;
	for (size_t i = critical_path_seek(path, key, wait.time_ns);
	     length_ns && i < path->segments.count; i++) {
		const struct path_segment *segment = &path->segments.items[i];
		if (segment->task_key != key || segment->start_ns >= end_ns)
			break;
		enum path_kind kind = segment->kind;
		if (kind != PATH_BLOCKED && kind != PATH_LOST)
			continue;
		struct account *account = account_of(profile, segment);
		struct trace_sample part = wait;
		part.time_ns = MAX(wait.time_ns, segment->start_ns);
		double period = (double)wait.period *
				(double)(MIN(end_ns, segment->end_ns) - part.time_ns) /
				(double)length_ns;
		if (!profile->is_writing) {
			account->sampled += period;
			continue;
		}
		part.period = (uint64_t)MIN(period * account->scale, (double)INT64_MAX);
		if (kind == PATH_LOST && is_sleep(trace, &wait, recording))
			kind = PATH_BLOCKED;
		if (kind == PATH_LOST)
			TRY(label_stack(profile, kind, &part.stack));
		TRY(write_sample(profile, kind, part));
	}
	return NULL;
}

/* A sample stands for the time that leads up to it. */
static struct error *take_sample(struct path_profile *profile, struct trace_sample sample)
{
	const struct critical_path *path = &profile->path;
	uint64_t key = task_timeline_key_of_thread(&path->timeline, sample.thread);
	size_t index = critical_path_seek(path, key, sample.time_ns);
	const struct path_segment *segment =
		index < path->segments.count ? &path->segments.items[index] : NULL;
	if (!segment || segment->task_key != key || segment->start_ns > sample.time_ns ||
	    segment->kind != PATH_RUNNING)
		return NULL;
	struct account *account = account_of(profile, segment);
	if (!profile->is_writing) {
		account->sampled += (double)sample.period;
		return NULL;
	}
	sample.period = (uint64_t)MIN((double)sample.period * account->scale, (double)INT64_MAX);
	uint64_t start_ns = sample.time_ns - MIN(sample.time_ns, sample.period);
	sample.time_ns =
		MAX(start_ns, filter_first_kept_ns(&path->timeline.input->filter, start_ns));
	sample.data_frame = 0;
	profile->running_samples++;
	profile->running_sampled_ns += sample.period;
	return write_sample(profile, PATH_RUNNING, sample);
}

static struct error *take_samples(struct path_profile *profile)
{
	const struct trace *trace = profile->event.input->trace;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	scan.wanted = WAIT_COLUMNS;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		if (trace->events.items[sample.event].flags & EVENT_OFF_CPU)
			TRY(take_wait(profile, sample, scan.recording));
		else if (profile->event.is_source.items[sample.event])
			TRY(take_sample(profile, sample));
	}
	return trace_scan_check(&scan);
}

/* Gives each segment its part of the time that the samples have left over. */
static struct error *write_labels(struct path_profile *profile)
{
	/* The kernel's records name a thread by its number alone. */
	AUTO_MAP struct map threads = { 0 };
	for (uint32_t id = 1; id < profile->event.input->trace->threads.count; id++)
		TRY_ALLOC(map_put(&threads,
				  task_timeline_key_of_thread(&profile->path.timeline, id), id));
	vector_for_each(segment, &profile->path.segments) {
		const struct account *account = account_of(profile, segment);
		double left_over =
			1 - account->sampled * account->scale / (double)account->exact_ns;
		double period = (double)(segment->end_ns - segment->start_ns) * left_over;
		if (period < 1)
			continue;
		struct trace_sample sample = {
			.cpu = TRACE_NONE,
			.thread = segment->thread ?: map_get(&threads, segment->task_key),
			.flags = PERF_RECORD_MISC_KERNEL,
			.time_ns = segment->start_ns,
			.period = (uint64_t)MIN(period, (double)INT64_MAX)
		};
		TRY(label_stack(profile, segment->kind, &sample.stack));
		TRY(write_sample(profile, segment->kind, sample));
	}
	return NULL;
}

static struct error *warn(struct path_profile *profile)
{
	uint64_t whole_ns = 0;
	for (enum path_kind kind = 0; kind < PATH_KIND_COUNT; kind++)
		whole_ns += profile->path.time_ns[kind];
	double noise = percent_of(profile->running_sampled_ns, whole_ns) /
		       sqrt((double)MAX(profile->running_samples, 1));
	if (noise > NOTABLE_NOISE)
		TRY(trace_warn(
			profile->event.input->trace,
			"too few samples: with %s of running code on the critical path, a "
			"function's share can be off by %.0f points\nthe shares of threads and "
			"states are exact",
			text_of_count(profile->running_samples).text, noise));
	if (profile->path.end_is_guessed)
		TRY(trace_warn(
			profile->event.input->trace,
			"the path ends in the main thread, though another may have ended the "
			"command\nchoose one with --tid, or record as root"));
	double lost = percent_of(profile->lost_ns, whole_ns);
	if (lost >= NOTABLE_PERCENT)
		TRY(trace_warn(
			profile->event.input->trace,
			"the chain is lost for %.1f%% of the critical path\n%s", lost,
			profile->path.timeline.lacks_wake_ups
				? "the trace has no wake-ups: record as root, with --off-cpu"
				: "a waker was not recorded (-a records all), a wait had not "
				  "ended, or records "
				  "were lost; --sort state,origin,waker shows where"));
	const struct trace_event *source =
		&profile->event.input->trace->events.items[profile->event.source];
	if (!profile->event.source || event_is_cpu_time(source) || !source->attr.exclude_kernel)
		return NULL;
	return trace_warn(
		profile->event.input->trace,
		"%s leaves out the kernel, whose time on the critical path is spread over the "
		"program's functions\nrecord with -e cpu-clock to keep them apart",
		source->name);
}

struct error *path_profile_derive(struct input *input)
{
	AUTO(path_profile_deinit) struct path_profile profile = { 0 };
	TRY(critical_path_init(&profile.path, input));
	TRY(whole_waits_init(&profile.whole_waits, input));
	TRY(derived_event_init(&profile.event, input, "critical-path"));
	struct trace_event *row = derived_event_row(&profile.event);
	row->requested = row->name;
	row->flags |= EVENT_WALL_CLOCK;
	row->unit = UNIT_NANOSECONDS;
	row->attr = (struct perf_attr){ .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(row->attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = 1,
					.sample_id_all = 1,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
						       PERF_SAMPLE_CALLCHAIN };
	TRY(open_accounts(&profile));
	TRY(take_samples(&profile));
	scale_accounts(&profile);
	profile.is_writing = true;
	TRY(take_samples(&profile));
	TRY(write_labels(&profile));
	TRY(warn(&profile));
	filter_ignore(&input->filter, FILTER_TID);
	return derived_event_finish(&profile.event);
}
