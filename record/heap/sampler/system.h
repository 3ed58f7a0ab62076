/*
 * What the sampler needs of the kernel and the CPU. It makes its system calls itself: those of
 * libc would change errno, can be cancellation points, and may have been replaced by the program.
 */
#pragma once

#include <sys/syscall.h>

#include "common/base/base.h"
#include "common/runtimes/heap_records.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define EXPORTED __attribute__((visibility("default")))
#define OUT_OF_LINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* In this model a variable costs no call and no allocation, which a preloaded library may use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* No machine has smaller pages. */
#define SMALLEST_PAGE 4096UL

#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const long[6]){ __VA_ARGS__ })

#if defined(__x86_64__)

/* perf's numbers of rbx, rbp, rsp, rip, and r12 to r15. */
#define SAVED_REGISTER_MASK UINT64_C(0xf001c2)
#define SAVED_STACK_POINTER 2

ALWAYS_INLINE long system_call(long number, const long arguments[6])
{
	register long r10 __asm__("r10") = arguments[3];
	register long r8 __asm__("r8") = arguments[4];
	register long r9 __asm__("r9") = arguments[5];
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10),
			   "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/* The registers that unwinding can start from, as long as the calling function has not returned. */
// NOLINTNEXTLINE(readability-non-const-parameter): the instructions write to it
ALWAYS_INLINE void save_registers(uint64_t *ret)
{
	__asm__ volatile(
		"0: lea 0b(%%rip), %%rax\n"
		"mov %%rbx, 0(%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0); mov %%rax, 24(%0)\n"
		"mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0); mov %%r15, 56(%0)"
		:
		: "D"(ret)
		: "rax", "memory");
}

ALWAYS_INLINE uint64_t thread_pointer(void)
{
	uint64_t pointer;
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

#elif defined(__aarch64__)

/* perf's numbers of x19 to x30, sp and pc. */
#define SAVED_REGISTER_MASK UINT64_C(0x1fff80000)
#define SAVED_STACK_POINTER 12

ALWAYS_INLINE long system_call(long number, const long arguments[6])
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = arguments[0];
	register long x1 __asm__("x1") = arguments[1];
	register long x2 __asm__("x2") = arguments[2];
	register long x3 __asm__("x3") = arguments[3];
	register long x4 __asm__("x4") = arguments[4];
	register long x5 __asm__("x5") = arguments[5];
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

ALWAYS_INLINE void save_registers(uint64_t *ret)
{
	register uint64_t *x0 __asm__("x0") = ret;
	__asm__ volatile("0: adr x2, 0b; mov x1, sp\n"
			 "stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32]\n"
			 "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80]\n"
			 "stp x1, x2, [%0, 96]"
			 :
			 : "r"(x0)
			 : "x1", "x2", "memory");
}

ALWAYS_INLINE uint64_t thread_pointer(void)
{
	return (uintptr_t)__builtin_thread_pointer();
}

#endif

/* On CLOCK_MONOTONIC. */
uint64_t system_time_ns(void);
/* Makes that faster, given the vdso's clock_gettime. */
void system_use_vdso_clock(void *function);

/* Zeroed memory that takes room only where it is written, or NULL. */
void *system_map(size_t size);

/* Copies from an address of this process that may be invalid. Returns how many bytes it could. */
size_t system_read_memory(uint32_t tid, uint64_t addr, size_t size, void *ret);
bool system_can_read(uint64_t addr);

/* As getenv(), which a shell replaces with its own. */
const char *system_variable(const char *name);

bool texts_equal(const char *a, const char *b);
