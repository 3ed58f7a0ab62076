#include "common/binary/accesses/registers.h"

#include <elf.h>

struct registers registers_unknown(void)
{
	struct registers registers;
	for (size_t i = 0; i < GENERAL_REGISTERS; i++)
		registers.of[i] = UNKNOWN_VALUE;
	return registers;
}

struct registers registers_at_entry(const struct function_facts *facts)
{
	const struct routine *routine = facts->routine;
	struct registers registers = registers_unknown();
	int64_t return_address_size = routine->arch == ARCH_X86_64 ? POINTER_SIZE : 0;
	/* Otherwise this is a cold part, which is jumped to with the frame in place. */
	if (facts->variables->entry_vaddr == routine->steps.items[0].operation.elf_vaddr)
		registers.of[routine_stack_pointer(routine)] =
			(struct value){ .root = ROOT_FRAME, .offset = -return_address_size };
	return registers;
}

static struct value read_register(const struct registers *registers, uint8_t number)
{
	if (number == FRAME_ADDRESS_REGISTER)
		return (struct value){ .root = ROOT_FRAME };
	return number < GENERAL_REGISTERS ? registers->of[number] : value_of_number(0);
}

/* Variables of one function can share a slot, and then neither is known to be the one. */
static struct type_place find_in_frame(const struct registers *registers,
				       const struct function_facts *facts, uint32_t step,
				       int64_t offset)
{
	uint64_t elf_vaddr = facts->routine->steps.items[step].operation.elf_vaddr;
	struct type_table *types = &facts->unit->types;
	struct type_place found = { 0 };
	vector_for_each(index, &facts->hints->variables) {
		const struct placement *variable = &facts->variables->placements.items[*index];
		if (elf_vaddr < variable->start_vaddr || elf_vaddr >= variable->end_vaddr)
			continue;
		struct value base = read_register(registers, variable->base);
		struct type_place place = { variable->type, offset - base.offset - variable->offset,
					    0 };
		if (base.root != ROOT_FRAME || base.stride ||
		    (uint64_t)place.offset >= variable->type->size)
			continue;
		if (!found.type || place_encloses(types, place, found))
			found = place;
		else if (!place_encloses(types, found, place) &&
			 !(place.type->kind == TYPE_POINTER && found.type->kind == TYPE_POINTER &&
			   layout_pointee(types, place) == layout_pointee(types, found)))
			return (struct type_place){ 0 };
	}
	return found;
}

static struct type_place place_of(const struct registers *registers,
				  const struct function_facts *facts, uint32_t step,
				  struct value value)
{
	if (value.root == ROOT_OBJECT || value.root == ROOT_NUMBER)
		return (struct type_place){ value.type, value.offset, value.stride };
	struct type_place place = value.root == ROOT_BINARY
					  ? unit_find_global(facts->unit, value.offset)
					  : find_in_frame(registers, facts, step, value.offset);
	/* A variable that is no array is all there is, so such a step has left it. */
	if (place.type && place.type->kind != TYPE_ARRAY && value.stride >= place.type->size)
		return (struct type_place){ 0 };
	place.stride = value.stride;
	return place;
}

/* Code that is not position-independent has its variables' addresses as plain numbers. */
static struct value displacement_of(const struct function_facts *facts,
				    const struct address_form *form)
{
	struct value value = value_of_number(form->displacement);
	if (form->is_in_binary ||
	    (facts->unit->binary->elf_type == ET_EXEC && facts->routine->arch == ARCH_X86_64 &&
	     unit_find_global(facts->unit, form->displacement).type))
		value.root = ROOT_BINARY;
	return value;
}

static struct value evaluate(const struct registers *registers, const struct function_facts *facts,
			     const struct address_form *form, uint8_t multiplier)
{
	struct value index = read_register(registers, form->index);
	if (multiplier != NO_REGISTER) {
		struct value factor = read_register(registers, multiplier);
		index = value_is_constant(factor)  ? value_scale(index, factor.offset)
			: value_is_constant(index) ? value_scale(factor, index.offset)
						   : UNKNOWN_VALUE;
	}
	struct value sum =
		value_add(read_register(registers, form->base), value_scale(index, form->scale));
	return value_add(sum, displacement_of(facts, form));
}

