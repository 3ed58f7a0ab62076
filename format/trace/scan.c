#include "format/trace/scan.h"

#include "format/trace/loader.h"

struct block_reader {
	const struct trace *trace;
	struct table_decoder decoder;
};

struct error *block_reader_create(const struct trace *trace, struct block_reader **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	(*ret)->trace = trace;
	return NULL;
}

void block_reader_destroy(struct block_reader *reader)
{
	if (reader)
		table_decoder_deinit(&reader->decoder);
	free(reader);
}

static void translate_ids(const u32_vector *ids, uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = ids_translate(ids, values[i]);
}

static struct error *translate_id_lists(const u32_vector *ids, const uint64_t *ends, size_t count,
					struct buffer *bytes)
{
	for (size_t i = 0; i < count; i++) {
		if (ends[i] % sizeof(uint32_t))
			return error_new("a list of ids ends within an id");
	}
	uint32_t *list = (void *)bytes->data;
	for (size_t i = 0; i < bytes->size / sizeof(*list); i++)
		list[i] = ids_translate(ids, list[i]);
	return NULL;
}

static struct error *read_block(struct block_reader *reader, const struct trace_block *block,
				uint64_t wanted)
{
	struct table_decoder *decoder = &reader->decoder;
	const struct schema *schema = schema_of(block->table);
	struct payload_layout layout;
	TRY(payload_layout_parse(block->payload, &layout));
	TRY(table_decoder_run(decoder, schema, &layout, wanted));
	loader_release_block(reader->trace->loader, block);
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		if (!field->target || !(decoder->present & BIT(i)))
			continue;
		const u32_vector *ids =
			loader_ids(reader->trace->loader, block->epoch, field->target);
		if (field->kind == FIELD_ID)
			translate_ids(ids, decoder->values[i].items, layout.row_count);
		else
			TRY(translate_id_lists(ids, decoder->values[i].items, layout.row_count,
					       &decoder->bytes[i]));
	}
	return NULL;
}

struct error *block_reader_read(struct block_reader *reader, const struct trace_block *block,
				uint64_t wanted, const struct columns **ret)
{
	*ret = &reader->decoder.columns;
	return error_wrap(read_block(reader, block, wanted), "cannot read %s",
			  reader->trace->recordings.items[block->recording].path);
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

static struct error *enter_block(struct trace_scan *scan, const struct trace_block *block)
{
	if (!scan->reader)
		TRY(block_reader_create(scan->trace, &scan->reader));
	scan->recording = block->recording;
	scan->next_row = 0;
	return block_reader_read(scan->reader, block, scan->wanted, &scan->columns);
}

bool trace_scan_next(struct trace_scan *scan, void *row)
{
	while (!scan->columns || scan->next_row == scan->columns->count) {
		if (scan->next_block == scan->trace->blocks.count)
			return false;
		const struct trace_block *block = &scan->trace->blocks.items[scan->next_block++];
		if (block->table == scan->table && (scan->err = enter_block(scan, block))) {
			scan->columns = NULL;
			scan->next_block = scan->trace->blocks.count;
		}
	}
	return table_decoder_row(&scan->reader->decoder, schema_of(scan->table), scan->next_row++,
				 scan->recording, NULL, row);
}

struct error *trace_scan_check(struct trace_scan *scan)
{
	return take_ptr(&scan->err);
}
