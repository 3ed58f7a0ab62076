#include "report/input/chosen_traces.h"

#include "format/labels.h"
#include "format/open.h"
#include "format/trace/writer.h"
#include "report/input/recording_time.h"

/* A sample can lie a little outside the span that its trace states. */
#define SPAN_MARGIN_NS NS_PER_SECOND

typedef VECTOR(struct time_range) range_vector;

struct chooser {
	struct chosen_traces *choice;
	const struct choice_request *request;
	struct intern_table hosts;
	/* The parts of the chosen files that lie outside the range, on their own clocks. */
	range_vector cut_off;
	string_vector files;
	struct arena storage;
};

static void chooser_deinit(struct chooser *chooser)
{
	intern_table_deinit(&chooser->hosts);
	vector_deinit(&chooser->cut_off);
	vector_deinit(&chooser->files);
	arena_deinit(&chooser->storage);
}

void chosen_traces_deinit(struct chosen_traces *choice)
{
	vector_deinit(&choice->times);
}

static bool has_labels(const struct trace *outline, const string_vector *wanted)
{
	struct label_sources sources = labels_of_recording(outline, 0);
	vector_for_each(thread, &outline->threads) {
		sources.thread = thread->labels;
		if (labels_match(&sources, wanted))
			return true;
	}
	return false;
}

/* Takes note of what is kept of a file's span, if `head_ns` and `tail_ns` are cut off its ends. */
static struct error *note_times(struct chooser *chooser, struct time_range span, uint64_t head_ns,
				uint64_t tail_ns)
{
	struct time_range kept = { span.start_ns + head_ns, span.end_ns - tail_ns };
	if (head_ns)
		TRY_ALLOC(vector_push(&chooser->cut_off,
				      (struct time_range){ span.start_ns, kept.start_ns }));
	if (tail_ns)
		TRY_ALLOC(vector_push(&chooser->cut_off,
				      (struct time_range){ kept.end_ns, span.end_ns }));
	TRY_ALLOC(vector_push(&chooser->choice->times, kept));
	return NULL;
}

static struct error *count_in_extent(struct chooser *chooser, const struct trace *outline,
				     struct time_range wall)
{
	struct extent *extent = &chooser->choice->extent;
	struct label_sources labels = labels_of_recording(outline, 0);
	uint32_t host;
	TRY_ALLOC(intern(&chooser->hosts,
			 span_of_string(labels_find(&labels, span_of_string(LABEL_HOST))), &host));
	extent->hosts = chooser->hosts.keys.count;
	extent->start_ns = extent->traces++ ? MIN(extent->start_ns, wall.start_ns) : wall.start_ns;
	extent->end_ns = MAX(extent->end_ns, wall.end_ns);
	extent->recorded_ns += wall.end_ns - wall.start_ns;
	return NULL;
}

static struct error *consider(struct chooser *chooser, const char *path)
{
	const struct store_query *query = &chooser->request->query;
	if (strcmp(path, "-") == 0)
		return error_usage("standard input cannot be chosen by its labels or its date\n"
				   "save it as a file");
	AUTO_DESTROY(trace) struct trace *outline = NULL;
	TRY(trace_open(&path, 1, chooser->request->locator,
		       &(struct load_options){ .outline_only = true }, &outline));
	struct time_range span;
	TRY(recording_span(outline, 0, &span));
	uint64_t start_ns = recording_start_wall_ns(outline, 0, span);
	uint64_t end_ns = start_ns + (span.end_ns - span.start_ns);
	struct time_range kept = { MAX(start_ns, query->range.since_ns),
				   MIN(end_ns, (query->range.until_ns ?: UINT64_MAX) - 1) };
	if (query->range.since_ns || query->range.until_ns)
		chooser->choice->undated += !recording_has_wall_clock(outline, 0);
	if (kept.start_ns > kept.end_ns || !has_labels(outline, query->labels))
		return NULL;
	TRY_ALLOC(vector_push(&chooser->files, path));
	TRY(note_times(chooser, span, kept.start_ns - start_ns, end_ns - kept.end_ns));
	return count_in_extent(chooser, outline, kept);
}

static uint64_t overlap_ns(struct time_range a, struct time_range b)
{
	uint64_t start_ns = MAX(a.start_ns, b.start_ns), end_ns = MIN(a.end_ns, b.end_ns);
	return end_ns - MIN(start_ns, end_ns);
}

/*
 * A filter knows one clock, so it keeps all of it but what was cut off. Where that is a time which
 * another boot's file needs, it stays.
 */
static struct error *settle_times(struct chooser *chooser)
{
	struct chosen_traces *choice = chooser->choice;
	if (!chooser->cut_off.count)
		vector_deinit(&choice->times);
	vector_for_each(cut, &chooser->cut_off) {
		uint64_t kept_ns = 0;
		vector_for_each(range, &choice->times)
			kept_ns += overlap_ns(*cut, *range);
		choice->excess_ns += MIN(kept_ns, cut->end_ns - cut->start_ns);
	}
	vector_for_each(range, &choice->times) {
		struct time_range wider = { range->start_ns - MIN(range->start_ns, SPAN_MARGIN_NS),
					    range->end_ns + SPAN_MARGIN_NS };
		vector_for_each(cut, &chooser->cut_off) {
			if (cut->end_ns <= range->start_ns)
				wider.start_ns = MAX(wider.start_ns, cut->end_ns);
			if (cut->start_ns >= range->end_ns)
				wider.end_ns = MIN(wider.end_ns, cut->start_ns);
		}
		*range = wider;
	}
	return NULL;
}

static struct error *open_files(struct chooser *chooser, const string_vector *paths,
				struct trace **ret)
{
	const struct choice_request *request = chooser->request;
	AUTO_VECTOR string_vector files = { 0 };
	if (!paths->count)
		TRY(trace_expand_path(DEFAULT_TRACE_PATH, &chooser->storage, &files));
	vector_for_each(path, paths)
		TRY(trace_expand_path(*path, &chooser->storage, &files));
	vector_for_each(file, &files)
		TRY(consider(chooser, *file));
	TRY(settle_times(chooser));
	if (!chooser->files.count)
		return trace_create(ret);
	return trace_open(chooser->files.items, chooser->files.count, request->locator,
			  request->load, ret);
}

static struct error *add_empty_recording(struct trace *trace, const char *name)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create_in_memory(&bytes, &writer));
	TRY(trace_writer_finish(writer));
	return trace_add_buffer(trace, name, &bytes);
}

struct error *chosen_traces_open(struct chosen_traces *choice, const string_vector *paths,
				 const struct choice_request *request, struct trace **ret)
{
	const struct store_query *query = &request->query;
	const char *name = paths->count ? paths->items[0] : DEFAULT_TRACE_PATH;
	*choice = (struct chosen_traces){ .is_measured =
						  is_store_url(name) || request->must_measure ||
						  query->labels->count || query->range.since_ns ||
						  query->range.until_ns,
					  .range = query->range };
	if (!choice->is_measured)
		return trace_open(paths->items, paths->count, request->locator, request->load, ret);
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	if (is_store_url(name)) {
		TRY(trace_create(&trace));
		trace_set_options(trace, request->load);
		TRY(store_load(name, query, trace, &choice->extent));
	} else {
		AUTO(chooser_deinit) struct chooser chooser = { choice, .request = request };
		TRY(open_files(&chooser, paths, &trace));
	}
	if (!trace->recordings.count)
		TRY(add_empty_recording(trace, name));
	*ret = take_ptr(&trace);
	return NULL;
}
