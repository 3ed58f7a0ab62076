#include "report/store/answer_trace.h"

#include "common/base/intern.h"
#include "format/trace/writer.h"

struct builder {
	struct answer *answer;
	struct trace_writer *writer;
	/* By table, what has been written. A key's id plus 1 is the row's. */
	struct intern_table known[TRACE_TABLE_COUNT];
	struct buffer key;
	/* Ids in the trace: by position in the answer, and of a caller and a frame. */
	u32_vector frames, leaves, threads, regions;
	struct map stacks;
};

static void builder_deinit(struct builder *builder)
{
	trace_writer_destroy(builder->writer);
	for (size_t table = 0; table < TRACE_TABLE_COUNT; table++)
		intern_table_deinit(&builder->known[table]);
	buffer_deinit(&builder->key);
	vector_deinit(&builder->frames);
	vector_deinit(&builder->leaves);
	vector_deinit(&builder->threads);
	vector_deinit(&builder->regions);
	map_deinit(&builder->stacks);
}

static void put_key_text(struct builder *builder, const char *text)
{
	buffer_put_string(&builder->key, text);
}

/* Writes a row unless one with the present key has been, and empties the key. */
static struct error *define(struct builder *builder, enum trace_table table, const void *row,
			    uint32_t *ret)
{
	struct intern_table *known = &builder->known[table];
	size_t count = known->keys.count;
	TRY_ALLOC(!builder->key.failed && intern(known, buffer_span(&builder->key), ret));
	buffer_clear(&builder->key);
	return (*ret)++ < count ? NULL : trace_writer_add(builder->writer, table, row, NULL);
}

/*
 * Where addresses are not fixed, two functions can have the same. So each gets a module of its own,
 * and the views add up modules of one name. A JIT's lines also differ between its compilations.
 */
static struct error *define_module(struct builder *builder, const struct stored_frame *frame,
				   uint32_t *ret)
{
	struct trace_module module = frame->module;
	*ret = 0;
	if (!*module.path && !*module.name)
		return NULL;
	buffer_put_u32(&builder->key, module.kind);
	buffer_put_u32(&builder->key, module.flags);
	buffer_put(&builder->key, &module.identity, sizeof(module.identity));
	put_key_text(builder, module.path);
	put_key_text(builder, module.name);
	if (!stored_frame_has_fixed_address(frame) && module.kind != MODULE_MANAGED) {
		put_key_text(builder, frame->symbol.name);
		buffer_put_u64(&builder->key, frame->symbol.offset);
		buffer_put_u64(&builder->key, frame->symbol.size);
		if (frame->lines.count)
			buffer_put_u64(&builder->key, frame - builder->answer->frames.items);
	}
	module.serial = builder->known[TRACE_MODULES].keys.count + 1;
	return define(builder, TRACE_MODULES, &module, ret);
}

static struct error *define_function(struct builder *builder, const struct source_frame *call,
				     uint32_t *ret)
{
	put_key_text(builder, call->function);
	put_key_text(builder, call->file);
	buffer_put_u32(&builder->key, call->first_line);
	struct trace_function row = { call->function, call->file, call->first_line };
	return define(builder, TRACE_FUNCTIONS, &row, ret);
}

static struct error *define_symbol(struct builder *builder, struct trace_symbol symbol,
				   uint32_t module)
{
	symbol.module = module;
	buffer_put_u32(&builder->key, module);
	buffer_put_u64(&builder->key, symbol.offset);
	put_key_text(builder, symbol.name);
	uint32_t id;
	return define(builder, TRACE_SYMBOLS, &symbol, &id);
}

static struct error *define_lines(struct builder *builder, const struct trace_frame *frame,
				  struct source_chain lines)
{
	for (uint32_t depth = 0; depth < lines.count; depth++) {
		const struct source_frame *call = &lines.frames[depth];
		struct trace_line row = { .module = frame->module,
					  .offset = frame_lookup_offset(frame),
					  .size = 1,
					  .depth = depth,
					  .function = call->function,
					  .file = call->file,
					  .line = call->line,
					  .first_line = call->first_line };
		buffer_put_u32(&builder->key, row.module);
		buffer_put_u64(&builder->key, row.offset);
		buffer_put_u32(&builder->key, depth);
		uint32_t id;
		TRY(define(builder, TRACE_LINES, &row, &id));
	}
	return NULL;
}

static struct error *define_frame(struct builder *builder, const struct stored_frame *stored,
				  uint32_t *ret)
{
	struct trace_frame frame = { .flags = stored->flags, .offset = stored->address };
	TRY(define_module(builder, stored, &frame.module));
	if (stored->module.kind == MODULE_MANAGED && stored->lines.count) {
		TRY(define_function(builder, stored->lines.frames, &frame.function));
	} else {
		if (stored->symbol.size)
			TRY(define_symbol(builder, stored->symbol, frame.module));
		TRY(define_lines(builder, &frame, stored->lines));
	}
	return trace_writer_add(builder->writer, TRACE_FRAMES, &frame, ret);
}

