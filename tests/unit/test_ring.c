/* Rings and AUX buffers in plain memory, with the test in the kernel's place. */
#include "record/drain/copier.h"
#include "record/recorder/synthesize.h"
#include "tests/unit/unit.h"

#define RING_SIZE 256

struct fake {
	struct perf_event_mmap_page control;
	uint8_t data[RING_SIZE];
};

static struct ring ring_of(struct fake *fake, bool backward)
{
	return (struct ring){ &fake->control, fake->data, RING_SIZE, .backward = backward };
}

/* A record of 24 bytes, whose body is its number twice. */
static void write_record(struct fake *fake, uint32_t type, uint64_t number, bool backward)
{
	struct {
		struct perf_event_header header;
		uint64_t body[2];
	} record = { { type, 0, sizeof(record) }, { number, number } };
	uint64_t start = fake->control.data_head - (backward ? sizeof(record) : 0);
	for (size_t i = 0; i < sizeof(record); i++)
		fake->data[(start + i) % RING_SIZE] = ((const uint8_t *)&record)[i];
	fake->control.data_head = backward ? start : start + sizeof(record);
}

static void test_forward_records_are_whole_across_the_end(UNUSED void **state)
{
	static uint8_t scratch[RECORD_SIZE_LIMIT];
	struct fake fake = { 0 };
	struct ring ring = ring_of(&fake, false);
	for (uint64_t number = 1; number < 100; number++) {
		write_record(&fake, PERF_RECORD_SAMPLE, number, false);
		struct span record = ring_next(&ring, ring_head(&ring), scratch);
		assert_int_equal(record.size, 24);
		assert_int_equal(span_u64_at(record, 1), number);
		assert_int_equal(span_u64_at(record, 2), number);
		assert_int_equal(ring_next(&ring, ring_head(&ring), scratch).size, 0);
		ring_release(&ring);
		assert_int_equal(fake.control.data_tail, fake.control.data_head);
	}
}

static void test_history_has_the_newest_records_once(UNUSED void **state)
{
	struct fake fake = { 0 };
	struct ring ring = ring_of(&fake, true);
	uint64_t number = 0;
	for (size_t count = 0; count < 30; count++) {
		for (size_t i = 0; i < count; i++)
			write_record(&fake, PERF_RECORD_SAMPLE, ++number, true);
		AUTO_BUFFER struct buffer out = { 0 };
		size_t kept = MIN(count, RING_SIZE / 24);
		assert_int_equal(ring_copy_history(&ring, &out), kept < count);
		assert_int_equal(out.size, 24 * kept);
		for (size_t i = 0; i < kept; i++)
			assert_int_equal(span_u64_at(buffer_span(&out), 3 * i + 2), number - i);
	}
}

static void test_samples_are_dropped_before_mappings(UNUSED void **state)
{
	static struct copier copier;
	struct fake fakes[2] = { 0 };
	struct event event = { 0 };
	const struct opened_event opened = { .event = &event }, *source = &opened;
	struct channel samples = { RING_SAMPLES, ring_of(&fakes[0], false),
				   .sources = { &source, 1, 1 } };
	struct channel names = { RING_SIDE_BAND, ring_of(&fakes[1], false),
				 .sources = { &source, 1, 1 } };
	struct ring_set rings = { 0 };
	AUTO(queue_deinit) struct queue queue;
	queue_init(&queue);
	copier = (struct copier){ .rings = &rings, .queue = &queue, .budget = 4000 };
	size_t rounds = 0;
	for (; copier.round.dropped_side_band == 0; rounds++) {
		write_record(&fakes[0], PERF_RECORD_SAMPLE, 0, false);
		write_record(&fakes[1], PERF_RECORD_MMAP2, 0, false);
		copier_read_ring(&copier, &samples);
		copier_read_ring(&copier, &names);
	}
	assert_in_range(queue.filling.size, 5900, 6100);

	struct cursor entries;
	assert_null(queue_take(&queue, &entries));
	size_t queued_samples = 0;
	enum entry_kind kind;
	for (struct span body; queue_next_entry(&entries, &kind, &body);)
		queued_samples += record_header(body).type == PERF_RECORD_SAMPLE;
	assert_in_range(copier.round.dropped_samples, rounds / 3, rounds - 1);
	assert_int_equal(queued_samples + copier.round.dropped_samples, rounds);
}

