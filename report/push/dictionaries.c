#include "report/push/dictionaries.h"

#include <xxhash.h>

#include "common/base/text.h"
#include "format/trace/writer.h"
#include "report/aggregate/sum_names.h"
#include "report/store/row_binary.h"
#include "report/store/stored_frame.h"

uint64_t content_id(struct span content)
{
	return XXH64(content.data, content.size, 0) ?: 1;
}

void dictionaries_deinit(struct dictionaries *dictionaries)
{
	map_deinit(&dictionaries->kernel_starts);
	vector_deinit(&dictionaries->frame_ids);
	vector_deinit(&dictionaries->stacks);
	map_deinit(&dictionaries->stack_ids);
	buffer_deinit(&dictionaries->setup);
	buffer_deinit(&dictionaries->row);
	vector_deinit(&dictionaries->calls);
	vector_deinit(&dictionaries->chain);
}

/* Whether the lines follow from the rest of a frame, and can be found in a file. */
static bool has_lines_by_identity(const struct trace *trace, uint32_t frame)
{
	const struct trace_module *module =
		&trace->modules.items[trace->frames.items[frame].module];
	return module_has_file_offsets(module) && module->identity.kind != IDENTITY_NONE;
}

static struct error *describe_lines(struct dictionaries *dictionaries,
				    const struct symbolizer *symbolizer, uint32_t frame,
				    struct source_chain *ret)
{
	const struct call *calls = symbolizer_innermost(symbolizer, frame);
	size_t count = symbolizer->frames.items[frame].call_count;
	bool is_managed = frame_is_managed(&symbolizer->trace->frames.items[frame]);
	if (count == 1 && !calls->file && !is_managed)
		return NULL;
	TRY_ALLOC(vector_resize(&dictionaries->calls, count));
	for (size_t i = 0; i < count; i++) {
		const struct function *function = &symbolizer->functions.items[calls[i].function];
		dictionaries->calls.items[i] =
			(struct source_frame){ function->mangled, calls[i].file, calls[i].line,
					       is_managed ? function->first_line
							  : calls[i].first_line };
	}
	*ret = (struct source_chain){ dictionaries->calls.items, count };
	return NULL;
}

/* The symbolizer takes several mangled names for one, and keeps whichever it saw first. */
static struct trace_symbol symbol_of(const struct symbolizer *symbolizer, uint32_t frame)
{
	const struct trace *trace = symbolizer->trace;
	const struct trace_symbol *embedded = trace_find_symbol(trace, &trace->frames.items[frame]);
	if (embedded && *embedded->name)
		return *embedded;
	const struct resolved_frame *resolved = &symbolizer->frames.items[frame];
	const struct function *function = symbolizer_function(symbolizer, frame);
	if (!resolved->function_size)
		return (struct trace_symbol){ .name = "" };
	return (struct trace_symbol){ .offset = resolved->function_offset,
				      .size = resolved->function_size,
				      .name = function->flags & FUNCTION_UNNAMED
						      ? ""
						      : function->mangled };
}

/* What is taken off a frame's addresses: see stored_frame.h. */
static uint64_t base_of(const struct dictionaries *dictionaries, uint32_t module,
			const struct stored_frame *frame)
{
	if (module_has_file_offsets(&frame->module) || frame->module.kind == MODULE_MANAGED)
		return 0;
	uint64_t kernel_start = map_get(&dictionaries->kernel_starts, module);
	if (kernel_start)
		return kernel_start;
	if (frame->symbol.size)
		return frame->symbol.offset;
	/* The views show all of a process's unnamed code as one function. */
	return module && frame->module.kind == MODULE_ANONYMOUS
		       ? frame_lookup_offset(&(struct trace_frame){ .offset = frame->address,
								    .flags = frame->flags })
		       : 0;
}

