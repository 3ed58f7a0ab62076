/* The raw bytes of each AUX stream, as one file each in a folder. */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/output_file.h"
#include "report/export/formats.h"

struct stream_files {
	const char *folder;
	VECTOR(struct output_file) files;
	/* From a recording and a stream to the index of their file plus one. */
	struct map numbers;
};

static void stream_files_deinit(struct stream_files *streams)
{
	vector_for_each(file, &streams->files)
		output_file_deinit(file);
	vector_deinit(&streams->files);
	map_deinit(&streams->numbers);
}

/* The folder must end up with this trace's streams alone, and nothing is deleted for that. */
static struct error *prepare_folder(const char *folder)
{
	if (mkdir(folder, 0777) == 0)
		return NULL;
	if (errno != EEXIST)
		return error_from_errno("cannot create the folder %s", folder);
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(file_list(folder, &storage, &names));
	return names.count ? error_new("%s is not empty\nname a new folder", folder) : NULL;
}

static struct error *open_stream(struct stream_files *streams, const struct trace *trace,
				 const struct trace_aux *piece)
{
	if (!streams->files.count)
		TRY(prepare_folder(streams->folder));
	AUTO_BUFFER struct buffer path = { 0 };
	buffer_printf(&path, "%s/", streams->folder);
	if (trace->recordings.count > 1)
		buffer_printf(&path, "trace%u-", piece->recording + 1);
	buffer_printf(&path, "stream%u", piece->stream);
	if (piece->cpu != TRACE_NONE)
		buffer_printf(&path, "-cpu%u", piece->cpu);
	else if (piece->tid != TRACE_NONE)
		buffer_printf(&path, "-tid%u", piece->tid);
	buffer_put_text(&path, ".bin");
	TRY(buffer_check(&path));
	struct output_file *file = vector_add(&streams->files);
	TRY_ALLOC(file);
	return output_file_init(file, buffer_text(&path));
}

static struct error *check_filters(const struct filter_options *filters)
{
	for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++)
		if (filters->values[kind].count && kind != FILTER_EVENT && kind != FILTER_CPU &&
		    kind != FILTER_TIME)
			return error_usage("AUX data is not decoded, so only --event, --cpu and "
					   "--time can filter it");
	return NULL;
}

struct error *export_aux(struct export *export, const char *folder)
{
	const struct input *input = export->input;
	TRY(check_filters(&input->options->filter));
	AUTO(stream_files_deinit) struct stream_files streams = { .folder = folder };
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_AUX);
	struct trace_aux piece;
	bool has_data = false;
	while (trace_scan_next(&scan, &piece)) {
		has_data = true;
		struct trace_sample context = { .event = piece.event,
						.cpu = piece.cpu,
						.time_ns = piece.time_ns };
		if (!filter_keeps_context(&input->filter, &context))
			continue;
		uint64_t *number =
			map_slot(&streams.numbers, map_pair(piece.recording, piece.stream));
		TRY_ALLOC(number);
		if (!*number) {
			TRY(open_stream(&streams, input->trace, &piece));
			*number = streams.files.count;
		}
		const struct output_file *file = &streams.files.items[*number - 1];
		TRY(file_write(file->fd, file->path, piece.data));
	}
	TRY(trace_scan_check(&scan));
	if (!has_data)
		return error_new("the trace has no AUX stream\nrecord one with an event such as "
				 "intel_pt//; the data of --aux-sample is in --format perf");
	if (!streams.files.count)
		return error_new("the filters leave no AUX data");
	vector_for_each(file, &streams.files)
		TRY(output_file_publish(file, false));
	return NULL;
}
