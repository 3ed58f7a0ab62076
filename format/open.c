#include "format/open.h"

#include <errno.h>

#include "format/perfdata/source.h"

static struct error *add_perfdata(struct trace *trace, const char *name,
				  const struct recording_source *source, struct locator *locator)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create_in_memory(&bytes, &writer));
	struct perfdata_input input = recording_source_input(source);
	struct import_options options = { .locator = locator };
	TRY(error_wrap(perfdata_import(&input, &options, writer), "cannot read %s", name));

	AUTO(file_view_deinit)
	struct file_view view = { .bytes = span_of(take_ptr(&bytes.data), bytes.size) };
	TRY(trace_add_file(trace, name, &view));
	vector_last(&trace->recordings)->imported = true;
	return NULL;
}

static struct error *add_path(struct trace *trace, const char *path, struct locator *locator)
{
	AUTO_RECORDING_SOURCE struct recording_source source = { 0 };
	struct error *err = recording_source_init(&source, path);
	if (err && err->errnum == ENOENT && strcmp(path, DEFAULT_TRACE_PATH) == 0 &&
	    access("perf.data", F_OK) == 0)
		return error_advise(err, "to read the perf.data file here, add -i perf.data");
	if (err && err->errnum == ENOENT)
		return error_advise(
			err, "make a trace with 'pmrec record COMMAND', or name one with -i");
	TRY(err);
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	if (perfdata_recognize(source.view.bytes))
		return add_perfdata(trace, name, &source, locator);
	return trace_add_file(trace, name, &source.view);
}

struct error *trace_open(const char *const *paths, size_t count, struct locator *locator,
			 struct trace **ret)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	TRY(trace_create(&trace));
	if (count == 0)
		TRY(add_path(trace, DEFAULT_TRACE_PATH, locator));
	for (size_t i = 0; i < count; i++)
		TRY(add_path(trace, paths[i], locator));
	*ret = take_ptr(&trace);
	return NULL;
}
