#include "report/tui/opened_trace.h"

#include <sys/stat.h>

static bool is_pipe(const char *path)
{
	struct stat status;
	return strcmp(path, "-") == 0 ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool reads_pipe(const struct browser_request *request)
{
	bool found = false;
	vector_for_each(path, &request->options->paths)
		found |= is_pipe(*path);
	for (size_t i = 0; i < request->operands->count; i++)
		found |= is_pipe(request->operands->items[i]);
	return found;
}

static struct error *open_trace(const struct browser_request *request, struct trace_choice choice,
				bool for_tables, struct opened_trace **ret)
{
	AUTO_DESTROY(opened_trace) struct opened_trace *opened = malloc(sizeof(*opened));
	TRY_ALLOC(opened);
	*opened = (struct opened_trace){ request, choice, .options = *request->options };
	struct input_options *options = &opened->options;
	options->frames = choice.frames;
	options->filter.match_callers |= for_tables;
	/*
	 * Tables and weights tell processes apart. A pipe is read only once, and so for them too.
	 */
	bool is_summed =
		!for_tables && !weighting_is_given(&choice.weighting) && !reads_pipe(request);
	options->summed.is_possible = !weighting_is_given(&choice.weighting);
	options->threads = is_summed ? THREADS_BY_ID : THREADS_APART;
	options->load =
		(struct load_options){ .few_mappings = is_summed,
				       .join_processes = is_summed,
				       .join_twins = !weighting_is_given(&choice.weighting) };
	TRY(input_open(&opened->input, options, request->operands));
	TRY(weighting_apply(&opened->input, &choice.weighting));
	*ret = take_ptr(&opened);
	return NULL;
}

struct error *opened_trace_create(const struct browser_request *request, struct opened_trace **ret)
{
	struct trace_choice choice = { request->options->frames, request->weighting };
	return open_trace(request, choice, false, ret);
}

void opened_trace_destroy(struct opened_trace *opened)
{
	if (opened)
		input_deinit(&opened->input);
	free(opened);
}

/* Recording again in another terminal replaces a file under its name. */
static bool is_same_trace(const struct trace *a, const struct trace *b)
{
	if (a->recordings.count != b->recordings.count)
		return false;
	for (uint32_t i = 0; i < a->recordings.count; i++) {
		if (a->recordings.items[i].bytes.size != b->recordings.items[i].bytes.size ||
		    strcmp(trace_property(a, i, PROPERTY_SPAN_START) ?: "",
			   trace_property(b, i, PROPERTY_SPAN_START) ?: "") != 0)
			return false;
	}
	return true;
}

static struct error *open_again(const struct opened_trace *earlier, struct trace_choice choice,
				bool for_tables, struct opened_trace **ret)
{
	if (reads_pipe(earlier->request))
		return error_new("this view reads the trace again, which came through a pipe\n"
				 "save it in a file first");
	AUTO_DESTROY(opened_trace) struct opened_trace *opened = NULL;
	TRY(open_trace(earlier->request, choice, for_tables, &opened));
	/* A store grows all the time. */
	if (!input_is_summed(&opened->input) &&
	    !is_same_trace(earlier->input.trace, opened->input.trace))
		return error_new("this view reads the trace again, which has changed since\n"
				 "start the browser again to see the new one");
	*ret = take_ptr(&opened);
	return NULL;
}

struct error *opened_trace_create_again(const struct opened_trace *earlier,
					struct trace_choice choice, struct opened_trace **ret)
{
	return open_again(earlier, choice, false, ret);
}

struct error *opened_trace_tabulate(struct opened_trace *opened, struct view_tables *ret)
{
	if (input_is_summed(&opened->input) ||
	    (reads_pipe(opened->request) && !weighting_is_given(&opened->choice.weighting)))
		return view_tables_collect(&opened->input, ret);
	AUTO_DESTROY(opened_trace) struct opened_trace *whole = NULL;
	TRY(open_again(opened, (struct trace_choice){ .frames = opened->choice.frames }, true,
		       &whole));
	return view_tables_collect(&whole->input, ret);
}
