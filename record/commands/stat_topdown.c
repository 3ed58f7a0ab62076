#include "record/commands/stat_topdown.h"

#include <math.h>
#include <strings.h>

#include "common/cli/escape.h"
#include "common/cli/table.h"
#include "record/commands/stat_text.h"
#include "record/names/vendor_metrics.h"
#include "record/stat/topdown.h"

/* What the nodes of the first two levels mean, by the end of their names. */
static const char *const meanings[][2] = {
	{ "frontend_bound", "fetching and decoding instructions" },
	{ "frontend_stalled_cycles", "fetching and decoding instructions" },
	{ "bad_speculation", "work that is thrown away" },
	{ "backend_bound", "waiting for data or for execution units" },
	{ "backend_stalled_cycles", "waiting for data or for execution units" },
	{ "retiring", "the number of instructions that it runs" },
	{ "smt_contention", "the other thread on its core" },
	{ "latency", "stalls in fetching instructions" },
	{ "bandwidth", "the rate at which instructions are decoded" },
	{ "mispredicts", "mispredicted branches" },
	{ "machine_clears", "restarts of the pipeline" },
	{ "pipeline_restarts", "restarts of the pipeline" },
	{ "memory_bound", "waiting for the caches and memory" },
	{ "memory", "waiting for the caches and memory" },
	{ "core_bound", "execution units and chains of dependent instructions" },
	{ "cpu", "execution units and chains of dependent instructions" },
	{ "resource_bound", "full buffers, as when it waits for memory" },
	{ "light_operations", "the number of instructions that it runs" },
	{ "fastpath", "the number of instructions that it runs" },
	{ "heavy_operations", "complex and microcoded instructions" },
	{ "microcode", "microcoded instructions" },
};

static const char *meaning_of(const struct topdown_tree *tree, const struct series *node)
{
	for (; node; node = topdown_parent(tree, node)) {
		size_t length = strlen(node->name);
		for (size_t i = 0; node->metric->level <= 2 && i < ARRAY_SIZE(meanings); i++) {
			size_t suffix = strlen(meanings[i][0]);
			if (length >= suffix &&
			    strcasecmp(node->name + length - suffix, meanings[i][0]) == 0)
				return meanings[i][1];
		}
	}
	return "what is marked";
}

static void add_node(struct table *table, const struct series *node)
{
	bool is_counted = node->status == VALUE_COUNTED;
	enum style style = !is_counted		      ? STYLE_DIM
			   : node->is_above_threshold ? STYLE_BOLD
						      : STYLE_PLAIN;
	if (is_counted)
		table_add_cell(table, style, "%.1f%s", node->mean,
			       series_is_percentage(node) ? "%" : "");
	else
		table_add_cell(table, style, "%s", series_missing_text(node).text);
	table_add_cell(table, style, "%*s%s%s", 2 * ((int)node->metric->level - 1), "", node->name,
		       node->is_above_threshold ? " *" : "");
	struct series noted = *node;
	noted.notes &= ~NOTE_SOME_CORES;
	struct note_text note = series_note_text(&noted);
	if (is_counted && node->running < 1)
		table_add_cell(table, STYLE_YELLOW, "counted %.0f%% of the time%s%s",
			       floor(100 * node->running), *note.text ? "; " : "", note.text);
	else
		table_add_cell(table, STYLE_DIM, "%s", note.text);
}

static struct error *put_nodes(const struct topdown_tree *tree, const struct terminal *terminal)
{
	AUTO_TABLE struct table table = { .indent = "  " };
	table_add_column(&table, "", TABLE_RIGHT);
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_LEFT);
	for (size_t i = 0; i < tree->recipe->metrics.count; i++) {
		if (topdown_is_open(tree, &tree->series[i]))
			add_node(&table, &tree->series[i]);
	}
	return table_print(&table, terminal);
}

static void put_path(const struct topdown_tree *tree, const struct series *node, struct buffer *out)
{
	const struct series *parent = topdown_parent(tree, node);
	if (parent)
		put_path(tree, parent, out);
	buffer_printf(out, "%s%s %.1f%s", parent ? " > " : "", node->name, node->mean,
		      series_is_percentage(node) ? "%" : "");
}

static void put_verdict(const struct topdown_tree *tree, struct buffer *out)
{
	const char *subject = tree->is_partial ? "As far as the counts go, the" : "The";
	if (!tree->limit) {
		buffer_printf(out,
			      "%s program has no bottleneck in the core: nothing is above its "
			      "threshold.\n",
			      subject);
		return;
	}
	buffer_printf(out, "%s program is limited by %s (", subject, meaning_of(tree, tree->limit));
	put_path(tree, tree->limit, out);
	buffer_put_text(out, ").\n");
	const char *description = tree->limit->metric->vendors->description;
	const char *end = strstr(description, ". ");
	if (tree->limit->metric->level > 2 && *description)
		buffer_printf(out, "%s: %.*s\n", tree->limit->name,
			      (int)(end ? end + 1 - description : (long)strlen(description)),
			      description);
}

