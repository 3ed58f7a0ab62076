#include "record/recorder/destination.h"

#include <errno.h>
#include <inttypes.h>

#include "common/base/file.h"
#include "record/recorder/output_name.h"

/* A history is this many segments long, so it can exceed what was asked for by one of them. */
#define SEGMENTS_PER_HISTORY 10
#define SHORTEST_SEGMENT_NS (100 * NS_PER_MS)
#define HISTORY_SIZE_LIMIT (64 * MIB)

struct error *destination_init(struct destination *destination,
			       const struct record_options *options, const char *path)
{
	destination->options = options;
	if (path)
		TRY_ALLOC(destination->path = strdup(path));
	else
		TRY(output_name_expand(options->output, &destination->path));
	TRY(output_file_init(&destination->file, destination->path));
	destination->is_stream = !destination->file.temporary_path;
	if (isatty(destination->file.fd))
		return error_usage("a trace cannot be written to a terminal\n"
				   "redirect it, or name a file with -o");
	if (destination->is_stream &&
	    (options->rotation.enabled || options->pack || options->push.url))
		return error_usage("%s needs a file, and %s is not one",
				   options->pack       ? "--pack"
				   : options->push.url ? "--push"
						       : "--switch-output",
				   destination->path);
	if (!options->overwrite || destination->is_stream)
		return NULL;
	/*
	 * A flight recorder may wait for days, or be killed, before it has anything to write. So it
	 * only tries out that the file can take its name, and makes another one when it is needed.
	 */
	TRY(replacement_begin(&destination->replacement, &destination->file));
	replacement_undo(&destination->replacement);
	output_file_deinit(&destination->file);
	return NULL;
}

static void drop_segments(struct destination *destination, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_deinit(&destination->segments.items[i]->bytes);
		free(destination->segments.items[i]);
	}
	destination->segments.count -= count;
	for (size_t i = 0; i < destination->segments.count; i++)
		destination->segments.items[i] = destination->segments.items[i + count];
}

void destination_deinit(struct destination *destination)
{
	trace_writer_destroy(destination->writer);
	drop_segments(destination, destination->segments.count);
	vector_deinit(&destination->segments);
	vector_for_each(path, &destination->earlier_paths)
		free(*path);
	vector_deinit(&destination->earlier_paths);
	replacement_undo(&destination->replacement);
	output_file_deinit(&destination->file);
	free(destination->path);
}

static struct mark mark_at(const struct destination *destination, uint64_t time_ns)
{
	return (struct mark){ time_ns, ingest_progress(destination->ingest) };
}

static struct error *create_file_writer(struct destination *destination, const struct mark *start,
					struct trace_writer **ret)
{
	if (!destination->file.path)
		TRY(output_file_init(&destination->file, destination->path));
	if (!destination->is_stream)
		file_mark_as_being_written(destination->file.fd);
	TRY(trace_writer_create(destination->file.fd, destination->path, ret));
	TRY(metadata_write(destination->metadata, *ret));
	/* A mapping that was lost before this trace began is still missing from it. */
	return trace_writer_tally(*ret, TALLY_LOST_SIDE_BAND, 0, start->progress.lost_side_band);
}

static struct error *create_segment_writer(struct destination *destination,
					   struct trace_writer **ret)
{
	AUTO_FREE struct history_segment *segment = calloc(1, sizeof(*segment));
	TRY_ALLOC(segment && vector_push(&destination->segments, segment));
	return trace_writer_create_in_memory(&take_ptr(&segment)->bytes, ret);
}

struct error *destination_open(struct destination *destination, const struct metadata *metadata)
{
	destination->metadata = metadata;
	if (destination->options->overwrite)
		return create_segment_writer(destination, &destination->writer);
	return create_file_writer(destination, &destination->start, &destination->writer);
}

struct error *destination_secure(struct destination *destination)
{
	if (destination->options->overwrite)
		return NULL;
	TRY(trace_writer_flush(destination->writer));
	return replacement_begin(&destination->replacement, &destination->file);
}

void destination_confirm(struct destination *destination)
{
	replacement_confirm(&destination->replacement);
	destination->confirmed = true;
}

/* Moves the pipeline on to a new writer, and hands back the one that it had. */
static struct error *switch_writer(struct destination *destination, uint64_t time_ns, bool to_file,
				   struct trace_writer **ret_previous)
{
	struct mark start = mark_at(destination, time_ns);
	AUTO_DESTROY(trace_writer) struct trace_writer *next = NULL;
	TRY(to_file ? create_file_writer(destination, &start, &next)
		    : create_segment_writer(destination, &next));
	if (!to_file && destination->segments.count > 1)
		destination->segments.items[destination->segments.count - 2]->start =
			destination->start;
	TRY(ingest_switch_writer(destination->ingest, next));
	*ret_previous = destination->writer;
	destination->writer = take_ptr(&next);
	destination->start = start;
	return NULL;
}

static struct error *next_segment(struct destination *destination, uint64_t time_ns)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *previous = NULL;
	TRY(switch_writer(destination, time_ns, false, &previous));
	return trace_writer_finish(previous);
}

