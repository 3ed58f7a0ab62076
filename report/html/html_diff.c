/* The page of a comparison. */
#include "report/html/document.h"
#include "report/html/html.h"
#include "report/text/header.h"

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
	TRY(page_put_name(json, "name", row->symbol));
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

/* The first trace as it was named, when it was recorded, and how many more there are. */
static struct error *put_side_fact(struct json_writer *json, const char *label,
				   const struct input *input)
{
	const struct trace *trace = input->trace;
	AUTO_BUFFER struct buffer text = { 0 };
	if (input->choice.is_measured) {
		filter_describe(&input->filter, &text);
		buffer_put_text(&text, text.size ? ": " : "");
		extent_describe(&input->choice.extent, &text);
		buffer_put_text(&text, input->options->must_measure
					       ? "; costs are for an hour on one host"
					       : "");
		TRY(document_put_fact(json, label, buffer_text(&text)));
		return buffer_check(&text);
	}
	struct time_range span;
	TRY(recording_span(trace, 0, &span));
	struct short_text date = recording_date(trace, 0, span);
	const char *host = trace_property(trace, 0, PROPERTY_HOST);
	buffer_put_text(&text, trace->recordings.items[0].path);
	if (*date.text)
		buffer_printf(&text, ", recorded %s", date.text);
	if (host && *host)
		buffer_printf(&text, " on %s", host);
	if (trace->recordings.count > 1)
		buffer_printf(&text, ", and %s",
			      count_of(trace->recordings.count - 1, "more trace").text);
	TRY(document_put_fact(json, label, buffer_text(&text)));
	return buffer_check(&text);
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
	AUTO_PAGE struct page page = { .slices.count = DIFF_SIDES };
	vector_for_each(event, &diff->events)
		TRY(add_compared_event(&page, diff, event));
	page_merge_cells(&page);

	struct json_writer json;
	TRY(document_begin(&json, out, &page, diff->inputs[DIFF_AFTER]->trace, &diff->warnings));
	json_begin_array(&json, "facts");
	TRY(put_side_fact(&json, "Before", diff->inputs[DIFF_BEFORE]));
	TRY(put_side_fact(&json, "After", diff->inputs[DIFF_AFTER]));
	TRY(document_put_filters(&json, diff->inputs[DIFF_AFTER]));
	TRY(document_put_routine_facts(&json, &diff->warnings));
	json_end_array(&json);
	TRY(put_comparison(&json, &page, diff));
	document_end(&json);
	return NULL;
}
