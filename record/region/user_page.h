/*
 * Reads a counter without a system call, from the page that the kernel maps for an event and the
 * processor's own registers. Only the thread that the event follows may do so. The registers are
 * reached through arguments, which the compiler inlines and a test can replace.
 */
#pragma once

#include <stdatomic.h>

#include "record/region/reading.h"

struct counter_registers {
	/* False for a counter that cannot be read this way. */
	bool (*read_counter)(uint32_t number, uint64_t *ret);
	uint64_t (*read_clock)(void);
};

#if defined(__x86_64__)

static inline bool host_read_counter(uint32_t number, uint64_t *ret)
{
	/* Intel's top-down register packs several ratios, which only the kernel makes counts of. */
	if (number & BIT(29))
		return false;
	__builtin_ia32_lfence();
	*ret = __builtin_ia32_rdpmc((int)number);
	return true;
}

static inline uint64_t host_read_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define READ_REGISTER(name)                                            \
	({                                                             \
		uint64_t value_;                                       \
		__asm__ volatile("isb; mrs %0, " name : "=r"(value_)); \
		value_;                                                \
	})
/* A register's number is part of the instruction. */
#define COUNTER_CASE(n)                                     \
	case n:                                             \
		*ret = READ_REGISTER("pmevcntr" #n "_el0"); \
		return true;
#define COUNTER_CASES(a, b, c, d, e) \
	COUNTER_CASE(a) COUNTER_CASE(b) COUNTER_CASE(c) COUNTER_CASE(d) COUNTER_CASE(e)

static inline bool host_read_counter(uint32_t number, uint64_t *ret)
{
	switch (number) {
		COUNTER_CASES(0, 1, 2, 3, 4)
		COUNTER_CASES(5, 6, 7, 8, 9)
		COUNTER_CASES(10, 11, 12, 13, 14)
		COUNTER_CASES(15, 16, 17, 18, 19)
		COUNTER_CASES(20, 21, 22, 23, 24)
		COUNTER_CASES(25, 26, 27, 28, 29)
		COUNTER_CASE(30)
	case 31:
		*ret = READ_REGISTER("pmccntr_el0");
		return true;
	default:
		return false;
	}
}

static inline uint64_t host_read_clock(void)
{
	return READ_REGISTER("cntvct_el0");
}

#else

static inline bool host_read_counter(UNUSED uint32_t number, UNUSED uint64_t *ret)
{
	return false;
}

static inline uint64_t host_read_clock(void)
{
	return 0;
}

#endif

#define HOST_REGISTERS ((struct counter_registers){ host_read_counter, host_read_clock })

/* The time since the kernel last wrote the page. */
static inline uint64_t user_page_age_ns(const volatile struct perf_event_mmap_page *page,
					uint64_t cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	uint64_t scaled =
		(uint64_t)((unsigned __int128)cycles * page->time_mult >> page->time_shift);
	return page->time_offset + scaled;
}

/* False if the event is not on a counter that may be read now: then use read(). */
static inline bool user_page_read(const volatile struct perf_event_mmap_page *page,
				  struct counter_registers registers, struct reading *ret)
{
	uint32_t sequence;
	do {
		/* The kernel writes the page on this CPU, so only the compiler could reorder. */
		sequence = page->lock;
		atomic_signal_fence(memory_order_seq_cst);
		uint32_t index = page->index;
		unsigned int unused_bits = 64 - page->pmc_width;
		uint64_t counter;
		if (!page->cap_user_rdpmc || !index || unused_bits >= 64 ||
		    !registers.read_counter(index - 1, &counter))
			return false;
		int64_t signed_counter = (int64_t)(counter << unused_bits) >> unused_bits;
		*ret = (struct reading){ (uint64_t)page->offset + (uint64_t)signed_counter,
					 page->time_enabled, page->time_running };
		if (page->cap_user_time) {
			uint64_t age_ns = user_page_age_ns(page, registers.read_clock());
			ret->enabled_ns += age_ns;
			ret->running_ns += age_ns;
		} else if (ret->enabled_ns != ret->running_ns) {
			/* Stale times will do only as long as nothing needs scaling. */
			return false;
		}
		atomic_signal_fence(memory_order_seq_cst);
	} while (page->lock != sequence);
	return true;
}