/* A name from a file goes into a command only if a shell would leave it alone. */
static bool is_plain_word(const char *text)
{
	return text &&
	       !text[strspn(text,
			    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.,")];
}

static void put_record_command(const struct stat_printer *printer, const struct topdown_tree *tree,
			       struct buffer *out)
{
	const struct series *node = tree->limit;
	const char *event = node ? node->metric->vendors->sample_event : NULL,
		   *core = tree->recipe->core_type;
	bool has_event = is_plain_word(event), by_metric = !has_event && node &&
							   is_plain_word(node->name) &&
							   !topdown_is_useful_work(node);
	buffer_put_text(out, "To find the place:\n    pmrec record ");
	if (has_event && core)
		buffer_printf(out, "-e %s/%s/P ", core, event);
	else if (has_event)
		buffer_printf(out, "-e %s:P ", event);
	else if (by_metric)
		buffer_printf(out, "-M %s ", node->name);
	buffer_printf(out, "%s && pmrec report%s\n", printer->record_arguments,
		      by_metric ? " --metrics" : "");
}

static void put_further_steps(const struct topdown_tree *tree, struct buffer *out)
{
	const struct recipe_metric *limit = tree->limit ? tree->limit->metric : NULL;
	if (limit && limit->has_further_levels)
		buffer_printf(out, "--topdown=%u splits %s further.\n", limit->level + 1,
			      limit->name);
	else if (limit && is_plain_word(limit->vendors->next_groups))
		buffer_printf(out, "For the cause:\n    pmrec stat -M %s\n",
			      limit->vendors->next_groups);
	else if (tree->recipe->builtin_title && tree->recipe->download_command)
		buffer_printf(out, "For more detail, get the vendor's files:\n    %s\n",
			      tree->recipe->download_command);
}

/* The lines are pmrec's own, but hold names from files. */
static struct error *put_lines(FILE *out, struct buffer *text)
{
	TRY(buffer_check(text));
	AUTO_FREE char *lines = buffer_take_text(text);
	TRY_ALLOC(lines);
	for (char *rest = lines; rest && *rest; fputc('\n', out))
		escape_print(out, strsep(&rest, "\n"));
	return NULL;
}

/* The CPU time that a tree's events were enabled for. */
static double enabled_ns(const struct plan *plan, const struct recipe *recipe,
			 const struct count_place *place)
{
	double longest = 0;
	for (size_t i = 0; i < plan->measures.count; i++) {
		const struct series *series = &place->series[i];
		if (series->measure->recipe == recipe && series->running > 0 &&
		    series->measure->misses_core_type)
			longest = MAX(longest, series->running_ns / series->running);
	}
	return longest;
}

static void put_title(const struct stat_printer *printer, const struct plan *plan,
		      const struct recipe *recipe, const struct stat_row *where, struct buffer *out)
{
	const struct place_key *key = &where->place->key;
	buffer_printf(out, "\nTop-down for %s", printer->target);
	if (key->region || key->cgroup)
		buffer_printf(out, ", %s %s", key->region ? "region" : "cgroup",
			      key->region ?: key->cgroup);
	if (printer->breakdown != BREAKDOWN_NONE)
		buffer_printf(out, ", %s%s%s", place_text(key).text, *where->place->comm ? " " : "",
			      where->place->comm);
	if (printer->has_intervals)
		buffer_printf(out, ", at %.3f s", where->time);
	if (recipe->core_type)
		buffer_printf(out, ", on %s", recipe->core_type);
	double all_ns = 0;
	size_t trees = 0;
	vector_for_each(planned, &plan->recipes) {
		all_ns += enabled_ns(plan, planned->recipe, where->place);
		trees += planned->recipe->topdown_level > 0;
	}
	bool knows_all_time =
		trees == plan->list.pmus.core_count && printer->breakdown == BREAKDOWN_NONE;
	if (recipe->core_type && knows_all_time && all_ns > 0 && !key->region)
		buffer_printf(out, " for %.0f%% of the CPU time",
			      100 * enabled_ns(plan, recipe, where->place) / all_ns);
	buffer_printf(out, " (%s; * is above its threshold):\n\n",
		      recipe->builtin_title ?: recipe->cpuid);
}

static struct error *put_tree(const struct stat_printer *printer, const struct plan *plan,
			      const struct planned_recipe *planned, const struct stat_row *where)
{
	struct topdown_tree tree = topdown_tree_read(plan, planned, where->place);
	if (tree.series[0].status == VALUE_ELSEWHERE)
		return NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	put_title(printer, plan, tree.recipe, where, &text);
	TRY(put_lines(printer->out, &text));
	if (!tree.has_values &&
	    (tree.series[0].status == VALUE_COUNTED || tree.series[0].status == VALUE_UNDEFINED)) {
		fputs("  Nothing ran there.\n", printer->out);
		return NULL;
	}
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, printer->out);
	TRY(put_nodes(&tree, &terminal));
	if (!tree.has_values)
		return NULL;
	buffer_put_text(&text, "\n");
	put_verdict(&tree, &text);
	if (topdown_text_gives_advice(printer)) {
		put_record_command(printer, &tree, &text);
		put_further_steps(&tree, &text);
	}
	return put_lines(printer->out, &text);
}

struct error *topdown_text_put(const struct stat_printer *printer, const struct results *results,
			       double time)
{
	AUTO_VECTOR place_vector places = { 0 };
	TRY(places_in_order(results, &places));
	vector_for_each(place, &places) {
		vector_for_each(planned, &results->plan->recipes) {
			if (planned->recipe->topdown_level)
				TRY(put_tree(printer, results->plan, planned,
					     &(struct stat_row){ time, .place = *place }));
		}
	}
	return NULL;
}

bool topdown_results_are_inconsistent(const struct results *results)
{
	vector_for_each(place, &results->places) {
		vector_for_each(planned, &results->plan->recipes) {
			struct topdown_tree tree =
				topdown_tree_read(results->plan, planned, *place);
			if (topdown_is_inconsistent(&tree))
				return true;
		}
	}
	return false;
}
