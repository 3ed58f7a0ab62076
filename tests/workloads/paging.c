/*
 * paging MS: functions whose rates of page faults are known.
 *   compute         spins for MS, and has no faults
 *   fault_often     runs as long, with a fault for each 20 microseconds of its CPU time
 *   tick and tock   take turns far faster than any sampling, below take_turns
 * A second thread runs fault_often at the same time.
 */
#include <pthread.h>

#include "tests/workloads/spin.h"
#include "tests/workloads/touch.h"

#define MICROSECONDS_PER_FAULT 20
#define WORK(steps)                                \
	for (unsigned int i = 0; i < (steps); i++) \
	__asm__ volatile("" : "+r"(i))

static uint64_t milliseconds;

static DISTINCT void compute(void)
{
	spin_ms(milliseconds);
}

static DISTINCT void *fault_often(void *unused)
{
	size_t page_size = getpagesize(), pages = milliseconds * 1000 / MICROSECONDS_PER_FAULT;
	volatile char *memory =
		mmap(NULL, pages * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise((void *)memory, pages * page_size, MADV_NOHUGEPAGE);
	uint64_t start_us = thread_time_us();
	for (size_t page = 0; page < pages;) {
		WORK(200000);
		for (uint64_t due = (thread_time_us() - start_us) / MICROSECONDS_PER_FAULT;
		     page < due && page < pages; page++)
			(void)memory[page * page_size];
	}
	return unused;
}

static DISTINCT void tick(void)
{
	WORK(3000);
}

static DISTINCT void tock(void)
{
	WORK(3001);
}

static DISTINCT void take_turns(void)
{
	for (uint64_t end_us = thread_time_us() + milliseconds * 1000; thread_time_us() < end_us;) {
		for (int turn = 0; turn < 100; turn++) {
			tick();
			tock();
		}
	}
}

int main(int argc, char **argv)
{
	milliseconds = argc > 1 ? strtoull(argv[1], NULL, 10) : 100;
	pthread_t thread;
	if (pthread_create(&thread, NULL, fault_often, NULL))
		return 1;
	compute();
	fault_often(NULL);
	take_turns();
	return pthread_join(thread, NULL);
}