struct type_place registers_accessed_place(const struct registers *registers,
					   const struct function_facts *facts, uint32_t step)
{
	const struct memory_access *access = &facts->routine->steps.items[step].operation.access;
	if (!access->has_address)
		return (struct type_place){ 0 };
	return place_of(registers, facts, step,
			evaluate(registers, facts, &access->address, NO_REGISTER));
}

static bool are_in_one_global(const struct function_facts *facts, struct value a, struct value b)
{
	struct type_place first = unit_find_global(facts->unit, a.offset);
	struct type_place second = unit_find_global(facts->unit, b.offset);
	return a.offset == b.offset ||
	       (first.type && second.type && a.offset - first.offset == b.offset - second.offset);
}

static bool is_null(struct value value)
{
	return value_is_constant(value) && !value.offset;
}

static struct value merge_values(const struct registers *registers,
				 const struct function_facts *facts, uint32_t step, struct value a,
				 struct value b)
{
	if (a.root == b.root && (a.root != ROOT_BINARY || are_in_one_global(facts, a, b)) &&
	    (a.root != ROOT_OBJECT || types_are_same(a.type, b.type)))
		return value_widen(a, b);
	/* The path on which a pointer is null does not lead to an access through it. */
	if (is_null(a) || is_null(b))
		return is_null(a) ? b : a;
	struct type_place first = place_of(registers, facts, step, a);
	struct type_place second = place_of(registers, facts, step, b);
	if (!first.type || !second.type)
		return UNKNOWN_VALUE;
	if (place_encloses(&facts->unit->types, second, first))
		return value_of_place(first);
	return place_encloses(&facts->unit->types, first, second) ? value_of_place(second)
								  : UNKNOWN_VALUE;
}

bool registers_merge(struct registers *registers, const struct registers *other,
		     const struct function_facts *facts, uint32_t step)
{
	bool changed = false;
	for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
		struct value *value = &registers->of[i];
		if (values_are_equal(*value, other->of[i]))
			continue;
		struct value merged =
			i == routine_stack_pointer(facts->routine)
				? UNKNOWN_VALUE
				: merge_values(registers, facts, step, *value, other->of[i]);
		changed |= !values_are_equal(*value, merged);
		*value = merged;
	}
	return changed;
}

static struct value load_pointer(const struct registers *registers,
				 const struct function_facts *facts, uint32_t step,
				 int64_t distance)
{
	struct address_form form = facts->routine->steps.items[step].operation.access.address;
	struct value address = value_add(evaluate(registers, facts, &form, NO_REGISTER),
					 value_of_number(distance));
	struct type_place place = place_of(registers, facts, step, address);
	return value_of_place((struct type_place){
		.type = place.type ? layout_pointee(&facts->unit->types, place) : NULL });
}

static struct value result_of(const struct registers *registers, const struct function_facts *facts,
			      uint32_t step)
{
	const struct operation *operation = &facts->routine->steps.items[step].operation;
	const struct address_form *form = &operation->value;
	switch (operation->effect) {
	case EFFECT_COMPUTE:
		return evaluate(registers, facts, form, operation->multiplier);
	case EFFECT_MULTIPLE:
		return value_scale(UNKNOWN_VALUE, form->scale);
	case EFFECT_CHOOSE:
		return merge_values(registers, facts, step, read_register(registers, form->base),
				    read_register(registers, form->index));
	default:
		return operation->access.has_address ? load_pointer(registers, facts, step, 0)
						     : UNKNOWN_VALUE;
	}
}

static void label_operands(struct registers *registers, const struct address_form *form,
			   uint32_t step)
{
	const uint8_t operands[] = { form->base, form->index };
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		if (operands[i] < GENERAL_REGISTERS && !registers->of[operands[i]].label)
			registers->of[operands[i]].label = step * ARRAY_SIZE(operands) + i + 1;
	}
}

