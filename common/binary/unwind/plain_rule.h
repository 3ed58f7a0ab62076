/*
 * Works out the rule for an address straight from its function's call frame instructions. libdw
 * does the same, but allocates at each call and fills caches that need a lock, which would make
 * threads take turns. This knows only the plain rules that compilers write for nearly all code,
 * and leaves the others to libdw.
 */
#pragma once

#include "common/binary/elf/eh_frame.h"
#include "common/binary/unwind/machine.h"

/* Gives what frame_rule_compact() would, or false. */
bool plain_rule_find(const struct eh_function *function, const struct machine *machine,
		     uint64_t elf_vaddr, struct rule *ret);
