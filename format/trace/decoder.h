/* Turns a chunk's payload back into columns, and columns into rows. Ids stay as stored. */
#pragma once

#include "common/base/arena.h"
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

/* A zeroed decoder is ready for use. */
struct table_decoder {
	struct columns columns;
	/* A BIT() for each column that was decoded. The others that were wanted share `zeros`. */
	uint64_t present;
	u64_vector values[TABLE_MAX_COLUMNS];
	struct buffer bytes[TABLE_MAX_COLUMNS];
	uint64_t *zeros;
	struct unpacker unpacker;
};

void table_decoder_deinit(struct table_decoder *decoder);

/* Decodes the wanted columns, and any that they depend on. */
MUST_CHECK struct error *table_decoder_run(struct table_decoder *decoder,
					   const struct schema *schema,
					   const struct payload_layout *layout, uint64_t wanted);

/*
 * Fills in the struct of one row. With `storage`, which a table with text needs, text and bytes
 * are copied there; otherwise they point into the decoder. False when memory runs out.
 */
MUST_CHECK bool table_decoder_row(const struct table_decoder *decoder, const struct schema *schema,
				  size_t index, uint32_t recording, struct arena *storage,
				  void *ret);
