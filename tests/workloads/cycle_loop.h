/* A loop of known length, whatever the compiler does: in the lab's arm64 guest, known cycles. */
#pragma once

#include <stdint.h>

/* Executes `count` instructions, an even number above zero. */
static inline __attribute__((always_inline)) void execute_instructions(uint64_t count)
{
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #2\n\tb.hi 1b" : "+r"(count) : : "cc");
#else
	__asm__ volatile("1: sub $2, %0\n\tja 1b" : "+r"(count) : : "cc");
#endif
}
