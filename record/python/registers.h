/* The registers of a thread in a ptrace stop, on the architecture that pmrec runs on. */
#pragma once

#include <sys/user.h>

#include "common/base/base.h"

#define MOST_REGISTERS 64

struct registers {
	uint64_t ip;
	uint64_t stack_pointer;
	uint64_t thread_pointer;
	/* By perf's numbers. */
	uint64_t values[MOST_REGISTERS];
};

/* False if the thread is gone or runs 32-bit code. */
bool registers_read(uint32_t tid, struct registers *ret);

/* The bytes of the instruction that makes a system call. */
struct span registers_system_call_code(void);
/* Makes the thread go on at `instruction_addr`, with the registers for execve(arguments...). */
bool registers_set_up_execve(uint32_t tid, uint64_t instruction_addr, const uint64_t arguments[3]);
