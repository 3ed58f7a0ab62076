/*
 * Where a unit's DWARF says that objects lie: its global variables, and for each function what its
 * local variables tell about its registers and its stack frame.
 */
#pragma once

#include "common/base/intern.h"
#include "common/binary/dwarf/entries.h"
#include "common/binary/dwarf/layout.h"
#include "common/binary/elf/symtab.h"

struct unit_entry {
	uint64_t start_vaddr;
	/* Of a function. A variable's end follows from its type. */
	uint64_t end_vaddr;
	Dwarf_Die entry;
};

/* Set the first three members, and zero the rest. It lasts as long as the unit's entries. */
struct unit_variables {
	const struct binary *binary;
	/* Places the variables that the unit only declares. May be NULL. */
	const struct symtab *symtab;
	/* As in a struct entry_ranges. */
	uint64_t base_vaddr;

	struct type_table types;
	/* In order of address. A function is here once for each of its ranges. */
	VECTOR(struct unit_entry) functions, globals;
	/* The ids of the names are indices. */
	struct intern_table declared_names;
	VECTOR(Dwarf_Die) declarations;
};

MUST_CHECK struct error *unit_variables_load(struct unit_variables *unit, Dwarf_Die *root);
void unit_variables_deinit(struct unit_variables *unit);

/* The global variable that holds an address. The type is NULL if there is none. */
struct type_place unit_find_global(struct unit_variables *unit, uint64_t elf_vaddr);

/* In place of a register: the canonical frame address, which is the caller's stack pointer. */
#define FRAME_ADDRESS_REGISTER 0xfe

/* While the code runs between two addresses, an object begins at a register plus an offset. */
struct placement {
	uint64_t start_vaddr, end_vaddr;
	struct data_type *type;
	int64_t offset;
	uint8_t base;
	/* The object is a variable itself, as opposed to what a variable points to. */
	bool is_variable;
};

struct function_variables {
	/* Where calls enter it, or 0 if no function is described there. */
	uint64_t entry_vaddr;
	VECTOR(struct placement) placements;
};

/* Replaces `ret` with those of the function around an address, and of what is inlined in it. */
MUST_CHECK struct error *unit_find_locals(struct unit_variables *unit, uint64_t elf_vaddr,
					  struct function_variables *ret);
