#include "report/html/html.h"

#include "report/aggregate/live_bytes.h"
#include "report/annotate/sources.h"
#include "report/html/document.h"
#include "report/input/heap_samples.h"
#include "report/tables/tables.h"
#include "report/text/header.h"
#include "report/waits/overview.h"
#include "report/waits/path_profile.h"
#include "report/waits/wait_walk.h"

/* The finest steps in which the timeline can select. */
#define MAX_SLICES 1000

static struct error *put_profile_facts(struct json_writer *json, const struct input *input)
{
	const struct trace *trace = input->trace;
	TRY(document_put_filters(json, input));
	if (input->choice.is_measured) {
		AUTO_BUFFER struct buffer extent = { 0 };
		extent_describe(&input->choice.extent, &extent);
		TRY(document_put_fact(json, "Recorded", buffer_text(&extent)));
		return buffer_check(&extent);
	}
	if (trace->recordings.count > 1)
		return document_put_fact(json, "Traces",
					 text_of_count(trace->recordings.count).text);
	struct time_range span;
	TRY(recording_span(trace, 0, &span));
	TRY(document_put_fact(json, "Recorded", recording_date(trace, 0, span).text));
	TRY(document_put_fact(json, "Host", trace_property(trace, 0, PROPERTY_HOST)));
	TRY(document_put_fact(json, "CPU", trace_property(trace, 0, PROPERTY_CPU)));
	return document_put_fact(json, "Kernel", trace_property(trace, 0, PROPERTY_KERNEL));
}

/* Rounds up to two digits, so that the ends of a selection are short enough to type. */
static uint64_t round_step(uint64_t step_ns)
{
	uint64_t unit = 1;
	while (step_ns / unit >= 100)
		unit *= 10;
	return (step_ns + unit - 1) / unit * unit;
}

/* Cuts the trace's time, or the part that --time keeps, into slices. */
static struct error *plan_slices(struct page *page, const struct input *input)
{
	struct time_range whole;
	TRY(input_span(input, &whole));
	struct time_range kept = whole;
	if (input->filter.times.count) {
		kept.start_ns = MAX(input->filter.times.items[0].start_ns, whole.start_ns);
		kept.end_ns = MIN(vector_last(&input->filter.times)->end_ns, whole.end_ns);
	}
	page->slices.count = 1;
	if (kept.end_ns <= kept.start_ns)
		return NULL;
	uint64_t step_ns = round_step((kept.end_ns - kept.start_ns) / MAX_SLICES + 1);
	page->origin_ns = whole.start_ns;
	page->slices = (struct time_slices){ kept.start_ns, step_ns,
					     (kept.end_ns - kept.start_ns) / step_ns + 1 };
	return NULL;
}

static const char *kind_of_event(const struct trace_event *event)
{
	if (event->flags & EVENT_OFF_CPU)
		return "wait";
	if (event->flags & EVENT_WALL_CLOCK)
		return "path";
	if (heap_measure_of(event) == HEAP_LIVE_BYTES || heap_measure_of(event) == HEAP_PEAK_BYTES)
		return "moment";
	return event_is_cpu_time(event) ? "cpu" : "other";
}

/* Adds up the samples that the trace holds now, and adds each event that has any. */
static struct error *add_events(struct page *page, struct input *input, struct sums *sums)
{
	sums->slices = page->slices;
	sums->by = (page->slices.step_ns ? SUM_BY_SLICE : 0) |
		   (input_has_waits(input) && page->has_details ? SUM_BY_WAIT | SUM_BY_WAKER : 0);
	TRY(sums_add(sums, input));
	for (uint32_t id = 0; id < sums->events.count; id++) {
		const struct event_sum *sum = &sums->events.items[id];
		const struct trace_event *event = &input->trace->events.items[id];
		bool follows_blocks = page_follows_blocks(page, input, id);
		if (!sum->samples && !(follows_blocks && page->events.count))
			continue;
		struct page_series series = {
			.input = input,
			.sums = sums,
			.event = id,
			.page_event = page->events.count,
			.has_stacks = follows_blocks || event_sum_has_stacks(sum),
		};
		struct page_event added = { .name = event->name,
					    .unit = event_unit(event),
					    .suffix = event_total_suffix(event),
					    .kind = follows_blocks ? "live" : kind_of_event(event),
					    .margin = heap_margin(sum->variance),
					    .has_stacks = series.has_stacks };
		TRY_ALLOC(vector_push(&page->events, added));
		TRY(follows_blocks ? page_add_blocks(page, series) : page_add(page, &series));
	}
	return NULL;
}

