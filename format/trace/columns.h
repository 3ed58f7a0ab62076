/* The decoded rows of one chunk, as an array for each column. */
#pragma once

#include "format/trace/schema.h"

/* A set of columns is a word with the BIT() of each. */
#define ALL_COLUMNS UINT64_MAX

/* Valid until its reader is next used. */
struct columns {
	size_t count;
	/* By column, such as COLUMN_PERIOD. Set for those that were asked for. */
	const uint64_t *values[TABLE_MAX_COLUMNS];
	/* What to AND a row's number with, to index a column. It is 0 for a short column. */
	size_t row_masks[TABLE_MAX_COLUMNS];
	/* For a column of bytes, `values` holds where each row's bytes end in here. */
	const uint8_t *bytes[TABLE_MAX_COLUMNS];
};

/* Takes short columns too: those that are the same in every row, and so have a single value. */
static inline uint64_t columns_value(const struct columns *columns, unsigned int column, size_t row)
{
	return columns->values[column][row & columns->row_masks[column]];
}

static inline struct span columns_bytes(const struct columns *columns, unsigned int column,
					size_t row)
{
	uint64_t start = row ? columns->values[column][row - 1] : 0;
	return span_of(columns->bytes[column] + start, columns->values[column][row] - start);
}
