/*
 * Call trees as text. An only child stands directly under its parent, and only a fork indents,
 * so that a stack hundreds of calls deep still fits on the screen.
 */
#include "common/cli/escape.h"
#include "common/cli/name_fold.h"
#include "report/profile/report.h"

/* Forks further out than these are summed up as a number. */
#define MOST_FORKS_DRAWN 24
#define SHARE_COLUMNS 9
#define PERIOD_COLUMNS 16
#define AMOUNT_COLUMNS 13

struct tree_printer {
	const struct report *report;
	const struct event_report *section;
	const struct terminal *terminal;
	/* For each fork above the present line, whether a further branch of it follows. */
	bool_vector forks;
	/* By depth, how many forks lie above that node's children. */
	u32_vector fork_counts;
	struct buffer line;
};

static void tree_printer_deinit(struct tree_printer *printer)
{
	vector_deinit(&printer->forks);
	vector_deinit(&printer->fork_counts);
	buffer_deinit(&printer->line);
}

static bool is_shown(const struct tree_printer *printer, uint32_t node)
{
	const struct event_report *section = printer->section;
	return node &&
	       report_shows(printer->report, section, section->tree.nodes.items[node].period);
}

static void put_styled(struct tree_printer *printer, enum style style, const char *text)
{
	buffer_printf(&printer->line, "%s%s%s", terminal_style(printer->terminal, style), text,
		      terminal_style(printer->terminal, STYLE_PLAIN));
}

static int value_columns(const struct graph_choice *graph)
{
	return graph->value == GRAPH_PERIOD ? PERIOD_COLUMNS : SHARE_COLUMNS;
}

/* `whole` is what a share is of. Its colour always follows the share of everything. */
static void put_value(struct tree_printer *printer, uint64_t samples, uint64_t period,
		      uint64_t whole)
{
	const struct graph_choice *graph = &printer->report->options->graph;
	char text[sizeof(struct short_text)];
	snprintf(text, sizeof(text), "%*s", value_columns(graph) - 1,
		 graph_value_text(graph, samples, period, whole).text);
	if (period)
		put_styled(printer, style_of_share(percent_of(period, printer->section->whole)),
			   text);
	buffer_printf(&printer->line, "%*s", period ? 1 : value_columns(graph), "");
}

/* A share of the heap says little without the bytes or calls. The title of those, or else NULL. */
static const char *amount_title(const struct report *report, const struct event_report *section)
{
	const struct trace_event *event = &report->input->trace->events.items[section->event];
	if (!(event->flags & EVENT_HEAP) || report->options->graph.value != GRAPH_PERCENT)
		return NULL;
	return unit_spelling(event_unit(event))->title ?: "Calls";
}

static struct short_text text_of_amount(const struct report *report,
					const struct event_report *section, uint64_t period)
{
	return text_of_period(period,
			      event_unit(&report->input->trace->events.items[section->event]));
}

/* Returns the columns used. */
static size_t put_values(struct tree_printer *printer, const struct call_node *node)
{
	const struct graph_choice *graph = &printer->report->options->graph;
	const struct event_report *section = printer->section;
	uint64_t whole = graph->style == GRAPH_FRACTAL && node->parent
				 ? section->tree.nodes.items[node->parent].period
				 : section->whole;
	int amount_columns = amount_title(printer->report, section) ? AMOUNT_COLUMNS : 0;
	if (amount_columns)
		buffer_printf(&printer->line, "%*s ", amount_columns - 1,
			      text_of_amount(printer->report, section, node->period).text);
	put_value(printer, node->samples, node->period, whole);
	if (graph->order != TREE_CALLER)
		return amount_columns + value_columns(graph);
	put_value(printer, node->self_samples, node->self_period, whole);
	return amount_columns + 2 * (size_t)value_columns(graph);
}

