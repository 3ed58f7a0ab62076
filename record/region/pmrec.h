/*
 * libpmrec measures parts of a program from the inside. See libpmrec(3).
 *
 * Regions name stretches of code for `pmrec stat --regions` and `pmrec record`. Counter sets give
 * the program its own event counts, and need no pmrec. The library never prints, exits or
 * installs handlers. Do not call it from a signal handler.
 */
#ifndef PMREC_H
#define PMREC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * Enter and leave a region on the calling thread. Regions nest, and are told apart by the first
 * 255 bytes of their names, which are copied. Neither call changes errno. In a program that
 * pmrec did not start they do nothing.
 */
void pmrec_region_begin(const char *name);
void pmrec_region_end(const char *name);

/* Counts events of the thread that created it, on any CPU. One thread at a time may use it. */
struct pmrec_counters;

enum {
	/*
	 * There is no value: the event never got a counter, cannot be seen from user space, or is
	 * on a virtual PMU that always reads 0.
	 */
	PMREC_COUNT_MISSING = 1,
	/* The event had a counter for part of the time, so the value is an estimate. */
	PMREC_COUNT_SCALED = 2,
	/* The kernel's share is left out, because this user may not count it. */
	PMREC_COUNT_USER_ONLY = 4,
	/* It was read without a system call. */
	PMREC_COUNT_RDPMC = 8,
	/* Some of a hybrid CPU's core types lack the event, and the time on those is left out. */
	PMREC_COUNT_SOME_CORES = 16
};

struct pmrec_count {
	/* The count, scaled to the whole time if need be. Clocks count nanoseconds. */
	uint64_t value;
	/* The count as the kernel has it. */
	uint64_t raw;
	/* The share of the time in which the event had a counter, from 0 to 1. */
	double running;
	/* PMREC_COUNT_* */
	uint64_t flags;
};

/*
 * Opens events such as "cycles,instructions:u" or "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/",
 * stopped. On failure it returns NULL, sets errno, and writes the reason to `error`, if that is
 * not NULL.
 */
struct pmrec_counters *pmrec_counters_create(const char *events, char *error, size_t error_size);
/* Accepts NULL. This is the only use that a forked child can make of its parent's set. */
void pmrec_counters_destroy(struct pmrec_counters *counters);

/* The number of events, and each one as it was spelled; NULL beyond the last. */
size_t pmrec_counters_size(const struct pmrec_counters *counters);
const char *pmrec_counters_name(const struct pmrec_counters *counters, size_t index);

/* The rest return 0, or -1 with errno set. */

/* Starting counts from zero. Stopping keeps the counts for reading. */
int pmrec_counters_start(struct pmrec_counters *counters);
int pmrec_counters_stop(struct pmrec_counters *counters);
/* Pause a started set, and go on from the same counts. Freezes nest. */
int pmrec_counters_freeze(struct pmrec_counters *counters);
int pmrec_counters_unfreeze(struct pmrec_counters *counters);
/* Zeroes the counts, and leaves the set started, frozen or stopped. */
int pmrec_counters_reset(struct pmrec_counters *counters);
/* Fills one count for each event, in any state. Fails with ERANGE if `capacity` is too small. */
int pmrec_counters_read(struct pmrec_counters *counters, struct pmrec_count *counts,
			size_t capacity);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
