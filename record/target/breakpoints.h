/*
 * Breakpoints on a variable or function of the target's program, as in mem:counters:w.
 *
 * A position-independent program has no addresses until it is loaded. So its breakpoints are opened
 * at the addresses in the file, and moved while the command is stopped at its exec, before its
 * first instruction. That way none of its accesses is missed, and it keeps its random addresses.
 */
#pragma once

#include "record/target/event_set.h"
#include "record/target/launch.h"

/*
 * Gives each named breakpoint its address and length. Call it before negotiating. A variable that
 * one debug register does not cover gets further events, of the same spelling.
 */
MUST_CHECK struct error *breakpoints_find(struct event_list *list, const struct target *target);

/* launch_release(), with the set's breakpoints moved to where the program is loaded. */
MUST_CHECK struct error *breakpoints_release(struct launch *launch, const struct event_set *set);
