/*
 * Reads the tables that stay compressed in a loaded trace, such as samples and records. Ids
 * come out as indices into the trace's arrays.
 *
 * There are two ways. A block reader gives chosen columns of a chunk as arrays, which is the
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

/*
 * Starts on one table's chunks in a block. Only the columns whose BIT() is in `wanted` cost time.
 */
void block_reader_start(struct block_reader *reader, const struct trace_block *block,
			enum trace_table table, uint64_t wanted);
/* Lets the reader give short columns, so the caller must use columns_value(). */
void block_reader_allow_short(struct block_reader *reader);
bool block_reader_is_done(const struct block_reader *reader);
/* Decodes the next chunk. After an error the reader can go on to the one after. */
MUST_CHECK struct error *block_reader_next(struct block_reader *reader, const struct columns **ret);

enum scanned_blocks {
	ALL_BLOCKS,
	RECORDED_BLOCKS,
	ADDED_BLOCKS
};

struct trace_scan {
	const struct trace *trace;
	enum trace_table table;
	/* ALL_COLUMNS at first. Members of other columns are left 0. */
	uint64_t wanted;
	/* ALL_BLOCKS at first. */
	enum scanned_blocks blocks;
	/* The recording of the last row. */
	uint32_t recording;
	struct block_reader *reader;
	const struct columns *columns;
	size_t next_block;
	size_t next_row;
	bool has_ended;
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
