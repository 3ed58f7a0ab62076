/*
 * The records of a perf.data file, one after another, with their wrappings removed: zstd, in
 * which a record may straddle two blocks, and the pieces into which simpleperf splits a long one.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "format/perfdata/layout.h"

/*
 * Stack snapshots that repeat compress several thousand times. Beyond this ratio, and the
 * allowance, the data is taken for a decompression bomb.
 */
#define PERFDATA_MAX_EXPANSION 10000
#define PERFDATA_EXPANSION_ALLOWANCE (64 * MIB)

struct perfdata_record {
	uint32_t type;
	uint16_t misc;
	/* With and without the header. */
	struct span bytes;
	struct span body;
	/* What follows an AUXTRACE or TRACING_DATA record. */
	struct span payload;
	/* It lies in the file itself. Any other record lasts only until the next is read. */
	bool in_place;
};

struct perfdata_stream {
	struct cursor file;
	/* Gives compressed records as they are. */
	bool leave_compressed;
	/* Why the stream ended early, or NULL. */
	const char *damage;

	struct ZSTD_DCtx_s *decompressor;
	struct span compressed;
	bool has_more_output;
	struct buffer expanded;
	size_t expanded_position;
	uint64_t expanded_total;
	struct buffer joined;
	bool out_of_memory;
};

void perfdata_stream_init(struct perfdata_stream *stream, struct span records);
void perfdata_stream_deinit(struct perfdata_stream *stream);
#define AUTO_PERFDATA_STREAM AUTO(perfdata_stream_deinit)

/* False at the end. Then see `damage`, and perfdata_stream_check() for a failure of our own. */
bool perfdata_stream_next(struct perfdata_stream *stream, struct perfdata_record *ret);
MUST_CHECK struct error *perfdata_stream_check(const struct perfdata_stream *stream);