static void assert_range(struct aux_range range, uint64_t offset, size_t size, bool after_gap)
{
	assert_int_equal(range.offset, offset);
	assert_int_equal(range.size, size);
	assert_int_equal(range.after_gap, after_gap);
}

static void test_a_full_trace_is_split_at_its_gaps(UNUSED void **state)
{
	struct aux_buffer aux = { .size = 4096 };
	assert_true(aux_buffer_note_gap(&aux, 100) && aux_buffer_note_gap(&aux, 100) &&
		    aux_buffer_note_gap(&aux, 300) && aux_buffer_note_gap(&aux, 900));
	assert_range(aux_buffer_next(&aux, 300), 0, 100, false);
	assert_range(aux_buffer_next(&aux, 300), 100, 200, true);
	assert_int_equal(aux_buffer_next(&aux, 300).size, 0);
	assert_range(aux_buffer_next(&aux, 500), 300, 200, true);
	assert_range(aux_buffer_next(&aux, 600), 500, 100, false);
	aux_buffer_deinit(&aux);
}

static void test_snapshots_repeat_nothing_with_either_kind_of_head(UNUSED void **state)
{
	static const size_t amounts[] = { 4000, 0, 90, 4096, 100, 9000, 4095, 1, 5000 };
	for (int wraps = 0; wraps < 2; wraps++) {
		struct perf_event_mmap_page control = { 0 };
		uint8_t data[4096] = { 0 };
		struct aux_buffer aux = { &control, data, sizeof(data), .overwrites = true };
		uint64_t written = 0;
		for (size_t i = 0; i < ARRAY_SIZE(amounts); i++) {
			for (size_t left = amounts[i]; left--; written++)
				data[written % sizeof(data)] = 1 + written % 251;
			control.aux_head = wraps ? written % sizeof(data) : written;
			struct aux_range range = aux_buffer_snapshot(&aux, SIZE_MAX);
			assert_int_equal(range.size, MIN(amounts[i], sizeof(data)));
			assert_int_equal((range.offset + range.size - written) % sizeof(data), 0);
			assert_int_equal(range.after_gap, amounts[i] > sizeof(data));
		}
	}
}

static void test_lines_of_maps(UNUSED void **state)
{
	struct mapped_range mapping;
	char file[] = "7f00-8f00 r-xp 00002000 fe:1a 77      /tmp/a b (deleted)";
	assert_true(parse_maps_line(file, &mapping));
	assert_true(mapping.start == 0x7f00 && mapping.size == 0x1000 && mapping.offset == 0x2000);
	assert_true(mapping.major == 0xfe && mapping.minor == 0x1a && mapping.inode == 77);
	assert_string_equal(mapping.path, "/tmp/a b (deleted)");

	const char anonymous[] = "7f00-8f00 rwxp 00000000 00:00 0";
	for (size_t length = 0; length < sizeof(anonymous); length++) {
		AUTO_FREE char *line = strndup(anonymous, length);
		assert_int_equal(parse_maps_line(line, &mapping), length == strlen(anonymous));
	}
	assert_string_equal(mapping.path, "//anon");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_forward_records_are_whole_across_the_end),
		cmocka_unit_test(test_history_has_the_newest_records_once),
		cmocka_unit_test(test_samples_are_dropped_before_mappings),
		cmocka_unit_test(test_a_full_trace_is_split_at_its_gaps),
		cmocka_unit_test(test_snapshots_repeat_nothing_with_either_kind_of_head),
		cmocka_unit_test(test_lines_of_maps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
