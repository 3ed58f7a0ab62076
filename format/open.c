#include "format/open.h"

#include <errno.h>

static struct error *add_path(struct trace *trace, const char *path, UNUSED struct locator *locator)
{
	AUTO(file_view_deinit) struct file_view view = { 0 };
	struct error *err = file_view_init(&view, path);
	if (err && err->errnum == ENOENT)
		return error_advise(
			err, "make a trace with 'pmrec record COMMAND', or name one with -i");
	TRY(err);
	return trace_add_file(trace, strcmp(path, "-") == 0 ? "standard input" : path, &view);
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
