#include "format/perfdata/stream.h"

#include <zstd.h>
#include <zstd_errors.h>

/* Small enough to stay in the cache until its records have been used. */
#define EXPANSION_STEP (256 * KIB)
#define MAX_ASSEMBLED_RECORD (256 * MIB)

void perfdata_stream_init(struct perfdata_stream *stream, struct span records)
{
	*stream = (struct perfdata_stream){ .file = cursor_of(records) };
}

void perfdata_stream_deinit(struct perfdata_stream *stream)
{
	ZSTD_freeDCtx(stream->decompressor);
	buffer_deinit(&stream->expanded);
	buffer_deinit(&stream->joined);
}

struct error *perfdata_stream_check(const struct perfdata_stream *stream)
{
	return stream->out_of_memory ? error_no_memory() : NULL;
}

enum take_result {
	TAKEN,
	INCOMPLETE,
	INVALID
};

/* Takes the record at `*position`, and moves past it. */
static enum take_result take_record(struct span bytes, size_t *position,
				    struct perfdata_record *ret)
{
	struct cursor cur = { .bytes = bytes, .position = *position };
	struct perf_event_header header = CURSOR_READ(&cur, struct perf_event_header);
	if (cur.failed)
		return INCOMPLETE;
	uint64_t size = header.size;
	if (header.type > SIMPLEPERF_FIRST_RECORD)
		size |= (uint64_t)header.misc << 16;
	if (size < sizeof(header) || header.type == 0 || header.type > UINT16_MAX)
		return INVALID;

	*ret = (struct perfdata_record){
		.type = header.type,
		.misc = header.misc,
		.bytes = span_of(bytes.data + *position, size),
		.body = cursor_bytes(&cur, size - sizeof(header)),
	};
	struct cursor body = cursor_of(ret->body);
	if (header.type == PERFDATA_AUXTRACE) {
		ret->payload = cursor_bytes(&cur, cursor_u64(&body));
	} else if (header.type == PERFDATA_TRACING_DATA) {
		uint32_t payload_size = cursor_u32(&body);
		/* Early versions of simpleperf put the data inside the record. */
		bool inside = cursor_remaining(&body) >= payload_size;
		ret->payload = cursor_bytes(inside ? &body : &cur, payload_size);
	}
	if (cur.failed)
		return INCOMPLETE;
	*position = cur.position;
	return TAKEN;
}

static bool stop(struct perfdata_stream *stream, const char *damage)
{
	stream->damage = damage;
	return false;
}

static bool expand_more(struct perfdata_stream *stream)
{
	if (!stream->decompressor)
		stream->decompressor = ZSTD_createDCtx();
	buffer_consume(&stream->expanded, stream->expanded_position);
	stream->expanded_position = 0;
	if (stream->expanded.size > MAX_ASSEMBLED_RECORD)
		return stop(stream, "a compressed record is too long");
	ZSTD_outBuffer out = { buffer_extend(&stream->expanded, EXPANSION_STEP), EXPANSION_STEP,
			       0 };
	stream->out_of_memory = !out.dst || !stream->decompressor;
	if (stream->out_of_memory)
		return false;

	ZSTD_inBuffer in = { stream->compressed.data, stream->compressed.size, 0 };
	size_t result = ZSTD_decompressStream(stream->decompressor, &out, &in);
	stream->out_of_memory = ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
	if (stream->out_of_memory)
		return false;
	if (ZSTD_isError(result))
		return stop(stream, "compressed data is damaged");
	stream->expanded.size -= out.size - out.pos;
	stream->compressed = span_of(stream->compressed.data + in.pos, in.size - in.pos);
	stream->has_more_output = out.pos == out.size;
	stream->expanded_total += out.pos;
	if (stream->expanded_total >
	    PERFDATA_EXPANSION_ALLOWANCE + stream->file.position * PERFDATA_MAX_EXPANSION)
		return stop(stream, "compressed data expands beyond belief");
	return true;
}

static bool begin_block(struct perfdata_stream *stream, const struct perfdata_record *record)
{
	/* The second kind is padded to eight bytes, and so states its length. */
	struct cursor body = cursor_of(record->body);
	stream->compressed = record->type == PERFDATA_COMPRESSED2
				     ? cursor_bytes(&body, cursor_u64(&body))
				     : record->body;
	return !body.failed || stop(stream, "a compressed record has a wrong length");
}

static bool next_expanded_or_plain(struct perfdata_stream *stream, struct perfdata_record *ret)
{
	for (;;) {
		enum take_result result = take_record(buffer_span(&stream->expanded),
						      &stream->expanded_position, ret);
		if (result != INCOMPLETE)
			return result == TAKEN || stop(stream, "compressed data holds no record");
		if (stream->compressed.size || stream->has_more_output) {
			if (!expand_more(stream))
				return false;
			continue;
		}
		if (!cursor_remaining(&stream->file)) {
			bool is_cut = stream->expanded_position < stream->expanded.size;
			return stop(stream, is_cut ? "compressed data is cut short" : NULL);
		}

		result = take_record(stream->file.bytes, &stream->file.position, ret);
		if (result != TAKEN)
			return stop(stream, result == INVALID ? "there is no valid record"
							      : "a record is cut short");
		ret->in_place = true;
		if (stream->leave_compressed ||
		    (ret->type != PERFDATA_COMPRESSED && ret->type != PERFDATA_COMPRESSED2))
			return true;
		if (!begin_block(stream, ret))
			return false;
	}
}

bool perfdata_stream_next(struct perfdata_stream *stream, struct perfdata_record *ret)
{
	buffer_clear(&stream->joined);
	while (next_expanded_or_plain(stream, ret)) {
		if (ret->type == SIMPLEPERF_SPLIT_END) {
			size_t position = 0;
			return take_record(buffer_span(&stream->joined), &position, ret) == TAKEN ||
			       stop(stream, "the pieces of a split record do not fit");
		}
		if (ret->type != SIMPLEPERF_SPLIT)
			return true;
		if (stream->joined.size > MAX_ASSEMBLED_RECORD)
			return stop(stream, "a split record is too long");
		buffer_put_span(&stream->joined, ret->body);
		stream->out_of_memory = stream->joined.failed;
		if (stream->out_of_memory)
			break;
	}
	return false;
}
