#include "record/grammar/resolver.h"
#include "record/names/vendor.h"
#include "record/opening/feature.h"
#include "record/sysinfo/bench.h"
#include "tests/unit/unit.h"

static void fields_hold_what_fits_and_touch_nothing_else(UNUSED void **state)
{
	uint64_t seed = 1;
	for (int round = 0; round < 1000; round++) {
		const struct pmu_format format = { "", round % CONFIG_WORDS, random_next(&seed) };
		uint64_t before = random_next(&seed), limit = pmu_format_limit(&format);
		struct perf_attr attr = { 0 };
		uint64_t *word = attr_config_word(&attr, format.word);
		*word = before;
		uint64_t value = random_next(&seed) & limit;
		assert_true(pmu_format_set(&format, value, &attr));
		assert_false(pmu_format_set(&format, limit + 1, &attr));
		assert_int_equal(pmu_format_get(&format, &attr), value);
		assert_int_equal(*word & ~format.mask, before & ~format.mask);
	}
}

static void the_encoded_spelling_reads_back_exactly(UNUSED void **state)
{
	AUTO_EVENT_LIST struct event_list list = { 0 };
	assert_ok(event_list_parse_core(
		&list,
		"cycles:kppD,mem:0x1000/8:w,faults:GI,"
		"cpu/config=1,config1=2,config2=3,config3=4,config4=5,name='%41 \"a\",/{\n'/u"));
	vector_for_each(item, &list.events) {
		AUTO_BUFFER struct buffer text = { 0 };
		event_spell_encoded(*item, &text);
		assert_null(strpbrk(buffer_text(&text), " \n{"));
		AUTO_EVENT_LIST struct event_list copy = { 0 };
		assert_ok(event_list_parse_core(&copy, buffer_text(&text)));
		assert_int_equal(copy.events.count, 1);
		assert_string_equal(copy.events.items[0]->typed, (*item)->typed);
		assert_memory_equal(&copy.events.items[0]->attr, &(*item)->attr,
				    sizeof(struct perf_attr));
	}
	assert_error(event_list_parse_core(&list, "attr/type=1,flags=1/"), "does not know");
}

static void a_mistake_leaves_the_list_as_it_was(UNUSED void **state)
{
	AUTO_EVENT_LIST struct event_list list = { 0 };
	assert_ok(event_list_parse_core(&list, "{faults,cs}"));
	assert_error(event_list_parse_core(&list, "dummy,{faults,nonsense}"), "unknown event");
	assert_ok(event_list_parse_core(&list, "dummy"));
	assert_int_equal(list.events.count, 3);
	assert_int_equal(event_list_group_size(&list, 0), 2);
	assert_int_equal(list.events.items[2]->spelling, 2);
}

static void random_text_gives_whole_groups_or_an_error(UNUSED void **state)
{
	static const char *const pieces[] = {
		"cpu",	"cycles", "faults", "r3c",   "hardware:", "mem:",
		"attr", "event",  "name",   "flags", "period",	  "ratio-to-prev",
		"0x1",	"8",	  "u",	    "p",     "/",	  "/",
		",",	",",	  "=",	    ":",     ".",	  "{",
		"}",	"'",	  " ",	    "?",     "*",
	};
	AUTO_EVENT_LIST struct event_list list = { 0 };
	uint64_t seed = 2;
	size_t accepted = 0;
	for (int round = 0; round < 5000; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		for (uint64_t count = random_next(&seed) % 8; count > 0; count--)
			buffer_put_text(&text, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
		list.events.count = 0;
		bool failed = error_discard(event_list_parse_core(&list, buffer_text(&text)));
		assert_int_equal(list.events.count == 0, failed);
		assert_true(failed || event_is_leader(list.events.items[0]));
		accepted += !failed;
	}
	assert_true(accepted > 50);
}

static bool cpuid_matches(const char *pattern, const char *cpuid)
{
	bool matches;
	assert_null(cpuid_match(pattern, cpuid, &matches));
	return matches;
}

static void mapfile_patterns_match_whole_fields(UNUSED void **state)
{
	assert_true(cpuid_matches("GenuineIntel-6-(4E|5E)", "GenuineIntel-6-5E-3"));
	assert_true(cpuid_matches("GenuineIntel-6-55-[0-4]", "GenuineIntel-6-55-4"));
	assert_false(cpuid_matches("GenuineIntel-6-55-[0-4]", "GenuineIntel-6-55-7"));
	assert_false(cpuid_matches("GenuineIntel-6-5", "GenuineIntel-6-55-4"));
	assert_false(cpuid_matches("(", ""));
	assert_true(cpuid_matches("0x00000000410fd0c0", "0x00000000413fd0c1"));
	assert_false(cpuid_matches("0x00000000410fd0c0", "0x00000000410fd0d0"));
}

static void features_come_off_and_go_back_on(UNUSED void **state)
{
	const struct perf_attr attr = { .config = 7,
					.config1 = 3,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_AUX,
					.aux_sample_size = 64,
					.inherit = 1,
					.precise_ip = 2,
					.exclude_kernel = 1 };
	struct perf_attr bare = attr_without_features(&attr);
	assert_memory_equal(&bare, (&(struct perf_attr){ .config = 7, .exclude_kernel = 1 }),
			    sizeof(bare));
	attr_add(&bare, &attr_feature_find("inherit")->bits);
	assert_true(bare.inherit);
}

static void skid_counts_instructions_after_the_branch(UNUSED void **state)
{
	const struct skid_loop loop = { .top = 1000, .branch = 1400, .instruction_size = 4 };
	struct trial_samples samples = { .count = 7,
					 .addresses = { 1400, 1000, 1008, 1008, 1036, 999, 1404 } };
	struct skid skid = skid_from_samples(&samples, &loop);
	assert_int_equal(skid.samples, 5);
	assert_int_equal(skid.on_the_branch, 1);
	assert_int_equal(skid.median, 3);
	assert_int_equal(skid.percentile_90, 10);
	samples.count = 0;
	assert_int_equal(skid_from_samples(&samples, &loop).answer.support, SUPPORT_UNTESTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_hold_what_fits_and_touch_nothing_else),
		cmocka_unit_test(the_encoded_spelling_reads_back_exactly),
		cmocka_unit_test(a_mistake_leaves_the_list_as_it_was),
		cmocka_unit_test(random_text_gives_whole_groups_or_an_error),
		cmocka_unit_test(mapfile_patterns_match_whole_fields),
		cmocka_unit_test(features_come_off_and_go_back_on),
		cmocka_unit_test(skid_counts_instructions_after_the_branch),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
