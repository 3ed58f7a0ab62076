#include "report/html/page.h"

#include "report/aggregate/call_tree.h"
#include "report/aggregate/stack_walker.h"
#include "report/aggregate/sum_names.h"

/* Finds the places of one series, for one choice of frames. */
struct builder {
	struct page *page;
	const struct page_series *series;
	const struct trace *trace;
	enum frame_kinds frames;
	bool inlines;
	struct stack_walker walker;
	/* What each (module, function) has become on the page. */
	struct map functions;
	call_vector calls;
};

static void builder_deinit(struct builder *builder)
{
	map_deinit(&builder->functions);
	vector_deinit(&builder->calls);
	stack_walker_deinit(&builder->walker);
}

void page_deinit(struct page *page)
{
	struct intern_table *tables[] = { &page->texts,	  &page->binaries, &page->functions,
					  &page->threads, &page->lines,	   &page->nodes,
					  &page->reasons, &page->sites };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		intern_table_deinit(tables[i]);
	vector_deinit(&page->events);
	vector_deinit(&page->cells);
	vector_deinit(&page->thread_labels);
	vector_deinit(&page->line_texts);
	vector_deinit(&page->waits);
	vector_deinit(&page->live_bytes);
	vector_for_each(track, &page->states.tracks)
		vector_deinit(&track->runs);
	vector_deinit(&page->states.tracks);
	frame_switch_deinit(&page->frames);
}

static bool add_function(struct page *page, struct span name, uint32_t binary, uint32_t *ret)
{
	struct page_function key = { .binary = binary };
	return intern(&page->texts, name, &key.name) && INTERN_KEY(&page->functions, key, ret);
}

/* Moves `node` on to a child that is not a function. */
static bool enter_group(struct page *page, const char *name, uint32_t *node)
{
	struct page_node key = { .caller = *node };
	return add_function(page, span_of_string(name), PAGE_NO_BINARY, &key.function) &&
	       INTERN_KEY(&page->nodes, key, node);
}

static uint32_t call_module(const struct builder *builder, const struct call *call)
{
	return builder->trace->frames.items[call->frame].module;
}

static bool name_function(struct builder *builder, uint32_t module, uint32_t function,
			  uint32_t *ret)
{
	const struct page_series *series = builder->series;
	struct diff_name name = {
		.dso = module_name(builder->trace, module),
		.symbol = span_of_string(series->input->symbolizer->functions.items[function].name),
	};
	if (series->diff)
		name = diff_name_of(series->diff, series->side, function);
	const struct trace_module *row = &builder->trace->modules.items[module];
	struct page_binary key = { .kernel = !series->diff && module_is_kernel(row),
				   .managed = !series->diff && row->kind == MODULE_MANAGED };
	uint32_t binary;
	return page_add_text(builder->page, name.dso, &key.name) &&
	       INTERN_KEY(&builder->page->binaries, key, &binary) &&
	       add_function(builder->page, name.symbol, binary, ret);
}

static bool find_function(struct builder *builder, const struct call *call, uint32_t *ret)
{
	uint32_t module = call_module(builder, call);
	uint64_t *known = map_slot(&builder->functions, map_pair(module, call->function));
	if (!known || (!*known && !name_function(builder, module, call->function, ret)))
		return false;
	*known = *known ?: *ret;
	*ret = *known;
	return true;
}

/* Moves `node` on through the calls of one frame. */
static struct error *enter_frame(void *context, uint32_t frame, uint32_t *node)
{
	struct builder *builder = context;
	call_vector *calls = &builder->calls;
	calls->count = 0;
	TRY_ALLOC(symbolizer_expand(builder->series->input->symbolizer, frame, builder->inlines,
				    calls));
	for (size_t i = calls->count; i-- > 0;) {
		struct page_node key = { .caller = *node, .inlined = calls->items[i].inlined };
		TRY_ALLOC(find_function(builder, &calls->items[i], &key.function) &&
			  INTERN_KEY(&builder->page->nodes, key, node));
	}
	return NULL;
}

