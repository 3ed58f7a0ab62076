/* Collects the rows of one table by column, and turns them into a chunk's payload. */
#pragma once

#include "format/trace/packing.h"
#include "format/trace/schema.h"

struct builder_column {
	/* Numbers, or the lengths of bytes. It stops at the last row that is not 0. */
	u64_vector values;
	struct buffer bytes;
};

/* A zeroed builder is empty. */
struct table_builder {
	size_t row_count;
	size_t byte_count;
	/* The BIT() of each feature that the rows use. */
	uint64_t features;
	struct builder_column columns[TABLE_MAX_COLUMNS];
};

void table_builder_deinit(struct table_builder *builder);

MUST_CHECK struct error *table_builder_add(struct table_builder *builder,
					   const struct schema *schema, const void *row);
/* Whether it is time to encode the rows, for the next one to be sure to fit. */
bool table_builder_is_full(const struct table_builder *builder);

/* Appends the payload, and empties the builder. */
MUST_CHECK struct error *table_builder_encode(struct table_builder *builder,
					      const struct schema *schema, uint64_t first_id,
					      struct packer *packer, struct buffer *out);
