/*
 * Unwinds this very process from snapshots like the kernel's, and compares the frames with those
 * of the C library's backtrace().
 */
#include <dwarf.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "common/binary/elf/section.h"
#include "common/binary/unwind/expression.h"
#include "common/binary/unwind/frame_rule.h"
#include "common/binary/unwind/plain_rule.h"
#include "common/binary/unwind/unwinder.h"
#include "tests/unit/unit.h"

#define MAX_MODULES 32
#define MAX_DEPTH 128
#define NOINLINE __attribute__((noinline))

struct module {
	struct binary *binary;
	struct cfi *cfi;
	uint64_t load_bias;
};

static struct {
	struct module modules[MAX_MODULES];
	size_t module_count;
	struct unwinder *unwinder;

	uint64_t registers[MACHINE_MAX_REGISTERS];
	uint8_t stack[256 * KIB];
	size_t stack_size;
	void *expected[MAX_DEPTH];
	int expected_count;
} fixture;

static int add_module(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
	struct module *module = &fixture.modules[fixture.module_count++];
	module->load_bias = info->dlpi_addr;
	if (strstr(info->dlpi_name, "vdso"))
		assert_ok(binary_open_own_vdso(&module->binary));
	else
		assert_ok(binary_open(info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe",
				      &module->binary));
	assert_ok(cfi_create(module->binary, NULL, &module->cfi));
	return fixture.module_count == MAX_MODULES;
}

static int set_up(UNUSED void **state)
{
	dl_iterate_phdr(add_module, NULL);
	assert_ok(unwinder_create(&fixture.unwinder));
	return 0;
}

static int tear_down(UNUSED void **state)
{
	for (size_t i = 0; i < fixture.module_count; i++) {
		cfi_destroy(fixture.modules[i].cfi);
		binary_destroy(fixture.modules[i].binary);
	}
	unwinder_destroy(fixture.unwinder);
	return 0;
}

static bool locate(UNUSED void *context, uint64_t runtime_addr, struct unwind_code *ret)
{
	for (struct module *module = fixture.modules;
	     module < fixture.modules + fixture.module_count; module++) {
		ret->cfi = module->cfi;
		if (binary_vaddr_to_offset(module->binary, runtime_addr - module->load_bias,
					   &ret->file_offset))
			return true;
	}
	return false;
}

/* Puts the registers in perf's order, and returns the stack pointer. */
static uint64_t store_registers(const mcontext_t *context)
{
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		fixture.registers[i] = context->gregs[order[i]];
	return context->gregs[REG_RSP];
#else
	memcpy(fixture.registers, context->regs, sizeof(context->regs));
	fixture.registers[31] = context->sp;
	fixture.registers[32] = context->pc;
	return context->sp;
#endif
}

NOINLINE __attribute__((no_sanitize("address"))) static void take_snapshot(UNUSED int signal)
{
	fixture.expected_count = backtrace(fixture.expected, MAX_DEPTH);
	ucontext_t context;
	getcontext(&context);
	uint64_t stack_pointer = store_registers(&context.uc_mcontext);
	/* The auxiliary vector's random bytes are above every frame. */
	fixture.stack_size = MIN(getauxval(AT_RANDOM) - stack_pointer, sizeof(fixture.stack));
	for (size_t i = 0; i < fixture.stack_size; i++)
		fixture.stack[i] = ((volatile uint8_t *)stack_pointer)[i];
}

static struct unwind_result walk(size_t stack_size, size_t max_frames)
{
	struct unwind_input input = {
		.arch = ARCH_HOST,
		.register_mask = unwind_register_mask(ARCH_HOST),
		.registers = span_of(fixture.registers, sizeof(fixture.registers)),
		.stack = span_of(fixture.stack, stack_size),
		.locate = locate,
		.max_frames = max_frames,
	};
	struct unwind_result result;
	unwinder_walk(fixture.unwinder, &input, &result);
	return result;
}

/* The innermost frames differ, so the two are compared from the outermost. */
static void assert_matches_backtrace(struct unwind_result result, size_t least_depth)
{
	assert_int_equal(result.end, UNWIND_COMPLETE);
	assert_in_range(result.count, least_depth, fixture.expected_count);
	for (size_t i = 1; i < result.count; i++)
		assert_int_equal(result.frames[result.count - i].runtime_addr,
				 (uintptr_t)fixture.expected[fixture.expected_count - i]);
}

/* An over-aligned local beside alloca() makes gcc describe the frame with expressions. */
NOINLINE static void descend(int depth)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *dynamic = __builtin_alloca(depth + 1);
	aligned[0] = dynamic[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		take_snapshot(0);
	aligned[1] = aligned[0];
}

static void test_frames_are_those_of_backtrace(UNUSED void **state)
{
	descend(10);
	assert_matches_backtrace(walk(fixture.stack_size, 0), 14);
	/* Now from the cache. */
	assert_matches_backtrace(walk(fixture.stack_size, 0), 14);
}

static void test_walk_passes_a_signal_frame(UNUSED void **state)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = take_snapshot }, NULL);
	raise(SIGUSR1);
	struct unwind_result result = walk(fixture.stack_size, 0);
	assert_matches_backtrace(result, 6);
	size_t interrupted = 0;
	for (size_t i = 0; i < result.count; i++)
		interrupted += result.frames[i].interrupted;
	/* The snapshot's own frame, the trampoline, and the code that the signal stopped. */
	assert_int_equal(interrupted, 3);
}

