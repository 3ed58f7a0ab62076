#include "report/info/info_store.h"

#include "common/cli/moment.h"
#include "report/warnings/choice_warnings.h"

static uint64_t lost_samples(const struct answer *answer)
{
	uint64_t lost = 0;
	vector_for_each(tally, &answer->tallies)
		lost += tally->row.kind <= TALLY_LOST_RECORDER ? tally->row.amount : 0;
	return lost;
}

static void add_heading(struct table *table, const char *heading)
{
	table_add_cell(table, STYLE_BOLD, "%s", heading);
}

static void add_label(struct table *table, const struct listed_label *label)
{
	add_heading(table, "Label");
	table_add_cell(table, STYLE_PLAIN, "%s: %s", label->key,
		       count_of(label->value_count, "value").text);
	vector_for_each(value, &label->values) {
		add_heading(table, "");
		table_add_cell(table, STYLE_PLAIN, "  %s=%s, in %s", label->key, value->text,
			       count_of(value->traces, "trace").text);
	}
	if (label->values.count >= label->value_count)
		return;
	add_heading(table, "");
	table_add_cell(table, STYLE_DIM, "  and %s more; see --verbose, or narrow it with --label",
		       text_of_count(label->value_count - label->values.count).text);
}

static struct error *print_text(const struct store_contents *contents,
				const struct warnings *warnings, FILE *out)
{
	const struct extent *extent = &contents->answer.extent;
	const char *cluster = contents->store.cluster;
	AUTO_TABLE struct table table = { 0 };
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_LEFT);
	add_heading(&table, "Store");
	table_add_cell(&table, STYLE_PLAIN, "%s (schema %d%s%s)", contents->store.name,
		       STORE_SCHEMA_VERSION, *cluster ? ", sharded over " : "", cluster);
	add_heading(&table, "Traces");
	table_add_cell(&table, STYLE_PLAIN, "%s from %s, %s in all, %s lost",
		       text_of_count(extent->traces).text, count_of(extent->hosts, "host").text,
		       text_of_duration(extent->recorded_ns).text,
		       count_of(lost_samples(&contents->answer), "sample").text);
	if (extent->traces) {
		add_heading(&table, "Time");
		table_add_cell(&table, STYLE_PLAIN, "%s to %s",
			       text_of_moment(extent->start_ns).text,
			       text_of_moment(extent->end_ns).text);
	}
	vector_for_each(event, &contents->events) {
		add_heading(&table, "Event");
		table_add_cell(&table, STYLE_PLAIN, "%s: %s, %s in all", event->name,
			       count_of(event->samples, "sample").text,
			       text_of_period(event->period, event->unit).text);
	}
	vector_for_each(label, &contents->labels)
		add_label(&table, label);
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, out);
	TRY(table_print(&table, &terminal));
	if (warnings->all.count)
		fputc('\n', terminal.out);
	return header_print_warnings(&terminal, warnings);
}

static void put_label(struct json_writer *json, const struct listed_label *label)
{
	json_begin_object(json, NULL);
	json_put_string(json, "key", label->key);
	json_put_u64(json, "value_count", label->value_count);
	json_begin_array(json, "values");
	vector_for_each(value, &label->values) {
		json_begin_object(json, NULL);
		json_put_string(json, "value", value->text);
		json_put_u64(json, "traces", value->traces);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void print_json(const struct store_contents *contents, const struct warnings *warnings,
		       FILE *out)
{
	const struct extent *extent = &contents->answer.extent;
	struct json_writer json = { .out = out, .line_depth = 2 };
	json_begin_object(&json, NULL);
	json_put_string(&json, "store", contents->store.name);
	json_put_u64(&json, "schema", STORE_SCHEMA_VERSION);
	json_put_string(&json, "cluster",
			*contents->store.cluster ? contents->store.cluster : NULL);
	json_put_u64(&json, "traces", extent->traces);
	json_put_u64(&json, "hosts", extent->hosts);
	json_put_string(&json, "start",
			extent->traces ? text_of_moment(extent->start_ns).text : NULL);
	json_put_string(&json, "end", extent->traces ? text_of_moment(extent->end_ns).text : NULL);
	json_put_u64(&json, "recorded_ns", extent->recorded_ns);
	json_put_u64(&json, "lost", lost_samples(&contents->answer));
	json_begin_array(&json, "events");
	vector_for_each(event, &contents->events) {
		json_begin_object(&json, NULL);
		json_put_string(&json, "name", event->name);
		json_put_u64(&json, "samples", event->samples);
		json_put_u64(&json, "period", event->period);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "labels");
	vector_for_each(label, &contents->labels)
		put_label(&json, label);
	json_end_array(&json);
	warnings_put_json(warnings, &json);
	json_end_object(&json);
}

struct error *store_info_print(const struct store_contents *contents, enum output_format format,
			       FILE *out)
{
	AUTO_WARNINGS struct warnings warnings = { 0 };
	vector_for_each(notice, &contents->answer.notices) {
		if (notice->row.kind == NOTICE_WARNING)
			TRY(warnings_add(&warnings, "notice", "%s", notice->row.text));
	}
	TRY(warn_of_extent(&warnings, &contents->answer.extent));
	if (format != FORMAT_JSON)
		return print_text(contents, &warnings, out);
	warnings_print(&warnings);
	print_json(contents, &warnings, out);
	return NULL;
}