static struct error *find_frame(struct builder *builder, uint64_t id, uint32_t *ret)
{
	uint64_t position = map_get(&builder->answer->frame_index.positions, id);
	*ret = 0;
	builder->answer->extent.missing_rows += id && !position;
	if (!position)
		return NULL;
	uint32_t *known = &builder->frames.items[position - 1];
	if (!*known)
		TRY(define_frame(builder, &builder->answer->frames.items[position - 1], known));
	*ret = *known;
	return NULL;
}

static struct error *define_stack(struct builder *builder, struct span frames, uint32_t *ret)
{
	for (size_t i = 0; i < frames.size / sizeof(uint64_t); i++) {
		struct trace_stack row = { .caller = *ret };
		TRY(find_frame(builder, span_u64_at(frames, i), &row.frame));
		uint64_t *known = map_slot(&builder->stacks, map_pair(row.caller, row.frame));
		TRY_ALLOC(known);
		*ret = *known;
		if (!*known)
			TRY(trace_writer_add(builder->writer, TRACE_STACKS, &row, ret));
		*known = *ret;
	}
	return NULL;
}

static struct error *define_group(struct builder *builder, const struct answer_group *group,
				  uint32_t *ret_thread, uint32_t *ret_region)
{
	struct trace_thread thread = { .tid = TRACE_NONE,
				       .comm = group->comm,
				       .labels = group->labels };
	buffer_put_u32(&builder->key, group->pid);
	TRY(define(builder, TRACE_PROCESSES, &(struct trace_process){ .pid = group->pid },
		   &thread.process));
	buffer_put_u32(&builder->key, thread.process);
	put_key_text(builder, group->comm);
	buffer_put_span(&builder->key, group->labels);
	TRY(define(builder, TRACE_THREADS, &thread, ret_thread));
	for (struct cursor cur = cursor_of(group->region); cursor_remaining(&cur);) {
		struct trace_region region = { *ret_region, cursor_string(&cur) };
		buffer_put_u32(&builder->key, region.parent);
		put_key_text(builder, region.name);
		TRY(define(builder, TRACE_REGIONS, &region, ret_region));
	}
	return NULL;
}

static struct error *write_sum(struct builder *builder, const struct answer_sum *sum, size_t index)
{
	struct answer *answer = builder->answer;
	const struct answer_group *group = &answer->groups.items[index];
	if (!builder->threads.items[index])
		TRY(define_group(builder, group, &builder->threads.items[index],
				 &builder->regions.items[index]));
	struct trace_sample row = { .event = group->event,
				    .cpu = TRACE_NONE,
				    .thread = builder->threads.items[index],
				    .time_ns = group->time_ns,
				    .period = sum->period,
				    .region = builder->regions.items[index],
				    .count = sum->samples,
				    .weight = sum->blocks,
				    .transaction = sum->variance_bits };
	uint64_t position = map_get(&answer->stack_index.positions, sum->stack);
	answer->extent.missing_rows += !position;
	if (position) {
		const struct answer_stack *stack = &answer->stacks.items[position - 1];
		uint32_t *leaf = &builder->leaves.items[position - 1];
		if (!*leaf)
			TRY(define_stack(builder, stack->frames, leaf));
		row.stack = *leaf;
		row.flags = stack->flags;
	}
	return trace_writer_add(builder->writer, TRACE_SAMPLES, &row, NULL);
}

static struct error *write_sums(struct builder *builder, uint64_t setup)
{
	struct answer *answer = builder->answer;
	TRY_ALLOC(vector_resize(&builder->frames, answer->frames.count) &&
		  vector_resize(&builder->leaves, answer->stacks.count) &&
		  vector_resize(&builder->threads, answer->groups.count) &&
		  vector_resize(&builder->regions, answer->groups.count));
	vector_for_each(sum, &answer->sums) {
		uint64_t position = map_get(&answer->group_index.positions, sum->group);
		if (!position)
			return error_new("the store dropped old traces while they were being read\n"
					 "try again");
		if (answer->groups.items[position - 1].setup == setup)
			TRY(write_sum(builder, sum, position - 1));
	}
	return NULL;
}

struct error *answer_write_trace(struct answer *answer, uint64_t setup, struct buffer *out)
{
	AUTO(builder_deinit) struct builder builder = { .answer = answer };
	TRY(trace_writer_create_in_memory(out, &builder.writer));
	uint64_t position = map_get(&answer->setup_index.positions, setup);
	answer->extent.missing_rows += !position;
	if (position)
		TRY(trace_writer_copy(builder.writer, answer->setups.items[position - 1], 0, NULL));
	vector_for_each(tally, &answer->tallies) {
		if (tally->setup == setup)
			TRY(trace_writer_add(builder.writer, TRACE_TALLIES, &tally->row, NULL));
	}
	vector_for_each(notice, &answer->notices) {
		if (notice->setup == setup)
			TRY(trace_writer_add(builder.writer, TRACE_NOTICES, &notice->row, NULL));
	}
	TRY(write_sums(&builder, setup));
	return trace_writer_finish(builder.writer);
}
