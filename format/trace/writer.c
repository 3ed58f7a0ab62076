#include "format/trace/writer.h"

#include "common/base/file.h"
#include "format/trace/builder.h"
#include "format/trace/chunk.h"
#include "format/trace/decoder.h"

#define AUX_ROW_BYTES (4 * MIB)

struct trace_writer {
	char *name;
	int fd;
	/* Takes the place of `fd`, unless NULL. */
	struct buffer *memory;
	uint64_t size;
	bool broken;

	uint32_t sequence;
	uint32_t epoch;
	/* How many rows each table has in this epoch, written or not. */
	uint32_t row_counts[TRACE_TABLE_COUNT];
	struct table_builder builders[TRACE_TABLE_COUNT];

	struct packer packer;
	struct buffer payload;
	/* Whole chunks, gathered for one write. */
	struct buffer output;
};

/* Other tables' rows are never referred to, so they need no ids. */
static bool table_has_ids(enum trace_table table)
{
	return table == TRACE_EVENTS ||
	       (table >= TRACE_MODULES && table <= TRACE_REGIONS && table != TRACE_MAPPINGS);
}

/* After a failure the file or the rows may end anywhere, so nothing more may follow. */
static struct error *note_failure(struct trace_writer *writer, struct error *err)
{
	writer->broken |= err != NULL;
	return err;
}

static struct error *check_usable(const struct trace_writer *writer)
{
	return writer->broken ? error_new("cannot write %s after an earlier failure", writer->name)
			      : NULL;
}

static struct error *write_output(struct trace_writer *writer)
{
	TRY(check_usable(writer));
	TRY(note_failure(writer, buffer_check(&writer->output)));
	struct span bytes = buffer_span(&writer->output);
	buffer_clear(&writer->output);
	if (writer->memory)
		buffer_put_span(writer->memory, bytes);
	TRY(note_failure(writer, writer->memory ? buffer_check(writer->memory)
						: file_write(writer->fd, writer->name, bytes)));
	writer->size += bytes.size;
	return NULL;
}

static struct error *create(int fd, struct buffer *memory, const char *name,
			    struct trace_writer **ret)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = calloc(1, sizeof(*writer));
	TRY_ALLOC(writer && (writer->name = strdup(name)));
	writer->fd = fd;
	writer->memory = memory;
	chunk_put_file_header(&writer->output);
	TRY(write_output(writer));
	*ret = take_ptr(&writer);
	return NULL;
}

struct error *trace_writer_create(int fd, const char *name, struct trace_writer **ret)
{
	return create(fd, NULL, name, ret);
}

struct error *trace_writer_create_in_memory(struct buffer *out, struct trace_writer **ret)
{
	return create(-1, out, "a trace in memory", ret);
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	for (size_t table = 0; table < TRACE_TABLE_COUNT; table++)
		table_builder_deinit(&writer->builders[table]);
	packer_deinit(&writer->packer);
	buffer_deinit(&writer->payload);
	buffer_deinit(&writer->output);
	free(writer->name);
	free(writer);
}

static void put_chunk(struct trace_writer *writer, uint16_t table, uint16_t flags,
		      struct span payload)
{
	struct chunk chunk = { table, flags, writer->sequence++, writer->epoch, payload };
	chunk_put(&writer->output, &chunk);
}

/* A table refers only to itself and to those before it. */
static struct error *flush_through(struct trace_writer *writer, enum trace_table last)
{
	TRY(check_usable(writer));
	for (enum trace_table table = TRACE_PROPERTIES; table <= last; table++) {
		struct table_builder *builder = &writer->builders[table];
		if (!builder->row_count)
			continue;
		uint64_t first_id = table_has_ids(table)
					    ? writer->row_counts[table] - builder->row_count + 1
					    : 0;
		buffer_clear(&writer->payload);
		TRY(note_failure(writer, table_builder_encode(builder, schema_of(table), first_id,
							      &writer->packer, &writer->payload)));
		put_chunk(writer, table, table < TRACE_LINES ? CHUNK_REQUIRED : 0,
			  buffer_span(&writer->payload));
	}
	return write_output(writer);
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	return flush_through(writer, TRACE_TABLE_COUNT - 1);
}

