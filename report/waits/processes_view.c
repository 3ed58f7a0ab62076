/* report --processes: the tree of processes, with their arguments and times. */
#include <inttypes.h>
#include <math.h>

#include "report/text/data_rows.h"
#include "report/waits/process_tree.h"
#include "report/waits/task_choice.h"
#include "report/waits/views.h"

/* Deeper processes are not indented further. */
#define MAX_INDENT 16
#define SCHEDULE_COLUMNS 20
#define NARROWEST_WITH_SCHEDULE 100

struct processes_view {
	const struct view_request *request;
	struct task_timeline timeline;
	struct process_tree tree;
	struct time_range span;
	/* The nodes that are shown, in depth-first order. */
	u32_vector rows;
	struct warnings warnings;
};

static void processes_view_deinit(struct processes_view *view)
{
	task_timeline_deinit(&view->timeline);
	process_tree_deinit(&view->tree);
	vector_deinit(&view->rows);
	warnings_deinit(&view->warnings);
}

static uint64_t wall_ns_of(const struct processes_view *view, const struct process_node *node)
{
	return filter_kept_ns(&view->request->input->filter, node->start_ns,
			      node->end_ns - node->start_ns);
}

static struct error *choose_rows(struct processes_view *view)
{
	AUTO_VECTOR bool_vector chosen = { 0 };
	TRY(tasks_choose(&view->timeline, &chosen));
	TRY(process_tree_init(&view->tree, &view->timeline, &chosen));
	TRY(input_span(view->request->input, &view->span));
	uint64_t whole_ns = filter_kept_ns(&view->request->input->filter, view->span.start_ns,
					   view->span.end_ns - view->span.start_ns);
	for (uint32_t id = 0; (id = process_tree_next(&view->tree, id));) {
		const struct process_node *node = &view->tree.nodes.items[id];
		if (node->is_chosen &&
		    percent_of(wall_ns_of(view, node), whole_ns) >= view->request->percent_limit)
			TRY_ALLOC(vector_push(&view->rows, id));
	}
	return NULL;
}

