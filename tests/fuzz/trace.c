/* Traces, with checksums that are made to fit so that the fuzzer gets past them. */
#include <sys/mman.h>

#include "format/perfdata/export.h"
#include "format/sources/unwind_again.h"
#include "format/trace/chunk.h"
#include "format/trace/scan.h"
#include "tests/fuzz/rows.h"
#include "tests/fuzz/trace.h"

/* A few bytes can stand for millions of equal rows, which teach nothing. */
#define MAX_ROWS_CHECKED 1000

static void put_example_trace(struct buffer *out)
{
	AUTO_BUFFER struct buffer rows = { 0 };
	rows_put_example(&rows);
	rows_to_trace(buffer_span(&rows), out);
}

static void check_definitions(const struct trace *trace)
{
	for (size_t id = 1; id < trace->stacks.count; id++) {
		const struct trace_stack *stack = &trace->stacks.items[id];
		REQUIRE(stack->caller < id && stack->frame < trace->frames.count);
	}
	for (size_t id = 1; id < trace->regions.count; id++)
		REQUIRE(trace->regions.items[id].parent < id);
	vector_for_each(event, &trace->events)
		REQUIRE(event->leader < trace->events.count && event->name);
	vector_for_each(thread, &trace->threads)
		REQUIRE(thread->process < trace->processes.count && thread->comm);
	for (size_t id = 0; id < MIN(trace->frames.count, MAX_ROWS_CHECKED); id++) {
		const struct trace_frame *frame = &trace->frames.items[id];
		REQUIRE(frame->module < trace->modules.count);
		const struct trace_symbol *symbol = trace_find_symbol(trace, frame);
		REQUIRE(!symbol || symbol->module == frame->module);
		const struct trace_code *code =
			trace_find_code(trace, trace_place_of(trace, frame));
		REQUIRE(!code || frame->offset - code->offset < code->bytes.size);
		const struct trace_line *lines;
		for (size_t i = trace_find_lines(trace, trace_place_of(trace, frame), &lines); i--;)
			touch_text(lines[i].file);
		trace_runtime_addr(trace, trace->threads.count - 1, frame);
	}
}

static void check_sample(const struct trace *trace, const struct trace_sample *sample)
{
	REQUIRE(sample->event < trace->events.count && sample->thread < trace->threads.count);
	REQUIRE(sample->stack < trace->stacks.count && sample->region < trace->regions.count);
	REQUIRE(sample->data_frame < trace->frames.count);
	for (size_t i = 0; i < sample_branch_count(sample->branch_frames); i++) {
		struct sample_branch branch =
			sample_branch(sample->branch_frames, sample->branch_flags, i);
		REQUIRE(MAX(branch.from_frame, branch.to_frame) < trace->frames.count);
	}
	touch_bytes(sample->raw);
}

static void check_blocks(const struct trace *trace, bool is_valid)
{
	for (enum trace_table table = TRACE_RECORDS; table <= TRACE_SAMPLES; table++) {
		AUTO_TRACE_SCAN struct trace_scan scan;
		trace_scan_init(&scan, trace, table);
		union {
			struct trace_sample sample;
			struct trace_record record;
			struct trace_aux aux;
		} row;
		for (size_t i = 0; i < MAX_ROWS_CHECKED && trace_scan_next(&scan, &row); i++) {
			if (table == TRACE_SAMPLES)
				check_sample(trace, &row.sample);
			else
				touch_bytes(table == TRACE_AUX ? row.aux.data : row.record.body);
		}
		REQUIRE(!error_discard(trace_scan_check(&scan)) || !is_valid);
	}
}

/* NULL if it is refused. */
static struct trace *load(struct span bytes)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	REQUIRE_OK(trace_create(&trace));
	AUTO(file_view_deinit) struct file_view view = { .bytes = copy_exactly(bytes) };
	return error_discard(trace_add_file(trace, "input", &view)) ? NULL : take_ptr(&trace);
}

void check_trace(struct span bytes, bool is_valid)
{
	AUTO_DESTROY(trace) struct trace *trace = load(bytes);
	REQUIRE(trace || !is_valid);
	if (trace) {
		check_definitions(trace);
		check_blocks(trace, is_valid);
	}
}

static void check_as_stream(struct span bytes)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	REQUIRE_OK(trace_create(&trace));
	for (struct cursor cur = cursor_of(bytes); cursor_remaining(&cur);) {
		struct span piece = cursor_bytes(&cur, MIN(cursor_remaining(&cur), 333));
		if (error_discard(trace_feed(trace, piece)))
			return;
	}
	check_definitions(trace);
	check_blocks(trace, false);
}

