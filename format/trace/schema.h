/*
 * How each table's struct maps to columns. The writer and the reader both work from these
 * descriptions, so a new column is one line here and one in docs/format.md.
 */
#pragma once

#include "format/trace/rows.h"

#define TABLE_MAX_COLUMNS 32
#define TABLE_MAX_ROWS 65536
/* Of one column in one chunk, before compression. */
#define COLUMN_MAX_BYTES (32 * MIB)

enum field_kind {
	FIELD_U32,
	FIELD_U64,
	/* A uint32_t id of a row in `target`. */
	FIELD_ID,
	/* The kinds from here on are stored as bytes. */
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
	size_t offset;
	size_t size;
};

struct schema {
	const char *name;
	const struct field *fields;
	size_t field_count;
	size_t row_size;
	/* Where the row's `recording` member is, or 0 if it has none. */
	size_t recording_offset;
};

const struct schema *schema_of(enum trace_table table);

static inline bool field_is_bytes(const struct field *field)
{
	return field->kind >= FIELD_TEXT;
}

/* Room for a row of any table. */
union trace_row {
	struct trace_property property;
	struct trace_notice notice;
	struct trace_event event;
	struct trace_tally tally;
	struct trace_module module;
	struct trace_process process;
	struct trace_thread thread;
	struct trace_mapping mapping;
	struct trace_frame frame;
	struct trace_stack stack;
	struct trace_region region;
	struct trace_symbol symbol;
	struct trace_record record;
	struct trace_aux aux;
	struct trace_sample sample;
	struct trace_line line;
	struct trace_code code;
	struct trace_source source;
};
