/* Reading what users type, and keeping what they named as text in every output. */
#include "tests/unit/unit.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/cli/csv.h"
#include "common/cli/digits.h"
#include "common/cli/escape.h"
#include "common/cli/json.h"
#include "common/cli/name_fold.h"
#include "common/cli/options.h"
#include "common/cli/table.h"

struct capture {
	FILE *out;
	char *text;
	size_t size;
};

static FILE *capture_start(struct capture *capture)
{
	assert_non_null(capture->out = open_memstream(&capture->text, &capture->size));
	return capture->out;
}

static void assert_captured(struct capture *capture, const char *expected)
{
	assert_int_equal(fclose(capture->out), 0);
	assert_string_equal(capture->text, expected);
	free(capture->text);
}

static void quantities_take_units_and_refuse_the_rest(UNUSED void **state)
{
	uint64_t value;
	assert_true(text_to_size("1.5k", &value) && value == 1536);
	assert_true(text_to_duration("2.5", NS_PER_SECOND, &value) && value == 2500 * NS_PER_MS);
	assert_true(text_to_u64("010", &value) && value == 10);
	const char *wrong[] = { "", "-1", "1x", "nan", "1e30", "99999999999999999999" };
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(text_to_u64(wrong[i], &value) || text_to_size(wrong[i], &value));
	assert_string_equal(text_of_count(1234567).text, "1,234,567");
	assert_string_equal(text_of_size(1536).text, "1.50 KiB");

	AUTO_VECTOR u32_vector cpus = { 0 };
	assert_ok(text_to_ranges("0-2, 8\n", 100, &cpus));
	assert_memory_equal(cpus.items, ((uint32_t[]){ 0, 1, 2, 8 }), 4 * sizeof(uint32_t));
	assert_error(text_to_ranges("3-1", 100, &cpus), "not a list");
	assert_error(text_to_ranges("0-4000000000", 100, &cpus), "limit");
}

static void terminal_text_spells_out_what_could_act(UNUSED void **state)
{
	AUTO_BUFFER struct buffer out = { 0 };
	escape_text(&out, "a;\033[2J\xc2\x9b\xff\xc3\xa9\xed\xa0\x80", ";");
	assert_string_equal(buffer_text(&out),
			    "a\\x3b\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9\\xed\\xa0\\x80");
}

static void csv_text_is_quoted_and_is_no_formula(UNUSED void **state)
{
	struct capture capture;
	struct csv_writer csv = { .out = capture_start(&capture) };
	const char *fields[] = { "f<a,\"b\">", "=1+1", "-1", "two\nlines" };
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		csv_put_text(&csv, fields[i]);
	csv_end_row(&csv);
	assert_captured(&capture, "\"f<a,\"\"b\"\">\",'=1+1,-1,two\\x0alines\n");
}

static void json_is_valid_even_inside_a_script(UNUSED void **state)
{
	struct capture capture;
	struct json_writer json = { .out = capture_start(&capture), .for_html = true };
	json_begin_array(&json, NULL);
	json_put_string(&json, NULL, "</script>\"\n\xff");
	json_put_double(&json, NULL, __builtin_nan(""));
	json_end_array(&json);
	assert_captured(&capture, "[\"\\u003c/script\\u003e\\\"\\u000a\\\\xff\",null]\n");
}

static void a_table_cuts_flexible_columns_to_the_terminal(UNUSED void **state)
{
	struct capture capture;
	struct terminal terminal = { .out = capture_start(&capture), .width = 16 };
	AUTO_TABLE struct table table = { 0 };
	table_add_column(&table, "name", TABLE_FLEXIBLE);
	table_add_column(&table, "n", TABLE_RIGHT);
	table_add_cell(&table, STYLE_RED, "a_very_long_function");
	table_add_cell(&table, STYLE_PLAIN, "%d", 100);
	assert_ok(table_print(&table, &terminal));
	assert_captured(&capture, "name           n\na_very_lo..  100\n");
}

struct settings {
	bool quiet;
	uint64_t count;
};

static struct error *parse(const char *arguments, struct settings *settings, size_t *operand_count)
{
	static const struct option_spec specs[] = {
		{ 'q', "quiet", NULL, "", OPTION_AT(FLAG, struct settings, quiet) },
		{ 'c', "count", "N", "", OPTION_AT(NUMBER, struct settings, count) },
		{ 0 },
	};
	struct command_line line = { .name = "test",
				     .groups = &(struct option_group){ "", specs, settings },
				     .group_count = 1,
				     .operands_are_command = true };
	AUTO_FREE char *copy = strdup(arguments);
	char *argv[8] = { 0 };
	int argc = 1;
	for (char *rest = copy; rest;)
		argv[argc++] = strsep(&rest, " ");
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	*operand_count = operands.count;
	return NULL;
}

