#include "report/waits/latency.h"

#include "format/trace/notices.h"
#include "report/waits/derived_event.h"
#include "report/waits/task_timeline.h"

/* How many threads run from a time on. */
struct level {
	uint64_t time_ns;
	uint32_t running;
} __attribute__((packed));

typedef VECTOR(struct level) level_vector;

struct parallelism {
	struct task_timeline timeline;
	/* By recording. */
	VECTOR(level_vector) levels;
};

static void parallelism_deinit(struct parallelism *parallelism)
{
	task_timeline_deinit(&parallelism->timeline);
	vector_for_each(levels, &parallelism->levels)
		vector_deinit(levels);
	vector_deinit(&parallelism->levels);
}

static struct error *count_running(void *context, const struct transition *transition)
{
	struct parallelism *parallelism = context;
	int change = (transition->to == THREAD_RUNNING) - (transition->from == THREAD_RUNNING);
	if (!change)
		return NULL;
	level_vector *levels = &parallelism->levels.items[parallelism->timeline.recording];
	struct level level = levels->count ? *vector_last(levels) : (struct level){ 0 };
	level.time_ns = MAX(level.time_ns, transition->time_ns);
	level.running += change;
	TRY_ALLOC(vector_push(levels, level));
	return NULL;
}

/* The sampled thread runs, even if the trace has missed its switch. */
static uint32_t running_at(const level_vector *levels, uint64_t time_ns)
{
	size_t end = vector_upper_bound(levels, time_ns, time_ns);
	return end ? MAX(levels->items[end - 1].running, 1) : 1;
}

static struct error *weigh_samples(struct derived_event *event,
				   const struct parallelism *parallelism)
{
	const struct trace *trace = event->input->trace;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	/* What rounding took from the samples so far. It matters where a period is just 1. */
	double carried = 0;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		bool is_idle = trace->threads.items[sample.thread].tid == 0;
		if (!event->is_source.items[sample.event] || is_idle)
			continue;
		uint32_t running =
			running_at(&parallelism->levels.items[scan.recording], sample.time_ns);
		carried += (double)(sample.period % running) / running;
		sample.period = sample.period / running + (carried >= 1);
		carried -= carried >= 1;
		sample.flags &= ~SAMPLE_MEMBER;
		TRY(derived_event_add(event, &sample));
	}
	return trace_scan_check(&scan);
}

struct error *latency_derive(struct input *input)
{
	AUTO(parallelism_deinit)
	struct parallelism parallelism = {
		.timeline = { .input = input, .observe = count_running, .context = &parallelism }
	};
	TRY_ALLOC(vector_resize(&parallelism.levels, input->trace->recordings.count));
	TRY(task_timeline_walk(&parallelism.timeline));
	if (!parallelism.timeline.has_switches)
		return error_new("--latency needs context switches, and the trace has none\n"
				 "record with --off-cpu or --switch-events");
	AUTO(derived_event_deinit) struct derived_event event = { 0 };
	TRY(derived_event_init(&event, input, "latency"));
	if (!event.source)
		return error_new(
			"--latency weighs samples of running code, and no such event is %s",
			input->filter.events.count ? "among those of --event" : "in the trace");
	for (size_t recording = 0; recording < parallelism.levels.count; recording++) {
		if (!parallelism.levels.items[recording].count)
			TRY(trace_warn(input->trace,
				       "%s has no context switches, so its samples count in full",
				       input->trace->recordings.items[recording].path));
	}
	TRY(weigh_samples(&event, &parallelism));
	return derived_event_finish(&event);
}
