#include "report/waits/critical_path.h"

#include <inttypes.h>

#include "common/base/text.h"

/* As many as a step has bits for. */
#define MOST_TASKS BIT(26)
/* A thread that is killed may still have to wait for a CPU, but then has little to do. */
#define LONGEST_KILL_NS NS_PER_SECOND
#define MOST_RUNNING_WHEN_KILLED_NS (20 * NS_PER_MS)
/* A shell gives this plus the number of the signal that ended a command. */
#define SIGNAL_STATUS_BASE 128

void critical_path_deinit(struct critical_path *path)
{
	task_timeline_deinit(&path->timeline);
	vector_for_each(steps, &path->steps)
		vector_deinit(steps);
	vector_deinit(&path->steps);
	vector_deinit(&path->segments);
}

/*
 * The threads that finish the kernel's I/O, such as "kworker/1:2" and "jbd2/sda1-8". The path does
 * not follow them even if they were recorded: before the I/O they were idle, and waited for
 * nothing.
 */
static bool is_kernel_thread(const char *comm)
{
	static const char *const prefixes[] = { "kworker/",   "ksoftirqd/", "jbd2/",	"irq/",
						"migration/", "rcu_",	    "kswapd",	"kcompactd",
						"xfsaild/",   "btrfs-",	    "dmcrypt_", "napi/" };
	return text_starts_with_any(comm, prefixes, ARRAY_SIZE(prefixes));
}

static struct error *keep_step(void *context, const struct transition *transition)
{
	struct critical_path *path = context;
	const struct task_timeline *timeline = &path->timeline;
	if (timeline->tasks.count > MOST_TASKS)
		return error_new("the traces have too many threads for a critical path");
	struct task_step step = {
		.time_ns = transition->time_ns,
		.thread = timeline->tasks.items[transition->task].thread,
		.waker = transition->waker,
		.state = transition->to,
		.cause = transition->cause <= CAUSE_KILLED ? transition->cause : CAUSE_NONE,
	};
	if (step.cause == CAUSE_THREAD &&
	    is_kernel_thread(thread_comm(timeline->input->trace, transition->waker_thread)))
		step.cause = CAUSE_INTERRUPT;
	TRY_ALLOC(vector_resize(&path->steps, timeline->tasks.count) &&
		  vector_push(&path->steps.items[transition->task], step));
	return NULL;
}

/* A walk back through time. Each step is passed once, so it ends whatever the trace says. */
struct walk {
	struct critical_path *path;
	/* Only this much of the path is kept. */
	struct time_range window;
	uint32_t task;
	uint64_t time_ns;
	/* What the task's next wait, going backwards, counts as. */
	enum path_kind wait_kind;
};

static struct error *go_back_to(struct walk *walk, uint64_t time_ns, uint32_t thread,
				enum path_kind kind)
{
	struct critical_path *path = walk->path;
	struct path_segment segment = {
		.start_ns = MAX(time_ns, walk->window.start_ns),
		.end_ns = MIN(walk->time_ns, walk->window.end_ns),
		.task_key = task_key(&path->timeline.tasks.items[walk->task]),
		.thread = thread,
		.kind = kind,
	};
	walk->time_ns = time_ns;
	if (segment.start_ns >= segment.end_ns)
		return NULL;
	path->time_ns[kind] += segment.end_ns - segment.start_ns;
	TRY_ALLOC(vector_push(&path->segments, segment));
	return NULL;
}

/* Drops a task's steps that lie after a time, and says whether any is left. */
static bool rewind_task(struct critical_path *path, uint32_t task, uint64_t time_ns)
{
	step_list *steps = &path->steps.items[task];
	steps->count = vector_upper_bound(steps, time_ns, time_ns);
	return steps->count;
}

static enum path_kind kind_of(const struct walk *walk, const struct task_step *step)
{
	switch (step->state) {
	case THREAD_RUNNING:
		return PATH_RUNNING;
	case THREAD_RUNNABLE:
		return PATH_RUNNABLE;
	case THREAD_BLOCKED:
		return walk->wait_kind;
	case THREAD_EXITED:
		return step->cause == CAUSE_FOUND ? PATH_LOST : PATH_EXITING;
	default:
		return PATH_LOST;
	}
}

