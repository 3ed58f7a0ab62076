/* Turns a chunk's payload back into columns, and columns into rows. Ids stay as stored. */
#pragma once

#include "common/base/intern.h"
#include "format/trace/columns.h"
#include "format/trace/packing.h"

/* A payload, split into its columns, which are still packed. */
struct payload_layout {
	uint32_t first_id;
	size_t row_count;
	/* Empty for a column that is absent. */
	struct span columns[TABLE_MAX_COLUMNS];
};

MUST_CHECK struct error *payload_layout_parse(struct span payload, struct payload_layout *ret);

/* The first row whose id is above `last_id`. Those before it repeat ids, and are ignored. */
static inline size_t payload_first_new_row(const struct payload_layout *layout, uint32_t last_id)
{
	return layout->first_id && layout->first_id <= last_id
		       ? last_id - layout->first_id + (size_t)1
		       : 0;
}

/* A zeroed decoder is ready for use. */
struct table_decoder {
	/* Set this to get short columns, which must be read through columns_value(). */
	bool allows_short;
	struct columns columns;
	/* A BIT() for each column that was decoded. The others that were wanted share `zeros`. */
	uint64_t present;
	u64_vector values[TABLE_MAX_COLUMNS];
	struct buffer bytes[TABLE_MAX_COLUMNS];
	uint64_t *zeros;
	struct unpacker unpacker;
	/* A row in which every column is absent. */
	union trace_row blank;
};

void table_decoder_deinit(struct table_decoder *decoder);

/* Decodes the wanted columns, and any that they depend on. */
MUST_CHECK struct error *table_decoder_run(struct table_decoder *decoder,
					   const struct schema *schema,
					   const struct payload_layout *layout, uint64_t wanted);

struct row_context {
	uint32_t recording;
	/* Where text and bytes are kept; a table with text needs it. If NULL, they stay in the
	 * decoder. */
	struct intern_table *texts;
	/* Nothing is added to `texts`: what is not there becomes empty. */
	bool texts_are_fixed;
};

/* Fills in the struct of one row, with zeros as its padding. False when memory runs out. */
MUST_CHECK bool table_decoder_row(const struct table_decoder *decoder, const struct schema *schema,
				  size_t index, const struct row_context *context, void *ret);
