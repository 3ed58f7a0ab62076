/* Demangling, kernel symbols and JIT files, from text and bytes in memory. */
#include "common/base/buffer.h"
#include "common/binary/demangle/demangle.h"
#include "common/binary/elf/kallsyms.h"
#include "common/runtimes/jit_table.h"
#include "common/runtimes/jvm_counters.h"
#include "config.h"
#include "tests/unit/unit.h"

static void test_demangling(UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "main.cold", "main.cold", "main.cold" },
		{ "_Zbroken", "_Zbroken", "_Zbroken" },
		{ "_ZN2ns3sumIiEET_S1_S1_", "ns::sum<int>", "ns::sum<int>(int, int)" },
		{ "_ZNK1A3getEv.cold", "A::get.cold", "A::get() const.cold" },
		{ "_Znwm@plt", "operator new@plt", "operator new(unsigned long)@plt" },
		{ "_ZN3app22_$LT$impl$u20$a..B$GT$3run17h0123456789abcdefE.llvm.7",
		  "app::<impl a::B>::run", "app::<impl a::B>::run" },
		{ "_RNvNtCs0_3app4maps3run", "app::maps::run", "app::maps::run" },
		{ "_D3app__T6crunchTlZQkFNbNilZv", "app.crunch!(long).crunch",
		  "app.crunch!(long).crunch(long)" },
		{ "_Dmain", "D main", "D main" },
		{ "_DYNAMIC", "_DYNAMIC", "_DYNAMIC" },
		{ "camlStdlib__List__map_480", "Stdlib.List.map", "Stdlib.List.map_480" },
		{ "camlApp.$2b$2b_12", "App.++", "App.++_12" },
		{ "camlApp$add_up_12", "App.add_up", "App.add_up_12" },
		{ "caml_alloc__x", "caml_alloc__x", "caml_alloc__x" },
		{ "_Z1ai@shared@b", "a (shared with b)", "a(int) (shared with b)" },
		{ "a@shared@_Z1bi@3", "a (shared with b and 3 more)",
		  "a (shared with b(int) and 3 more)" },
#if HAVE_LLVM_DEMANGLE
		{ "_Z8by_valueITnDaLi3EEvv", "by_value<3>", "by_value<3>()" },
#endif
	};
	AUTO_ARENA struct arena storage = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(demangle(&storage, cases[i][0], DEMANGLE_SHORT), cases[i][1]);
		assert_string_equal(demangle(&storage, cases[i][0], DEMANGLE_FULL), cases[i][2]);
	}
}

/* Each parameter is a pair of the one before, so the whole would be terabytes long. */
static void test_demangling_bomb_stays_mangled(UNUSED void **state)
{
	AUTO_ARENA struct arena storage = { 0 };
	const char *name = "_Z1f1PIiiE";
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
		name = arena_printf(&storage, "%sS_IS%c_S%c_E", name, *id, *id);
	assert_ptr_equal(demangle(&storage, name, DEMANGLE_FULL), name);

	/* The same behind a template parameter that only LLVM's demangler reads. */
	name = "_Z1fITnDaLi3EEv1PIiiE";
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
		name = arena_printf(&storage, "%sS0_IS%c_S%c_E", name, *id, *id);
	assert_ptr_equal(demangle(&storage, name, DEMANGLE_FULL), name);

	/* In D, each parameter is a map from the one before to the same. */
	name = "_D1a1fFHiiHQeQg";
	for (int i = 0; i < 60; i++)
		name = arena_printf(&storage, "%sHQgQi", name);
	name = arena_printf(&storage, "%sZv", name);
	assert_ptr_equal(demangle(&storage, name, DEMANGLE_FULL), name);
}

static void assert_kernel_name(struct kallsyms *kallsyms, uint64_t runtime_addr, const char *name,
			       const char *module)
{
	struct kallsyms_symbol found;
	assert_ok(kallsyms_find(kallsyms, runtime_addr, &found));
	assert_string_equal(found.symbol.name ?: "none", name);
	assert_string_equal(found.module, module);
}

