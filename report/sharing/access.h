/*
 * Walks over the samples as accesses to cache lines. Two accesses are to one line if they have the
 * same physical address, the same place in a file or segment that is mapped shared, or else the
 * same address in one process or in the kernel.
 */
#pragma once

#include "report/input/input.h"

struct access {
	/* Stands for the line. 0 if the sample has no data address. */
	uint64_t line;
	uint32_t offset;
	/* The host and the tid. */
	uint64_t thread;
	bool writes;
	/* The hardware has said where the data came from. */
	bool has_source;
	/* It came from another core's cache; and there it was known to be modified. */
	bool is_transfer, was_modified;
	bool has_snoop_result;
	struct trace_sample sample;
};

struct access_scan {
	const struct input *input;
	struct trace_scan samples;
	/* By recording. */
	u32_vector hosts;
	/* Lists of each process's shared mappings, newest first, by one more than their indices. */
	u32_vector last_shared, shared_before;
};

MUST_CHECK struct error *access_scan_init(struct access_scan *scan, const struct input *input);
void access_scan_deinit(struct access_scan *scan);
#define AUTO_ACCESS_SCAN AUTO(access_scan_deinit)

/* Gives each sample of the events that record data addresses. Then call trace_scan_check(). */
bool access_scan_next(struct access_scan *scan, struct access *ret);

bool event_has_data_addresses(const struct trace_event *event);
