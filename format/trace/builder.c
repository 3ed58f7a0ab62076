#include "format/trace/builder.h"

#include "format/trace/transform.h"

#define FULL_ROWS (TABLE_MAX_ROWS / 2)
#define FULL_BYTES (4 * MIB)

void table_builder_deinit(struct table_builder *builder)
{
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
		vector_deinit(&builder->columns[i].values);
		buffer_deinit(&builder->columns[i].bytes);
	}
}

static struct span bytes_of(const struct field *field, const void *member)
{
	if (field->kind == FIELD_TEXT)
		return span_of_string(*(const char *const *)member);
	if (field->kind == FIELD_STRUCT)
		return span_of(member, field->size);
	return *(const struct span *)member;
}

static uint64_t number_of(const struct field *field, const void *member)
{
	if (field_is_bytes(field))
		return bytes_of(field, member).size;
	return field->kind == FIELD_U64 ? *(const uint64_t *)member : *(const uint32_t *)member;
}

struct error *table_builder_add(struct table_builder *builder, const struct schema *schema,
				const void *row)
{
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		const void *member = (const uint8_t *)row + field->offset;
		uint64_t number = number_of(field, member);
		if (!number)
			continue;
		builder->features |= BIT(field->feature);
		struct builder_column *column = &builder->columns[i];
		if (column->values.count < builder->row_count)
			TRY_ALLOC(vector_resize(&column->values, builder->row_count));
		TRY_ALLOC(vector_push(&column->values, number));
		if (!field_is_bytes(field))
			continue;
		builder->byte_count += number;
		if (builder->byte_count > COLUMN_MAX_BYTES)
			return error_new("a row of %s is too large for a trace", schema->name);
		buffer_put_span(&column->bytes, bytes_of(field, member));
		TRY(buffer_check(&column->bytes));
	}
	builder->row_count++;
	return NULL;
}

bool table_builder_is_full(const struct table_builder *builder)
{
	return builder->row_count >= FULL_ROWS || builder->byte_count >= FULL_BYTES;
}

static bool is_constant(const uint64_t *values, size_t count)
{
	return memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0;
}

/* The column's values are spent afterwards, unless it has no transform. */
static void encode_column(struct builder_column *column, const struct field *field,
			  const struct transform_context *context, struct packer *packer,
			  struct buffer *out)
{
	uint64_t *values = column->values.items;
	size_t count = column->values.count;
	enum transform transform = is_constant(values, count) ? TRANSFORM_NONE : field->transform;
	transform_apply(transform, context, values, count);
	buffer_put_u8(out, transform);
	pack_numbers(packer, values, count, out);
	if (field_is_bytes(field))
		pack_bytes(packer, buffer_span(&column->bytes), out);
}

struct error *table_builder_encode(struct table_builder *builder, const struct schema *schema,
				   uint64_t first_id, struct packer *packer, struct buffer *out)
{
	buffer_put_varint(out, first_id);
	buffer_put_varint(out, builder->row_count);
	struct builder_column *columns = builder->columns;
	uint64_t used = 0;
	for (size_t i = 0; i < schema->field_count; i++) {
		used |= columns[i].values.count ? BIT(i) : 0;
		if (columns[i].values.count || i <= COLUMN_CPU)
			TRY_ALLOC(vector_resize(&columns[i].values, builder->row_count));
	}
	struct transform_context context = { first_id, columns[COLUMN_EVENT].values.items,
					     columns[COLUMN_CPU].values.items };
	AUTO_BUFFER struct buffer encoded = { 0 };
	for (size_t i = 0; i < schema->field_count; i++) {
		if (used & BIT(i)) {
			buffer_clear(&encoded);
			encode_column(&columns[i], &schema->fields[i], &context, packer, &encoded);
			buffer_put_varint(out, i);
			buffer_put_varint(out, encoded.size);
			buffer_put_span(out, buffer_span(&encoded));
		}
		columns[i].values.count = 0;
		buffer_clear(&columns[i].bytes);
	}
	builder->row_count = builder->byte_count = builder->features = 0;
	TRY(buffer_check(&encoded));
	return buffer_check(out);
}
