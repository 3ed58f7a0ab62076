/*
 * How each table's struct maps to columns, and what else there is to know about a table. The
 * writer and the reader work from these descriptions alone, so a new column or table needs no code
 * in either. docs/architecture.md has the recipe.
 */
#pragma once

#include "format/trace/rows.h"

/* A set of tables or of columns is one word. The format itself allows more. */
#define TRACE_MAX_TABLES 64
#define TABLE_MAX_COLUMNS 64
#define TABLE_MAX_ROWS 65536
/* Of one column in one chunk, before compression. */
#define COLUMN_MAX_BYTES (32 * MIB)

enum field_kind {
	FIELD_U32,
	FIELD_U64,
	/* A uint32_t id of a row in `target`. */
	FIELD_ID,
	FIELD_TEXT,
	FIELD_BYTES,
	/* A span of 32-bit ids of rows in `target`. */
	FIELD_IDS,
	/* A struct as it lies in memory, cut or zero-filled to fit when read. */
	FIELD_STRUCT,
};

/* What is stored in place of a number, to make a column compress better. */
enum transform {
	TRANSFORM_NONE = 0,
	/* The difference from the row before. */
	TRANSFORM_DELTA = 1,
	/* The same, from the last sample of the same event and CPU. */
	TRANSFORM_LANE_DELTA = 2,
	/* For ids that are mostly either old or just defined. */
	TRANSFORM_FRESH = 3,
	/* For ids that often name the row before. */
	TRANSFORM_CHAIN = 4,
	TRANSFORM_COUNT,
};

/* A field's place in its table's list is its column number. */
struct field {
	enum field_kind kind;
	enum transform transform;
	enum trace_table target;
	/* What a trace uses as soon as this column is not 0 or empty in some row. */
	enum trace_feature_id feature;
	size_t offset;
	size_t size;
};

enum table_flags {
	/* Its rows are numbered, so that other rows can refer to them. */
	TABLE_HAS_IDS = 1,
	/* Its ids hold for the whole recording, not just for their epoch. */
	TABLE_OUTLIVES_EPOCHS = 2,
	/* A reader that does not know the table must refuse the trace, and not skip the chunk. */
	TABLE_REQUIRED = 4,
	/* It grows with time, so it stays compressed and is read through scan.h. It has no ids. */
	TABLE_SCANNED = 8,
	/* Its rows begin with a module, and the reader sorts them to search them by offset. */
	TABLE_SORTED = 16,
	/*
	 * Equal rows of different epochs and files are loaded once. The row has no `recording`, and
	 * its size is a multiple of eight.
	 */
	TABLE_MERGED = 32,
};

struct schema {
	const char *name;
	unsigned int flags;
	const struct field *fields;
	size_t field_count;
	size_t row_size;
	/* Where the row's `recording` member is, or 0 if it has none. */
	size_t recording_offset;
	/* Where in struct trace the vector of its loaded rows is, or 0 if it has none. */
	size_t vector_offset;
};

/* The schemas form an array, indexed by table number. */
const struct schema *schema_of(enum trace_table table);

/* The BIT() of each table that has any of the flags. */
uint64_t tables_with(unsigned int flags);

/* A feature's name in a trace. */
const char *trace_feature_name(enum trace_feature_id feature);

static inline bool field_is_bytes(const struct field *field)
{
	return field->kind != FIELD_U32 && field->kind != FIELD_U64 && field->kind != FIELD_ID;
}

/* The columns of the stacks table, which is read without its struct for speed. */
enum stack_column {
	STACK_COLUMN_CALLER,
	STACK_COLUMN_FRAME,
};

/* Room for a row of any table. */
union trace_row {
	uint8_t bytes[512];
	uint64_t alignment;
};

/* All empty text and bytes are this one, so that equal rows hold equal pointers. */
extern const char schema_empty_text[];

/* Fills in a row whose numbers are 0 and whose text and bytes are empty. */
void schema_blank_row(const struct schema *schema, union trace_row *ret);