static void test_kernel_symbols(UNUSED void **state)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	assert_ok(kallsyms_parse(span_of_string("0000000000001000 A per_cpu_thing\n"
						"ffff1000 T _stext\n"
						"ffff1000 t start\n"
						"ffff1100 t __do_sys_getpid\n"
						"ffff1100 T __ia32_sys_getpid\n"
						"ffff1100 T __x64_sys_getpid\n"
						"ffff1200 T _etext\n"
						"not a line\n"
						"ffff9000 t other\t[xfs]\n"
						"ffff5100 t second\t[ext4]\n"
						"ffff5000 t first\t[ext4]"),
				 &kallsyms));
	assert_kernel_name(kallsyms, 0x1000, "none", "");
	assert_kernel_name(kallsyms, 0xffff10ff, "start", "");
	assert_kernel_name(kallsyms, 0xffff1100, "__x64_sys_getpid", "");
	assert_kernel_name(kallsyms, 0xffff1204, "none", "");
	assert_kernel_name(kallsyms, 0xffff50ff, "first", "ext4");
	assert_kernel_name(kallsyms, 0xffff5100, "second", "ext4");
	assert_kernel_name(kallsyms, 0xffff8000, "none", "");
}

static void test_hidden_kernel_symbols(UNUSED void **state)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	assert_ok(kallsyms_parse(span_of_string("00000000 T a\n00000000 T b\n"), &kallsyms));
	struct kallsyms_symbol found;
	assert_error(kallsyms_find(kallsyms, 0xffff1000, &found), "kptr_restrict");
}

/* Feeds a file to a parser `step` bytes at a time, as if it were growing. */
static void parse_growing(struct jit_table *table, jit_parser *parser, struct span file,
			  size_t step)
{
	size_t used = 0;
	for (size_t size = 0; size < file.size;) {
		size = MIN(size + step, file.size);
		size_t more;
		assert_ok(parser(table, span_of(file.data + used, size - used), 0, &more));
		used += more;
	}
	assert_int_equal(used, file.size);
}

static const char *jit_name(const struct jit_table *table, uint64_t runtime_addr, uint64_t time_ns)
{
	const struct jit_code *code = jit_table_find(table, runtime_addr, time_ns);
	return code ? code->name : "none";
}

static void test_perf_map(UNUSED void **state)
{
	const char *map = "1000 20 JS:*old a.js:1\n\nrubbish\n2000 0 empty\n"
			  "0x1ff0 0x2000 across pages\r\n1010 8 new\nfffffffffffffff0 20 wraps\n";
	for (size_t step = 1; step < 100; step += 7) {
		AUTO(jit_table_deinit) struct jit_table table = { 0 };
		parse_growing(&table, jit_table_parse_map, span_of_string(map), step);
		assert_int_equal(table.codes.count, 3);
		assert_string_equal(jit_name(&table, 0x101f, 1), "JS:*old a.js:1");
		assert_string_equal(jit_name(&table, 0x1010, 1), "new");
		assert_string_equal(jit_name(&table, 0x1020, 1), "none");
		assert_string_equal(jit_name(&table, 0x3fef, 1), "across pages");
	}
}

/* A load record if there is a name, and else a move from `old_addr`. */
static void put_record(struct buffer *dump, uint64_t time_ns, uint64_t old_addr,
		       uint64_t runtime_addr, const char *name)
{
	buffer_put_u32(dump, name ? 0 : 1);
	buffer_put_u32(dump, 56 + (name ? strlen(name) + 1 : 8));
	buffer_put_u64(dump, time_ns);
	buffer_put_zeros(dump, 16);
	if (!name)
		buffer_put_u64(dump, old_addr);
	buffer_put_u64(dump, runtime_addr);
	buffer_put_u64(dump, 0x40);
	buffer_put_u64(dump, 0);
	if (name)
		buffer_put(dump, name, strlen(name) + 1);
}

