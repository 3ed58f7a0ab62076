#include "common/binary/unwind/go_rule.h"

static bool has_name(const struct go_function *function, const char *name)
{
	return strcmp(function->name, name) == 0;
}

/* The scheduler leaves the goroutine for good in mcall, and Go's own profiles start there too. */
static bool is_root(const struct go_function *function)
{
	return function->flags & GO_TOP_FRAME || has_name(function, "runtime.mcall");
}

/* A call from C sets up a frame that leads on to the Go code which called C. */
static bool changes_stack(const struct go_function *function)
{
	return function->flags & GO_WRITES_STACK_POINTER &&
	       !has_name(function, "runtime.cgocallback");
}

bool go_rule_find(const struct go_table *table, const struct machine *machine, uint64_t elf_vaddr,
		  struct rule *ret)
{
	struct go_function function;
	int32_t size = go_table_find(table, elf_vaddr, &function)
			       ? go_frame_size(table, &function, elf_vaddr)
			       : -1;
	/* The slots of a rule are 16 bits, and arm64's lie at the far end of the frame. */
	if (size < 0 || size > (machine->has_link_register ? INT16_MAX / 2 : INT32_MAX / 2))
		return false;
	int16_t word = machine->word_size;
	*ret = (struct rule){ RULE_OFFSETS, .base_register = machine->stack_pointer,
			      .frame_offset = size, .keeps_frame_pointer = size > 0 };
	if (machine->has_link_register) {
		ret->slots[0] = (int16_t)-size;
		ret->slots[1] = (int16_t)(size ? -size - word : 0);
	} else {
		ret->frame_offset += word;
		ret->slots[0] = (int16_t)-word;
		ret->slots[1] = (int16_t)(size ? -2 * word : 0);
	}
	/* The runtime makes a goroutine call this from wherever a signal has stopped it. */
	ret->signal_frame =
		has_name(&function, "runtime.asyncPreempt") && !machine->has_link_register;
	if (is_root(&function))
		ret->kind = RULE_OUTERMOST;
	else if (changes_stack(&function))
		ret->kind = RULE_OTHER_STACK;
	return true;
}
