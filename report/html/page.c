#include "report/html/page.h"

#include "report/aggregate/call_tree.h"
#include "report/aggregate/stack_walker.h"

#define INTERN_KEY(table, key, ret) intern(table, span_of(&(key), sizeof(key)), ret)

/* Adds one series, and remembers what its ids have become on the page. */
struct builder {
	struct page *page;
	const struct page_series *series;
	const struct trace *trace;
	bool inlines;
	struct stack_walker walker;
	/* By (module, function) and by (thread, stack); the latter for whole and for cut stacks. */
	struct map functions;
	struct map sites[2];
	call_vector calls;
};

static void builder_deinit(struct builder *builder)
{
	map_deinit(&builder->functions);
	map_deinit(&builder->sites[0]);
	map_deinit(&builder->sites[1]);
	vector_deinit(&builder->calls);
	stack_walker_deinit(&builder->walker);
}

void page_deinit(struct page *page)
{
	struct intern_table *tables[] = { &page->texts,	  &page->binaries, &page->functions,
					  &page->threads, &page->lines,	   &page->nodes,
					  &page->sites };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		intern_table_deinit(tables[i]);
	vector_deinit(&page->events);
	vector_deinit(&page->cells);
	vector_deinit(&page->line_texts);
}

static bool add_text(struct page *page, const char *text, uint32_t *ret)
{
	return intern(&page->texts, span_of_string(text), ret);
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
	struct page_binary key = {
		.kernel = !series->diff && module_is_kernel(&builder->trace->modules.items[module])
	};
	uint32_t binary;
	return add_text(builder->page, name.dso, &key.name) &&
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
	if (series->has_stacks && stack_end_is_cut(sample_stack_end(sum->flags)))
		TRY_ALLOC(enter_group(page, CUT_STACK_NAME, ret));
	if (series->has_stacks)
		return stack_walker_descend(&builder->walker, sum->stack, ret);
	if (!series->diff)
		TRY_ALLOC(enter_group(page, module_name(trace, trace->frames.items[frame].module),
				      ret));
	return enter_frame(builder, frame, ret);
}

static bool find_thread(struct builder *builder, uint32_t thread, uint32_t *ret)
{
	struct page *page = builder->page;
	struct page_thread key = { .tid = builder->trace->threads.items[thread].tid };
	return add_text(page, thread_comm(builder->trace, thread), &key.name) &&
	       add_text(page, thread_host(builder->trace, thread), &key.host) &&
	       INTERN_KEY(&page->threads, key, ret);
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
	return add_text(builder->page, call->file, &key.file) &&
	       INTERN_KEY(&builder->page->lines, key, ret);
}

static struct error *find_site(struct builder *builder, const struct sum_key *sum, uint32_t *ret)
{
	const struct page_series *series = builder->series;
	bool cut = stack_end_is_cut(sample_stack_end(sum->flags));
	uint64_t *known = map_slot(&builder->sites[cut], map_pair(sum->thread, sum->stack));
	TRY_ALLOC(known);
	if (!*known) {
		struct page_site key = { .event = series->page_event };
		TRY(find_node(builder, sum, &key.node));
		key.charged_node = find_charged_node(builder, sum, key.node);
		if (!series->diff)
			TRY_ALLOC(find_thread(builder, sum->thread, &key.thread) &&
				  find_line(builder, sum, &key.line));
		TRY_ALLOC(INTERN_KEY(&builder->page->sites, key, ret));
		*known = (uint64_t)*ret + 1;
	}
	*ret = *known - 1;
	return NULL;
}

static bool add_roots(struct page *page)
{
	struct page_line unknown = { 0 };
	uint32_t root = UINT32_MAX;
	return enter_group(page, "all", &root) && add_text(page, "", &unknown.file) &&
	       INTERN_KEY(&page->lines, unknown, &root);
}

struct error *page_add(struct page *page, const struct page_series *series)
{
	const struct sums *sums = series->sums;
	AUTO(builder_deinit)
	struct builder builder = {
		.page = page,
		.series = series,
		.trace = series->input->trace,
		.inlines = series->diff ? series->input->options->inlines == INLINE_ALWAYS
					: input_expands_inlines(series->input),
		.walker = { .input = series->input, .enter = enter_frame, .context = &builder },
	};
	if (!series->diff && !builder.inlines)
		TRY(sums_resolve(sums, series->input, false, NAME_LINES));
	TRY(sums_resolve(sums, series->input, true,
			 builder.inlines ? NAME_INLINES : NAME_FUNCTIONS));
	TRY_ALLOC(add_roots(page));

	uint64_t runs = series->diff ? builder.trace->recordings.count : 1;
	vector_for_each(sum, &sums->all) {
		if (sum->key.event != series->event)
			continue;
		struct page_cell cell = {
			.slice = series->diff ? series->side : sum->key.slice,
			.samples = sum->samples,
			.period = (sum->period + runs / 2) / runs,
		};
		TRY(find_site(&builder, &sum->key, &cell.site));
		TRY_ALLOC(vector_push(&page->cells, cell));
	}
	return NULL;
}

static int compare_cells(const void *left, const void *right)
{
	const struct page_cell *a = left, *b = right;
	return COMPARE(map_pair(a->slice, a->site), map_pair(b->slice, b->site));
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