static void test_short_snapshot_is_never_complete(UNUSED void **state)
{
	descend(10);
	size_t whole = walk(fixture.stack_size, 0).count, cut = 0;
	for (size_t size = 0; size < fixture.stack_size; size += 8) {
		struct unwind_result result = walk(size, 0);
		assert_int_equal(result.end == UNWIND_COMPLETE, result.count == whole);
		cut += result.end == UNWIND_SNAPSHOT_TOO_SMALL;
	}
	assert_true(cut > 100);
	assert_int_equal(walk(fixture.stack_size, 3).end, UNWIND_TOO_DEEP);
}

static void test_damaged_snapshots_end(UNUSED void **state)
{
	uint64_t seed = 1;
	size_t incomplete = 0;
	for (int round = 0; round < 300; round++) {
		descend(4);
		uint64_t *words = (uint64_t *)fixture.stack;
		for (int i = 0; i < 200; i++)
			words[random_next(&seed) % 1000] =
				words[random_next(&seed) % 1000] + round % 3;
		incomplete += walk(fixture.stack_size, 0).end != UNWIND_COMPLETE;
	}
	assert_true(incomplete > 0);
}

static void test_expressions(UNUSED void **state)
{
	struct frame_state frame = { .machine = &machine_x86_64 };
	frame_set(&frame, 7, 0x1000);
	/* The frame address in a PLT, which grows by a word once a stub has pushed its index. */
	const Dwarf_Op plt[] = {
		{ DW_OP_breg7, .number = 8 }, { .atom = DW_OP_breg16 }, { .atom = DW_OP_lit15 },
		{ .atom = DW_OP_and },	      { .atom = DW_OP_lit11 },	{ .atom = DW_OP_ge },
		{ .atom = DW_OP_lit3 },	      { .atom = DW_OP_shl },	{ .atom = DW_OP_plus },
	};
	uint64_t value;
	assert_false(expression_evaluate(plt, ARRAY_SIZE(plt), &frame, 0, &value));
	frame_set(&frame, 16, 0x402b);
	assert_true(expression_evaluate(plt, ARRAY_SIZE(plt), &frame, 0, &value));
	assert_int_equal(value, 0x1010);

	const Dwarf_Op endless = { DW_OP_skip, .number = -3 }, underflow = { .atom = DW_OP_plus };
	assert_false(expression_evaluate(&endless, 1, &frame, 0, &value));
	assert_false(expression_evaluate(&underflow, 1, &frame, 0, &value));
}

static struct eh_frame load_section(const struct binary *binary, const char *name,
				    struct arena *storage)
{
	const struct section *section = binary_section(binary, name);
	struct eh_frame loaded = { .elf_vaddr = section ? section->elf_vaddr : 0,
				   .is_64_bit = binary->is_64_bit };
	if (section)
		assert_ok(section_load(binary, section, storage, &loaded.bytes));
	return loaded;
}

/* Returns whether the rule at the address is a plain one. */
static bool check_plain_rule(Dwarf_CFI *theirs, const struct eh_function *function,
			     const struct machine *machine, uint64_t elf_vaddr)
{
	struct rule plain, expected;
	if (!plain_rule_find(function, machine, elf_vaddr, &plain))
		return false;
	AUTO_FREE Dwarf_Frame *row = NULL;
	assert_int_equal(dwarf_cfi_addrframe(theirs, elf_vaddr, &row), 0);
	frame_rule_compact(row, machine, &expected);
	assert_int_equal(plain.kind, expected.kind);
	assert_int_equal(plain.base_register, expected.base_register);
	assert_int_equal(plain.frame_offset, expected.frame_offset);
	assert_memory_equal(plain.slots, expected.slots, sizeof(plain.slots));
	return true;
}

static void check_plain_rules(const struct binary *binary, size_t *tried, size_t *plain)
{
	const struct machine *machine = binary->arch == ARCH_ARM64    ? &machine_arm64
					: binary->arch == ARCH_X86_64 ? &machine_x86_64
								      : &machine_x86_32;
	AUTO_ARENA struct arena storage = { 0 };
	struct eh_frame entries = load_section(binary, ".eh_frame", &storage);
	struct eh_frame index = load_section(binary, ".eh_frame_hdr", &storage);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);
	for (uint64_t offset = 0; theirs && offset < entries.bytes.size;) {
		struct eh_function function, found;
		if (!eh_frame_read(&entries, &offset, &function) || !function.size)
			continue;
		uint64_t last = function.elf_vaddr + function.size - 1;
		if (index.bytes.size) {
			assert_true(eh_frame_find(&entries, &index, last, &found));
			assert_int_equal(found.elf_vaddr, function.elf_vaddr);
		}
		/* Rules change at every instruction of a prologue, and seldom after it. */
		for (uint64_t at = 0; at < function.size; at += 1 + at / 16, ++*tried)
			*plain += check_plain_rule(theirs, &function, machine,
						   function.elf_vaddr + at);
	}
	dwarf_cfi_end(theirs);
	elf_end(elf);
}

static void test_plain_rules_are_those_of_libdw(UNUSED void **state)
{
	size_t tried = 0, plain = 0;
	for (size_t i = 0; i < fixture.module_count; i++)
		check_plain_rules(fixture.modules[i].binary, &tried, &plain);
	assert_true(tried > 10000);
	assert_true(plain > tried * 9 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_frames_are_those_of_backtrace),
		cmocka_unit_test(test_walk_passes_a_signal_frame),
		cmocka_unit_test(test_short_snapshot_is_never_complete),
		cmocka_unit_test(test_damaged_snapshots_end),
		cmocka_unit_test(test_expressions),
		cmocka_unit_test(test_plain_rules_are_those_of_libdw),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
