/* perf.data files, all the way to the trace that they become. */
#include <zstd.h>

#include "format/kernel/record.h"
#include "format/perfdata/file.h"
#include "format/perfdata/import.h"
#include "format/perfdata/layout.h"
#include "tests/fuzz/trace.h"

static void put_record_header(struct buffer *out, uint32_t type, size_t body_size)
{
	struct perf_event_header header = { type, 0, sizeof(header) + body_size };
	buffer_put(out, &header, sizeof(header));
}

/* A file in pipe mode, with its second half moved into a COMPRESSED record. */
static void compress_second_half(struct span file, struct buffer *out)
{
	struct cursor cur = cursor_of(file);
	cursor_seek(&cur, PERFDATA_PIPE_HEADER_SIZE);
	while (cur.position < file.size / 2 && kernel_record_next(&cur).size)
		continue;
	buffer_put(out, file.data, cur.position);
	struct span rest = cursor_rest(&cur);
	uint8_t frame[16 * KIB];
	size_t size = ZSTD_compress(frame, sizeof(frame), rest.data, rest.size, 1);
	if (!ZSTD_isError(size)) {
		put_record_header(out, PERFDATA_COMPRESSED, size);
		buffer_put(out, frame, size);
	}
}

static void import(struct span bytes, bool keep_stacks)
{
	AUTO_BUFFER struct buffer trace = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&trace, &writer));
	struct import_options options = { .keep_stacks = keep_stacks };
	if (!error_discard(
		    perfdata_import(&(struct perfdata_input){ .bytes = bytes }, &options, writer)))
		check_trace(buffer_span(&trace), false);
}

static void run_perfdata(struct span input)
{
	if (!perfdata_recognize(input))
		return;
	import(input, input.size % 2);
	if (span_u64_at(input, 1) == PERFDATA_PIPE_HEADER_SIZE) {
		AUTO_BUFFER struct buffer compressed = { 0 };
		compress_second_half(input, &compressed);
		import(buffer_span(&compressed), false);
	}
}

static void make_perfdata_seeds(seed_vector *seeds)
{
	put_example_perfdata(seed_add(seeds), false);
	put_example_perfdata(seed_add(seeds), true);
}

const struct fuzz_target perfdata_target = { "perfdata", run_perfdata, make_perfdata_seeds };
