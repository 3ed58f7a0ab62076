/* Seeded properties of the trace format: what is written reads back, and damage costs only itself.
 */
#include "tests/unit/unit.h"

#include <fcntl.h>

#include "format/trace/builder.h"
#include "format/trace/chunk.h"
#include "format/trace/scan.h"
#include "format/trace/writer.h"

#define FRAMES_PER_ROUND 12

typedef VECTOR(struct trace_sample) sample_vector;

/* The kinds of number that the packing treats differently. */
static uint64_t random_number(uint64_t *seed, uint64_t kind, uint64_t index)
{
	uint64_t noise = random_next(seed);
	const uint64_t choices[] = {
		0,
		UINT64_MAX,
		noise,
		noise % 3,
		noise % 2 ? BIT(63) : BIT(63) - 1,
		index * 20000 + noise % 500,
		noise % 8 ? hash_word(noise % 300) : noise,
		index % 97 ? 0 : noise,
	};
	return choices[kind % ARRAY_SIZE(choices)];
}

static struct error *load(struct span bytes, struct trace **ret)
{
	void *copy = malloc(bytes.size + 1);
	assert_non_null(copy);
	struct file_view view = { .bytes = span_of(memcpy(copy, bytes.data, bytes.size),
						   bytes.size) };
	assert_ok(trace_create(ret));
	return trace_add_file(*ret, "test.pmr", &view);
}

static uint32_t add(struct trace_writer *writer, enum trace_table table, const void *row)
{
	uint32_t id;
	assert_ok(trace_writer_add(writer, table, row, &id));
	return id;
}

static void fill_sample(struct trace_sample *sample, uint64_t *seed, uint64_t shape, size_t index)
{
	static const char bytes[] = "any bytes\0will do, even \xff";
	const struct schema *schema = schema_of(TRACE_SAMPLES);
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		uint64_t number = random_number(seed, hash_word(shape + i), index);
		struct span some = span_of(bytes, number % sizeof(bytes));
		if (field->kind == FIELD_U32 || field->kind == FIELD_U64)
			memcpy((uint8_t *)sample + field->offset, &number, field->size);
		else if (field->kind == FIELD_BYTES)
			memcpy((uint8_t *)sample + field->offset, &some, sizeof(some));
	}
}

static void assert_same_sample(const struct trace_sample *a, const struct trace_sample *b)
{
	const struct schema *schema = schema_of(TRACE_SAMPLES);
	for (const struct field *field = schema->fields;
	     field < schema->fields + schema->field_count; field++) {
		const void *left = (const uint8_t *)a + field->offset,
			   *right = (const uint8_t *)b + field->offset;
		if (field_is_bytes(field))
			assert_true(span_equal(*(const struct span *)left,
					       *(const struct span *)right));
		else
			assert_memory_equal(left, right, field->size);
	}
}

static void write_random_samples(uint64_t seed, size_t count, bool threaded, sample_vector *written,
				 struct buffer *out)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	assert_ok(trace_writer_create_in_memory(out, &writer));
	if (threaded)
		assert_ok(trace_writer_use_thread(writer));
	add(writer, TRACE_EVENTS, &(struct trace_event){ .name = "one" });
	add(writer, TRACE_EVENTS, &(struct trace_event){ .name = "two" });
	uint32_t stacks = 0;
	uint64_t shape = random_next(&seed);
	for (size_t i = 0; i < count; i++) {
		while (!stacks || random_next(&seed) % 4 == 0)
			stacks = add(writer, TRACE_STACKS,
				     &(struct trace_stack){ .caller = stacks / 2 });
		struct trace_sample sample = { .event = 1 + random_next(&seed) % 2 };
		sample.stack = random_next(&seed) % 2 ? stacks : 1 + random_next(&seed) % stacks;
		fill_sample(&sample, &seed, shape, i);
		add(writer, TRACE_SAMPLES, &sample);
		assert_true(vector_push(written, sample));
		if (count < 5000 && random_next(&seed) % 300 == 0)
			assert_ok(trace_writer_flush(writer));
	}
	assert_ok(trace_writer_finish(writer));
}

