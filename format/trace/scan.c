#include "format/trace/scan.h"

#include "format/trace/borrowed_ids.h"

struct block_reader {
	const struct trace *trace;
	struct table_decoder decoder;
	struct trace_block block;
	/* The chunk to decode next, and the part of the block behind it. */
	bool has_next;
	struct chunk next;
	struct span rest;
	enum trace_table table;
	uint64_t wanted;
	/* The BIT() of each table that the wanted columns refer to. */
	uint64_t targets;
	/* The epoch whose ids it has borrowed, or NULL. */
	struct epoch *lender;
	bool allows_short;
};

struct error *block_reader_create(const struct trace *trace, struct block_reader **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	(*ret)->trace = trace;
	return NULL;
}

static void return_ids(struct block_reader *reader)
{
	if (reader->lender)
		ids_return(take_ptr(&reader->lender));
}

void block_reader_destroy(struct block_reader *reader)
{
	if (!reader)
		return;
	return_ids(reader);
	table_decoder_deinit(&reader->decoder);
	free(reader);
}

void block_reader_start(struct block_reader *reader, const struct trace_block *block,
			enum trace_table table, uint64_t wanted)
{
	reader->block = *block;
	reader->rest = block->chunks;
	reader->has_next = block->tables & BIT(table) &&
			   chunk_run_next(&reader->rest, BIT(table), &reader->next);
	reader->table = table;
	reader->wanted = wanted;
	reader->targets = 0;
	const struct schema *schema = schema_of(table);
	for (size_t i = 0; i < schema->field_count; i++)
		reader->targets |= wanted & BIT(i) ? BIT(schema->fields[i].target) : 0;
}

static struct error *read_chunk(struct block_reader *reader, const struct chunk *chunk)
{
	struct epoch *epoch = reader->trace->loader->epochs.items[reader->block.epoch];
	if (epoch->transient_tables & reader->targets && epoch != reader->lender) {
		return_ids(reader);
		reader->decoder.allows_short = false;
		TRY(ids_borrow(reader->trace, epoch, &reader->decoder));
		reader->lender = epoch;
	}
	reader->decoder.allows_short = reader->allows_short;
	const struct schema *schema = schema_of(reader->table);
	struct payload_layout layout;
	TRY(payload_layout_parse(chunk->payload, &layout));
	TRY(table_decoder_run(&reader->decoder, schema, &layout, reader->wanted));
	return epoch_translate(epoch, schema, TRACE_END, &reader->decoder);
}

void block_reader_allow_short(struct block_reader *reader)
{
	reader->allows_short = true;
}

bool block_reader_is_done(const struct block_reader *reader)
{
	return !reader->has_next;
}

struct error *block_reader_next(struct block_reader *reader, const struct columns **ret)
{
	*ret = &reader->decoder.columns;
	struct error *err = read_chunk(reader, &reader->next);
	reader->has_next = chunk_run_next(&reader->rest, BIT(reader->table), &reader->next);
	if (!reader->has_next)
		loader_release_block(reader->trace->loader, &reader->block);
	return error_wrap(err, "cannot read %s",
			  reader->trace->recordings.items[reader->block.recording].path);
}

void trace_scan_init(struct trace_scan *scan, const struct trace *trace, enum trace_table table)
{
	*scan = (struct trace_scan){ .trace = trace, .table = table, .wanted = ALL_COLUMNS };
}

void trace_scan_deinit(struct trace_scan *scan)
{
	block_reader_destroy(scan->reader);
	error_destroy(scan->err);
}

static struct error *next_chunk(struct trace_scan *scan)
{
	if (!scan->reader)
		TRY(block_reader_create(scan->trace, &scan->reader));
	while (block_reader_is_done(scan->reader)) {
		scan->has_ended = scan->next_block == scan->trace->blocks.count;
		if (scan->has_ended)
			return NULL;
		const struct trace_block *block = &scan->trace->blocks.items[scan->next_block++];
		if (scan->blocks == (block->is_added ? RECORDED_BLOCKS : ADDED_BLOCKS))
			continue;
		scan->recording = block->recording;
		block_reader_start(scan->reader, block, scan->table, scan->wanted);
	}
	scan->next_row = 0;
	return block_reader_next(scan->reader, &scan->columns);
}

bool trace_scan_next(struct trace_scan *scan, void *row)
{
	while (!scan->has_ended && (!scan->columns || scan->next_row == scan->columns->count)) {
		scan->err = next_chunk(scan);
		scan->has_ended |= scan->err != NULL;
	}
	if (scan->has_ended)
		return false;
	struct row_context context = { .recording = scan->recording };
	return table_decoder_row(&scan->reader->decoder, schema_of(scan->table), scan->next_row++,
				 &context, row);
}

struct error *trace_scan_check(struct trace_scan *scan)
{
	return take_ptr(&scan->err);
}