static struct error *add_recorded_events(struct page *page, struct input *input,
					 struct warnings *warnings)
{
	AUTO_SUMS struct sums sums = { 0 };
	TRY(add_events(page, input, &sums));
	if (!page->events.count)
		return error_new("there are no samples to show%s",
				 input->filter.columns ? ": none passes the filters" : "");
	return warnings_collect(warnings, input, &sums);
}

/*
 * The path becomes one more event, and replaces the trace's own samples, so it comes last. It is
 * left out where `pmrec report --critical-path` would refuse, or would lose the chain at every
 * wait.
 */
static struct error *add_critical_path(struct page *page, struct input *input)
{
	if (!input_has_waits(input) || page->states.lacks_wake_ups || input->filter.events.count)
		return NULL;
	size_t first_notice = input->trace->notices.count, event_count = page->events.count;
	if (!TRY_OPTIONAL(path_profile_derive(input)))
		return NULL;
	AUTO_SUMS struct sums sums = { 0 };
	TRY(add_events(page, input, &sums));
	for (size_t id = event_count; id < page->events.count; id++) {
		page->events.items[id].first_notice = first_notice;
		page->events.items[id].end_notice = input->trace->notices.count;
	}
	return NULL;
}

/* Everything that a profile's page is made from. */
struct profile_page {
	struct page page;
	struct view_tables tables;
	struct overview_text overview;
	struct sources sources;
};

static void profile_page_deinit(struct profile_page *profile)
{
	page_deinit(&profile->page);
	view_tables_deinit(&profile->tables);
	overview_text_deinit(&profile->overview);
	sources_deinit(&profile->sources);
}

static struct error *gather(struct profile_page *profile, struct input *input,
			    struct warnings *warnings)
{
	struct page *page = &profile->page;
	page->has_details = trace_has_all_mappings(input->trace) && !input_is_summed(input);
	TRY(plan_slices(page, input));
	if (input->options->frames == FRAMES_ALL)
		TRY(frame_switch_init(&page->frames, input->trace));
	TRY(add_recorded_events(page, input, warnings));
	if (page->slices.step_ns)
		TRY(live_bytes_by_slice(input, &page->slices, &page->live_bytes));
	TRY(page_add_states(page, input));
	TRY(overview_describe(input, NULL, &profile->overview));
	if (page->has_details) {
		TRY(page_add_waits(page, input));
		TRY(view_tables_collect(input, &profile->tables));
		TRY(add_critical_path(page, input));
	}
	page_merge_cells(page);
	TRY(page_quote_source(page, &profile->sources));
	return sources_warn_of_found(&profile->sources, warnings);
}

struct error *html_write_profile(struct input *input, struct warnings *warnings, FILE *out)
{
	AUTO(profile_page_deinit)
	struct profile_page profile = {
		.sources = { .input = input, .for_sharing = true, .keeps_indentation = true }
	};
	TRY(gather(&profile, input, warnings));

	struct json_writer json;
	TRY(document_begin(&json, out, &profile.page, input->trace, warnings));
	json_begin_array(&json, "facts");
	TRY(put_profile_facts(&json, input));
	if (!profile.page.has_details && !input_is_summed(input))
		TRY(document_put_fact(&json, "Left out",
				      "the other views' tables, since there are so many traces; "
				      "pmrec report has them"));
	TRY(document_put_routine_facts(&json, warnings));
	json_end_array(&json);
	json_begin_array(&json, "overview");
	TRY(document_put_fact(&json, "Wall clock", buffer_text(&profile.overview.wall_clock)));
	json_end_array(&json);
	json_begin_array(&json, "tables");
	vector_for_each(table, &profile.tables.all)
		TRY(page_put_table(&profile.page, table, warnings, &json));
	json_end_array(&json);
	json_put_bool(&json, "inlinedAtFirst", input->options->inlines == INLINE_ALWAYS);
	document_end(&json);
	return NULL;
}