static void every_sample_field_reads_back(UNUSED void **state)
{
	for (uint64_t round = 0; round < 40; round++) {
		AUTO_VECTOR sample_vector written = { 0 };
		AUTO_BUFFER struct buffer bytes = { 0 };
		write_random_samples(round << 32, round ? round * round : 40000, false, &written,
				     &bytes);
		AUTO_DESTROY(trace) struct trace *trace = NULL;
		assert_ok(load(buffer_span(&bytes), &trace));
		assert_true(trace->recordings.items[0].complete);
		for (size_t id = 1; id < trace->stacks.count; id++)
			assert_int_equal(trace->stacks.items[id].caller, (id - 1) / 2);
		AUTO_TRACE_SCAN struct trace_scan scan;
		trace_scan_init(&scan, trace, TRACE_SAMPLES);
		struct trace_sample sample;
		vector_for_each(expected, &written) {
			assert_true(trace_scan_next(&scan, &sample));
			assert_same_sample(&sample, expected);
		}
		assert_false(trace_scan_next(&scan, &sample));
		assert_ok(trace_scan_check(&scan));
	}
}

static void a_second_thread_writes_the_same_bytes(UNUSED void **state)
{
	AUTO_VECTOR sample_vector written = { 0 };
	AUTO_BUFFER struct buffer alone = { 0 }, helped = { 0 };
	write_random_samples(1, 70000, false, &written, &alone);
	write_random_samples(1, 70000, true, &written, &helped);
	assert_true(span_equal(buffer_span(&alone), buffer_span(&helped)));
}

static void a_write_that_fails_on_the_second_thread_is_reported(UNUSED void **state)
{
	AUTO_CLOSE int fd = open("/dev/null", O_WRONLY), full = open("/dev/full", O_WRONLY);
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	assert_ok(trace_writer_create(fd, "the test", &writer));
	assert_ok(trace_writer_use_thread(writer));
	assert_int_equal(dup2(full, fd), fd);
	for (size_t i = 0; i < TABLE_MAX_ROWS / 2; i++)
		add(writer, TRACE_FRAMES, &(struct trace_frame){ .offset = i });
	assert_error(trace_writer_flush(writer), "No space left");
	assert_error(trace_writer_finish(writer), "an earlier failure");
}

/* Each sample's period is the offset of its frame, and each symbol's name spells its offset. */
static void write_round(struct trace_writer *writer, uint64_t round)
{
	struct trace_module row = {
		.kind = MODULE_FILE, .serial = round, .path = "/app", .name = "app"
	};
	uint32_t module = add(writer, TRACE_MODULES, &row);
	for (uint64_t i = 0; i < FRAMES_PER_ROUND; i++) {
		uint64_t offset = round * 1000 + i;
		char name[24];
		snprintf(name, sizeof(name), "%ju", (uintmax_t)offset);
		uint32_t frame = add(writer, TRACE_FRAMES,
				     &(struct trace_frame){ .module = module, .offset = offset });
		uint32_t stack = add(writer, TRACE_STACKS, &(struct trace_stack){ .frame = frame });
		add(writer, TRACE_SYMBOLS, &(struct trace_symbol){ module, 0, offset, 1, name });
		add(writer, TRACE_SAMPLES,
		    &(struct trace_sample){ .event = 1, .stack = stack, .period = offset });
	}
	assert_ok(round % 2 ? trace_writer_flush(writer) : trace_writer_new_epoch(writer));
}

static void write_rounds(uint64_t rounds, struct buffer *out)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	assert_ok(trace_writer_create_in_memory(out, &writer));
	add(writer, TRACE_EVENTS, &(struct trace_event){ .name = "event" });
	for (uint64_t round = 1; round <= rounds; round++)
		write_round(writer, round);
	assert_ok(trace_writer_finish(writer));
}