static struct error *put_frame(struct dictionaries *dictionaries,
			       const struct symbolizer *symbolizer, uint32_t id, bool with_lines,
			       struct buffer *out)
{
	const struct trace_frame *row = &symbolizer->trace->frames.items[id];
	struct stored_frame frame = { .flags = row->flags,
				      .address = row->offset,
				      .symbol = symbol_of(symbolizer, id) };
	if (row->module)
		frame.module = symbolizer->trace->modules.items[row->module];
	if (symbolizer_problems(symbolizer, row->module).unverified)
		frame.module.flags |= MODULE_UNVERIFIED;
	uint64_t base = base_of(dictionaries, row->module, &frame);
	frame.address -= base;
	frame.symbol.offset -= frame.symbol.size ? base : 0;
	if (with_lines)
		TRY(describe_lines(dictionaries, symbolizer, id, &frame.lines));
	stored_frame_put(&frame, out);
	return buffer_check(out);
}

static struct error *identify_frames(struct dictionaries *dictionaries, const struct sums *sums)
{
	struct input *input = dictionaries->input;
	const struct trace *trace = input->trace;
	TRY(sums_resolve(sums, input, true, NAME_FUNCTIONS));
	TRY_ALLOC(vector_resize(&dictionaries->frame_ids, trace->frames.count));
	AUTO_VECTOR u32_vector unsettled = { 0 };
	for (uint32_t id = 0; id < trace->frames.count; id++) {
		if (input->symbolizer->frames.items[id].detail && !has_lines_by_identity(trace, id))
			TRY_ALLOC(vector_push(&unsettled, id));
	}
	TRY(symbolizer_resolve(input->symbolizer, unsettled.items, unsettled.count, NAME_INLINES));
	for (uint32_t id = 1; id < trace->frames.count; id++) {
		if (!input->symbolizer->frames.items[id].detail)
			continue;
		buffer_clear(&dictionaries->row);
		TRY(put_frame(dictionaries, input->symbolizer, id,
			      !has_lines_by_identity(trace, id), &dictionaries->row));
		dictionaries->frame_ids.items[id] = content_id(buffer_span(&dictionaries->row));
	}
	return NULL;
}

static struct error *put_stack(struct dictionaries *dictionaries, const struct pushed_stack *stack,
			       struct buffer *out)
{
	const struct trace_stack *stacks = dictionaries->input->trace->stacks.items;
	u64_vector *chain = &dictionaries->chain;
	chain->count = 0;
	for (uint32_t id = stack->stack; id; id = stacks[id].caller)
		TRY_ALLOC(vector_push(chain, dictionaries->frame_ids.items[stacks[id].frame]));
	buffer_put_u32(out, stack->flags);
	buffer_put_varint(out, chain->count);
	while (chain->count)
		buffer_put_u64(out, chain->items[--chain->count]);
	return buffer_check(out);
}

static struct error *identify_stacks(struct dictionaries *dictionaries, const struct sums *sums)
{
	vector_for_each(sum, &sums->all) {
		struct pushed_stack stack = { 0, sum->key.stack, sum->key.flags };
		uint64_t *id =
			map_slot(&dictionaries->stack_ids, map_pair(stack.stack, stack.flags));
		TRY_ALLOC(id);
		if (*id)
			continue;
		buffer_clear(&dictionaries->row);
		TRY(put_stack(dictionaries, &stack, &dictionaries->row));
		*id = stack.id = content_id(buffer_span(&dictionaries->row));
		TRY_ALLOC(vector_push(&dictionaries->stacks, stack));
	}
	return NULL;
}

/* Whether many traces can share it. The others include the command line, which may be private. */
static bool is_shared_property(const char *key)
{
	static const char *const own[] = {
		PROPERTY_COMMAND,     PROPERTY_TARGET,	      PROPERTY_HOST,
		PROPERTY_LABELS,      PROPERTY_KERNEL,	      PROPERTY_CPUS,
		PROPERTY_CLOCK_TIME,  PROPERTY_CLOCK_WALL,    PROPERTY_SPAN_START,
		PROPERTY_SPAN_END,    PROPERTY_EXIT_STATUS,   PROPERTY_COVERAGE,
		PROPERTY_COMMAND_PID, PROPERTY_AUXTRACE_INFO, PROPERTY_TIME_CONV,
		PROPERTY_HEAP_SERIES,
	};
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (strcmp(key, own[i]) == 0)
			return false;
	}
	return !text_starts_with(key, PROPERTY_PMU_PREFIX);
}

