#include "tests/unit/unit.h"

#include "format/kernel/record.h"

static const uint64_t words[] = { PERF_SAMPLE_REGS_ABI_64, 11, 12, 13, 14, 15 };

static struct span some_words(size_t count)
{
	return span_of(words, count * sizeof(words[0]));
}

/* Spelled out word by word in the kernel's order, which its header's comment gets wrong. */
static void a_sample_decodes_in_the_kernels_order(UNUSED void **state)
{
	struct perf_attr attr = {
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP |
			       PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_AUX,
		.sample_period = 1000,
	};
	const uint64_t bytes[] = {
		PERF_RECORD_SAMPLE | UINT64_C(104) << 48,
		7,
		0x1234,
		5 | UINT64_C(6) << 32,
		3,
		16,
		0xaa,
		0xbb,
		8,
		99,
		4096,
		8,
		0xcc,
	};
	struct kernel_record record;
	assert_true(kernel_record_decode(&attr, span_of(bytes, sizeof(bytes)), &record));
	assert_int_equal(record.origin.id, 7);
	assert_int_equal(record.sample.ip, 0x1234);
	assert_int_equal(record.origin.pid, 5);
	assert_int_equal(record.origin.tid, 6);
	assert_int_equal(record.origin.cpu, 3);
	assert_int_equal(record.sample.period, 1000);
	assert_int_equal(record.sample.user_stack.size, 8);
	assert_int_equal(record.sample.cgroup, 99);
	assert_int_equal(record.sample.code_page_size, 4096);
	assert_int_equal(span_u64_at(record.sample.aux, 0), 0xcc);
}

static void assert_round_trip(const struct perf_attr *attr, const struct kernel_record *record)
{
	AUTO_BUFFER struct buffer first = { 0 };
	AUTO_BUFFER struct buffer second = { 0 };
	assert_true(kernel_record_encode(attr, record, &first));
	assert_int_equal(first.size % 8, 0);
	struct kernel_record decoded;
	for (size_t size = 0; size < first.size && record->type == PERF_RECORD_SAMPLE; size++)
		assert_false(kernel_record_decode(attr, span_of(first.data, size), &decoded));
	assert_true(kernel_record_decode(attr, buffer_span(&first), &decoded));
	bool has_id = attr->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER);
	assert_int_equal(kernel_record_id(attr, buffer_span(&first)),
			 has_id ? record->origin.id : 0);
	decoded.body.size = 0;
	assert_true(kernel_record_encode(attr, &decoded, &second));
	assert_true(span_equal(buffer_span(&first), buffer_span(&second)));
}

static void every_sample_type_round_trips_and_no_prefix_decodes(UNUSED void **state)
{
	struct record_origin origin = { 1, 2, 3, 4, 5, 6 };
	struct kernel_record sample = { .type = PERF_RECORD_SAMPLE, .origin = origin };
	sample.sample = (struct kernel_sample){
		.ip = 7,
		.period = 8,
		.counts = some_words(3),
		.callchain = some_words(4),
		.raw = span_of("raw", 3),
		.branches = some_words(6),
		.user_regs = some_words(3),
		.user_stack = span_of("stack", 5),
		.weight = 9,
		.aux = some_words(2),
	};
	struct kernel_record mapping = { .type = PERF_RECORD_MMAP2,
					 .misc = PERF_RECORD_MISC_MMAP_BUILD_ID,
					 .origin = origin };
	mapping.mmap =
		(struct kernel_mmap){ .start = 9,
				      .path = "/12345/7",
				      .build_id = identity_of(IDENTITY_BUILD_ID, some_words(2)) };
	uint64_t seed = 1;
	for (int round = 0; round < 500; round++) {
		struct perf_attr attr = {
			.sample_type = random_next(&seed) % BIT(25),
			.read_format = PERF_FORMAT_GROUP,
			.branch_sample_type = random_next(&seed),
			.sample_regs_user = 0x11,
			.sample_id_all = 1,
		};
		assert_round_trip(&attr, &sample);
		assert_round_trip(&attr, &mapping);
	}
}

static void a_record_too_large_is_not_written(UNUSED void **state)
{
	static const uint8_t large[UINT16_MAX];
	struct kernel_record record = { .type = RECORD_REGION_BEGIN,
					.body = span_of(large, sizeof(large)) };
	AUTO_BUFFER struct buffer out = { 0 };
	assert_false(kernel_record_encode(&(struct perf_attr){ 0 }, &record, &out));
	assert_int_equal(out.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_decodes_in_the_kernels_order),
		cmocka_unit_test(every_sample_type_round_trips_and_no_prefix_decodes),
		cmocka_unit_test(a_record_too_large_is_not_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
