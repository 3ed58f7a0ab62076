#include "format/open.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/output_file.h"
#include "common/base/store_url.h"
#include "common/base/text.h"
#include "format/perfdata/source.h"
#include "format/trace/chunk.h"

#define TRACE_SUFFIX ".pmr"
#define LARGE_PERFDATA_SIZE (16 * MIB)

/* A trace that was replaced, or the temporary file that replaces one, would count samples twice. */
static bool is_spare_copy(const char *name)
{
	return text_ends_with(name, ".old") || text_ends_with(name, OUTPUT_TEMPORARY_SUFFIX) ||
	       text_ends_with(name, OUTPUT_TEMPORARY_SUFFIX "~");
}

/* What is named like a trace counts as one, so that a damaged one is not passed over in silence. */
static struct error *is_trace_file(const char *path, bool *ret)
{
	struct stat status;
	const char *name = text_base_name(path);
	*ret = false;
	if (is_spare_copy(name) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
		return NULL;
	*ret = text_ends_with(name, TRACE_SUFFIX);
	if (*ret)
		return NULL;
	AUTO(file_view_deinit) struct file_view view = { 0 };
	struct error *err = file_view_init(&view, path);
	*ret = chunk_has_file_magic(view.bytes);
	/* A rotated trace that cannot be read is an error; another file is of no concern. */
	return strstr(name, TRACE_SUFFIX ".") ? err : error_only_shortage(err);
}

struct error *trace_expand_path(const char *path, struct arena *storage, string_vector *ret)
{
	/* It is not quoted, since it may hold a password. */
	if (is_store_url(path))
		return error_usage(
			"a URL cannot stand here\n"
			"report, diff, export and info read one store in place of traces");
	struct stat status;
	size_t known = ret->count;
	bool is_folder =
		strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	bool may_be_perfs = false;
	AUTO_VECTOR string_vector names = { 0 };
	if (is_folder)
		TRY(file_list(path, storage, &names));
	vector_for_each(name, &names) {
		const char *inner = arena_printf(storage, "%s%s%s", path,
						 text_ends_with(path, "/") ? "" : "/", *name);
		TRY_ALLOC(inner);
		bool is_trace;
		TRY(is_trace_file(inner, &is_trace));
		TRY_ALLOC(!is_trace || vector_push(ret, inner));
		may_be_perfs |= strcmp(*name, "data") == 0;
	}
	if (ret->count > known)
		return NULL;
	if (is_folder && !may_be_perfs)
		return error_new(
			"%s is a folder without traces, and not one that perf recorded into\n"
			"folders inside it are not searched, and a perf.data file must be named",
			path);
	TRY_ALLOC(vector_push(ret, path));
	return NULL;
}

/* Samples shrink a hundredfold as they are converted, but a hardware trace does not. */
static struct error *needs_temporary_file(struct span perfdata, bool *ret)
{
	AUTO_PERFDATA_FILE struct perfdata_file file = { 0 };
	if (perfdata.size > LARGE_PERFDATA_SIZE)
		TRY_OPTIONAL(perfdata_file_init(&file, perfdata));
	*ret = file.auxtrace_info.size;
	return NULL;
}

static struct error *add_perfdata(struct trace *trace, const char *name,
				  const struct recording_source *source, struct locator *locator)
{
	const char *temporary_name = "the temporary file of a converted perf.data";
	bool is_large;
	TRY(needs_temporary_file(source->view.bytes, &is_large));
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_CLOSE int fd = -1;
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(is_large
		    ? file_create_temporary(&fd) ?: trace_writer_create(fd, temporary_name, &writer)
		    : trace_writer_create_in_memory(&bytes, &writer));
	struct perfdata_input input = recording_source_input(source);
	struct import_options options = { .locator = locator };
	TRY(error_wrap(perfdata_import(&input, &options, writer), "cannot read %s", name));

	AUTO(file_view_deinit) struct file_view view = { 0 };
	TRY(is_large ? file_view_init_fd(&view, fd, temporary_name)
			       ?: trace_add_file(trace, name, &view)
		     : trace_add_buffer(trace, name, &bytes));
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
			 const struct load_options *options, struct trace **ret)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	TRY(trace_create(&trace));
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector files = { 0 };
	if (count == 0)
		TRY(trace_expand_path(DEFAULT_TRACE_PATH, &storage, &files));
	for (size_t i = 0; i < count; i++)
		TRY(trace_expand_path(paths[i], &storage, &files));
	struct load_options chosen = *options;
	if (files.count <= options->most_whole_files)
		chosen.few_mappings = chosen.join_processes = false;
	trace_set_options(trace, &chosen);
	vector_for_each(file, &files)
		TRY(add_path(trace, *file, locator));
	trace_trim(trace);
	*ret = take_ptr(&trace);
	return NULL;
}