struct error *destination_age(struct destination *destination, uint64_t time_ns)
{
	uint64_t history_ns = destination->options->history_ns;
	uint64_t segment_ns = MAX(history_ns / SEGMENTS_PER_HISTORY, SHORTEST_SEGMENT_NS);
	if (time_ns < destination->start.time_ns + segment_ns &&
	    trace_writer_size(destination->writer) < HISTORY_SIZE_LIMIT / SEGMENTS_PER_HISTORY)
		return NULL;
	TRY(next_segment(destination, time_ns));
	/* Go back from the newest finished segment until the history is long or large enough. */
	size_t first = destination->segments.count - 2, size = 0;
	for (; first > 0; first--) {
		const struct history_segment *segment = destination->segments.items[first];
		size += segment->bytes.size;
		if (segment->start.time_ns + history_ns <= time_ns || size >= HISTORY_SIZE_LIMIT)
			break;
	}
	drop_segments(destination, first);
	return NULL;
}

struct error *destination_forget(struct destination *destination, uint64_t time_ns)
{
	TRY(next_segment(destination, time_ns));
	drop_segments(destination, destination->segments.count - 1);
	return NULL;
}

struct error *destination_begin_snapshot(struct destination *destination, uint64_t time_ns)
{
	struct trace_writer *previous;
	TRY(switch_writer(destination, time_ns, true, &previous));
	trace_writer_destroy(previous);
	drop_segments(destination, destination->segments.count);
	return NULL;
}

static struct error *complete(struct trace_writer *writer, struct finished_trace *trace)
{
	TRY(trace_writer_property(writer, PROPERTY_SPAN_START, "%" PRIu64, trace->start.time_ns));
	TRY(trace_writer_property(writer, PROPERTY_SPAN_END, "%" PRIu64, trace->end.time_ns));
	TRY(trace_writer_finish(writer));
	trace->size = trace_writer_size(writer);
	return NULL;
}

/* Writes the first `count` segments, which are finished, to the file as one trace. */
static struct error *join_segments(struct destination *destination, size_t count,
				   const struct metadata *closing, struct finished_trace *trace)
{
	trace->start = destination->segments.items[0]->start;
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(create_file_writer(destination, &trace->start, &writer));
	for (size_t i = 0; i < count; i++)
		TRY(trace_writer_copy(writer, buffer_span(&destination->segments.items[i]->bytes),
				      0, NULL));
	TRY(metadata_write(closing, writer));
	return complete(writer, trace);
}

static void remove_oldest_traces(struct destination *destination, size_t kept)
{
	typeof(destination->earlier_paths) *paths = &destination->earlier_paths;
	while (destination->options->max_files && paths->count > kept) {
		unlink(paths->items[0]);
		free(paths->items[0]);
		memmove(paths->items, paths->items + 1, --paths->count * sizeof(*paths->items));
	}
}

/* Gives a file that is complete a name with the time. One that the user has moved stays there. */
static struct error *put_aside(struct destination *destination, struct output_file *file,
			       struct finished_trace *trace)
{
	TRY(output_name_stamp(destination->path, &destination->last_stamp, &trace->path));
	if (rename(file->temporary_path ?: file->path, trace->path) < 0 && errno != ENOENT)
		return error_from_errno("cannot create %s", trace->path);
	free(take_ptr(&file->temporary_path));
	output_file_deinit(file);
	TRY_ALLOC(vector_push(&destination->earlier_paths, strdup(trace->path)) &&
		  *vector_last(&destination->earlier_paths));
	remove_oldest_traces(destination, destination->options->max_files);
	return NULL;
}

struct error *destination_cut(struct destination *destination, uint64_t time_ns,
			      struct finished_trace *ret)
{
	*ret = (struct finished_trace){ .start = destination->start,
					.end = mark_at(destination, time_ns) };
	if (destination->options->history_ns) {
		TRY(next_segment(destination, time_ns));
		size_t count = destination->segments.count - 1;
		TRY(join_segments(destination, count, &(struct metadata){ 0 }, ret));
		drop_segments(destination, count);
		return put_aside(destination, &destination->file, ret);
	}
	bool rotates = !destination->options->overwrite;
	AUTO_OUTPUT_FILE struct output_file file = destination->file;
	destination->file = (struct output_file){ 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *previous = NULL;
	TRY(switch_writer(destination, time_ns, rotates, &previous));
	TRY(complete(previous, ret));
	TRY(put_aside(destination, &file, ret));
	if (!rotates)
		return NULL;
	TRY(trace_writer_flush(destination->writer));
	return output_file_publish(&destination->file, true);
}

struct error *destination_finish(struct destination *destination, uint64_t time_ns,
				 const struct metadata *closing, struct finished_trace *ret)
{
	*ret = (struct finished_trace){ .start = destination->start,
					.end = mark_at(destination, time_ns) };
	TRY_ALLOC(ret->path = strdup(destination->path));
	if (destination->options->history_ns) {
		(*vector_last(&destination->segments))->start = destination->start;
		TRY(trace_writer_finish(destination->writer));
		TRY(join_segments(destination, destination->segments.count, closing, ret));
	} else {
		TRY(metadata_write(closing, destination->writer));
		TRY(complete(destination->writer, ret));
	}
	if (!destination->confirmed)
		return NULL;
	TRY(output_file_publish(&destination->file, true));
	remove_oldest_traces(destination, destination->options->max_files - 1);
	return NULL;
}