static void check_copy(struct span bytes)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&copy, &writer));
	error_discard(trace_writer_copy(writer, bytes, 0, NULL));
}

/* Each piece of the input is a table's number, these flags, a 16-bit size, and a payload. */
enum piece_flags {
	PIECE_REQUIRED = CHUNK_REQUIRED,
	PIECE_NEW_EPOCH = 2,
	PIECE_SKIPS_SEQUENCE = 4,
	PIECE_REPEATS_SEQUENCE = 8,
	PIECE_UNFRAMED = 16,
	PIECE_LOSES_A_BYTE = 32,
};

static void run_chunks(struct span input)
{
	AUTO_BUFFER struct buffer file = { 0 };
	chunk_put_file_header(&file);
	struct chunk chunk = { 0 };
	for (struct cursor cur = cursor_of(input); cursor_remaining(&cur);) {
		chunk.table = cursor_u8(&cur) % (TRACE_TABLE_COUNT + 1);
		uint8_t flags = cursor_u8(&cur);
		size_t size = cursor_u16(&cur);
		chunk.payload = cursor_bytes(&cur, MIN(size, cursor_remaining(&cur)));
		chunk.flags = flags & PIECE_REQUIRED;
		chunk.epoch += !!(flags & PIECE_NEW_EPOCH);
		chunk.sequence += !!(flags & PIECE_SKIPS_SEQUENCE);
		if (flags & PIECE_UNFRAMED)
			buffer_put_span(&file, chunk.payload);
		else
			chunk_put(&file, &chunk);
		chunk.sequence += !(flags & PIECE_REPEATS_SEQUENCE);
		file.size -= !!(flags & PIECE_LOSES_A_BYTE) && file.size;
	}
	check_trace(buffer_span(&file), false);
	check_as_stream(buffer_span(&file));
	check_copy(buffer_span(&file));
}

static void make_chunk_seeds(seed_vector *seeds)
{
	AUTO_BUFFER struct buffer file = { 0 };
	put_example_trace(&file);
	struct chunk_scanner scanner = { .bytes = buffer_span(&file) };
	REQUIRE_OK(chunk_scanner_start(&scanner, "the example"));
	struct buffer *seed = seed_add(seeds);
	uint32_t epoch = 0;
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk); epoch = chunk.epoch) {
		buffer_put_u8(seed, chunk.table);
		buffer_put_u8(seed, chunk.flags | (chunk.epoch != epoch ? PIECE_NEW_EPOCH : 0));
		buffer_put_u16(seed, chunk.payload.size);
		buffer_put_span(seed, chunk.payload);
	}
	buffer_put_u32(seed, TRACE_END);
}

const struct fuzz_target chunks_target = { "chunks", run_chunks, make_chunk_seeds };

static ssize_t append_to_buffer(void *buffer, const char *data, size_t size)
{
	buffer_put(buffer, data, size);
	return (ssize_t)size;
}

/* Appends a trace as a perf.data file. One that cannot seek gets pipe mode. */
static void export_perfdata(const struct trace *trace, bool can_seek, struct buffer *out)
{
	AUTO_CLOSE int fd = memfd_create("perf.data", 0);
	FILE *stream = can_seek ? fdopen(dup(fd), "w")
				: fopencookie(out, "w",
					      (cookie_io_functions_t){ .write = append_to_buffer });
	REQUIRE(stream);
	error_discard(perfdata_export(trace, &(struct replay_options){ 0 }, stream));
	fclose(stream);
	lseek(fd, 0, SEEK_SET);
	REQUIRE_OK(file_read_fd(fd, "perf.data", SIZE_MAX / 2, out));
}

void put_example_perfdata(struct buffer *out, bool in_pipe_mode)
{
	AUTO_BUFFER struct buffer file = { 0 };
	put_example_trace(&file);
	AUTO_DESTROY(trace) struct trace *trace = load(buffer_span(&file));
	REQUIRE(trace);
	export_perfdata(trace, !in_pipe_mode, out);
}

static void run_rows(struct span input)
{
	AUTO_BUFFER struct buffer file = { 0 }, converted = { 0 };
	rows_to_trace(input, &file);
	AUTO_DESTROY(trace) struct trace *trace = load(buffer_span(&file));
	if (!trace)
		return;
	check_definitions(trace);
	check_blocks(trace, false);
	export_perfdata(trace, false, &converted);
	buffer_clear(&converted);
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&converted, &writer));
	error_discard(unwind_again(trace, &(struct import_options){ 0 }, writer));
}

static void make_row_seeds(seed_vector *seeds)
{
	rows_put_example(seed_add(seeds));
}

const struct fuzz_target rows_target = { "rows", run_rows, make_row_seeds };
