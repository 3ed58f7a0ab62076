/* The lists of names that others write: perf-PID.map, jitdump and kallsyms. */
#include "common/base/cursor.h"
#include "common/binary/elf/kallsyms.h"
#include "common/runtimes/jit_records.h"
#include "common/runtimes/jvm_counters.h"
#include "tests/fuzz/target.h"

/* Parses the input as a file that grows by `step` bytes at a time. */
static void parse_growing(struct jit_table *table, jit_parser *parse, struct span input,
			  size_t step)
{
	for (size_t start = 0, end = 0; end < input.size;) {
		end = MIN(end + step, input.size);
		size_t used;
		if (error_discard(parse(table, span_of(input.data + start, end - start), 1, &used)))
			return;
		REQUIRE(used <= end - start);
		start += used;
	}
}

static struct span bytes_of(struct span input, struct jit_record record)
{
	REQUIRE(record.position + (uint64_t)record.size <= input.size);
	return span_of(input.data + record.position, record.size);
}

static void check_records(const struct jit_table *table, const struct jit_code *code,
			  struct span input)
{
	AUTO_VECTOR jit_line_vector lines = { 0 };
	struct rule rule;
	touch_bytes(bytes_of(input, code->instructions));
	REQUIRE_OK(jit_lines_parse(table, code, bytes_of(input, code->lines), &lines));
	vector_for_each(line, &lines)
		touch_bytes(line->file);
	jit_rule_find(code, bytes_of(input, code->unwinding), &machine_x86_64, code->runtime_addr,
		      &rule);
}

static void check_parser(jit_parser *parse, struct span input)
{
	AUTO(jit_table_deinit) struct jit_table whole = { 0 }, pieces = { 0 };
	parse_growing(&whole, parse, input, input.size);
	parse_growing(&pieces, parse, input, 7);
	REQUIRE(whole.codes.count == pieces.codes.count);
	vector_for_each(code, &whole.codes) {
		uint64_t last_addr = code->runtime_addr + code->size - 1;
		const struct jit_code *found = jit_table_find(&whole, last_addr, code->time_ns);
		REQUIRE(!found || last_addr - found->runtime_addr < found->size);
		touch_text(code->name);
		check_records(&whole, code, input);
	}
}

static void check_kallsyms(struct span input)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	uint64_t start = 0;
	if (error_discard(kallsyms_parse(input, &kallsyms)))
		return;
	error_discard(kallsyms_text_start(kallsyms, &start));
	for (unsigned int bit = 0; bit < 64; bit += 2) {
		struct kallsyms_symbol found;
		if (!error_discard(kallsyms_find(kallsyms, start + BIT(bit), &found)) &&
		    found.symbol.name)
			REQUIRE(start + BIT(bit) - found.symbol.offset < found.symbol.size);
	}
}

static void run_jit(struct span input)
{
	check_parser(jit_table_parse_map, input);
	check_parser(jit_table_parse_dump, input);
	check_kallsyms(input);
	jvm_counters_judge(input);
}

static void put_dump_record(struct buffer *out, uint32_t type, const uint64_t *words, size_t count,
			    const char *name)
{
	size_t name_size = name ? strlen(name) + 1 : 0;
	buffer_put_u32(out, type);
	buffer_put_u32(out, 16 + count * sizeof(*words) + name_size);
	buffer_put_u64(out, out->size);
	buffer_put(out, words, count * sizeof(*words));
	buffer_put(out, name, name_size);
}

static void make_jit_seeds(seed_vector *seeds)
{
	buffer_put_text(seed_add(seeds), "7f0000001000 40 first function\n"
					 "0x7f0000001020\t0x2000 second\r\n"
					 "7f0000005000 1");
	buffer_put_text(seed_add(seeds), "ffffffff81000000 T _text\n"
					 "ffffffff81000100 t start\n"
					 "ffffffff81001000 T _etext\n"
					 "ffffffffc1000000 t work\t[module]\n");
	struct buffer *dump = seed_add(seeds);
	buffer_put(dump, (uint32_t[10]){ 0x4a695444, 1, 40, 62 }, 40);
	put_dump_record(dump, 0, (uint64_t[]){ 1, 0x1000, 0x1000, 0x40, 1 }, 5, "loaded");
	put_dump_record(dump, 1, (uint64_t[]){ 1, 0x2000, 0x1000, 0x2000, 0x40, 1 }, 6, NULL);
	put_dump_record(dump, 0, (uint64_t[]){ 1, 0x1020, 0x1020, 0x40, 2 }, 5, "over it");
}

const struct fuzz_target jit_target = { "jit", run_jit, make_jit_seeds };
