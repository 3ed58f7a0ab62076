#include "report/tui/view.h"

#include "common/base/text.h"
#include "report/aggregate/sum_names.h"
#include "report/annotate/managed.h"

void view_deinit(struct view *view)
{
	free(view->zoom_comm);
	free(view->zoom_binary);
	map_deinit(&view->open_rows);
	histogram_deinit(&view->functions);
	call_tree_deinit(&view->tree);
}

static bool keeps_thread(const void *context, const struct sum *sum)
{
	const struct view *view = context;
	const struct trace *trace = view->input->trace;
	uint32_t thread = sum->key.thread;
	if (view->zoom_comm && strcmp(thread_comm(trace, thread), view->zoom_comm) != 0)
		return false;
	if (view->zoom_comm || view->zoom_tid)
		return trace->threads.items[thread].tid == view->zoom_tid;
	return !view->zoom_pid || thread_pid(trace, thread) == view->zoom_pid;
}

static bool keeps_binary(const void *context, const struct sum *sum)
{
	const struct view *view = context;
	const struct trace *trace = view->input->trace;
	if (!view->zoom_binary)
		return true;
	uint32_t frame = trace->stacks.items[sum_charged_stack(view->input, &sum->key)].frame;
	uint32_t module = trace->frames.items[frame].module;
	return strcmp(module_name(trace, module), view->zoom_binary) == 0;
}

static bool keeps_both(const void *context, const struct sum *sum)
{
	return keeps_thread(context, sum) && keeps_binary(context, sum);
}

struct selection view_selection(const struct view *view)
{
	return (struct selection){ view->event, keeps_both, view };
}

bool view_has_stacks(const struct view *view)
{
	return view->event < view->sums->events.count &&
	       event_sum_has_stacks(&view->sums->events.items[view->event]);
}

uint32_t view_next_event(const struct view *view)
{
	size_t count = view->sums->events.count;
	for (size_t step = 1; step <= count; step++) {
		uint32_t event = (view->event + step) % count;
		if (view->sums->events.items[event].samples)
			return event;
	}
	return view->event;
}

static int compare_self(const void *left, const void *right)
{
	const struct histogram_row *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(b->total_period, a->total_period) ?:
	       strcmp(a->values[1], b->values[1]);
}

struct error *view_update(struct view *view)
{
	view->event = view->event ?: view_next_event(view);
	struct histogram_options options = {
		.selection = view_selection(view),
		.keys = { { SORT_DSO, SORT_SYMBOL }, .count = 2 },
		.children = view_has_stacks(view),
		.inlines = view->input->options->inlines == INLINE_ALWAYS,
		.by_origin = true,
	};
	call_tree_deinit(&view->tree);
	histogram_deinit(&view->functions);
	TRY(histogram_init(&view->functions, view->input, view->sums, &options));
	if (!view->by_total)
		vector_sort(&view->functions.rows, compare_self);
	return NULL;
}

static struct error *set_text(char **field, const char *text)
{
	free(*field);
	*field = text ? strdup(text) : NULL;
	return text && !*field ? error_no_memory() : NULL;
}

struct error *view_zoom_thread(struct view *view, const char *comm, uint32_t tid)
{
	view_zoom_task(view, 0, comm ? tid : 0);
	return set_text(&view->zoom_comm, comm);
}

void view_zoom_task(struct view *view, uint32_t pid, uint32_t tid)
{
	free(take_ptr(&view->zoom_comm));
	view->zoom_pid = pid;
	view->zoom_tid = tid;
}

struct error *view_zoom_binary(struct view *view, const char *name)
{
	return set_text(&view->zoom_binary, name);
}

