#include <inttypes.h>

#include "report/aggregate/data_source.h"
#include "report/script/script.h"

static const char *const field_names[SCRIPT_FIELD_COUNT + 1] = {
	[SHOW_HOST] = "host",
	[SHOW_COMM] = "comm",
	[SHOW_PID] = "pid",
	[SHOW_TID] = "tid",
	[SHOW_CPU] = "cpu",
	[SHOW_TIME] = "time",
	[SHOW_PERIOD] = "period",
	[SHOW_EVENT] = "event",
	[SHOW_TRACE] = "trace",
	[SHOW_REGION] = "region",
	[SHOW_ADDR] = "addr",
	[SHOW_DATA_SRC] = "data_src",
	[SHOW_WEIGHT] = "weight",
	[SHOW_PHYS_ADDR] = "phys_addr",
	[SHOW_DATA_PAGE_SIZE] = "data_page_size",
	[SHOW_CODE_PAGE_SIZE] = "code_page_size",
	[SHOW_TRANSACTION] = "transaction",
	[SHOW_CGROUP] = "cgroup",
	[SHOW_COUNT] = "count",
	[SHOW_AUX] = "aux",
	[SHOW_IP] = "ip",
	[SHOW_SYM] = "sym",
	[SHOW_SYMOFF] = "symoff",
	[SHOW_DSO] = "dso",
	[SHOW_SRCLINE] = "srcline",
	[SHOW_UREGS] = "uregs",
	[SHOW_IREGS] = "iregs",
	[SHOW_BRSTACK] = "brstack",
	[SHOW_BRSTACKSYM] = "brstacksym",
	[SHOW_FLAGS] = "flags",
};