void registers_leave_block(struct registers *registers)
{
	for (size_t i = 0; i < GENERAL_REGISTERS; i++)
		registers->of[i].label = 0;
}

void registers_execute(struct registers *registers, const struct function_facts *facts,
		       uint32_t step)
{
	const struct operation *operation = &facts->routine->steps.items[step].operation;
	struct value result = UNKNOWN_VALUE, second_result = UNKNOWN_VALUE;
	if (operation->effect == EFFECT_COMPUTE)
		label_operands(registers, &operation->value, step);
	if (operation->effect != EFFECT_NONE)
		result = result_of(registers, facts, step);
	if (operation->is_narrow && (result.root == ROOT_FRAME || result.root == ROOT_OBJECT))
		result = UNKNOWN_VALUE;
	if (operation->second_destination != NO_REGISTER &&
	    operation->access.size == 2 * POINTER_SIZE)
		second_result = load_pointer(registers, facts, step, POINTER_SIZE);
	struct value stepped = value_add(read_register(registers, operation->stepped),
					 value_of_number(operation->step));

	for (uint32_t rest = operation->written; rest; rest &= rest - 1)
		registers->of[__builtin_ctz(rest)] = UNKNOWN_VALUE;
	if (operation->stepped != NO_REGISTER)
		registers->of[operation->stepped] = stepped;
	if (operation->destination != NO_REGISTER)
		registers->of[operation->destination] = result;
	if (operation->second_destination != NO_REGISTER)
		registers->of[operation->second_destination] = second_result;
	struct value *stack_pointer = &registers->of[routine_stack_pointer(facts->routine)];
	if (stack_pointer->root != ROOT_FRAME || stack_pointer->stride)
		*stack_pointer = UNKNOWN_VALUE;
}

/* C may look at any object as bytes, so a pointer to those says little. */
static bool is_byte(const struct data_type *type)
{
	return type->kind == TYPE_SCALAR && type->size == 1;
}

/*
 * Of two views of one address, such as an object and its base class, the outer is kept. Returns
 * false if `stated` has replaced a view that it has nothing to do with.
 */
static bool reconcile(struct type_table *types, struct value *value, struct type_place known,
		      struct type_place stated)
{
	if (known.type && value->root == ROOT_OBJECT && types_are_same(known.type, stated.type) &&
	    known.type->size && known.offset != stated.offset &&
	    (known.offset - stated.offset) % (int64_t)known.type->size == 0) {
		/* The variable has moved on by whole objects, so they are in an array. */
		*value = value_widen(value_of_place(stated), *value);
		return true;
	}
	if (known.type && (place_encloses(types, known, stated) ||
			   (is_byte(stated.type) && known.type->kind != TYPE_SCALAR)))
		return true;
	*value = value_of_place(stated);
	return !known.type || is_byte(known.type) || place_encloses(types, stated, known);
}

void registers_take_hints(struct registers *registers, const struct function_facts *facts,
			  uint32_t step)
{
	const struct hints *hints = facts->hints;
	uint32_t stated_now = 0, contradicted = 0;
	for (size_t i = hints_from(hints, step);
	     i < hints->all.count && hints->all.items[i].step == step; i++) {
		const struct hint *hint = &hints->all.items[i];
		const struct placement *placement =
			&facts->variables->placements.items[hint->placement];
		struct value *value = &registers->of[placement->base];
		/* A frame pointer stays one, whatever is at an offset from it. */
		bool is_frame_pointer =
			value->root == ROOT_FRAME && (placement->is_variable || placement->offset);
		if (is_frame_pointer || (hint->is_early && value->root != ROOT_NUMBER))
			continue;
		uint32_t bit = register_bit(placement->base);
		struct type_place stated = { placement->type, -placement->offset, 0 };
		if (!reconcile(&facts->unit->types, value, place_of(registers, facts, step, *value),
			       stated))
			contradicted |= stated_now & bit;
		stated_now |= bit;
	}
	for (; contradicted; contradicted &= contradicted - 1)
		registers->of[__builtin_ctz(contradicted)] = UNKNOWN_VALUE;
}
