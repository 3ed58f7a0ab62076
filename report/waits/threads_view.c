/* report --threads: each thread's life, divided into running, runnable and blocked time. */
#include <inttypes.h>

#include "report/text/data_rows.h"
#include "report/waits/task_choice.h"
#include "report/waits/views.h"

/* In the order of the columns. */
static const enum thread_state states[] = { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED,
					    THREAD_UNKNOWN };
static const char *const titles[] = { "Running", "Runnable", "Blocked", "Unknown" };

static const char *const names[] = { "pid",	   "tid",	 "comm",
				     "wall_ns",	   "running_ns", "runnable_ns",
				     "blocked_ns", "unknown_ns", NULL };
#define FIRST_STATE_COLUMN 4

struct threads_view {
	const struct view_request *request;
	struct task_timeline timeline;
	/* Those that are shown, and the times of all that are chosen. */
	VECTOR(struct task) rows;
	struct task total;
	uint64_t chosen_count;
	struct warnings warnings;
};

static void threads_view_deinit(struct threads_view *view)
{
	task_timeline_deinit(&view->timeline);
	vector_deinit(&view->rows);
	warnings_deinit(&view->warnings);
}

/* The busiest first: in a server, most threads are blocked all their lives. */
static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left, *b = right;
	return COMPARE(b->time_in_ns[THREAD_RUNNING], a->time_in_ns[THREAD_RUNNING])
		       ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns);
}

static struct error *choose_rows(struct threads_view *view)
{
	AUTO_VECTOR bool_vector chosen = { 0 };
	TRY(tasks_choose(&view->timeline, &chosen));
	const struct task *tasks = view->timeline.tasks.items;
	for (size_t id = 0; id < chosen.count; id++) {
		view->chosen_count += chosen.items[id];
		for (size_t state = 0; chosen.items[id] && state < THREAD_EXITED; state++)
			view->total.time_in_ns[state] += tasks[id].time_in_ns[state];
	}
	for (size_t id = 0; id < chosen.count; id++) {
		double share = percent_of(task_wall_ns(&tasks[id]), task_wall_ns(&view->total));
		if (chosen.items[id] && share >= view->request->percent_limit)
			TRY_ALLOC(vector_push(&view->rows, tasks[id]));
	}
	vector_sort(&view->rows, compare_tasks);
	return NULL;
}