/* Returns the columns used. */
static size_t put_branches(struct tree_printer *printer, bool starts_branch)
{
	static const char *const pieces[2][2][2] = {
		{ { "  ", "| " }, { "`-", "|-" } },
		{ { "  ", "│ " }, { "└─", "├─" } },
	};
	const struct terminal *terminal = printer->terminal;
	size_t count = printer->forks.count;
	size_t most = terminal->width ? MIN(MOST_FORKS_DRAWN, terminal->width / 8 + 1) : count;
	size_t first = count > most ? count - most : 0, columns = 0;
	buffer_put_text(&printer->line, terminal_style(terminal, STYLE_DIM));
	if (first) {
		buffer_printf(&printer->line, "+%-3zu", first);
		columns += 4;
	}
	for (size_t i = first; i < count; i++, columns += 3)
		buffer_printf(&printer->line, "%s ",
			      pieces[terminal->utf8][starts_branch && i + 1 == count]
				    [printer->forks.items[i]]);
	buffer_put_text(&printer->line, terminal_style(terminal, STYLE_PLAIN));
	return columns;
}

static const char *note_for(const struct tree_printer *printer, const struct call_node *node)
{
	const struct symbolizer *symbolizer = printer->report->input->symbolizer;
	if (node->inlined || node->kind == NODE_COMM)
		return node->inlined ? "inlined" : "command";
	/* The binary is named where it changes, unless the function's name says it already. */
	const char *binary = call_node_binary(node, symbolizer);
	const struct call_node *above = &printer->section->tree.nodes.items[node->parent];
	while (above->inlined)
		above = &printer->section->tree.nodes.items[above->parent];
	bool says_nothing = !*binary || strcmp(binary, call_node_binary(above, symbolizer)) == 0 ||
			    symbolizer->functions.items[node->id].flags & FUNCTION_UNNAMED;
	return says_nothing ? "" : binary;
}

static struct error *print_node(struct tree_printer *printer, const struct call_node *node,
				bool starts_branch)
{
	const struct terminal *terminal = printer->terminal;
	struct buffer *line = &printer->line;
	buffer_clear(line);
	size_t used = put_values(printer, node) + 1;
	buffer_put_text(line, " ");
	used += put_branches(printer, starts_branch);

	size_t room = terminal->width ? MAX(terminal->width, used + 8) - used : SIZE_MAX;
	enum style style = node->kind == NODE_CUT ? STYLE_YELLOW
			   : node->parent	  ? STYLE_PLAIN
						  : STYLE_BOLD;
	buffer_put_text(line, terminal_style(terminal, style));
	room -= name_fit(line, call_node_name(node, printer->report->input->symbolizer), room);
	buffer_put_text(line, terminal_style(terminal, STYLE_PLAIN));
	const char *note = note_for(printer, node);
	if (*note && escape_width(note) + 3 <= room) {
		buffer_printf(line, " %s(", terminal_style(terminal, STYLE_DIM));
		escape_text(line, note, NULL);
		buffer_printf(line, ")%s", terminal_style(terminal, STYLE_PLAIN));
	}
	fprintf(terminal->out, "%s\n", buffer_text(line));
	return buffer_check(line);
}

static void print_heading(const struct graph_choice *graph, const char *amounts,
			  const struct terminal *terminal)
{
	static const char *const titles[] = { "Share", "Period", "Samples" };
	int width = value_columns(graph) - 1;
	fprintf(terminal->out, "\n%s", terminal_style(terminal, STYLE_BOLD));
	if (amounts)
		fprintf(terminal->out, "%*s ", AMOUNT_COLUMNS - 1, amounts);
	if (graph->order == TREE_CALLER)
		fprintf(terminal->out, "%*s %*s  Each function above those it calls", width,
			"Total", width, "Self");
	else
		fprintf(terminal->out, "%*s  Each function above its callers", width,
			titles[graph->value]);
	if (graph->style == GRAPH_FRACTAL && graph->value == GRAPH_PERCENT)
		fputs(", which are shown as shares of it", terminal->out);
	fprintf(terminal->out, "%s\n", terminal_style(terminal, STYLE_PLAIN));
}

