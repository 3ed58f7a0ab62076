#include "format/trace/writer.h"

#include "common/base/file.h"
#include "common/base/pool.h"
#include "format/trace/builder.h"
#include "format/trace/chunk.h"
#include "format/trace/decoder.h"
#include "format/trace/table_order.h"

#define AUX_ROW_BYTES (4 * MIB)

/* Rows that have not been written yet. */
struct held_rows {
	/* How many rows each table has in this epoch, written or not. */
	uint32_t counts[TRACE_TABLE_COUNT];
	struct table_builder builders[TRACE_TABLE_COUNT];
};

struct trace_writer {
	char *name;
	struct table_order order;
	struct held_rows held;
	bool broken;

	/* The thread that writes full tables, or NULL; and how often it has been handed some. */
	struct pool *helper;
	size_t handovers;
	/* The rest is that thread's from a handover until wait_for_helper(). */
	struct held_rows handed;
	int fd;
	/* Takes the place of `fd`, unless NULL. */
	struct buffer *memory;
	_Atomic uint64_t size;
	uint32_t sequence;
	uint32_t epoch;
	/* The BIT() of each feature that has been announced. */
	uint64_t features;
	struct packer packer;
	struct buffer payload;
	/* Whole chunks, gathered for one write. */
	struct buffer output;
};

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

static struct error *wait_for_helper(struct trace_writer *writer)
{
	TRY(check_usable(writer));
	return writer->handovers
		       ? note_failure(writer, pool_wait(writer->helper, writer->handovers))
		       : NULL;
}

static struct error *write_output(struct trace_writer *writer)
{
	TRY(buffer_check(&writer->output));
	struct span bytes = buffer_span(&writer->output);
	buffer_clear(&writer->output);
	if (writer->memory)
		buffer_put_span(writer->memory, bytes);
	TRY(writer->memory ? buffer_check(writer->memory)
			   : file_write(writer->fd, writer->name, bytes));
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
	writer->features = BIT(FEATURE_NONE);
	table_order_init(&writer->order, schema_of(0), TRACE_TABLE_COUNT);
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
	pool_destroy(writer->helper);
	for (size_t table = 0; table < TRACE_TABLE_COUNT; table++) {
		table_builder_deinit(&writer->held.builders[table]);
		table_builder_deinit(&writer->handed.builders[table]);
	}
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

/* Turns the rows that a table holds back into a chunk. */
static struct error *put_table(struct trace_writer *writer, struct held_rows *rows,
			       enum trace_table table)
{
	const struct schema *schema = schema_of(table);
	struct table_builder *builder = &rows->builders[table];
	if (!builder->row_count)
		return NULL;
	uint64_t first_id =
		schema->flags & TABLE_HAS_IDS ? rows->counts[table] - builder->row_count + 1 : 0;
	buffer_clear(&writer->payload);
	TRY(table_builder_encode(builder, schema, first_id, &writer->packer, &writer->payload));
	put_chunk(writer, table, schema->flags & TABLE_REQUIRED ? CHUNK_REQUIRED : 0,
		  buffer_span(&writer->payload));
	return NULL;
}

/* Announces those of a set of features that are new, ahead of every row that is held back. */
static struct error *put_features(struct trace_writer *writer, struct held_rows *rows,
				  uint64_t features)
{
	for (enum trace_feature_id feature = 0; feature < FEATURE_COUNT; feature++) {
		struct trace_feature row = { trace_feature_name(feature) };
		if (features & ~writer->features & BIT(feature))
			TRY(table_builder_add(&rows->builders[TRACE_FEATURES],
					      schema_of(TRACE_FEATURES), &row));
	}
	writer->features |= features;
	return put_table(writer, rows, TRACE_FEATURES);
}

/*
 * Every table that rows can refer to or that describes them is due, and so are the scanned tables
 * whose BIT() is in `wanted`. The other scanned tables wait, since large chunks compress better.
 */
static bool is_due(enum trace_table table, uint64_t wanted)
{
	return !(schema_of(table)->flags & TABLE_SCANNED) || wanted & BIT(table);
}

static struct error *write_tables(struct trace_writer *writer, struct held_rows *rows,
				  uint64_t wanted)
{
	for (size_t i = 0; i < TRACE_TABLE_COUNT; i++) {
		enum trace_table table = writer->order.tables[i];
		if (is_due(table, wanted)) {
			TRY(put_features(writer, rows, rows->builders[table].features));
			TRY(put_table(writer, rows, table));
		}
	}
	return write_output(writer);
}

static struct error *flush_tables(struct trace_writer *writer, uint64_t wanted)
{
	TRY(wait_for_helper(writer));
	return note_failure(writer, write_tables(writer, &writer->held, wanted));
}

static struct error *write_handed(void *context, UNUSED size_t index, UNUSED unsigned int worker)
{
	struct trace_writer *writer = context;
	return write_tables(writer, &writer->handed, UINT64_MAX);
}

struct error *trace_writer_use_thread(struct trace_writer *writer)
{
	return writer->helper ? NULL : pool_create(2, write_handed, writer, &writer->helper);
}

/* The same as flush_tables(), but the caller goes on with empty builders meanwhile. */
static struct error *hand_over_tables(struct trace_writer *writer, uint64_t wanted)
{
	TRY(wait_for_helper(writer));
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (!is_due(table, wanted))
			continue;
		struct table_builder empty = writer->handed.builders[table];
		writer->handed.builders[table] = writer->held.builders[table];
		writer->handed.counts[table] = writer->held.counts[table];
		writer->held.builders[table] = empty;
	}
	pool_submit(writer->helper, ++writer->handovers);
	return NULL;
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	return flush_tables(writer, UINT64_MAX);
}

