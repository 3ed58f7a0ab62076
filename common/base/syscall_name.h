/*
 * The system call that a thread is blocked in, as a trace stores it, and its name. The names of
 * each architecture are known on every host.
 */
#pragma once

#include "common/base/arch.h"

#define SYSCALL_UNKNOWN 0
/* The thread is in no call: it waits for a page, is stopped, or belongs to the kernel. */
#define SYSCALL_NONE 1
/* This plus the call's number. */
#define SYSCALL_FIRST 2
/* A flag: the call is a 32-bit program's on a 64-bit kernel, whose numbers differ. */
#define SYSCALL_COMPAT 0x10000

/* From the kernel's number, which is negative outside a call. */
static inline uint32_t syscall_of_number(int64_t number, bool is_compat)
{
	if (number < 0)
		return SYSCALL_NONE;
	if (number >= SYSCALL_COMPAT - SYSCALL_FIRST)
		return SYSCALL_UNKNOWN;
	return (SYSCALL_FIRST + (uint32_t)number) | (is_compat ? SYSCALL_COMPAT : 0);
}

static inline uint32_t syscall_number(uint32_t call)
{
	return (call & ~(uint32_t)SYSCALL_COMPAT) - SYSCALL_FIRST;
}

/* NULL if it is no call, or one without a known name, as most of 32-bit programs are. */
const char *syscall_name(enum arch arch, uint32_t call);

/* Whether the call's first argument is the address of a futex. */
bool syscall_is_futex(enum arch arch, uint32_t call);