static struct error *write_setup(const struct trace *trace, struct buffer *out)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create_in_memory(out, &writer));
	vector_for_each(property, &trace->properties) {
		if (is_shared_property(property->key))
			TRY(trace_writer_add(writer, TRACE_PROPERTIES, property, NULL));
	}
	for (size_t id = 1; id < trace->events.count; id++)
		TRY(trace_writer_add(writer, TRACE_EVENTS, &trace->events.items[id], NULL));
	return trace_writer_finish(writer);
}

struct error *dictionaries_init(struct dictionaries *dictionaries, struct input *input,
				const struct sums *sums)
{
	*dictionaries = (struct dictionaries){ .input = input };
	const struct trace *trace = input->trace;
	vector_for_each(mapping, &trace->mappings) {
		if (trace->modules.items[mapping->module].kind == MODULE_KERNEL)
			TRY_ALLOC(map_put(&dictionaries->kernel_starts, mapping->module,
					  mapping->offset));
	}
	TRY(identify_frames(dictionaries, sums));
	TRY(identify_stacks(dictionaries, sums));
	TRY(write_setup(trace, &dictionaries->setup));
	dictionaries->setup_id = content_id(buffer_span(&dictionaries->setup));
	return NULL;
}

/* How much of a row the store has. A map gives 0 for one that it lacks. */
enum presence {
	PRESENT_WITHOUT_LINES = 1,
	PRESENT_WHOLE = 2,
};

/* The rows of one dictionary on their way into the store. */
struct delivery {
	struct store *store;
	uint16_t month;
	u64_vector ids;
	/* By id, an enum presence. */
	struct map present;
	struct buffer rows;
};

static void delivery_deinit(struct delivery *delivery)
{
	vector_deinit(&delivery->ids);
	map_deinit(&delivery->present);
	buffer_deinit(&delivery->rows);
}

static struct error *find_present(struct delivery *delivery, const char *table,
				  const char *is_whole)
{
	char query[128];
	snprintf(query, sizeof(query),
		 "SELECT id, %s FROM {db}.%s WHERE month = toDate(%u) AND id IN ids", is_whole,
		 table, delivery->month);
	TRY(store_select_ids(delivery->store, query, &delivery->ids));
	struct cursor cur = cursor_of(buffer_span(&delivery->store->reply));
	while (cursor_remaining(&cur)) {
		uint64_t *presence = map_slot(&delivery->present, cursor_u64(&cur));
		TRY_ALLOC(presence);
		uint64_t found = cursor_u8(&cur) ? PRESENT_WHOLE : PRESENT_WITHOUT_LINES;
		*presence = MAX(*presence, found);
	}
	return cursor_check(&cur, "the store's reply");
}

static struct error *begin_row(struct delivery *delivery, uint64_t id)
{
	buffer_put_u16(&delivery->rows, delivery->month);
	buffer_put_u64(&delivery->rows, id);
	TRY_ALLOC(map_put(&delivery->present, id, PRESENT_WHOLE));
	return NULL;
}

static struct error *deliver(struct delivery *delivery, const char *target)
{
	TRY(buffer_check(&delivery->rows));
	return store_insert(delivery->store, target, buffer_span(&delivery->rows));
}

