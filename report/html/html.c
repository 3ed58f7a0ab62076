#include "report/html/html.h"

#include "config.h"
#include "report/annotate/sources.h"
#include "report/html/page.h"
#include "report/text/header.h"

/* The finest steps in which the timeline can select. */
#define MAX_SLICES 1000
/* A page is made to be shared, so it quotes the hottest lines only. */
#define MAX_QUOTED_LINES 500

static struct error *put_fact(struct json_writer *json, const char *label, const char *value)
{
	if (!value || !*value)
		return NULL;
	json_begin_object(json, NULL);
	json_put_string(json, "label", label);
	TRY(page_put_text(json, "value", value, false));
	json_end_object(json);
	return NULL;
}

static struct error *put_routine_facts(struct json_writer *json, const struct warnings *warnings)
{
	vector_for_each(warning, &warnings->all) {
		if (warning->is_routine)
			TRY(put_fact(json, "Event", warning->text));
	}
	return NULL;
}

static struct error *put_profile_facts(struct json_writer *json, const struct input *input)
{
	const struct trace *trace = input->trace;
	AUTO_BUFFER struct buffer filters = { 0 };
	filter_describe(&input->filter, &filters);
	TRY(put_fact(json, "Filters", buffer_text(&filters)));
	TRY(buffer_check(&filters));
	if (trace->recordings.count > 1)
		return put_fact(json, "Traces", text_of_count(trace->recordings.count).text);
	struct time_range span;
	TRY(recording_span(trace, 0, &span));
	TRY(put_fact(json, "Recorded", recording_date(trace, 0, span).text));
	TRY(put_fact(json, "Host", trace_property(trace, 0, PROPERTY_HOST)));
	TRY(put_fact(json, "CPU", trace_property(trace, 0, PROPERTY_CPU)));
	return put_fact(json, "Kernel", trace_property(trace, 0, PROPERTY_KERNEL));
}

static const char *trace_title(const struct trace *trace)
{
	return trace_property(trace, 0, PROPERTY_TARGET)
		       ?: text_base_name(trace->recordings.items[0].path);
}

/* Starts the document, and leaves the object of its data open. */
static struct error *begin_page(struct json_writer *json, const struct page *page,
				const char *title, const struct warnings *warnings)
{
	page_write_opening(json->out);
	json_begin_object(json, NULL);
	json_put_string(json, "generator", "pmrec " PMREC_VERSION);
	TRY(page_put_text(json, "title", title, false));
	json_begin_array(json, "warnings");
	vector_for_each(warning, &warnings->all) {
		if (!warning->is_routine)
			TRY(page_put_text(json, NULL, warning->text, true));
	}
	json_end_array(json);
	return page_put_json(page, json);
}

static void end_page(struct json_writer *json)
{
	json_end_object(json);
	page_write_closing(json->out);
}

/* Cuts the trace's time, or the part that --time keeps, into slices. */
static struct error *plan_slices(struct page *page, struct sums *sums, const struct input *input)
{
	struct time_range whole;
	TRY(input_span(input, &whole));
	struct time_range kept = whole;
	if (input->filter.times.count) {
		kept.start_ns = MAX(input->filter.times.items[0].start_ns, whole.start_ns);
		kept.end_ns = MIN(vector_last(&input->filter.times)->end_ns, whole.end_ns);
	}
	page->slice_count = 1;
	if (kept.end_ns <= kept.start_ns)
		return NULL;
	page->start_ns = kept.start_ns - whole.start_ns;
	page->slice_ns = (kept.end_ns - kept.start_ns) / MAX_SLICES + 1;
	page->slice_count = (kept.end_ns - kept.start_ns) / page->slice_ns + 1;
	sums->by = SUM_BY_SLICE;
	sums->slices = (struct time_slices){ kept.start_ns, page->slice_ns, page->slice_count };
	return NULL;
}

static struct error *add_events(struct page *page, struct input *input, const struct sums *sums)
{
	for (uint32_t id = 0; id < sums->events.count; id++) {
		const struct event_sum *sum = &sums->events.items[id];
		const struct trace_event *event = &input->trace->events.items[id];
		if (!sum->samples)
			continue;
		struct page_series series = {
			.input = input,
			.sums = sums,
			.event = id,
			.page_event = page->events.count,
			.has_stacks = event_sum_has_stacks(sum),
		};
		TRY_ALLOC(vector_push(&page->events,
				      (struct page_event){ event->name, event_unit(event),
							   series.has_stacks,
							   event->flags & EVENT_OFF_CPU }));
		TRY(page_add(page, &series));
	}
	page_merge_cells(page);
	return NULL;
}

struct line_heat {
	uint32_t line;
	uint64_t samples;
};

static int compare_heat(const void *left, const void *right)
{
	const struct line_heat *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: COMPARE(a->line, b->line);
}