struct error *trace_writer_add(struct trace_writer *writer, enum trace_table table, const void *row,
			       uint32_t *ret)
{
	TRY(check_usable(writer));
	struct table_builder *builder = &writer->builders[table];
	TRY(note_failure(writer, table_builder_add(builder, schema_of(table), row)));
	writer->row_counts[table]++;
	if (ret)
		*ret = writer->row_counts[table];
	return table_builder_is_full(builder) ? flush_through(writer, table) : NULL;
}

struct error *trace_writer_property(struct trace_writer *writer, const char *key,
				    const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *value = arena_vprintf(&storage, format, arguments);
	va_end(arguments);
	TRY_ALLOC(value);
	struct trace_property property = { .key = key, .value = span_of_string(value) };
	return trace_writer_add(writer, TRACE_PROPERTIES, &property, NULL);
}

struct error *trace_writer_notice(struct trace_writer *writer, enum notice_kind kind,
				  const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	struct trace_notice notice = { .kind = kind,
				       .text = arena_vprintf(&storage, format, arguments) };
	va_end(arguments);
	TRY_ALLOC(notice.text);
	return trace_writer_add(writer, TRACE_NOTICES, &notice, NULL);
}

struct error *trace_writer_tally(struct trace_writer *writer, enum tally_kind kind, uint32_t event,
				 uint64_t amount)
{
	struct trace_tally tally = { kind, event, amount };
	return amount ? trace_writer_add(writer, TRACE_TALLIES, &tally, NULL) : NULL;
}

struct error *trace_writer_aux(struct trace_writer *writer, const struct trace_aux *piece)
{
	struct trace_aux row = *piece;
	struct cursor cur = cursor_of(piece->data);
	do {
		row.offset = piece->offset + cur.position;
		row.data = cursor_bytes(&cur, MIN(cursor_remaining(&cur), AUX_ROW_BYTES));
		TRY(trace_writer_add(writer, TRACE_AUX, &row, NULL));
		row.flags = (row.flags & ~AUX_AFTER_GAP) | AUX_CONTINUED;
	} while (cursor_remaining(&cur));
	return NULL;
}

struct error *trace_writer_new_epoch(struct trace_writer *writer)
{
	TRY(trace_writer_flush(writer));
	uint32_t event_count = writer->row_counts[TRACE_EVENTS];
	memset(writer->row_counts, 0, sizeof(writer->row_counts));
	writer->row_counts[TRACE_EVENTS] = event_count;
	writer->epoch++;
	return NULL;
}

static struct error *copy_chunk(struct trace_writer *writer, const struct chunk *chunk)
{
	if (chunk->table == TRACE_EVENTS) {
		struct payload_layout layout;
		TRY(payload_layout_parse(chunk->payload, &layout));
		if (layout.first_id + layout.row_count <=
		    (size_t)writer->row_counts[TRACE_EVENTS] + 1)
			return NULL;
		writer->row_counts[TRACE_EVENTS] = layout.first_id + layout.row_count - 1;
	}
	put_chunk(writer, chunk->table, chunk->flags, chunk->payload);
	return write_output(writer);
}

struct error *trace_writer_copy(struct trace_writer *writer, struct span trace,
				uint64_t skipped_tables, bool *was_complete)
{
	struct chunk_scanner scanner = { .bytes = trace };
	TRY(chunk_scanner_start(&scanner, "the trace to copy"));
	TRY(trace_writer_new_epoch(writer));
	uint32_t source_epoch = 0;
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk);) {
		writer->epoch += chunk.epoch != source_epoch;
		source_epoch = chunk.epoch;
		if (chunk.table >= TRACE_TABLE_COUNT || !(skipped_tables & BIT(chunk.table)))
			TRY(copy_chunk(writer, &chunk));
	}
	/* A missing sequence number tells every reader that something was lost. */
	writer->sequence += scanner.damaged_parts > 0;
	if (was_complete)
		*was_complete = chunk_scanner_saw_whole(&scanner);
	return trace_writer_new_epoch(writer);
}

struct error *trace_writer_finish(struct trace_writer *writer)
{
	TRY(trace_writer_flush(writer));
	put_chunk(writer, TRACE_END, CHUNK_REQUIRED, span_of("", 0));
	return write_output(writer);
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
	return writer->size;
}