static void options_end_where_the_command_starts(UNUSED void **state)
{
	struct settings settings = { 0 };
	size_t count = 0;
	assert_ok(parse("-qc5 app --count=9", &settings, &count));
	assert_true(settings.quiet && settings.count == 5 && count == 2);
	assert_error(parse("--cuont 5", &settings, &count), "did you mean '--count'?");
	assert_error(parse("--count", &settings, &count), "needs a value");
	assert_error(parse("--count=0", &settings, &count), "from 1 up");
}

static void digits_are_those_of_printf(UNUSED void **state)
{
	AUTO_BUFFER struct buffer ours = { 0 };
	AUTO_BUFFER struct buffer theirs = { 0 };
	uint64_t power = 1;
	for (int round = 0; round < 20 * 25; round++) {
		int width = round % 25;
		const uint64_t values[] = { power - 1, power, -power, BIT(63),
					    UINT64_MAX >> width };
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			uint64_t value = values[i];
			buffer_put_decimal(&ours, value, width, ' ');
			buffer_put_hex(&ours, value, width, '0');
			buffer_put_signed(&ours, (int64_t)value, width, ' ');
			buffer_put_signed(&ours, (int64_t)value, width, '0');
			buffer_printf(&theirs, "%*" PRIu64 "%0*" PRIx64 "%*" PRId64 "%0*" PRId64,
				      width, value, width, value, width, (int64_t)value, width,
				      (int64_t)value);
		}
		power *= width == 24 ? 10 : 1;
	}
	assert_string_equal(buffer_text(&ours), buffer_text(&theirs));
}

static void folding_knows_brackets_from_operators(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "std::map<int, std::pair<int, long> >::find", "std::map<..>::find" },
		{ "Set<Key<long> >::operator<<", "Set<..>::operator<<" },
		{ "operator< <std::string>", "operator< <..>" },
		{ "Ptr<Node<long> >::operator->", "Ptr<..>::operator->" },
		{ "Box<long>::operator()<long, int>(long, int)", "Box<..>::operator()<..>(..)" },
		{ "Box<long>::operator><long>", "Box<..>::operator><..>" },
		{ "cooperator<long>::run", "cooperator<..>::run" },
		{ "When<(1>2), (3<4)>::run", "When<..>::run" },
		{ "(anonymous namespace)::Pool<long>::get (inlined)",
		  "(anonymous namespace)::Pool<..>::get (inlined)" },
		{ "run(long)::{lambda(long)#1}::operator()",
		  "run(..)::{lambda(..)#1}::operator()" },
		{ "<Vec<fn() -> u8> as Drop>::drop", "<Vec<..> as Drop>::drop" },
		{ "ptr::<impl Foo>::read::<u128>", "ptr::<impl Foo>::read::<..>" },
		{ "main.(*Tree[go.shape.int]).Insert", "main.(*Tree[..]).Insert" },
		{ "Outer.run.<locals>.inner", "Outer.run.<locals>.inner" },
		{ "never<closed(at all", "never<closed(at all" },
		{ ">>)]", ">>)]" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUFFER struct buffer folded = { 0 };
		name_fold(&folded, cases[i][0], 0, "..");
		assert_string_equal(buffer_text(&folded), cases[i][1]);
	}
}

static void a_name_keeps_its_method_at_any_width(UNUSED void **state)
{
	const char *name =
		"std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > "
		">::push_back";
	for (size_t width = 0; width <= strlen(name); width++) {
		AUTO_BUFFER struct buffer fitted = { 0 };
		size_t used = name_fit(&fitted, name, width);
		const char *text = buffer_text(&fitted);
		assert_true(used <= width && used == strlen(text));
		assert_true(width < strlen("..push_back") || text_ends_with(text, "push_back"));
		if (width == 40)
			assert_string_equal(text, "std::vector<std::pair..>::push_back");
		if (width == 25)
			assert_string_equal(text, "..::vector<..>::push_back");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digits_are_those_of_printf),
		cmocka_unit_test(quantities_take_units_and_refuse_the_rest),
		cmocka_unit_test(terminal_text_spells_out_what_could_act),
		cmocka_unit_test(csv_text_is_quoted_and_is_no_formula),
		cmocka_unit_test(json_is_valid_even_inside_a_script),
		cmocka_unit_test(a_table_cuts_flexible_columns_to_the_terminal),
		cmocka_unit_test(folding_knows_brackets_from_operators),
		cmocka_unit_test(a_name_keeps_its_method_at_any_width),
		cmocka_unit_test(options_end_where_the_command_starts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