/* A sample without a stack goes under its binary's name. */
static struct error *find_node(struct builder *builder, const struct sum_key *sum, uint32_t *ret)
{
	struct page *page = builder->page;
	const struct page_series *series = builder->series;
	const struct trace *trace = builder->trace;
	uint32_t frame = trace->stacks.items[sum->stack].frame;
	*ret = 0;
	if (!series->diff)
		TRY_ALLOC(enter_group(page, thread_comm(trace, sum->thread), ret));
	if (series->has_stacks &&
	    input_marks_cut(series->input, frame_choice_flags(builder->frames, sum->flags)))
		TRY_ALLOC(enter_group(page, CUT_STACK_NAME, ret));
	if (series->has_stacks)
		return stack_walker_descend(&builder->walker, sum->stack, ret);
	if (!series->diff)
		TRY_ALLOC(enter_group(page, module_name(trace, trace->frames.items[frame].module),
				      ret));
	return enter_frame(builder, frame, ret);
}

/* Climbs from the node where a sum's stack ends to that of the call which it is charged to. */
static uint32_t find_charged_node(const struct builder *builder, const struct sum_key *sum,
				  uint32_t node)
{
	const struct input *input = builder->series->input;
	const struct trace_stack *stacks = builder->trace->stacks.items;
	uint32_t charged = sum_charged_stack(input, sum), steps = 0;
	uint64_t frames = 0;
	for (uint32_t id = sum->stack; id != charged; id = stacks[id].caller, frames++)
		steps += builder->inlines
				 ? input->symbolizer->frames.items[stacks[id].frame].call_count
				 : 1;
	/* The page does not hold the origin of a stack that is shown only in part. */
	if (!builder->series->has_stacks || frames >= (input->options->max_stack ?: UINT64_MAX))
		return node;
	if (builder->inlines)
		steps += sum_charged_call(input, sum) -
			 symbolizer_innermost(input->symbolizer, stacks[charged].frame);
	while (steps--)
		node = ((const struct page_node *)page_key(&builder->page->nodes, node))->caller;
	return node;
}

static bool find_line(struct builder *builder, const struct sum_key *sum, uint32_t *ret)
{
	const struct call *call = sum_charged_call(builder->series->input, sum);
	if (!call->file || !call->line)
		return true;
	struct page_line key = { .line = call->line, .module = call_module(builder, call) };
	return page_add_text(builder->page, call->file, &key.file) &&
	       INTERN_KEY(&builder->page->lines, key, ret);
}

static bool add_roots(struct page *page)
{
	struct page_line unknown = { 0 };
	uint32_t root = UINT32_MAX;
	return enter_group(page, "all", &root) && page_add_text(page, "", &unknown.file) &&
	       INTERN_KEY(&page->lines, unknown, &root);
}

/* The sums of a series that differ in more than their time, and the site of each. */
struct site_drafts {
	struct intern_table keys;
	VECTOR(struct page_site) sites;
};

static void site_drafts_deinit(struct site_drafts *drafts)
{
	intern_table_deinit(&drafts->keys);
	vector_deinit(&drafts->sites);
}

static struct error *find_places(struct page *page, const struct page_series *series,
				 enum frame_kinds frames, struct site_drafts *drafts)
{
	AUTO(builder_deinit)
	struct builder builder = {
		.page = page,
		.series = series,
		.trace = series->input->trace,
		.frames = frames,
		.inlines = series->diff ? series->input->options->inlines == INLINE_ALWAYS
					: input_expands_inlines(series->input),
		.walker = { .input = series->input, .enter = enter_frame, .context = &builder },
	};
	if (!series->diff && !builder.inlines)
		TRY(sums_resolve(series->sums, series->input, false, NAME_LINES));
	TRY(sums_resolve(series->sums, series->input, true,
			 builder.inlines ? NAME_INLINES : NAME_FUNCTIONS));
	for (uint32_t id = 0; id < drafts->sites.count; id++) {
		const struct sum_key *sum = page_key(&drafts->keys, id);
		struct page_place *place = &drafts->sites.items[id].places[frames];
		TRY(find_node(&builder, sum, &place->node));
		place->charged_node = find_charged_node(&builder, sum, place->node);
		TRY_ALLOC(series->diff || find_line(&builder, sum, &place->line));
	}
	return NULL;
}

