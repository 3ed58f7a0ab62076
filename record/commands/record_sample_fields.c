#include "record/commands/record_sample_fields.h"

#include "common/base/arch.h"
#include "common/base/perf_abi.h"
#include "common/base/text.h"

static struct error *add_bits(void *field, uint64_t bits)
{
	*(uint64_t *)field |= bits;
	return NULL;
}

struct error *want_data(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
}

struct error *want_weight(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_WEIGHT);
}

struct error *want_physical_address(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR);
}

struct error *want_data_page_size(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE);
}

struct error *want_code_page_size(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_CODE_PAGE_SIZE);
}

struct error *want_transaction(void *field, UNUSED const char *value)
{
	return add_bits(field, PERF_SAMPLE_TRANSACTION);
}

/* Each word of a list sets the bit whose number is its place in `names`. */
static struct error *parse_bit_names(const char *list, const char *const *names, const char *what,
				     uint64_t *bits)
{
	AUTO_FREE char *copy = strdup(list);
	TRY_ALLOC(copy);
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		int bit;
		TRY(text_choose(word, names, what, &bit));
		*bits |= BIT(bit);
	}
	return NULL;
}

struct error *parse_branch_filter(void *field, const char *value)
{
	static const char *const names[] = {
		"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter", NULL,
	};
	const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |
			       PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
			       PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |
			       PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP |
			       PERF_SAMPLE_BRANCH_CALL;
	uint64_t bits = 0;
	TRY(parse_bit_names(value ?: "any", names, "kind of branch", &bits));
	return add_bits(field, bits & kinds ? bits : bits | PERF_SAMPLE_BRANCH_ANY);
}

struct error *parse_registers(void *field, const char *value)
{
	static const char *const x86_names[] = {
		"ax",	 "bx",	"cx",  "dx",  "si",  "di",  "bp", "sp", "ip",
		"flags", "cs",	"ss",  "ds",  "es",  "fs",  "gs", "r8", "r9",
		"r10",	 "r11", "r12", "r13", "r14", "r15", NULL,
	};
	static const char *const arm_names[] = {
		"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10", "x11",
		"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
		"x24", "x25", "x26", "x27", "x28", "x29", "lr",	 "sp",	"pc",  NULL,
	};
	bool is_x86 = host_is(ARCH_X86_64);
	if (!is_x86 && !host_is(ARCH_ARM64))
		return error_usage("pmrec knows the registers of x86-64 and arm64 only");
	/* A 64-bit kernel does not sample ds, es, fs and gs. */
	uint64_t available = is_x86 ? 0xff0fff : BIT(33) - 1;
	uint64_t mask = value ? 0 : available;
	if (value)
		TRY(parse_bit_names(value, is_x86 ? x86_names : arm_names, "register", &mask));
	if (mask & ~available)
		return error_usage("the kernel cannot sample ds, es, fs or gs");
	return add_bits(field, mask);
}
