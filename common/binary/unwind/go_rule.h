/*
 * Rules from the tables of Go's runtime. Unlike the .debug_frame that Go's linker writes, they
 * survive stripping, and say where a stack ends and where the runtime changes to another.
 */
#pragma once

#include "common/binary/go/pclntab.h"
#include "common/binary/unwind/machine.h"

bool go_rule_find(const struct go_table *table, const struct machine *machine, uint64_t elf_vaddr,
		  struct rule *ret);