static struct error *walk_back(struct walk *walk)
{
	struct critical_path *path = walk->path;
	uint32_t thread = path->timeline.tasks.items[walk->task].thread;
	rewind_task(path, walk->task, walk->time_ns);
	while (walk->time_ns > walk->window.start_ns && path->steps.items[walk->task].count) {
		step_list *steps = &path->steps.items[walk->task];
		struct task_step step = steps->items[--steps->count];
		thread = step.thread ?: thread;
		TRY(go_back_to(walk, step.time_ns, thread, kind_of(walk, &step)));
		/* A rotated file states a wait again, which does not end it. */
		if (step.cause == CAUSE_FOUND && step.state != THREAD_RUNNING &&
		    step.state != THREAD_RUNNABLE)
			continue;
		bool has_natural_end = step.cause == CAUSE_TIMER || step.cause == CAUSE_INTERRUPT;
		walk->wait_kind = has_natural_end ? PATH_BLOCKED : PATH_LOST;
		bool has_waker = step.state != THREAD_EXITED &&
				 (step.cause == CAUSE_THREAD || step.cause == CAUSE_CREATED);
		if (has_waker && step.waker && rewind_task(path, step.waker, step.time_ns)) {
			walk->task = step.waker;
			thread = path->timeline.tasks.items[walk->task].thread;
		}
	}
	return go_back_to(walk, walk->window.start_ns, thread, PATH_LOST);
}

/*
 * Follows a task back from the end of a window. If it is blocked then, its wake-up tells for whom.
 */
static struct error *follow(struct critical_path *path, uint32_t task, struct time_range window)
{
	const struct filter *filter = &path->timeline.input->filter;
	if (filter->times.count) {
		window.start_ns = MAX(window.start_ns, filter->times.items[0].start_ns);
		window.end_ns = MIN(window.end_ns, vector_last(&filter->times)->end_ns);
	}
	struct walk walk = { path, window, task, window.end_ns, PATH_LOST };
	const step_list *steps = &path->steps.items[task];
	size_t next = vector_upper_bound(steps, time_ns, window.end_ns);
	if (next && steps->items[next - 1].state == THREAD_BLOCKED) {
		while (next + 1 < steps->count && steps->items[next].cause == CAUSE_FOUND)
			next++;
		walk.time_ns = steps->items[MIN(next, steps->count - 1)].time_ns;
	}
	return walk_back(&walk);
}

static struct error *follow_thread(struct critical_path *path, uint64_t tid)
{
	const struct filter *filter = &path->timeline.input->filter;
	uint32_t chosen = 0;
	for (uint32_t id = 1; id < path->timeline.tasks.count; id++) {
		const struct task *task = &path->timeline.tasks.items[id];
		if (task->tid == tid && task_wall_ns(task))
			chosen = id;
	}
	if (!chosen)
		return error_new("the trace has no thread %" PRIu64
				 "%s\n'pmrec report --threads' lists them",
				 tid, filter->times.count ? " at that time" : "");
	const struct task *task = &path->timeline.tasks.items[chosen];
	struct time_range window = { task->start_ns, task->end_ns };
	/* With --time, the path goes on in the thread's creators. */
	for (const struct task *creator = task; filter->times.count;) {
		const step_list *steps = &path->steps.items[creator - path->timeline.tasks.items];
		const struct task *next =
			&path->timeline.tasks.items[steps->count ? steps->items[0].waker : 0];
		if (next == path->timeline.tasks.items || next >= creator)
			break;
		creator = next;
		window.start_ns = creator->start_ns;
	}
	return follow(path, chosen, window);
}

static bool is_same_process(const struct task *a, const struct task *b)
{
	return a->host == b->host && a->pid == b->pid;
}

static uint64_t running_ns_after(const step_list *steps, uint64_t time_ns)
{
	uint64_t running_ns = 0;
	for (size_t i = MAX(vector_upper_bound(steps, time_ns, time_ns), 1); i < steps->count;
	     i++) {
		if (steps->items[i - 1].state == THREAD_RUNNING)
			running_ns +=
				steps->items[i].time_ns - MAX(steps->items[i - 1].time_ns, time_ns);
	}
	return running_ns;
}

static uint64_t last_wake_up_ns(const step_list *steps)
{
	for (size_t i = steps->count; i > 1; i--) {
		if (steps->items[i - 2].state == THREAD_BLOCKED)
			return steps->items[i - 1].time_ns;
	}
	return 0;
}

/*
 * A trace without wake-ups does not say which threads were killed. The main thread has ended the
 * process unless another clearly went on after it; but if others ended with it, that is a guess.
 */
