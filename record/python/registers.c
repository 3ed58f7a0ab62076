#include "record/python/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

UNUSED static bool transfer(int request, uint32_t tid, uintptr_t set, void *data, size_t size)
{
	struct iovec vector = { data, size };
	return ptrace(request, (pid_t)tid, set, &vector) == 0 && vector.iov_len == size;
}

#if defined(__x86_64__)

bool registers_read(uint32_t tid, struct registers *ret)
{
	struct user_regs_struct all;
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, sizeof(all)))
		return false;
	*ret = (struct registers){
		.ip = all.rip,
		.stack_pointer = all.rsp,
		.thread_pointer = all.fs_base,
		.values = { all.rax, all.rbx, all.rcx, all.rdx,	   all.rsi, all.rdi,
			    all.rbp, all.rsp, all.rip, all.eflags, all.cs,  all.ss,
			    all.ds,  all.es,  all.fs,  all.gs,	   all.r8,  all.r9,
			    all.r10, all.r11, all.r12, all.r13,	   all.r14, all.r15 },
	};
	return true;
}

struct span registers_system_call_code(void)
{
	return span_of_string("\x0f\x05");
}

bool registers_set_up_execve(uint32_t tid, uint64_t instruction_addr, const uint64_t arguments[3])
{
	struct user_regs_struct all;
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, sizeof(all)))
		return false;
	all.rip = instruction_addr;
	all.rax = SYS_execve;
	all.rdi = arguments[0];
	all.rsi = arguments[1];
	all.rdx = arguments[2];
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &all, sizeof(all));
}

#elif defined(__aarch64__)

#define SYSTEM_CALL_REGISTER 8

bool registers_read(uint32_t tid, struct registers *ret)
{
	struct user_regs_struct all;
	*ret = (struct registers){ 0 };
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, sizeof(all)) ||
	    !transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &ret->thread_pointer, sizeof(uint64_t)))
		return false;
	memcpy(ret->values, all.regs, sizeof(all.regs));
	ret->stack_pointer = ret->values[ARRAY_SIZE(all.regs)] = all.sp;
	ret->ip = ret->values[ARRAY_SIZE(all.regs) + 1] = all.pc;
	return true;
}

struct span registers_system_call_code(void)
{
	return span_of("\x01\x00\x00\xd4", 4);
}

bool registers_set_up_execve(uint32_t tid, uint64_t instruction_addr, const uint64_t arguments[3])
{
	struct user_regs_struct all;
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, sizeof(all)))
		return false;
	all.pc = instruction_addr;
	all.regs[SYSTEM_CALL_REGISTER] = SYS_execve;
	memcpy(all.regs, arguments, 3 * sizeof(*arguments));
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &all, sizeof(all));
}

#else

/* Threads are stopped only on the two architectures above. */
bool registers_read(UNUSED uint32_t tid, UNUSED struct registers *ret)
{
	return false;
}

struct span registers_system_call_code(void)
{
	return span_of(NULL, 0);
}

bool registers_set_up_execve(UNUSED uint32_t tid, UNUSED uint64_t instruction_addr,
			     UNUSED const uint64_t arguments[3])
{
	return false;
}

#endif