/* Adds a cell for each sum, whose `site` is for now an index in `drafts`. */
static struct error *add_cells(struct page *page, const struct page_series *series,
			       struct site_drafts *drafts)
{
	double divisor = series->diff ? series->diff->divisors[series->side] : 1;
	vector_for_each(sum, &series->sums->all) {
		if (sum->key.event != series->event)
			continue;
		struct page_cell cell = {
			.list = series->list,
			.slice = series->diff ? series->side : sum->key.slice,
			.samples = sum->samples,
			.period = divisor == 1 ? sum->period
					       : (uint64_t)MIN((double)sum->period / divisor + 0.5,
							       (double)INT64_MAX),
			.continued = sum->continued,
		};
		struct sum_key key = sum->key;
		key.slice = 0;
		TRY_ALLOC(INTERN_KEY(&drafts->keys, key, &cell.site) &&
			  vector_push(&page->cells, cell));
	}
	TRY_ALLOC(vector_resize(&drafts->sites, drafts->keys.keys.count));
	return NULL;
}

static struct error *add_site(struct page *page, const struct page_series *series,
			      const struct sum_key *sum, struct page_site site, uint32_t *ret)
{
	const struct trace *trace = series->input->trace;
	site.event = series->page_event;
	if (!series->diff)
		TRY(page_add_thread(page, trace, sum->thread, &site.thread));
	if (page->has_details && trace->events.items[sum->event].flags & EVENT_OFF_CPU) {
		TRY(page_add_reason(page, series->input, sum, &site.reason));
		site.reason++;
	}
	TRY_ALLOC(INTERN_KEY(&page->sites, site, ret));
	return NULL;
}

struct error *page_add(struct page *page, const struct page_series *series)
{
	AUTO(site_drafts_deinit) struct site_drafts drafts = { 0 };
	size_t first_cell = page->cells.count;
	TRY_ALLOC(add_roots(page));
	TRY(add_cells(page, series, &drafts));
	/* FRAMES_ALL comes last, and so stays selected. */
	for (size_t frames = frame_switch_count(&page->frames); frames-- > 0;) {
		frame_switch_select(&page->frames, frames);
		TRY(find_places(page, series, frames, &drafts));
	}
	AUTO_VECTOR u32_vector site_ids = { 0 };
	TRY_ALLOC(vector_resize(&site_ids, drafts.sites.count));
	for (uint32_t id = 0; id < site_ids.count; id++)
		TRY(add_site(page, series, page_key(&drafts.keys, id), drafts.sites.items[id],
			     &site_ids.items[id]));
	for (size_t i = first_cell; i < page->cells.count; i++)
		page->cells.items[i].site = site_ids.items[page->cells.items[i].site];
	return NULL;
}

static int compare_cells(const void *left, const void *right)
{
	const struct page_cell *a = left, *b = right;
	return COMPARE(a->list, b->list)
		       ?: COMPARE(map_pair(a->slice, a->site), map_pair(b->slice, b->site));
}

void page_merge_cells(struct page *page)
{
	vector_sort(&page->cells, compare_cells);
	size_t kept = 0;
	vector_for_each(cell, &page->cells) {
		struct page_cell *last = kept ? &page->cells.items[kept - 1] : NULL;
		if (last && compare_cells(last, cell) == 0) {
			last->samples += cell->samples;
			last->period += cell->period;
			last->continued += cell->continued;
		} else {
			page->cells.items[kept++] = *cell;
		}
	}
	page->cells.count = kept;
}

bool page_find_function(const struct page *page, const struct diff_row *row, uint32_t *ret)
{
	struct page_binary binary_key = { 0 };
	struct page_function key;
	return intern_find(&page->texts, span_of_string(row->matched_dso), &binary_key.name) &&
	       intern_find(&page->texts, span_of_string(row->symbol), &key.name) &&
	       intern_find(&page->binaries, span_of(&binary_key, sizeof(binary_key)),
			   &key.binary) &&
	       intern_find(&page->functions, span_of(&key, sizeof(key)), ret);
}
