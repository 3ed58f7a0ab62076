#include "common/binary/unwind/chain.h"

#include "common/base/cursor.h"

/* The kernel strips the signature off a return address, and the snapshot has it still. */
#define UNSIGNED_ADDRESS_BITS 39

bool chain_has_link(const struct machine *machine, const struct rule *rule)
{
	if (rule->keeps_frame_pointer || rule->kind == RULE_OTHER_STACK)
		return true;
	if (rule->kind != RULE_OFFSETS && rule->kind != RULE_INFERRED)
		return rule->kind == RULE_FRAME_POINTER;
	/* arm64 describes a frame from the stack pointer even if it has a frame pointer. */
	bool has_record = rule->slots[1] && rule->slots[0] == rule->slots[1] + machine->word_size;
	return has_record &&
	       (machine->has_link_register || rule->base_register == machine->frame_pointer);
}

bool chain_find_caller(const struct walk *walk, uint64_t first_record, size_t *ret)
{
	struct frame_state probe = walk->state;
	const struct machine *machine = probe.machine;
	struct span chain = walk->input->chain;
	if (!frame_knows(&probe, machine->frame_pointer))
		return false;
	/* The first entry is the sampled address, and each record adds one. */
	uint64_t record = first_record, return_addr;
	for (*ret = 1; *ret < chain.size / sizeof(uint64_t); ++*ret) {
		if (record == probe.registers[machine->frame_pointer])
			return true;
		if (!frame_read(&probe, record + machine->word_size, &return_addr) ||
		    (return_addr ^ span_u64_at(chain, *ret)) & (BIT(UNSIGNED_ADDRESS_BITS) - 1) ||
		    !frame_read(&probe, record, &record))
			return false;
	}
	return false;
}

static bool has_name(const struct unwind_code *code, const char *name)
{
	return code->cfi && strcmp(code_name_at(&code->cfi->code, code->file_offset), name) == 0;
}

bool chain_reaches_start(const struct unwind_code *callee, const struct unwind_code *caller)
{
	return has_name(callee, "main") || has_name(caller, "__libc_start_call_main") ||
	       has_name(caller, "start_thread");
}
