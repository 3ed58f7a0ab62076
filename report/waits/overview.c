#include "report/waits/overview.h"

#include "report/waits/task_choice.h"

/* From this share on, something is worth a view of its own. */
#define LARGE_PERCENT 25

enum activity {
	NONE_RUNNING,
	ONE_RUNNING,
	SEVERAL_RUNNING,
	ACTIVITY_COUNT,
};

struct overview {
	struct task_timeline timeline;
	/* By task, from an earlier walk; empty if every thread counts. */
	bool_vector chosen;
	uint32_t running;
	uint64_t since_ns;
	uint64_t wall_ns;
	uint64_t activity_ns[ACTIVITY_COUNT];
	/* The chosen threads, and their times. */
	uint64_t thread_count;
	struct task total;
};

static void overview_deinit(struct overview *overview)
{
	task_timeline_deinit(&overview->timeline);
	vector_deinit(&overview->chosen);
}

static bool is_chosen(const struct overview *overview, uint32_t task)
{
	return !overview->chosen.count || overview->chosen.items[task];
}

static struct error *count_running(void *context, const struct transition *transition)
{
	struct overview *overview = context;
	int change = (transition->to == THREAD_RUNNING) - (transition->from == THREAD_RUNNING);
	if (!change || !is_chosen(overview, transition->task))
		return NULL;
	uint64_t time_ns = overview->running ? MAX(transition->time_ns, overview->since_ns)
					     : transition->time_ns;
	if (overview->running)
		overview->activity_ns[MIN(overview->running, SEVERAL_RUNNING)] +=
			filter_kept_ns(&overview->timeline.input->filter, overview->since_ns,
				       time_ns - overview->since_ns);
	overview->since_ns = time_ns;
	overview->running += change;
	return NULL;
}

static struct error *measure(struct overview *overview)
{
	const struct input *input = overview->timeline.input;
	if (input->filter.columns) {
		AUTO_TASK_TIMELINE struct task_timeline earlier = { .input = input };
		TRY(task_timeline_walk(&earlier));
		TRY(tasks_choose(&earlier, &overview->chosen));
	}
	TRY(task_timeline_walk(&overview->timeline));
	for (uint32_t id = 1; id < overview->timeline.tasks.count; id++) {
		overview->thread_count += is_chosen(overview, id);
		for (size_t state = 0; is_chosen(overview, id) && state < THREAD_EXITED; state++)
			overview->total.time_in_ns[state] +=
				overview->timeline.tasks.items[id].time_in_ns[state];
	}
	for (uint32_t recording = 0; recording < input->trace->recordings.count; recording++) {
		struct time_range span;
		TRY(recording_span(input->trace, recording, &span));
		overview->wall_ns +=
			filter_kept_ns(&input->filter, span.start_ns, span.end_ns - span.start_ns);
	}
	uint64_t busy_ns =
		overview->activity_ns[ONE_RUNNING] + overview->activity_ns[SEVERAL_RUNNING];
	overview->wall_ns = MAX(overview->wall_ns, busy_ns);
	overview->activity_ns[NONE_RUNNING] = overview->wall_ns - busy_ns;
	return NULL;
}

static const char *choose_advice(const struct overview *overview)
{
	const struct task_timeline *timeline = &overview->timeline;
	const uint64_t *times = overview->total.time_in_ns;
	bool is_command = task_timeline_find_command(timeline, 0);
	if (percent_of(times[THREAD_RUNNABLE], times[THREAD_RUNNABLE] + times[THREAD_RUNNING]) >=
		    LARGE_PERCENT &&
	    percent_of(times[THREAD_RUNNABLE], overview->wall_ns) >= LARGE_PERCENT)
		return "--threads shows who waited for a CPU; also --waits";
	if (overview->thread_count > 1 && is_command && !timeline->lacks_wake_ups)
		return "--critical-path shows what the end depended on; also --waits, --threads";
	if (!is_command ||
	    percent_of(overview->activity_ns[NONE_RUNNING], overview->wall_ns) >= LARGE_PERCENT)
		return "--waits shows what the threads waited for; also --threads";
	if (overview->thread_count > 1)
		return "--latency shows the code that ran alone; also --waits, --threads";
	return "-g shows where the running time went; also --waits";
}

static void describe_threads(const struct overview *overview, const struct histogram *waits,
			     struct buffer *out)
{
	const uint64_t *times = overview->total.time_in_ns;
	uint64_t all_ns = task_wall_ns(&overview->total);
	buffer_printf(out, "%s in %s: %.0f%% running, %.0f%% runnable, ",
		      text_of_duration(all_ns).text,
		      count_of(overview->thread_count, "thread").text,
		      percent_of(times[THREAD_RUNNING], all_ns),
		      percent_of(times[THREAD_RUNNABLE], all_ns));
	if (percent_of(times[THREAD_UNKNOWN], all_ns) >= NOTABLE_PERCENT)
		buffer_printf(out, "%.0f%% unknown, ", percent_of(times[THREAD_UNKNOWN], all_ns));
	buffer_printf(out, "%.0f%% blocked", percent_of(times[THREAD_BLOCKED], all_ns));
	if (waits && waits->keys.items[1] == SORT_ORIGIN && waits->rows.count &&
	    waits->rows.items->call.frame)
		buffer_printf(out, ", most in %s", waits->rows.items->values[1]);
}

void overview_text_deinit(struct overview_text *text)
{
	buffer_deinit(&text->wall_clock);
	buffer_deinit(&text->threads);
}

struct error *overview_describe(const struct input *input, const struct histogram *waits,
				struct overview_text *ret)
{
	AUTO(overview_deinit)
	struct overview overview = {
		.timeline = { .input = input, .observe = count_running, .context = &overview }
	};
	TRY(measure(&overview));
	if (!overview.timeline.has_switches || !overview.thread_count)
		return NULL;
	const uint64_t *activity_ns = overview.activity_ns;
	buffer_printf(&ret->wall_clock,
		      "%s: %.0f%% with no thread running, %.0f%% with one, %.0f%% with more",
		      text_of_duration(overview.wall_ns).text,
		      percent_of(activity_ns[NONE_RUNNING], overview.wall_ns),
		      percent_of(activity_ns[ONE_RUNNING], overview.wall_ns),
		      percent_of(activity_ns[SEVERAL_RUNNING], overview.wall_ns));
	describe_threads(&overview, waits, &ret->threads);
	ret->advice = choose_advice(&overview);
	TRY(buffer_check(&ret->wall_clock));
	return buffer_check(&ret->threads);
}

static void print_line(const struct terminal *terminal, const char *label, const char *text)
{
	print_styled(terminal, STYLE_BOLD, label);
	print_styled(terminal, STYLE_PLAIN, text);
	fputc('\n', terminal->out);
}

struct error *overview_print(const struct terminal *terminal, const struct input *input,
			     const struct histogram *waits)
{
	AUTO(overview_text_deinit) struct overview_text text = { 0 };
	TRY(overview_describe(input, waits, &text));
	if (!text.advice)
		return NULL;
	print_line(terminal, "Wall clock: ", buffer_text(&text.wall_clock));
	print_line(terminal, "Threads:    ", buffer_text(&text.threads));
	print_line(terminal, "Try next:   ", text.advice);
	return NULL;
}
