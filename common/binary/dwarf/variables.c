#include "common/binary/dwarf/variables.h"

#include <dwarf.h>

/* An offset beyond this is a constant that is no distance in memory. */
#define LARGEST_OFFSET INT32_MAX

void unit_variables_deinit(struct unit_variables *unit)
{
	type_table_deinit(&unit->types);
	vector_deinit(&unit->functions);
	vector_deinit(&unit->globals);
	intern_table_deinit(&unit->declared_names);
	vector_deinit(&unit->declarations);
}

static bool read_fixed_address(Dwarf_Die *variable, uint64_t *ret)
{
	Dwarf_Attribute location, indirect;
	Dwarf_Op *operation =
		location_sole_operation(dwarf_attr(variable, DW_AT_location, &location));
	if (!operation)
		return false;
	*ret = operation->number;
	if (operation->atom != DW_OP_addrx && operation->atom != DW_OP_GNU_addr_index)
		return operation->atom == DW_OP_addr;
	return dwarf_getlocation_attr(&location, operation, &indirect) == 0 &&
	       dwarf_formaddr(&indirect, ret) == 0;
}

static struct error *add_global(struct unit_variables *unit, Dwarf_Die *variable)
{
	uint64_t elf_vaddr;
	if (read_fixed_address(variable, &elf_vaddr)) {
		/* The linker leaves the variables that it has discarded at address 0. */
		TRY_ALLOC(!elf_vaddr ||
			  vector_push(&unit->globals,
				      (struct unit_entry){ elf_vaddr, 0, *variable }));
		return NULL;
	}
	if (!dwarf_hasattr(variable, DW_AT_declaration))
		return NULL;
	const char *name = entry_text(variable, DW_AT_linkage_name) ?: dwarf_diename(variable);
	uint32_t id;
	TRY_ALLOC(intern(&unit->declared_names, span_of_string(name), &id));
	TRY_ALLOC(id < unit->declarations.count || vector_push(&unit->declarations, *variable));
	return NULL;
}

static struct error *index_entry(void *context, struct entry_visit *visit)
{
	struct unit_variables *unit = context;
	visit->descends = tag_may_hold_code(visit->tag);
	if (visit->tag == DW_TAG_variable)
		return add_global(unit, &visit->entry);
	struct entry_ranges ranges = { &visit->entry, .base_vaddr = unit->base_vaddr };
	while (visit->tag == DW_TAG_subprogram && entry_ranges_next(&ranges)) {
		struct unit_entry function = { ranges.start_vaddr, ranges.end_vaddr, visit->entry };
		if (starts_in_code(unit->binary, ranges.start_vaddr))
			TRY_ALLOC(vector_push(&unit->functions, function));
	}
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct unit_entry *a = left, *b = right;
	return COMPARE(a->start_vaddr, b->start_vaddr)
		       ?: COMPARE((uintptr_t)a->entry.addr, (uintptr_t)b->entry.addr);
}

struct error *unit_variables_load(struct unit_variables *unit, Dwarf_Die *root)
{
	TRY(entries_walk(root, index_entry, unit));
	vector_sort(&unit->functions, compare_starts);
	vector_sort(&unit->globals, compare_starts);
	return NULL;
}

static struct type_place find_declared(struct unit_variables *unit, uint64_t elf_vaddr)
{
	uint64_t file_offset;
	uint32_t id;
	const struct symbol *symbol =
		unit->symtab && binary_vaddr_to_offset(unit->binary, elf_vaddr, &file_offset)
			? symtab_find(unit->symtab, file_offset)
			: NULL;
	if (!symbol || !*symbol->name ||
	    !intern_find(&unit->declared_names, span_of_string(symbol->name), &id))
		return (struct type_place){ 0 };
	return (struct type_place){ type_of_entry(&unit->types, &unit->declarations.items[id]),
				    (int64_t)(file_offset - symbol->offset), 0 };
}

struct type_place unit_find_global(struct unit_variables *unit, uint64_t elf_vaddr)
{
	size_t end = vector_upper_bound(&unit->globals, start_vaddr, elf_vaddr);
	struct unit_entry *global = end ? &unit->globals.items[end - 1] : NULL;
	struct data_type *type = global ? type_of_entry(&unit->types, &global->entry) : NULL;
	if (!type || elf_vaddr - global->start_vaddr >= type->size)
		return find_declared(unit, elf_vaddr);
	return (struct type_place){ type, (int64_t)(elf_vaddr - global->start_vaddr), 0 };
}

struct collector {
	struct unit_variables *unit;
	struct function_variables *found;
	/* What DW_OP_fbreg counts from, if that is a plain register. */
	struct placement frame_base;
	bool has_frame_base;
};

/* The operations that stand for a register plus an offset. */
static bool read_sum(const struct collector *collector, const Dwarf_Op *operation,
		     struct placement *ret)
{
	ret->offset = (int64_t)operation->number;
	if (ret->offset > LARGEST_OFFSET || ret->offset < -LARGEST_OFFSET)
		return false;
	if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31) {
		ret->base = operation->atom - DW_OP_breg0;
		return true;
	}
	ret->base = collector->frame_base.base;
	ret->offset += collector->frame_base.offset;
	return operation->atom == DW_OP_fbreg && collector->has_frame_base;
}

