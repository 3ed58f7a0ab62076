/* The report for programs: CSV and JSON. */
#include <inttypes.h>

#include "common/cli/csv.h"
#include "report/input/heap_samples.h"
#include "report/profile/report.h"

static const char *const plain_keys[] = { "samples", "period", "percent", NULL };
static const char *const self_keys[] = { "self_samples", "self_period", "self_percent", NULL };
static const char *const total_keys[] = { "total_samples", "total_period", "total_percent", NULL };

static void csv_put_amount(struct csv_writer *csv, const struct event_report *section,
			   uint64_t samples, uint64_t period)
{
	csv_put_number(csv, "%" PRIu64, samples);
	csv_put_number(csv, "%" PRIu64, period);
	csv_put_number(csv, "%.4f", percent_of(period, section->whole));
}

static void csv_put_names(struct csv_writer *csv, const char *const *names)
{
	while (*names)
		csv_put_text(csv, *names++);
}

static void csv_put_heading(const struct report *report, struct csv_writer *csv)
{
	const struct report_options *options = report->options;
	csv_put_text(csv, "event");
	csv_put_names(csv, plain_keys);
	for (size_t i = 0; i < options->keys.count; i++)
		csv_put_text(csv, sort_key_name(&options->keys, i));
	if (options->calls)
		csv_put_names(csv, (const char *const[]){ "dso", "symbol", "relation", NULL });
	if (options->children)
		csv_put_names(csv, total_keys);
	if (report->sums.by & SUM_BY_MEMORY)
		csv_put_text(csv, "weight");
	if (report->sums.has_heap && !options->calls)
		csv_put_names(csv, (const char *const[]){ "blocks", "error", NULL });
	csv_end_row(csv);
}

static void csv_put_row(const struct report *report, const struct event_report *section,
			const struct histogram_row *row, struct csv_writer *csv)
{
	csv_put_text(csv, event_name(report->input->trace, section->event));
	csv_put_amount(csv, section, row->samples, row->period);
	for (size_t i = 0; i < report->options->keys.count; i++)
		csv_put_text(csv, row->values[i]);
	if (report->options->children)
		csv_put_amount(csv, section, row->total_samples, row->total_period);
	if (report->sums.by & SUM_BY_MEMORY)
		csv_put_number(csv, "%" PRIu64, row->weight);
	if (report->input->trace->events.items[section->event].flags & EVENT_HEAP) {
		csv_put_number(csv, "%" PRIu64, row->blocks);
		csv_put_number(csv, "%.0f", heap_margin(row->variance));
	} else if (report->sums.has_heap) {
		csv_put_text(csv, "");
		csv_put_text(csv, "");
	}
	csv_end_row(csv);
}

static void csv_put_nodes(const struct report *report, const struct event_report *section,
			  const char *relation, const struct call_node *nodes, size_t count,
			  struct csv_writer *csv)
{
	for (const struct call_node *node = nodes; count--; node++) {
		csv_put_text(csv, event_name(report->input->trace, section->event));
		csv_put_amount(csv, section, node->samples, node->period);
		csv_put_text(csv, call_node_binary(node, report->input->symbolizer));
		csv_put_text(csv, call_node_name(node, report->input->symbolizer));
		csv_put_text(csv, relation);
		csv_end_row(csv);
	}
}

void report_print_csv(const struct report *report, FILE *out)
{
	struct csv_writer csv = { .out = out, .separator = report->options->layout.separator };
	csv_put_heading(report, &csv);
	vector_for_each(section, &report->sections) {
		vector_for_each(row, &section->histogram.rows) {
			if (report_shows(report, section, row->total_period))
				csv_put_row(report, section, row, &csv);
		}
		vector_for_each(calls, &section->calls) {
			struct call_node self = calls->function;
			self.samples = self.self_samples;
			self.period = self.self_period;
			csv_put_nodes(report, section, "total", &calls->function, 1, &csv);
			csv_put_nodes(report, section, "self", &self, 1, &csv);
			csv_put_nodes(report, section, "caller", calls->callers.items,
				      calls->callers.count, &csv);
			csv_put_nodes(report, section, "callee", calls->callees.items,
				      calls->callees.count, &csv);
		}
	}
}

struct json_report {
	struct json_writer json;
	const struct report *report;
	const struct event_report *section;
};

static void put_amount(struct json_report *out, const char *const *keys, uint64_t samples,
		       uint64_t period)
{
	json_put_u64(&out->json, keys[0], samples);
	json_put_u64(&out->json, keys[1], period);
	json_put_double(&out->json, keys[2], percent_of(period, out->section->whole));
}

