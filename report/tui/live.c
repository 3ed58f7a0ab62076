#include "report/tui/live.h"

/* A recorder that repeats its notices for ever must not make this grow for ever. */
#define MAX_PREAMBLE_SIZE (16 * MIB)

struct error *live_init(struct live *live, const struct input_options *options, uint64_t window_ns)
{
	*live = (struct live){ .window_ns = window_ns };
	chunk_put_file_header(&live->preamble);
	TRY(buffer_check(&live->preamble));
	TRY(input_open_stream(&live->input, options));
	return input_feed(&live->input, buffer_span(&live->preamble));
}

void live_deinit(struct live *live)
{
	live_forget(live, UINT64_MAX);
	vector_deinit(&live->blocks);
	buffer_deinit(&live->pending);
	buffer_deinit(&live->preamble);
	input_deinit(&live->input);
}

void live_forget(struct live *live, uint64_t before_ns)
{
	size_t kept = 0;
	vector_for_each(each, &live->blocks) {
		if (each->arrival_ns < before_ns)
			free((void *)each->block.chunks.data);
		else
			live->blocks.items[kept++] = *each;
	}
	live->blocks.count = kept;
}

static struct error *start_afresh(struct live *live)
{
	const struct input_options *options = live->input.options;
	live_forget(live, UINT64_MAX);
	input_deinit(&live->input);
	live->generation++;
	live->fed_chunks = live->preamble_chunks;
	TRY(input_open_stream(&live->input, options));
	return input_feed(&live->input, buffer_span(&live->preamble));
}

static struct error *keep_samples(struct live *live, uint64_t now_ns)
{
	vector_for_each(block, &live->input.trace->blocks) {
		if (!(block->tables & BIT(TRACE_SAMPLES)))
			continue;
		AUTO_FREE uint8_t *copy = malloc(block->chunks.size);
		TRY_ALLOC(copy &&
			  vector_push(&live->blocks, (struct live_block){ *block, now_ns }));
		memcpy(copy, block->chunks.data, block->chunks.size);
		vector_last(&live->blocks)->block.chunks.data = take_ptr(&copy);
	}
	trace_drop_blocks(live->input.trace);
	return NULL;
}

/* The input sees a trace of one epoch, with its chunks numbered anew so that none seems lost. */
static struct error *take_chunk(struct live *live, struct chunk chunk, uint64_t now_ns)
{
	if (chunk.epoch != live->epoch)
		TRY(start_afresh(live));
	live->epoch = chunk.epoch;
	chunk.epoch = 0;
	bool for_every_epoch = chunk.table == TRACE_EVENTS || chunk.table == TRACE_PROPERTIES ||
			       chunk.table == TRACE_NOTICES;
	if (for_every_epoch && live->preamble.size < MAX_PREAMBLE_SIZE) {
		chunk.sequence = live->preamble_chunks++;
		chunk_put(&live->preamble, &chunk);
		TRY(buffer_check(&live->preamble));
	}
	AUTO_BUFFER struct buffer framed = { 0 };
	chunk.sequence = live->fed_chunks++;
	chunk_put(&framed, &chunk);
	TRY(buffer_check(&framed));
	TRY(input_feed(&live->input, buffer_span(&framed)));
	return keep_samples(live, now_ns);
}

struct error *live_feed(struct live *live, struct span bytes, uint64_t now_ns)
{
	struct chunk_scanner *scanner = &live->scanner;
	live_forget(live, now_ns - MIN(now_ns, live->window_ns));
	buffer_put_span(&live->pending, bytes);
	TRY(buffer_check(&live->pending));
	scanner->bytes = buffer_span(&live->pending);
	if (!live->started && live->pending.size < TRACE_HEADER_SIZE)
		return NULL;
	if (!live->started)
		TRY(chunk_scanner_start(scanner, "the recorder's output"));
	live->started = true;
	for (struct chunk chunk; chunk_scanner_next(scanner, &chunk);)
		TRY(take_chunk(live, chunk, now_ns));
	buffer_consume(&live->pending, scanner->position);
	scanner->position = scanner->searched_until = 0;
	return scanner->damaged_parts ? error_new("the recorder's output is damaged") : NULL;
}

struct error *live_sum(struct live *live, struct sums *sums)
{
	struct trace *trace = live->input.trace;
	sums_deinit(sums);
	TRY_ALLOC(vector_resize(&trace->blocks, live->blocks.count));
	for (size_t i = 0; i < live->blocks.count; i++)
		trace->blocks.items[i] = live->blocks.items[i].block;
	struct error *err = sums_add(sums, &live->input);
	trace_drop_blocks(trace);
	return err;
}
