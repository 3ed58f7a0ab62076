#include "format/trace/decoder.h"

#include "format/trace/transform.h"

struct error *payload_layout_parse(struct span payload, struct payload_layout *ret)
{
	struct cursor cur = cursor_of(payload);
	uint64_t first_id = cursor_varint(&cur), row_count = cursor_varint(&cur);
	if (row_count > TABLE_MAX_ROWS || first_id > UINT32_MAX - TABLE_MAX_ROWS)
		return error_new("a chunk exceeds the limit of %d rows, or of 32-bit ids",
				 TABLE_MAX_ROWS);
	*ret = (struct payload_layout){ .first_id = (uint32_t)first_id, .row_count = row_count };
	while (cursor_remaining(&cur)) {
		uint64_t number = cursor_varint(&cur);
		struct span column = cursor_bytes(&cur, cursor_varint(&cur));
		if (number < TABLE_MAX_COLUMNS)
			ret->columns[number] = column;
	}
	return cursor_check(&cur, "a chunk");
}

void table_decoder_deinit(struct table_decoder *decoder)
{
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
		vector_deinit(&decoder->values[i]);
		buffer_deinit(&decoder->bytes[i]);
	}
	free(decoder->zeros);
	unpacker_deinit(&decoder->unpacker);
}

/* Turns the lengths into ends, and unpacks that many bytes. */
static struct error *decode_bytes(struct table_decoder *decoder, size_t column, struct cursor *cur)
{
	uint64_t *values = decoder->values[column].items, total = 0;
	for (size_t i = 0; i < decoder->columns.count; i++) {
		if (values[i] > COLUMN_MAX_BYTES - total)
			return error_new("a column exceeds the limit of %zu MiB",
					 COLUMN_MAX_BYTES / MIB);
		values[i] = total += values[i];
	}
	TRY(unpack_bytes(&decoder->unpacker, cur, total, &decoder->bytes[column]));
	decoder->columns.bytes[column] = decoder->bytes[column].data;
	return NULL;
}

static struct error *decode_column(struct table_decoder *decoder, const struct field *field,
				   const struct payload_layout *layout, size_t column)
{
	struct cursor cur = cursor_of(layout->columns[column]);
	enum transform transform = cursor_u8(&cur);
	if (transform >= TRANSFORM_COUNT ||
	    (transform == TRANSFORM_LANE_DELTA && column <= COLUMN_CPU))
		return error_new("column %zu has the unknown transform %u", column, transform);
	size_t count = layout->row_count;
	TRY_ALLOC(vector_reserve(&decoder->values[column], count + 1));
	uint64_t *values = decoder->values[column].items;
	TRY(unpack_numbers(&decoder->unpacker, &cur, count, values));
	struct transform_context context = { layout->first_id,
					     decoder->columns.values[COLUMN_EVENT],
					     decoder->columns.values[COLUMN_CPU] };
	transform_undo(transform, &context, values, count);
	decoder->columns.values[column] = values;
	decoder->present |= BIT(column);
	return field_is_bytes(field) ? decode_bytes(decoder, column, &cur) : NULL;
}

struct error *table_decoder_run(struct table_decoder *decoder, const struct schema *schema,
				const struct payload_layout *layout, uint64_t wanted)
{
	if (!decoder->zeros)
		TRY_ALLOC(decoder->zeros = calloc(TABLE_MAX_ROWS, sizeof(*decoder->zeros)));
	decoder->columns.count = layout->row_count;
	decoder->present = 0;
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
		decoder->columns.values[i] = decoder->zeros;
		decoder->columns.bytes[i] = (const uint8_t *)"";
		if (!layout->columns[i].size)
			continue;
		if ((wanted & BIT(i)) && layout->columns[i].data[0] == TRANSFORM_LANE_DELTA)
			wanted |= BIT(COLUMN_EVENT) | BIT(COLUMN_CPU);
	}
	for (size_t i = 0; i < schema->field_count; i++) {
		if ((wanted & BIT(i)) && layout->columns[i].size)
			TRY(error_wrap(decode_column(decoder, &schema->fields[i], layout, i),
				       "reading %s", schema->name));
	}
	return NULL;
}

/* Replaces the bytes with their lasting copy, which has a NUL behind it. */
static bool keep_bytes(const struct row_context *context, struct span *bytes)
{
	uint32_t id;
	if (!bytes->size ||
	    (context->texts_are_fixed && !intern_find(context->texts, *bytes, &id))) {
		*bytes = span_of("", 0);
		return true;
	}
	if (!intern(context->texts, *bytes, &id))
		return false;
	*bytes = context->texts->keys.items[id];
	return true;
}

static bool store_bytes(const struct field *field, struct span bytes,
			const struct row_context *context, void *member)
{
	if (field->kind == FIELD_STRUCT) {
		memcpy(member, bytes.data, MIN(bytes.size, field->size));
		return true;
	}
	if (context->texts && !keep_bytes(context, &bytes))
		return false;
	if (field->kind == FIELD_TEXT)
		*(const char **)member = (const char *)bytes.data;
	else
		*(struct span *)member = bytes;
	return true;
}

bool table_decoder_row(const struct table_decoder *decoder, const struct schema *schema,
		       size_t index, const struct row_context *context, void *ret)
{
	memset(ret, 0, schema->row_size);
	if (schema->recording_offset)
		memcpy((uint8_t *)ret + schema->recording_offset, &context->recording,
		       sizeof(context->recording));
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		void *member = (uint8_t *)ret + field->offset;
		uint64_t value = decoder->columns.values[i][index];
		if (field->kind == FIELD_U64)
			*(uint64_t *)member = value;
		else if (!field_is_bytes(field))
			*(uint32_t *)member = (uint32_t)MIN(value, UINT32_MAX);
		else if (!store_bytes(field, columns_bytes(&decoder->columns, i, index), context,
				      member))
			return false;
	}
	return true;
}