static bool read_register(const Dwarf_Op *operation, struct placement *ret)
{
	ret->base = operation->atom - DW_OP_reg0;
	ret->offset = 0;
	return operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;
}

/* `operations` locate the part of a variable that begins at `part`. */
static struct error *add_part(struct collector *collector, struct placement placement,
			      struct type_place part, const Dwarf_Op *operations, size_t count)
{
	bool is_value = (count == 1 && read_register(operations, &placement)) ||
			(count == 2 && operations[1].atom == DW_OP_stack_value &&
			 read_sum(collector, operations, &placement));
	placement.type = is_value ? layout_pointee(&collector->unit->types, part) : NULL;
	TRY_ALLOC(!placement.type || vector_push(&collector->found->placements, placement));
	return NULL;
}

static struct error *add_location(struct collector *collector, struct placement placement,
				  const Dwarf_Op *operations, size_t count)
{
	if (count == 1 && read_sum(collector, operations, &placement)) {
		placement.is_variable = true;
		TRY_ALLOC(vector_push(&collector->found->placements, placement));
		return NULL;
	}
	struct type_place part = { .type = placement.type };
	size_t first = 0;
	for (size_t i = 0; i < count; i++) {
		if (operations[i].atom == DW_OP_bit_piece)
			return NULL;
		if (operations[i].atom != DW_OP_piece)
			continue;
		if (operations[i].number == sizeof(uint64_t))
			TRY(add_part(collector, placement, part, operations + first, i - first));
		part.offset += (int64_t)(operations[i].number % LARGEST_OFFSET);
		first = i + 1;
	}
	return first ? NULL : add_part(collector, placement, part, operations, count);
}

/* A location that is no list holds wherever the variable is in scope. */
static struct error *add_in_scope(struct collector *collector, struct entry_visit *variable,
				  struct placement placement, const Dwarf_Op *operations,
				  size_t count)
{
	struct entry_ranges ranges = { &variable->parent->entry,
				       .base_vaddr = collector->unit->base_vaddr };
	while (entry_ranges_next(&ranges)) {
		placement.start_vaddr = ranges.start_vaddr;
		placement.end_vaddr = ranges.end_vaddr;
		TRY(add_location(collector, placement, operations, count));
	}
	return NULL;
}

static struct error *collect_variable(void *context, struct entry_visit *visit)
{
	struct collector *collector = context;
	visit->descends =
		visit->tag == DW_TAG_lexical_block || visit->tag == DW_TAG_inlined_subroutine;
	Dwarf_Attribute location;
	if ((visit->tag != DW_TAG_variable && visit->tag != DW_TAG_formal_parameter) ||
	    !dwarf_attr(&visit->entry, DW_AT_location, &location))
		return NULL;
	struct placement placement = { .type = type_of_entry(&collector->unit->types,
							     &visit->entry) };
	Dwarf_Addr base = 0, start, end;
	Dwarf_Op *operations;
	size_t count;
	for (ptrdiff_t next = 0;
	     placement.type && (next = dwarf_getlocations(&location, next, &base, &start, &end,
							  &operations, &count)) > 0;) {
		if (start == 0 && end == (Dwarf_Addr)-1)
			return add_in_scope(collector, visit, placement, operations, count);
		/* As with ranges, a split unit lacks the address that its lists may count from. */
		bool lacks_base = !base && start < collector->unit->base_vaddr;
		placement.start_vaddr = start + (lacks_base ? collector->unit->base_vaddr : 0);
		placement.end_vaddr = placement.start_vaddr + (end - start);
		TRY(add_location(collector, placement, operations, count));
	}
	return NULL;
}

static bool read_frame_base(const struct collector *collector, Dwarf_Die *function,
			    struct placement *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operation =
		location_sole_operation(dwarf_attr(function, DW_AT_frame_base, &attribute));
	if (!operation)
		return false;
	ret->base = FRAME_ADDRESS_REGISTER;
	return operation->atom == DW_OP_call_frame_cfa || read_register(operation, ret) ||
	       read_sum(collector, operation, ret);
}

struct error *unit_find_locals(struct unit_variables *unit, uint64_t elf_vaddr,
			       struct function_variables *ret)
{
	ret->placements.count = ret->entry_vaddr = 0;
	size_t end = vector_upper_bound(&unit->functions, start_vaddr, elf_vaddr);
	if (!end || elf_vaddr >= unit->functions.items[end - 1].end_vaddr)
		return NULL;
	Dwarf_Die *function = &unit->functions.items[end - 1].entry;
	struct entry_ranges ranges = { function, .base_vaddr = unit->base_vaddr };
	ret->entry_vaddr = entry_ranges_next(&ranges) ? ranges.start_vaddr : 0;
	struct collector collector = { unit, .found = ret };
	struct placement frame_base = { 0 };
	collector.has_frame_base = read_frame_base(&collector, function, &frame_base);
	collector.frame_base = frame_base;
	return entries_walk(function, collect_variable, &collector);
}