static bool holds_rows_of(const struct trace_writer *writer, uint64_t tables)
{
	for (; tables; tables &= tables - 1) {
		if (writer->held.builders[__builtin_ctzll(tables)].row_count)
			return true;
	}
	return false;
}

struct error *trace_writer_add(struct trace_writer *writer, enum trace_table table, const void *row,
			       uint32_t *ret)
{
	TRY(check_usable(writer));
	if (holds_rows_of(writer, writer->order.circles[table]))
		TRY(flush_tables(writer, 0));
	struct table_builder *builder = &writer->held.builders[table];
	TRY(note_failure(writer, table_builder_add(builder, schema_of(table), row)));
	writer->held.counts[table]++;
	if (ret)
		*ret = writer->held.counts[table];
	if (!table_builder_is_full(builder))
		return NULL;
	return (writer->helper ? hand_over_tables : flush_tables)(writer, BIT(table));
}

struct error *trace_writer_require(struct trace_writer *writer, enum trace_feature_id feature)
{
	TRY(wait_for_helper(writer));
	return note_failure(writer, put_features(writer, &writer->held, BIT(feature)));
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
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (!(schema_of(table)->flags & TABLE_OUTLIVES_EPOCHS))
			writer->held.counts[table] = 0;
	}
	writer->epoch++;
	return NULL;
}

static struct error *copy_chunk(struct trace_writer *writer, const struct chunk *chunk)
{
	if (chunk->table < TRACE_TABLE_COUNT &&
	    schema_of(chunk->table)->flags & TABLE_OUTLIVES_EPOCHS) {
		struct payload_layout layout;
		TRY(payload_layout_parse(chunk->payload, &layout));
		uint32_t *defined = &writer->held.counts[chunk->table];
		if (layout.first_id + layout.row_count <= (size_t)*defined + 1)
			return NULL;
		*defined = layout.first_id + layout.row_count - 1;
	}
	put_chunk(writer, chunk->table, chunk->flags, chunk->payload);
	return note_failure(writer, write_output(writer));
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
	return note_failure(writer, write_output(writer));
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
	return writer->size;
}
