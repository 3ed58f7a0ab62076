/*
 * Reads the tables that stay compressed in a loaded trace, such as samples and records. Ids
 * come out as indices into the trace's arrays.
 *
 * There are two ways. A block reader gives chosen columns of one block as arrays, which is the
 * fast way to add samples up: give each thread a reader of its own. A scan gives whole rows one
 * by one, in the order of the file. That is the order of time within each recording, except for
 * off-CPU samples, which are written when they end, and records that reached pmrec late.
 */
#pragma once

#include "format/trace/columns.h"
#include "format/trace/trace.h"

struct block_reader;

MUST_CHECK struct error *block_reader_create(const struct trace *trace, struct block_reader **ret);
void block_reader_destroy(struct block_reader *reader);
DEFINE_AUTO_DESTROY(block_reader)

/* Decodes the columns whose BIT() is in `wanted`. Only they cost time. */
MUST_CHECK struct error *block_reader_read(struct block_reader *reader,
					   const struct trace_block *block, uint64_t wanted,
					   const struct columns **ret);

struct trace_scan {
	const struct trace *trace;
	enum trace_table table;
	/* ALL_COLUMNS at first. Members of other columns are left 0. */
	uint64_t wanted;
	/* The recording of the last row. */
	uint32_t recording;
	struct block_reader *reader;
	const struct columns *columns;
	size_t next_block;
	size_t next_row;
	struct error *err;
};

void trace_scan_init(struct trace_scan *scan, const struct trace *trace, enum trace_table table);
void trace_scan_deinit(struct trace_scan *scan);
#define AUTO_TRACE_SCAN AUTO(trace_scan_deinit)

/*
 * Fills in the table's struct with the next row, whose spans last until the next call. After it
 * returns false, trace_scan_check() tells a failure from the end.
 */
bool trace_scan_next(struct trace_scan *scan, void *row);
MUST_CHECK struct error *trace_scan_check(struct trace_scan *scan);