/* Returns how many samples have a name, and insists that each name is the right one. */
static size_t count_named(const struct trace *trace)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	size_t named = 0;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		const struct trace_frame *frame =
			&trace->frames.items[trace->stacks.items[sample.stack].frame];
		const struct trace_symbol *symbol = trace_find_symbol(trace, frame);
		if (symbol)
			assert_int_equal(strtoull(symbol->name, NULL, 10), sample.period);
		named += symbol != NULL;
	}
	assert_ok(trace_scan_check(&scan));
	return named;
}

static void a_cut_at_any_byte_keeps_what_came_before(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	write_rounds(4, &bytes);
	size_t named = 0;
	for (size_t size = 0; size <= bytes.size; size++) {
		AUTO_DESTROY(trace) struct trace *trace = NULL;
		struct error *err = load(span_of(bytes.data, size), &trace);
		if (size < TRACE_HEADER_SIZE) {
			assert_error(err, size ? "cut short" : "is empty");
			continue;
		}
		assert_ok(err);
		assert_int_equal(trace->recordings.items[0].complete, size == bytes.size);
		assert_true(count_named(trace) >= named);
		named = count_named(trace);
	}
	assert_int_equal(named, 4 * FRAMES_PER_ROUND);
}

static void assert_costs_one_round(struct span bytes)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	assert_ok(load(bytes, &trace));
	assert_false(trace->recordings.items[0].complete);
	assert_true(count_named(trace) >= 3 * FRAMES_PER_ROUND);
}

static void a_changed_or_missing_byte_is_noticed_and_contained(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	write_rounds(4, &bytes);
	uint64_t seed = 7;
	for (size_t at = 0; at < bytes.size; at++) {
		uint8_t flips = 1 + random_next(&seed) % 255;
		bytes.data[at] ^= flips;
		assert_costs_one_round(buffer_span(&bytes));
		bytes.data[at] ^= flips;

		AUTO_BUFFER struct buffer shorter = { 0 };
		buffer_put(&shorter, bytes.data, at);
		buffer_put(&shorter, bytes.data + at + 1, bytes.size - at - 1);
		if (at >= TRACE_HEADER_SIZE)
			assert_costs_one_round(buffer_span(&shorter));
	}
	buffer_put_u8(&bytes, 0);
	assert_costs_one_round(buffer_span(&bytes));
}

static void a_missing_or_repeated_chunk_is_noticed(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	write_rounds(4, &bytes);
	struct chunk_scanner scanner = { .bytes = buffer_span(&bytes) };
	assert_ok(chunk_scanner_start(&scanner, "test.pmr"));
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk);) {
		size_t start = scanner.position - chunk.payload.size - CHUNK_HEADER_SIZE;
		for (int repeat = 0; repeat < 2; repeat++) {
			AUTO_BUFFER struct buffer changed = { 0 };
			size_t resume = repeat ? start : scanner.position;
			buffer_put(&changed, bytes.data, repeat ? scanner.position : start);
			buffer_put(&changed, bytes.data + resume, bytes.size - resume);
			assert_costs_one_round(buffer_span(&changed));
		}
	}
}

static void a_stream_loads_in_pieces_of_any_size(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	write_rounds(4, &bytes);
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	assert_ok(trace_create(&trace));
	size_t named = 0;
	uint64_t seed = 3;
	for (struct cursor cur = cursor_of(buffer_span(&bytes)); cursor_remaining(&cur);) {
		size_t size = random_next(&seed) % 40;
		assert_ok(trace_feed(trace, cursor_bytes(&cur, MIN(size, cursor_remaining(&cur)))));
		named += count_named(trace);
		trace_drop_blocks(trace);
	}
	assert_int_equal(named, 4 * FRAMES_PER_ROUND);
	assert_true(trace->recordings.items[0].complete);
}

