/*
 * A traced process that executes a setuid or setgid program, or one with capabilities, does not get
 * its privileges, and its tracer hears of the exec only when that has been decided. So the exec is
 * repeated without the tracer, before the new program has run its first instruction.
 */
#pragma once

#include "common/base/base.h"

/*
 * For a process in a PTRACE_EVENT_EXEC stop, which the caller then detaches from. False if it has
 * been denied privileges for good.
 */
bool privileged_exec_repeat(uint32_t pid);