/* A symbolizer for each binary frees its debug information, so that an agent's push stays small. */
static struct error *put_module_frames(struct dictionaries *dictionaries, struct delivery *delivery,
				       const u32_vector *frames)
{
	const struct input *input = dictionaries->input;
	AUTO_DESTROY(symbolizer) struct symbolizer *own = NULL;
	if (has_lines_by_identity(input->trace, frames->items[0])) {
		TRY(symbolizer_create(input->trace, input->locator, &own));
		TRY(symbolizer_resolve(own, frames->items, frames->count, NAME_INLINES));
	}
	const struct symbolizer *symbolizer = own ?: input->symbolizer;
	vector_for_each(frame, frames) {
		uint64_t id = dictionaries->frame_ids.items[*frame];
		uint64_t presence = map_get(&delivery->present, id);
		bool has_lines = symbolizer_innermost(symbolizer, *frame)->file;
		if (presence == PRESENT_WHOLE || (presence && !has_lines))
			continue;
		TRY(begin_row(delivery, id));
		row_put_text(&delivery->rows, symbolizer_function(symbolizer, *frame)->short_name);
		TRY(put_frame(dictionaries, symbolizer, *frame, true, &delivery->rows));
	}
	return NULL;
}

static int compare_words(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct error *send_frames(struct dictionaries *dictionaries, struct delivery delivered)
{
	AUTO(delivery_deinit) struct delivery delivery = delivered;
	const struct trace *trace = dictionaries->input->trace;
	const uint64_t *ids = dictionaries->frame_ids.items;
	vector_for_each(id, &dictionaries->frame_ids)
		TRY_ALLOC(!*id || vector_push(&delivery.ids, *id));
	TRY(find_present(&delivery, "frames", "has_lines"));
	/* Each is a module and a frame. */
	AUTO_VECTOR u64_vector wanted = { 0 };
	for (uint32_t frame = 0; frame < dictionaries->frame_ids.count; frame++) {
		if (ids[frame] && map_get(&delivery.present, ids[frame]) != PRESENT_WHOLE)
			TRY_ALLOC(vector_push(&wanted,
					      map_pair(trace->frames.items[frame].module, frame)));
	}
	vector_sort(&wanted, compare_words);
	AUTO_VECTOR u32_vector frames = { 0 };
	vector_for_each(pair, &wanted) {
		TRY_ALLOC(vector_push(&frames, (uint32_t)*pair));
		if (pair != vector_last(&wanted) && pair[1] >> 32 == *pair >> 32)
			continue;
		TRY(put_module_frames(dictionaries, &delivery, &frames));
		frames.count = 0;
	}
	return deliver(&delivery, "frames (month, id, name, " STORED_FRAME_COLUMNS ")");
}

static struct error *send_stacks(struct dictionaries *dictionaries, struct delivery delivered)
{
	AUTO(delivery_deinit) struct delivery delivery = delivered;
	vector_for_each(stack, &dictionaries->stacks)
		TRY_ALLOC(vector_push(&delivery.ids, stack->id));
	TRY(find_present(&delivery, "stacks", "1"));
	vector_for_each(stack, &dictionaries->stacks) {
		if (map_get(&delivery.present, stack->id))
			continue;
		TRY(begin_row(&delivery, stack->id));
		TRY(put_stack(dictionaries, stack, &delivery.rows));
	}
	return deliver(&delivery, "stacks (month, id, flags, frames)");
}

static struct error *send_setup(struct dictionaries *dictionaries, struct delivery delivered)
{
	AUTO(delivery_deinit) struct delivery delivery = delivered;
	TRY_ALLOC(vector_push(&delivery.ids, dictionaries->setup_id));
	TRY(find_present(&delivery, "setups", "1"));
	if (delivery.present.count)
		return NULL;
	TRY(begin_row(&delivery, dictionaries->setup_id));
	row_put_string(&delivery.rows, buffer_span(&dictionaries->setup));
	return deliver(&delivery, "setups (month, id, content)");
}

struct error *dictionaries_send(struct dictionaries *dictionaries, struct store *store,
				uint16_t month)
{
	struct delivery empty = { .store = store, .month = month };
	TRY(send_frames(dictionaries, empty));
	TRY(send_stacks(dictionaries, empty));
	return send_setup(dictionaries, empty);
}