/* The bits of sample_type without which a field has nothing to show. */
static const uint64_t field_needs[SCRIPT_FIELD_COUNT] = {
	[SHOW_CPU] = PERF_SAMPLE_CPU,
	[SHOW_TRACE] = PERF_SAMPLE_RAW,
	[SHOW_ADDR] = PERF_SAMPLE_ADDR,
	[SHOW_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
	[SHOW_WEIGHT] = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
	[SHOW_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
	[SHOW_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
	[SHOW_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
	[SHOW_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
	[SHOW_CGROUP] = PERF_SAMPLE_CGROUP,
	[SHOW_COUNT] = PERF_SAMPLE_READ,
	[SHOW_AUX] = PERF_SAMPLE_AUX,
	[SHOW_UREGS] = PERF_SAMPLE_REGS_USER,
	[SHOW_IREGS] = PERF_SAMPLE_REGS_INTR,
	[SHOW_BRSTACK] = PERF_SAMPLE_BRANCH_STACK,
	[SHOW_BRSTACKSYM] = PERF_SAMPLE_BRANCH_STACK,
};

const char *script_field_name(enum script_field field)
{
	return field_names[field];
}

struct error *field_choice_parse(struct field_choice *choice, const char *text)
{
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		const char *word = text_trim(strsep(&rest, ","));
		bool is_change = *word == '+' || *word == '-';
		int field;
		TRY(text_choose(word + is_change, field_names, "field", &field));
		if (!is_change)
			choice->removed = UINT64_MAX;
		choice->added =
			*word == '-' ? choice->added & ~BIT(field) : choice->added | BIT(field);
		choice->removed |= BIT(field);
	}
	return NULL;
}

uint64_t field_choice_apply(const struct field_choice *choice, const struct trace *trace,
			    uint32_t event)
{
	const struct perf_attr *attr = &trace->events.items[event].attr;
	uint64_t unusual = BIT(SHOW_HOST) | BIT(SHOW_PID) | BIT(SHOW_SRCLINE) | BIT(SHOW_BRSTACK) |
			   BIT(SHOW_COUNT);
	/* These were recorded for the unwinder, not for the user. */
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		unusual |= BIT(SHOW_UREGS);
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		unusual |= BIT(SHOW_BRSTACKSYM);
	uint64_t fields = (~unusual & ~choice->removed) | choice->added;
	for (enum script_field field = 0; field < SCRIPT_FIELD_COUNT; field++) {
		if (field_needs[field] && !(attr->sample_type & field_needs[field]))
			fields &= ~BIT(field);
	}
	return fields;
}

int64_t script_next_time(struct script *script, uint64_t time_ns)
{
	struct script_clock *clock = &script->clock;
	uint64_t zero_ns = clock->recording == script->recording + 1 ? clock->zero_ns : time_ns;
	clock->recording = script->recording + 1;
	clock->zero_ns = clock->kind == TIME_SINCE_LAST ? time_ns : zero_ns;
	return (int64_t)(time_ns - zero_ns);
}

bool script_field_number(enum script_field field, const struct trace_sample *sample, uint64_t *ret)
{
	switch (field) {
	case SHOW_WEIGHT:
		/* With PERF_SAMPLE_WEIGHT_STRUCT, other latencies fill the high half. */
		*ret = (uint32_t)sample->weight;
		return true;
	case SHOW_PHYS_ADDR:
		*ret = sample->physical_addr;
		return true;
	case SHOW_DATA_PAGE_SIZE:
		*ret = sample->data_page_size;
		return true;
	case SHOW_CODE_PAGE_SIZE:
		*ret = sample->code_page_size;
		return true;
	case SHOW_TRANSACTION:
		*ret = sample->transaction;
		return true;
	case SHOW_CGROUP:
		*ret = sample->cgroup;
		return true;
	case SHOW_COUNT:
		*ret = sample->count;
		return true;
	default:
		return false;
	}
}

static struct short_text register_name(enum arch arch, unsigned int number)
{
	static const char *const x86[] = { "AX", "BX",	  "CX", "DX", "SI", "DI", "BP", "SP",
					   "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS" };
	static const char *const arm64_last[] = { "lr", "sp", "pc" };
	struct short_text name;
	bool is_x86 = arch == ARCH_X86_64 || arch == ARCH_X86_32;
	if (is_x86 && number < ARRAY_SIZE(x86))
		snprintf(name.text, sizeof(name.text), "%s", x86[number]);
	else if (is_x86 && number < 24)
		snprintf(name.text, sizeof(name.text), "R%u", number - 8);
	else if (arch == ARCH_ARM64 && number < 30)
		snprintf(name.text, sizeof(name.text), "x%u", number);
	else if (arch == ARCH_ARM64 && number < 33)
		snprintf(name.text, sizeof(name.text), "%s", arm64_last[number - 30]);
	else
		snprintf(name.text, sizeof(name.text), "reg%u", number);
	return name;
}

struct register_masks user_register_masks(const struct trace_event *event)
{
	uint64_t stored = event->attr.sample_regs_user;
	return (struct register_masks){ stored, event->requested_attr.sample_regs_user ?: stored };
}

struct register_masks interrupt_register_masks(const struct trace_event *event)
{
	return (struct register_masks){ event->attr.sample_regs_intr,
					event->attr.sample_regs_intr };
}

size_t registers_unpack(enum arch arch, struct register_masks masks, struct span words,
			struct named_register *ret)
{
	size_t count = 0;
	/* The first word is the ABI. */
	size_t word = 1;
	for (uint64_t left = masks.stored; left && word < words.size / sizeof(uint64_t);
	     left &= left - 1, word++) {
		int number = __builtin_ctzll(left);
		if (masks.wanted >> number & 1)
			ret[count++] = (struct named_register){ register_name(arch, number),
								span_u64_at(words, word) };
	}
	return count;
}

void script_put_hex(struct span bytes, struct buffer *out)
{
	for (size_t i = 0; i < bytes.size; i++) {
		buffer_put_u8(out, "0123456789abcdef"[bytes.data[i] >> 4]);
		buffer_put_u8(out, "0123456789abcdef"[bytes.data[i] & 15]);
	}
}

void script_put_data_source(uint64_t source, struct buffer *out)
{
	data_source_put_operation(source, out);
	buffer_put_text(out, "|LVL ");
	data_source_put_level(source, out);
	buffer_put_text(out, "|SNP ");
	data_source_put_snoop(source, out);
	buffer_put_text(out, "|TLB ");
	data_source_put_tlb(source, out);
	buffer_put_text(out, "|LCK ");
	data_source_put_locked(source, out);
}
