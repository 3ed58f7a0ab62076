/* Arm SPE's AUX data, in pieces, all the way to the trace that it becomes. */
#include "format/sources/spe.h"
#include "tests/fuzz/trace.h"

/* Gives the number of samples. */
static uint64_t ingest_in_pieces(struct span input, size_t piece_size)
{
	AUTO_BUFFER struct buffer trace = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&trace, &writer));
	AUTO_DESTROY(ingest) struct ingest *ingest = NULL;
	REQUIRE_OK(ingest_create(&(struct ingest_options){ .jobs = 1 }, writer, &ingest));
	struct trace_event event = { .name = "arm_spe//", .flags = EVENT_AUX };
	spe_announce_fields(&event);
	struct trace_aux piece = { .tid = TRACE_NONE };
	REQUIRE_OK(ingest_add_event(ingest, &event, &piece.event));
	struct spe_source *source;
	const uint64_t clock[] = { 1, 3, 5 };
	REQUIRE_OK(spe_source_create(span_of(clock, sizeof(clock)), "0x413fd0c1", &source));
	for (; piece.offset < input.size; piece.offset += piece_size) {
		piece.data = span_of(input.data + piece.offset,
				     MIN(piece_size, input.size - piece.offset));
		REQUIRE_OK(spe_source_push(source, &piece, ingest, writer));
	}
	REQUIRE_OK(ingest_finish(ingest, 0));
	spe_source_destroy(source);
	REQUIRE_OK(trace_writer_finish(writer));
	check_trace(buffer_span(&trace), false);
	return ingest_progress(ingest).samples;
}

static void run_spe(struct span input)
{
	REQUIRE(ingest_in_pieces(input, input.size) == ingest_in_pieces(input, 24));
}

static void put_packet(struct buffer *out, uint8_t header, uint64_t payload)
{
	buffer_put_u8(out, header);
	buffer_put(out, &payload, BIT(header >> 4 & 3));
}

/* A record of each class, with every packet that one can have. */
static void make_spe_seeds(seed_vector *seeds)
{
	static const uint8_t headers[] = { 0xb0, 0xb1, 0xb2, 0xb3, 0x64, 0x52, 0x53, 0x98 };
	struct buffer *seed = seed_add(seeds);
	for (uint8_t kind = 0; kind < 3; kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
			put_packet(seed, headers[i], 8 + i);
		put_packet(seed, 0x48 | kind, 0);
		put_packet(seed, 0x71, 100 + kind);
		buffer_put_zeros(seed, 3);
	}
}

const struct fuzz_target spe_target = { "spe", run_spe, make_spe_seeds };