static struct error *collect_warnings(struct threads_view *view)
{
	struct warnings *warnings = &view->warnings;
	TRY(tasks_collect_warnings(&view->timeline, view->chosen_count, warnings));
	if (!view->timeline.has_switches)
		return warnings_add(warnings, "not-recorded",
				    "the trace has no context switches, so only each thread's life "
				    "is known\nrecord with --off-cpu");
	if (view->timeline.lacks_wake_ups)
		TRY(warnings_add(
			warnings, "not-recorded",
			"the trace has no wake-ups, so a wait for a CPU counts as blocked "
			"time unless the thread was preempted\nrecord as root, with --off-cpu"));
	double unknown =
		percent_of(view->total.time_in_ns[THREAD_UNKNOWN], task_wall_ns(&view->total));
	if (unknown < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(
		warnings, "unknown-state",
		"the state of the threads is unknown for %.1f%% of their time\n"
		"the recording was paused, lost records, or had not yet seen them switch",
		unknown);
}

static void print_data(const struct threads_view *view)
{
	struct data_rows rows;
	data_rows_begin(&rows, view->request->format, view->request->terminal->out,
			&view->warnings);
	data_rows_begin_table(&rows, "threads", names);
	vector_for_each(task, &view->rows) {
		data_rows_put_number(&rows, task->pid);
		data_rows_put_number(&rows, task->tid);
		data_rows_put_text(&rows, task->comm);
		data_rows_put_number(&rows, task_wall_ns(task));
		for (size_t i = 0; i < ARRAY_SIZE(states); i++)
			data_rows_put_number(&rows, task->time_in_ns[states[i]]);
	}
	data_rows_end_table(&rows);
	data_rows_end(&rows);
}

static struct phrase text_of_state(const struct task *task, enum thread_state state)
{
	struct phrase phrase;
	uint64_t time_ns = task->time_in_ns[state];
	snprintf(phrase.text, sizeof(phrase.text), "%s %3.0f%%", text_of_duration(time_ns).text,
		 percent_of(time_ns, task_wall_ns(task)));
	return phrase;
}

/* The column of unknown time is left out if it would be empty. */
static size_t count_states(const struct threads_view *view)
{
	return ARRAY_SIZE(states) - !view->total.time_in_ns[THREAD_UNKNOWN];
}

static void add_times(struct table *table, const struct task *task, size_t state_count)
{
	table_add_cell(table, STYLE_PLAIN, "%s", text_of_duration(task_wall_ns(task)).text);
	for (size_t i = 0; i < state_count; i++)
		table_add_cell(table, task->time_in_ns[states[i]] ? STYLE_PLAIN : STYLE_DIM, "%s",
			       text_of_state(task, states[i]).text);
}

static struct error *print_text(const struct threads_view *view)
{
	const struct terminal *terminal = view->request->terminal;
	TRY(header_print(terminal, view->request->input));
	TRY(header_print_warnings(terminal, &view->warnings));
	fprintf(terminal->out, "\n%s; a runnable one was waiting for a CPU",
		count_of(view->chosen_count, "thread").text);
	TRY(print_filter_and_newline(view->request->input, terminal->out));
	if (!view->chosen_count)
		return NULL;
	size_t state_count = count_states(view);
	AUTO_TABLE struct table table = { .indent = " " };
	table_add_column(&table, "Wall", TABLE_RIGHT);
	for (size_t i = 0; i < state_count; i++)
		table_add_column(&table, titles[i], TABLE_RIGHT);
	table_add_column(&table, "PID", TABLE_RIGHT);
	table_add_column(&table, "TID", TABLE_RIGHT);
	table_add_column(&table, "Command", TABLE_FLEXIBLE);
	if (view->chosen_count > 1) {
		add_times(&table, &view->total, state_count);
		table_add_cell(&table, STYLE_DIM, "-");
		table_add_cell(&table, STYLE_DIM, "-");
		table_add_cell(&table, STYLE_BOLD, "[all]");
	}
	vector_for_each(task, &view->rows) {
		add_times(&table, task, state_count);
		table_add_cell(&table, STYLE_PLAIN, "%" PRIu32, task->pid);
		table_add_cell(&table, STYLE_PLAIN, "%" PRIu32, task->tid);
		table_add_cell(&table, STYLE_PLAIN, "%s", task->comm);
	}
	fputc('\n', terminal->out);
	return table_print(&table, terminal);
}

struct error *threads_view_print(const struct view_request *request)
{
	AUTO(threads_view_deinit)
	struct threads_view view = { .request = request, .timeline.input = request->input };
	TRY(task_timeline_walk(&view.timeline));
	TRY(choose_rows(&view));
	TRY(collect_warnings(&view));
	if (request->format == FORMAT_TEXT)
		return print_text(&view);
	print_data(&view);
	return NULL;
}

struct error *threads_tabulate(struct input *input, struct view_table *ret)
{
	*ret = (struct view_table){ .name = "threads",
				    .title = "Threads",
				    .options = "--threads",
				    .note = "A runnable thread was waiting for a CPU" };
	struct view_request request = { .input = input };
	AUTO(threads_view_deinit)
	struct threads_view view = { .request = &request, .timeline.input = input };
	TRY(task_timeline_walk(&view.timeline));
	if (!view.timeline.has_switches)
		return NULL;
	TRY(choose_rows(&view));
	TRY(collect_warnings(&view));
	view_table_add_column(ret, "wall_ns", "Wall", VIEW_NUMBER);
	for (size_t i = 0; i < count_states(&view); i++)
		view_table_add_column(ret, names[FIRST_STATE_COLUMN + i], titles[i], VIEW_NUMBER);
	view_table_add_column(ret, "pid", "PID", VIEW_NUMBER);
	view_table_add_column(ret, "tid", "TID", VIEW_NUMBER);
	view_table_add_column(ret, "comm", "Command", VIEW_TEXT);
	vector_for_each(task, &view.rows) {
		view_table_add_row(ret, (struct view_row){ .tid = task->tid });
		view_table_put_duration(ret, task_wall_ns(task));
		for (size_t i = 0; i < count_states(&view); i++)
			view_table_put(ret, (double)task->time_in_ns[states[i]], "%s",
				       text_of_state(task, states[i]).text);
		view_table_put(ret, task->pid, "%" PRIu32, task->pid);
		view_table_put(ret, task->tid, "%" PRIu32, task->tid);
		view_table_put_text(ret, task->comm);
	}
	ret->warnings = view.warnings;
	view.warnings = (struct warnings){ 0 };
	return NULL;
}