static uint32_t guess_last_thread(struct critical_path *path, uint32_t main_thread, uint32_t last)
{
	const struct task *tasks = path->timeline.tasks.items;
	uint64_t end_ns = tasks[main_thread].end_ns;
	if (tasks[last].end_ns - end_ns > LONGEST_KILL_NS ||
	    running_ns_after(&path->steps.items[last], end_ns) > MOST_RUNNING_WHEN_KILLED_NS)
		return last;
	/* A thread that the main thread joined was gone before that woke for the last time. */
	uint64_t since_ns = MAX(last_wake_up_ns(&path->steps.items[main_thread]),
				end_ns - MIN(end_ns, LONGEST_KILL_NS));
	for (uint32_t id = main_thread + 1; id < path->timeline.tasks.count; id++)
		path->end_is_guessed |= is_same_process(&tasks[id], &tasks[main_thread]) &&
					tasks[id].end_ns >= since_ns;
	return main_thread;
}

static bool was_ended_by_signal(const struct trace *trace, uint32_t recording)
{
	uint64_t status;
	return trace_property_number(trace, recording, PROPERTY_EXIT_STATUS, &status) &&
	       status > SIGNAL_STATUS_BASE;
}

/* The thread of a process that called exit(), or left last. Those that it killed may exit later. */
static uint32_t find_last_thread(struct critical_path *path, uint32_t main_thread)
{
	const struct trace *trace = path->timeline.input->trace;
	const struct task *tasks = path->timeline.tasks.items, *first = &tasks[main_thread];
	uint32_t last = main_thread, last_unkilled = 0;
	for (uint32_t id = main_thread; id < path->timeline.tasks.count; id++) {
		const struct task *task = &tasks[id];
		if (!is_same_process(task, first))
			continue;
		if (task->end_ns > tasks[last].end_ns)
			last = id;
		if (task->has_exited && !task->was_killed &&
		    task->end_ns >= tasks[last_unkilled].end_ns)
			last_unkilled = id;
	}
	if (!first->has_exited ||
	    (first->was_killed && was_ended_by_signal(trace, first->recording)))
		return main_thread;
	if (!recording_has_wake_ups(trace, first->recording))
		return guess_last_thread(path, main_thread, last);
	bool has_killer = last_unkilled &&
			  tasks[last].end_ns - tasks[last_unkilled].end_ns <= LONGEST_KILL_NS;
	return has_killer ? last_unkilled : last;
}

static struct error *follow_commands(struct critical_path *path)
{
	const struct task_timeline *timeline = &path->timeline;
	AUTO_MAP struct map followed = { 0 };
	for (uint32_t recording = 0; recording < timeline->hosts.count; recording++) {
		uint32_t command = task_timeline_find_command(timeline, recording);
		if (!command || map_get(&followed, command))
			continue;
		TRY_ALLOC(map_put(&followed, command, true));
		uint32_t last = find_last_thread(path, command);
		TRY(follow(path, last,
			   (struct time_range){ timeline->tasks.items[command].start_ns,
						timeline->tasks.items[last].end_ns }));
	}
	if (followed.count)
		return NULL;
	return error_usage(
		"the trace is not of a command that pmrec started, so the critical path needs "
		"a thread to end in\ngive --tid, and perhaps --time, as 'pmrec report --waits' "
		"lists them");
}

static int compare_segments(const void *left, const void *right)
{
	const struct path_segment *a = left, *b = right;
	return COMPARE(a->task_key, b->task_key) ?: COMPARE(a->end_ns, b->end_ns);
}

struct error *critical_path_init(struct critical_path *path, const struct input *input)
{
	*path = (struct critical_path){
		.timeline = { .input = input, .observe = keep_step, .context = path }
	};
	const string_vector *tids = &input->options->filter.values[FILTER_TID];
	uint64_t tid = 0;
	if (tids->count > 1 || (tids->count && !text_to_u64(tids->items[0], &tid)))
		return error_usage("a critical path ends in one thread, so --tid takes one number");
	TRY(task_timeline_walk(&path->timeline));
	if (!path->timeline.has_switches)
		return error_new("--critical-path needs context switches and wake-ups, and the "
				 "trace has none\n"
				 "record as root, with --off-cpu");
	TRY_ALLOC(vector_resize(&path->steps, path->timeline.tasks.count));
	TRY(tids->count ? follow_thread(path, tid) : follow_commands(path));
	vector_sort(&path->segments, compare_segments);
	return NULL;
}

size_t critical_path_seek(const struct critical_path *path, uint64_t task_key, uint64_t time_ns)
{
	const struct path_segment sought = { .end_ns = time_ns, .task_key = task_key };
	size_t low = 0, high = path->segments.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_segments(&path->segments.items[middle], &sought) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