static void put_members(struct json_report *out, const struct histogram_row *row)
{
	const u32_vector *members = &out->section->histogram.members;
	json_begin_array(&out->json, "members");
	for (size_t i = 0; i < members->count; i++) {
		json_begin_object(&out->json, NULL);
		json_put_string(&out->json, "event",
				event_name(out->report->input->trace, members->items[i]));
		json_put_u64(&out->json, "period", row->member_periods[i]);
		if (row->period)
			json_put_double(&out->json, "ratio",
					(double)row->member_periods[i] / (double)row->period);
		else
			json_put_null(&out->json, "ratio");
		json_end_object(&out->json);
	}
	json_end_array(&out->json);
}

static void put_rows(struct json_report *out)
{
	const struct report_options *options = out->report->options;
	json_begin_array(&out->json, "rows");
	vector_for_each(row, &out->section->histogram.rows) {
		if (!report_shows(out->report, out->section, row->total_period))
			continue;
		json_begin_object(&out->json, NULL);
		put_amount(out, plain_keys, row->samples, row->period);
		for (size_t i = 0; i < options->keys.count; i++)
			json_put_string(&out->json, sort_key_name(&options->keys, i),
					row->values[i]);
		if (options->children)
			put_amount(out, total_keys, row->total_samples, row->total_period);
		if (out->report->sums.by & SUM_BY_MEMORY)
			json_put_u64(&out->json, "weight", row->weight);
		if (out->report->input->trace->events.items[out->section->event].flags &
		    EVENT_HEAP) {
			json_put_u64(&out->json, "blocks", row->blocks);
			json_put_double(&out->json, "error", round(heap_margin(row->variance)));
		}
		if (out->section->histogram.members.count)
			put_members(out, row);
		json_end_object(&out->json);
	}
	json_end_array(&out->json);
}

static void put_node_members(struct json_report *out, const struct call_node *node)
{
	const struct symbolizer *symbolizer = out->report->input->symbolizer;
	json_put_string(&out->json, node->kind == NODE_COMM ? "comm" : "symbol",
			call_node_name(node, symbolizer));
	if (node->kind == NODE_FUNCTION) {
		json_put_string(&out->json, "dso", call_node_binary(node, symbolizer));
		json_put_bool(&out->json, "inlined", node->inlined);
	}
	put_amount(out, plain_keys, node->samples, node->period);
}

/* A list in depth-first order, because JSON readers limit nesting and stacks are deep. */
static void put_tree(struct json_report *out)
{
	const struct call_tree *tree = &out->section->tree;
	json_begin_array(&out->json, "tree");
	bool shown = true;
	for (uint32_t id = 0; (id = call_tree_next(tree, id, shown));) {
		const struct call_node *node = &tree->nodes.items[id];
		shown = report_shows(out->report, out->section, node->period);
		if (!shown)
			continue;
		json_begin_object(&out->json, NULL);
		json_put_u64(&out->json, "depth", node->depth - 1);
		put_node_members(out, node);
		if (out->report->options->graph.order == TREE_CALLER)
			put_amount(out, self_keys, node->self_samples, node->self_period);
		json_end_object(&out->json);
	}
	json_end_array(&out->json);
}

static void put_nodes(struct json_report *out, const char *key, const call_node_vector *nodes)
{
	json_begin_array(&out->json, key);
	vector_for_each(node, nodes) {
		json_begin_object(&out->json, NULL);
		put_node_members(out, node);
		json_end_object(&out->json);
	}
	json_end_array(&out->json);
}

static void put_calls(struct json_report *out)
{
	json_begin_array(&out->json, "calls");
	vector_for_each(calls, &out->section->calls) {
		json_begin_object(&out->json, NULL);
		put_node_members(out, &calls->function);
		put_amount(out, self_keys, calls->function.self_samples,
			   calls->function.self_period);
		put_nodes(out, "callers", &calls->callers);
		put_nodes(out, "callees", &calls->callees);
		json_end_object(&out->json);
	}
	json_end_array(&out->json);
}

void report_print_json(const struct report *report, FILE *stream)
{
	struct json_report out = { .json = { .out = stream, .line_depth = 4 }, .report = report };
	struct json_writer *json = &out.json;
	json_begin_object(json, NULL);
	warnings_put_json(&report->warnings, json);
	json_begin_array(json, "events");
	vector_for_each(section, &report->sections) {
		out.section = section;
		json_begin_object(json, NULL);
		json_put_string(json, "name", event_name(report->input->trace, section->event));
		json_put_u64(json, "samples", section->sum->samples);
		json_put_u64(json, "period", section->sum->period);
		enum event_unit unit =
			event_unit(&report->input->trace->events.items[section->event]);
		json_put_string(json, "unit", unit_spelling(unit)->name);
		json_put_u64(json, "exact_samples", section->sum->exact);
		if (report_has_table(report->options))
			put_rows(&out);
		if (report->options->graph.order)
			put_tree(&out);
		if (report->options->calls)
			put_calls(&out);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