static struct error *quote_hot_lines(struct page *page, struct sources *sources)
{
	AUTO_VECTOR VECTOR(struct line_heat) heat = { 0 };
	TRY_ALLOC(vector_resize(&heat, page->lines.keys.count));
	TRY_ALLOC(vector_resize(&page->line_texts, heat.count));
	vector_for_each(cell, &page->cells) {
		const struct page_site *site = page_key(&page->sites, cell->site);
		heat.items[site->line].line = site->line;
		heat.items[site->line].samples += site->line ? cell->samples : 0;
	}
	vector_sort(&heat, compare_heat);
	for (size_t i = 0; i < MIN(heat.count, MAX_QUOTED_LINES) && heat.items[i].samples; i++) {
		const struct page_line *line = page_key(&page->lines, heat.items[i].line);
		const struct source_file *file;
		const struct binary *binary = NULL;
		TRY(error_only_shortage(
			symbolizer_binary(sources->input->symbolizer, line->module, &binary)));
		TRY(sources_find(sources, line->module, binary,
				 intern_text(&page->texts, line->file), &file));
		page->line_texts.items[heat.items[i].line] = source_file_line(file, line->line);
	}
	return NULL;
}

struct error *html_write_profile(struct input *input, struct warnings *warnings, FILE *out)
{
	AUTO_PAGE struct page page = { 0 };
	AUTO_SUMS struct sums sums = { 0 };
	AUTO_SOURCES struct sources sources = { .input = input, .for_sharing = true };
	TRY(plan_slices(&page, &sums, input));
	TRY(sums_add(&sums, input));
	TRY(add_events(&page, input, &sums));
	if (!page.events.count)
		return error_new("there are no samples to show%s",
				 input->filter.columns ? ": none passes the filters" : "");
	TRY(quote_hot_lines(&page, &sources));
	TRY(warnings_collect(warnings, input, &sums));
	TRY(sources_warn_of_found(&sources, warnings));

	struct json_writer json = { .out = out, .line_depth = 1, .for_html = true };
	TRY(begin_page(&json, &page, trace_title(input->trace), warnings));
	json_begin_array(&json, "facts");
	TRY(put_profile_facts(&json, input));
	TRY(put_routine_facts(&json, warnings));
	json_end_array(&json);
	json_put_bool(&json, "inlinedAtFirst", input->options->inlines == INLINE_ALWAYS);
	end_page(&json);
	return NULL;
}

static void put_pair(struct json_writer *json, const char *key, const double pair[DIFF_SIDES])
{
	json_begin_array(json, key);
	json_put_double(json, NULL, pair[DIFF_BEFORE]);
	json_put_double(json, NULL, pair[DIFF_AFTER]);
	json_end_array(json);
}

static struct error *put_change(struct json_writer *json, const char *key, const struct page *page,
				const struct diff_row *row)
{
	uint32_t function;
	bool drawn = page_find_function(page, row, &function);
	json_begin_object(json, key);
	TRY(page_put_text(json, "name", row->symbol, false));
	TRY(page_put_text(json, "binary", row->dso, false));
	json_put_i64(json, "func", drawn ? (int64_t)function : -1);
	put_pair(json, "cost", row->cost);
	put_pair(json, "percent", row->percent);
	json_put_string(json, "verdict", verdict_name(row->verdict));
	json_end_object(json);
	return NULL;
}

static struct error *put_comparison(struct json_writer *json, const struct page *page,
				    const struct diff *diff)
{
	json_begin_array(json, "comparison");
	vector_for_each(event, &diff->events) {
		json_begin_object(json, NULL);
		TRY(put_change(json, "total", page, &event->total));
		json_begin_array(json, "rows");
		vector_for_each(row, &event->rows)
			TRY(put_change(json, NULL, page, row));
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static struct error *put_side_fact(struct json_writer *json, const char *label,
				   const struct trace *trace)
{
	AUTO_BUFFER struct buffer names = { 0 };
	vector_for_each(recording, &trace->recordings)
		buffer_printf(&names, "%s%s", names.size ? ", " : "",
			      text_base_name(recording->path));
	TRY(put_fact(json, label, buffer_text(&names)));
	return buffer_check(&names);
}

static struct error *add_compared_event(struct page *page, struct diff *diff,
					const struct diff_event *event)
{
	/* Stacks on one side alone would make every box look new. */
	bool has_stacks = true;
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		has_stacks &=
			event_sum_has_stacks(&diff->sums[side].events.items[event->ids[side]]);
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		struct page_series series = {
			.input = diff->inputs[side],
			.sums = &diff->sums[side],
			.event = event->ids[side],
			.page_event = page->events.count,
			.has_stacks = has_stacks,
			.diff = diff,
			.side = side,
		};
		TRY(page_add(page, &series));
	}
	TRY_ALLOC(vector_push(&page->events,
			      (struct page_event){ .name = event->name, .unit = event->unit }));
	return NULL;
}

struct error *html_write_diff(struct diff *diff, FILE *out)
{
	AUTO_PAGE struct page page = { .slice_count = DIFF_SIDES };
	vector_for_each(event, &diff->events)
		TRY(add_compared_event(&page, diff, event));
	page_merge_cells(&page);

	struct json_writer json = { .out = out, .line_depth = 1, .for_html = true };
	TRY(begin_page(&json, &page, trace_title(diff->inputs[DIFF_AFTER]->trace),
		       &diff->warnings));
	json_begin_array(&json, "facts");
	TRY(put_side_fact(&json, "Before", diff->inputs[DIFF_BEFORE]->trace));
	TRY(put_side_fact(&json, "After", diff->inputs[DIFF_AFTER]->trace));
	TRY(put_routine_facts(&json, &diff->warnings));
	json_end_array(&json);
	TRY(put_comparison(&json, &page, diff));
	end_page(&json);
	return NULL;
}
