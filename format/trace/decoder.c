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

/* Whether a column of numbers is stored as the same in every row. */
static bool is_constant(struct span column)
{
	struct cursor cur = cursor_of(column);
	return !column.size || (cursor_u8(&cur) == TRANSFORM_NONE && packed_numbers_are_equal(cur));
}

/* `lanes` has the BIT() of the columns that tell lanes apart, or is 0 if there is only one lane. */
static struct error *decode_column(struct table_decoder *decoder, const struct field *field,
				   const struct payload_layout *layout, size_t column,
				   uint64_t lanes)
{
	struct cursor cur = cursor_of(layout->columns[column]);
	enum transform transform = cursor_u8(&cur);
	if (transform >= TRANSFORM_COUNT ||
	    (transform == TRANSFORM_LANE_DELTA && column <= COLUMN_CPU))
		return error_new("column %zu has the unknown transform %u", column, transform);
	if (transform == TRANSFORM_LANE_DELTA && !lanes)
		transform = TRANSFORM_DELTA;
	bool is_short = decoder->allows_short && !field_is_bytes(field) &&
			is_constant(layout->columns[column]);
	size_t count = is_short && !(lanes & BIT(column)) ? 1 : layout->row_count;
	TRY_ALLOC(vector_reserve(&decoder->values[column], count + 1));
	uint64_t *values = decoder->values[column].items;
	TRY(unpack_numbers(&decoder->unpacker, &cur, count, values));
	struct transform_context context = { layout->first_id,
					     decoder->columns.values[COLUMN_EVENT],
					     decoder->columns.values[COLUMN_CPU] };
	transform_undo(transform, &context, values, count);
	decoder->columns.values[column] = values;
	decoder->columns.row_masks[column] = is_short ? 0 : SIZE_MAX;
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
	bool has_lanes = !is_constant(layout->columns[COLUMN_EVENT]) ||
			 !is_constant(layout->columns[COLUMN_CPU]);
	uint64_t lanes = 0;
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
		decoder->columns.values[i] = decoder->zeros;
		decoder->columns.row_masks[i] = 0;
		decoder->columns.bytes[i] = (const uint8_t *)"";
		if (has_lanes && wanted & BIT(i) && layout->columns[i].size &&
		    layout->columns[i].data[0] == TRANSFORM_LANE_DELTA)
			lanes = BIT(COLUMN_EVENT) | BIT(COLUMN_CPU);
	}
	schema_blank_row(schema, &decoder->blank);
	for (size_t i = 0; i < schema->field_count; i++) {
		if ((wanted | lanes) & BIT(i) && layout->columns[i].size)
			TRY(error_wrap(decode_column(decoder, &schema->fields[i], layout, i, lanes),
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
		*bytes = span_of(schema_empty_text, 0);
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
	memcpy(ret, &decoder->blank, schema->row_size);
	if (schema->recording_offset)
		memcpy((uint8_t *)ret + schema->recording_offset, &context->recording,
		       sizeof(context->recording));
	for (uint64_t rest = decoder->present; rest; rest &= rest - 1) {
		size_t i = __builtin_ctzll(rest);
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