/* A row's text is the value of the first key, and its note that of the second. */
static struct error *list_choices(struct view *view, const struct histogram_options *options,
				  const char *all, struct pane *ret)
{
	AUTO_HISTOGRAM struct histogram choices = { 0 };
	TRY(histogram_init(&choices, view->input, view->sums, options));
	TRY(pane_add(ret, (struct pane_row){ .text = all,
					     .style = STYLE_BOLD,
					     .has_self = true,
					     .self = 100,
					     .samples = choices.samples,
					     .period = choices.period,
					     .subject = NO_SUBJECT }));
	vector_for_each(choice, &choices.rows) {
		struct pane_row row = {
			.text = choice->values[0],
			.note = options->keys.count > 1 ? choice->values[1] : NULL,
			.has_self = true,
			.self = percent_of(choice->period, choices.period),
			.samples = choice->samples,
			.period = choice->period,
			.subject = view->input->trace->threads.items[choice->thread].tid,
		};
		TRY(pane_add(ret, row));
	}
	return NULL;
}

struct error *view_list_threads(struct view *view, struct pane *ret)
{
	struct histogram_options options = { .selection = { view->event, keeps_binary, view },
					     .keys = { { SORT_COMM, SORT_TID }, .count = 2 } };
	*ret = (struct pane){ .kind = PANE_THREADS, .title = "Thread", .note_title = "TID" };
	return list_choices(view, &options, "All threads", ret);
}

struct error *view_list_binaries(struct view *view, struct pane *ret)
{
	struct histogram_options options = { .selection = { view->event, keeps_thread, view },
					     .keys = { { SORT_DSO }, .count = 1 },
					     .by_origin = true };
	*ret = (struct pane){ .kind = PANE_BINARIES, .title = "Binary" };
	return list_choices(view, &options, "All binaries", ret);
}

static struct error *list_annotation(const struct annotation *annotation, bool utf8,
				     struct pane *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t hottest = 0;
	for (size_t i = 0; i < annotation->rows.count; i++) {
		const struct annotation_row *source = &annotation->rows.items[i];
		buffer_clear(&text);
		annotation_put_row(annotation, i, utf8, &text);
		struct pane_row row = {
			.text = buffer_text(&text),
			.style = annotation_row_style(source),
			.has_self = source->samples != 0,
			.self = percent_of(source->period, annotation->period),
			.samples = source->samples,
			.period = source->period,
			.subject = source->jump_row == NO_ROW ? NO_SUBJECT : source->jump_row,
		};
		TRY(pane_add(ret, row));
		if (source->kind == ANNOTATION_INSTRUCTION && source->period > hottest) {
			hottest = source->period;
			ret->cursor = i;
		}
	}
	return buffer_check(&text);
}

struct error *view_annotate(struct view *view, uint32_t function, bool utf8, struct pane *ret,
			    struct warnings *ret_warnings)
{
	struct selection selection = view_selection(view);
	AUTO_VECTOR code_range_vector ranges = { 0 };
	TRY(all_ranges_find(view->input, view->sums, &selection, &ranges));
	const char *name = view->input->symbolizer->functions.items[function].name;
	const struct sampled_range *chosen = NULL;
	uint64_t elsewhere = 0;
	vector_for_each(range, &ranges) {
		if (range->function == function && chosen)
			elsewhere += range->samples;
		else if (range->function == function)
			chosen = range;
	}
	if (!chosen)
		return error_new("no samples fell in the code of %s itself", name);

	AUTO_ANNOTATION struct annotation annotation = { 0 };
	TRY(annotation_init(&annotation, view->input, view->sums, &selection, chosen,
			    &(struct annotation_options){ 0 }));
	vector_for_each(warning, &annotation.warnings.all)
		TRY(warnings_add(ret_warnings, warning->kind, "%s", warning->text));
	if (elsewhere)
		TRY(warnings_add(ret_warnings, "other-builds",
				 "%s samples are in other builds of this function, which 'pmrec "
				 "annotate' shows",
				 text_of_count(elsewhere).text));
	ret->kind = PANE_ANNOTATION;
	TRY_ALLOC(ret->title = arena_strdup(&ret->storage, name));
	return list_annotation(&annotation, utf8, ret);
}