static void copies_keep_their_names_and_their_damage(UNUSED void **state)
{
	AUTO_BUFFER struct buffer part = { 0 };
	write_rounds(3, &part);
	for (int damaged = 0; damaged < 2; damaged++) {
		part.data[TRACE_HEADER_SIZE] ^= damaged;
		AUTO_BUFFER struct buffer joined = { 0 };
		AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
		assert_ok(trace_writer_create_in_memory(&joined, &writer));
		for (int i = 0; i < 2; i++)
			assert_ok(trace_writer_copy(writer, buffer_span(&part), 0, NULL));
		assert_ok(trace_writer_finish(writer));
		AUTO_DESTROY(trace) struct trace *trace = NULL;
		assert_ok(load(buffer_span(&joined), &trace));
		assert_int_equal(count_named(trace), 6 * FRAMES_PER_ROUND);
		assert_int_equal(trace->events.count, damaged ? 1 : 2);
		assert_int_equal(trace->recordings.items[0].complete, !damaged);
	}
}

/* Loads a trace of one chunk, repeated, whose payload is the given varints. */
static struct error *load_crafted(struct chunk chunk, size_t repeats, const uint64_t *words,
				  size_t count)
{
	AUTO_BUFFER struct buffer payload = { 0 };
	for (size_t i = 0; i < count; i++)
		buffer_put_varint(&payload, words[i]);
	chunk.payload = buffer_span(&payload);
	AUTO_BUFFER struct buffer bytes = { 0 };
	chunk_put_file_header(&bytes);
	for (; chunk.sequence < repeats; chunk.sequence++)
		chunk_put(&bytes, &chunk);
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	return load(buffer_span(&bytes), &trace);
}

#define CRAFTED(table_id, chunk_flags, repeats, ...)                                         \
	load_crafted((struct chunk){ .table = (table_id), .flags = (chunk_flags) }, repeats, \
		     (const uint64_t[]){ __VA_ARGS__ },                                      \
		     ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))

static void later_additions_are_skipped_or_refused_as_marked(UNUSED void **state)
{
	assert_ok(CRAFTED(900, 0, 1, 0, 0));
	assert_error(CRAFTED(900, CHUNK_REQUIRED, 1, 0, 0), "newer pmrec");
	/* One frame, with a column 77 of one byte. */
	assert_ok(CRAFTED(TRACE_FRAMES, CHUNK_REQUIRED, 1, 1, 1, 77, 1, 0));
}

static void limits_are_refused_before_memory_is_spent(UNUSED void **state)
{
	assert_error(CRAFTED(TRACE_FRAMES, 0, 1, 1, TABLE_MAX_ROWS + 1), "limit");
	assert_error(CRAFTED(TRACE_FRAMES, 0, 1, BIT(31), 1), "limit");
	assert_error(CRAFTED(TRACE_SAMPLES, 0, 1000, 0, TABLE_MAX_ROWS), "limit");
	assert_error(CRAFTED(TRACE_TALLIES, 0, 1000, 0, TABLE_MAX_ROWS), "limit");
	/* A notice whose text, column 1, claims a gibibyte: transform, base, dictionary, planes. */
	assert_error(CRAFTED(TRACE_NOTICES, 0, 1, 0, 1, 1, 8, 0, BIT(31), 0, 0), "limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_sample_field_reads_back),
		cmocka_unit_test(a_second_thread_writes_the_same_bytes),
		cmocka_unit_test(a_write_that_fails_on_the_second_thread_is_reported),
		cmocka_unit_test(a_cut_at_any_byte_keeps_what_came_before),
		cmocka_unit_test(a_changed_or_missing_byte_is_noticed_and_contained),
		cmocka_unit_test(a_missing_or_repeated_chunk_is_noticed),
		cmocka_unit_test(a_stream_loads_in_pieces_of_any_size),
		cmocka_unit_test(copies_keep_their_names_and_their_damage),
		cmocka_unit_test(later_additions_are_skipped_or_refused_as_marked),
		cmocka_unit_test(limits_are_refused_before_memory_is_spent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