static struct error *collect_warnings(struct processes_view *view)
{
	struct warnings *warnings = &view->warnings;
	TRY(tasks_collect_warnings(&view->timeline, view->rows.count, warnings));
	if (!view->tree.has_cpu_time)
		return warnings_add(
			warnings, "not-recorded",
			"the trace has neither context switches nor samples of a clock, so "
			"CPU times are not known\nrecord with --off-cpu");
	if (!view->timeline.has_switches)
		return warnings_add(
			warnings, "estimated",
			"CPU times are estimated from the samples%s\nfor exact ones, record with "
			"--off-cpu",
			view->tree.cpu_time_is_user_only ? ", which leave out the kernel" : "");
	uint64_t unknown_ns = 0, wall_ns = 0;
	vector_for_each(task, &view->timeline.tasks) {
		unknown_ns += task->time_in_ns[THREAD_UNKNOWN];
		wall_ns += task_wall_ns(task);
	}
	if (percent_of(unknown_ns, wall_ns) < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(
		warnings, "unknown-state",
		"CPU times may be too low: the state of the threads is unknown for %.1f%% "
		"of their time\n--threads shows which",
		percent_of(unknown_ns, wall_ns));
}

static void print_data(const struct processes_view *view)
{
	static const char *const names[] = { "pid",	"parent", "command", "start_ns",
					     "wall_ns", "cpu_ns", NULL };
	struct data_rows rows;
	data_rows_begin(&rows, view->request->format, view->request->terminal->out,
			&view->warnings);
	data_rows_begin_table(&rows, "processes", names);
	vector_for_each(id, &view->rows) {
		const struct process_node *node = &view->tree.nodes.items[*id];
		data_rows_put_number(&rows, node->pid);
		data_rows_put_number(&rows, node->parent_pid);
		data_rows_put_text(&rows, node->command);
		data_rows_put_number(&rows, node->start_ns);
		data_rows_put_number(&rows, wall_ns_of(view, node));
		if (view->tree.has_cpu_time)
			data_rows_put_number(&rows, node->cpu_ns);
		else
			data_rows_put_unknown(&rows);
	}
	data_rows_end_table(&rows);
	data_rows_end(&rows);
}

static uint64_t since_start_ns(const struct processes_view *view, uint64_t time_ns)
{
	return time_ns - MIN(time_ns, view->span.start_ns);
}

/* Draws when in the recording the process lived. */
static void add_schedule(const struct processes_view *view, const struct process_node *node,
			 struct table *table)
{
	uint64_t step_ns = since_start_ns(view, view->span.end_ns) / SCHEDULE_COLUMNS + 1;
	uint64_t first = since_start_ns(view, node->start_ns) / step_ns;
	uint64_t last = since_start_ns(view, node->end_ns) / step_ns;
	const char *mark = view->request->terminal->utf8 ? "━" : "=";
	char drawing[SCHEDULE_COLUMNS * sizeof("━")], *end = drawing;
	for (uint64_t column = 0; column < SCHEDULE_COLUMNS; column++)
		end = stpcpy(end, column >= first && column <= last ? mark : " ");
	table_add_cell(table, STYLE_CYAN, "%s", drawing);
}

static int depth_of(const struct processes_view *view, const struct process_node *node)
{
	const struct process_node *nodes = view->tree.nodes.items;
	int depth = 0;
	for (uint32_t above = node->parent; above && nodes[above].is_chosen && depth < MAX_INDENT;
	     above = nodes[above].parent)
		depth++;
	return depth;
}

static void add_row(const struct processes_view *view, const struct process_node *node,
		    bool with_schedule, struct table *table)
{
	table_add_cell(table, STYLE_PLAIN, "+%.3f",
		       (double)since_start_ns(view, node->start_ns) / NS_PER_SECOND);
	table_add_cell(table, STYLE_PLAIN, "%s", text_of_duration(wall_ns_of(view, node)).text);
	table_add_cell(table, STYLE_PLAIN, "%s",
		       view->tree.has_cpu_time ? text_of_duration(node->cpu_ns).text : "?");
	if (with_schedule)
		add_schedule(view, node, table);
	table_add_cell(table, STYLE_DIM, "%" PRIu32, node->pid);
	table_add_cell(table, STYLE_PLAIN, "%*s%s", 2 * depth_of(view, node), "", node->command);
}

static struct error *print_text(const struct processes_view *view)
{
	const struct terminal *terminal = view->request->terminal;
	TRY(header_print(terminal, view->request->input));
	TRY(header_print_warnings(terminal, &view->warnings));
	fprintf(terminal->out, "\n%s process%s; a process's CPU time leaves out its children's",
		text_of_count(view->rows.count).text, view->rows.count == 1 ? "" : "es");
	TRY(print_filter_and_newline(view->request->input, terminal->out));
	if (!view->rows.count)
		return NULL;
	bool with_schedule = !terminal->width || terminal->width >= NARROWEST_WITH_SCHEDULE;
	AUTO_TABLE struct table table = { .indent = " " };
	table_add_column(&table, "Start", TABLE_RIGHT);
	table_add_column(&table, "Wall", TABLE_RIGHT);
	table_add_column(&table, "CPU", TABLE_RIGHT);
	if (with_schedule)
		table_add_column(&table, "When", TABLE_LEFT);
	table_add_column(&table, "PID", TABLE_RIGHT);
	/* It is never cut, since a compiler's file often comes last. */
	table_add_column(&table, "Command", TABLE_LEFT);
	bool has_all_arguments = true;
	vector_for_each(id, &view->rows) {
		add_row(view, &view->tree.nodes.items[*id], with_schedule, &table);
		has_all_arguments &= view->tree.nodes.items[*id].has_arguments;
	}
	fputc('\n', terminal->out);
	TRY(table_print(&table, terminal));
	if (!has_all_arguments)
		fputs(" A name in brackets stands for arguments that were not recorded.\n",
		      terminal->out);
	return NULL;
}

struct error *processes_view_print(const struct view_request *request)
{
	AUTO(processes_view_deinit)
	struct processes_view view = { .request = request, .timeline.input = request->input };
	TRY(task_timeline_walk(&view.timeline));
	TRY(choose_rows(&view));
	TRY(collect_warnings(&view));
	if (request->format == FORMAT_TEXT)
		return print_text(&view);
	print_data(&view);
	return NULL;
}

static void tabulate_process(const struct processes_view *view, const struct process_node *node,
			     struct view_table *table)
{
	view_table_add_row(table, (struct view_row){ .depth = depth_of(view, node),
						     .pid = node->pid,
						     .time = { node->start_ns, node->end_ns } });
	double start_ns = (double)since_start_ns(view, node->start_ns);
	view_table_put(table, start_ns, "+%.3f", start_ns / NS_PER_SECOND);
	view_table_put_duration(table, wall_ns_of(view, node));
	if (view->tree.has_cpu_time)
		view_table_put_duration(table, node->cpu_ns);
	else
		view_table_put(table, NAN, "?");
	view_table_put(table, node->pid, "%" PRIu32, node->pid);
	view_table_put_text(table, node->command);
}

static void describe_busiest(const struct processes_view *view, struct view_table *table)
{
	const struct process_node *busiest = NULL;
	uint64_t cpu_ns = 0;
	vector_for_each(id, &view->rows) {
		const struct process_node *node = &view->tree.nodes.items[*id];
		cpu_ns += node->cpu_ns;
		busiest = !busiest || node->cpu_ns > busiest->cpu_ns ? node : busiest;
	}
	if (cpu_ns)
		table->finding =
			view_table_printf(table, "the busiest of %s has %.0f%% of the CPU time: %s",
					  text_of_count(view->rows.count).text,
					  percent_of(busiest->cpu_ns, cpu_ns), busiest->command);
}

struct error *processes_tabulate(struct input *input, struct view_table *ret)
{
	*ret = (struct view_table){
		.name = "processes",
		.title = "Processes",
		.options = "--processes",
		.note = "CPU time leaves out the children's. A name in brackets stands for "
			"arguments that were not recorded",
	};
	struct view_request request = { .input = input };
	AUTO(processes_view_deinit)
	struct processes_view view = { .request = &request, .timeline.input = input };
	TRY(task_timeline_walk(&view.timeline));
	TRY(choose_rows(&view));
	if (view.rows.count < 2)
		return NULL;
	TRY(collect_warnings(&view));
	view_table_add_column(ret, "start_ns", "Start", VIEW_NUMBER);
	view_table_add_column(ret, "wall_ns", "Wall", VIEW_NUMBER);
	view_table_add_column(ret, "cpu_ns", "CPU", VIEW_NUMBER);
	view_table_add_column(ret, "pid", "PID", VIEW_NUMBER);
	view_table_add_column(ret, "command", "Command", VIEW_TEXT);
	vector_for_each(id, &view.rows)
		tabulate_process(&view, &view.tree.nodes.items[*id], ret);
	describe_busiest(&view, ret);
	ret->warnings = view.warnings;
	view.warnings = (struct warnings){ 0 };
	return NULL;
}