static void put_dump(struct buffer *dump)
{
	buffer_put_text(dump, "DTiJ");
	buffer_put_u32(dump, 1);
	buffer_put_u32(dump, 40);
	buffer_put_zeros(dump, 28);
	put_record(dump, 100, 0, 0x1000, "first");
	put_record(dump, 200, 0x1000, 0x5000, NULL);
	put_record(dump, 300, 0, 0x1000, "second");
}

static void test_jitdump(UNUSED void **state)
{
	AUTO_BUFFER struct buffer dump = { 0 };
	put_dump(&dump);
	for (size_t step = 1; step < 300; step += 13) {
		AUTO(jit_table_deinit) struct jit_table table = { 0 };
		parse_growing(&table, jit_table_parse_dump, buffer_span(&dump), step);
		assert_string_equal(jit_name(&table, 0x1008, 299), "first");
		assert_string_equal(jit_name(&table, 0x1008, 300), "second");
		assert_string_equal(jit_name(&table, 0x5008, 400), "first");
	}
}

static void test_damaged_jitdump(UNUSED void **state)
{
	uint64_t seed = 7;
	size_t refused = 0;
	for (int round = 0; round < 2000; round++) {
		AUTO_BUFFER struct buffer dump = { 0 };
		put_dump(&dump);
		dump.data[random_next(&seed) % dump.size] = random_next(&seed);
		AUTO(jit_table_deinit) struct jit_table table = { 0 };
		size_t used;
		refused +=
			error_discard(jit_table_parse_dump(&table, buffer_span(&dump), 0, &used));
		assert_true(used <= dump.size);
	}
	assert_true(refused > 0);
}

/* The first `count` of a JVM's counters, in the order in which it publishes them. */
static enum jvm_readiness judge_starting_jvm(uint32_t count, const char *version)
{
	const char *counters[][2] = { { "sun.rt.jvmCapabilities", "1" },
				      { "sun.rt.vmInitDoneTime", "nonzero" },
				      { "java.property.java.vm.specification.version", version } };
	struct {
		uint32_t magic, unused[5], first_entry, entry_count;
		struct entry {
			uint32_t size, name_offset, unused[2], value_offset;
			char name[44], value[8];
		} entries[ARRAY_SIZE(counters)];
	} file = { .magic = 0xc0c0feca, .entry_count = count };
	file.first_entry = offsetof(typeof(file), entries);
	for (uint32_t i = 0; i < count; i++) {
		struct entry *entry = &file.entries[i];
		entry->size = sizeof(*entry);
		entry->name_offset = offsetof(struct entry, name);
		entry->value_offset = offsetof(struct entry, value);
		snprintf(entry->name, sizeof(entry->name), "%s", counters[i][0]);
		snprintf(entry->value, sizeof(entry->value), "%s", counters[i][1]);
	}
	return jvm_counters_judge(span_of(&file, sizeof(file)));
}

static void test_a_jvm_is_not_given_up_while_it_starts(UNUSED void **state)
{
	for (uint32_t count = 0; count < 3; count++)
		assert_int_equal(judge_starting_jvm(count, "17"), JVM_STARTING);
	assert_int_equal(judge_starting_jvm(3, ""), JVM_STARTING);
	assert_int_equal(judge_starting_jvm(3, "17"), JVM_READY);
	assert_int_equal(judge_starting_jvm(3, "11"), JVM_UNABLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_demangling_bomb_stays_mangled),
		cmocka_unit_test(test_kernel_symbols),
		cmocka_unit_test(test_hidden_kernel_symbols),
		cmocka_unit_test(test_perf_map),
		cmocka_unit_test(test_jitdump),
		cmocka_unit_test(test_damaged_jitdump),
		cmocka_unit_test(test_a_jvm_is_not_given_up_while_it_starts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
