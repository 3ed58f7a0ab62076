/* Makes use of the row that libdw finds for an address in a table of call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "common/binary/unwind/machine.h"

/* Boils the row down to offsets if it can. */
void frame_rule_compact(Dwarf_Frame *row, const struct machine *machine, struct rule *ret);

/* Turns `state` into the caller's, whatever the row says. `frame_addr` is 0 unless it is known. */
bool frame_rule_apply(Dwarf_Frame *row, uint64_t frame_addr, struct frame_state *state);