struct error *report_print_tree(const struct report *report, const struct event_report *section,
				const struct terminal *terminal)
{
	AUTO(tree_printer_deinit)
	struct tree_printer printer = { .report = report,
					.section = section,
					.terminal = terminal };
	const struct call_node *nodes = section->tree.nodes.items;
	bool is_quiet = report->options->layout.quiet;
	if (!is_quiet)
		print_heading(&report->options->graph, amount_title(report, section), terminal);
	for (uint32_t id = nodes->first_child; id;
	     id = call_tree_next(&section->tree, id, is_shown(&printer, id))) {
		if (!is_shown(&printer, id))
			continue;
		const struct call_node *node = &nodes[id];
		bool is_first = id == nodes[node->parent].first_child;
		bool has_more = is_shown(&printer, node->next_sibling);
		if (!node->parent && !is_first)
			fputc('\n', terminal->out);
		TRY_ALLOC(vector_resize(&printer.fork_counts, node->depth + 1));
		printer.forks.count = printer.fork_counts.items[node->depth - 1];
		bool starts_branch = node->parent && (has_more || !is_first);
		if (starts_branch)
			TRY_ALLOC(vector_push(&printer.forks, has_more));
		printer.fork_counts.items[node->depth] = printer.forks.count;
		TRY(print_node(&printer, node, starts_branch));
	}
	if (report->options->percent_limit > 0 && !is_quiet)
		fprintf(terminal->out,
			"%s Branches below %g%% are left out; see --percent-limit.%s\n",
			terminal_style(terminal, STYLE_DIM), report->options->percent_limit,
			terminal_style(terminal, STYLE_PLAIN));
	return NULL;
}

struct calls_table {
	const struct report *report;
	const struct event_report *section;
	const struct call_node *function;
	struct table table;
};

static void add_neighbour(struct calls_table *calls, const char *relation,
			  const struct call_node *node, uint64_t period, uint64_t samples)
{
	const struct symbolizer *symbolizer = calls->report->input->symbolizer;
	struct table *table = &calls->table;
	table_add_cell(table, STYLE_DIM, "%s", relation);
	table_add_share(table, percent_of(period, calls->section->whole));
	table_add_cell(table, STYLE_PLAIN, "%.1f%%", percent_of(period, calls->function->period));
	if (amount_title(calls->report, calls->section))
		table_add_cell(table, STYLE_PLAIN, "%s",
			       text_of_amount(calls->report, calls->section, period).text);
	table_add_cell(table, STYLE_DIM, "%s", text_of_count(samples).text);
	table_add_cell(table, STYLE_PLAIN, "%s", call_node_binary(node, symbolizer));
	table_add_cell(table, node == calls->function ? STYLE_BOLD : STYLE_PLAIN, "%s%s",
		       call_node_name(node, symbolizer), node->inlined ? " (inlined)" : "");
}

static void add_neighbours(struct calls_table *calls, const char *relation,
			   const call_node_vector *nodes)
{
	vector_for_each(node, nodes) {
		if (report_shows(calls->report, calls->section, node->period))
			add_neighbour(calls, node == nodes->items ? relation : "", node,
				      node->period, node->samples);
	}
}

struct error *report_print_calls(const struct report *report, const struct event_report *section,
				 const struct neighbours *neighbours,
				 const struct terminal *terminal)
{
	const struct call_node *function = &neighbours->function;
	struct calls_table calls = { report, section, function, { .indent = " " } };
	table_add_column(&calls.table, "", TABLE_LEFT);
	table_add_column(&calls.table, "Share", TABLE_RIGHT);
	table_add_column(&calls.table, "Of total", TABLE_RIGHT);
	if (amount_title(report, section))
		table_add_column(&calls.table, amount_title(report, section), TABLE_RIGHT);
	table_add_column(&calls.table, "Samples", TABLE_RIGHT);
	table_add_column(&calls.table, "Binary", TABLE_FLEXIBLE);
	table_add_column(&calls.table, "Function", TABLE_FLEXIBLE);
	add_neighbours(&calls, "called by", &neighbours->callers);
	add_neighbour(&calls, "total", function, function->period, function->samples);
	add_neighbour(&calls, "self", function, function->self_period, function->self_samples);
	add_neighbours(&calls, "calls", &neighbours->callees);
	fputc('\n', terminal->out);
	struct error *err = table_print(&calls.table, terminal);
	table_deinit(&calls.table);
	return err;
}
