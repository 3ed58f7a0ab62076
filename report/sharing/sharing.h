/*
 * The contended cache lines of a trace, and who uses which part of each. In *true* sharing the
 * threads want the same bytes. In *false* sharing they want different ones, which only happen to
 * lie in one line, so that padding ends it. This is the result as data, for every view that shows
 * it.
 */
#pragma once

#include "report/input/input.h"
#include "report/warnings/list.h"

/* What one function does at one offset of a line. */
struct line_use {
	uint32_t offset;
	/* The sampled place that has most of these samples, and the data. Both are resolved. */
	uint32_t frame, data_frame;
	/* The flags and the event of a sample there. */
	uint32_t flags, event;
	uint64_t samples;
	/* Of those: the writes, and the loads that another core's cache served. */
	uint64_t writes, transfers;
	/* Threads conflict over this very offset. */
	bool is_shared;
	/* In rising order. */
	u32_vector tids;
};

struct contended_line {
	/* Where it begins in the process `pid`, which is one of those that use it. */
	uint64_t runtime_addr;
	uint32_t pid;
	/* Most of its samples are at offsets that are shared. */
	bool is_true_sharing;
	/* The hardware saw the contention. Otherwise it is inferred from the samples' times. */
	bool by_hardware;
	uint64_t samples, transfers;
	size_t thread_count;
	/* The heaviest first. */
	VECTOR(struct line_use) uses;
};

/* A zeroed one is empty. */
struct sharing {
	/* The most transfers first, and then the most samples. */
	VECTOR(struct contended_line) lines;
	/* All samples of the events that record data addresses, and those that have one. */
	uint64_t samples, addresses;
	/* What limits this result, without the trace's general warnings. */
	struct warnings warnings;
};

/* The input must have been loaded with its mappings, and with its processes apart. */
MUST_CHECK struct error *sharing_init(struct sharing *sharing, struct input *input);
void sharing_deinit(struct sharing *sharing);
#define AUTO_SHARING AUTO(sharing_deinit)

static inline const char *sharing_kind_name(const struct contended_line *line)
{
	return line->is_true_sharing ? "true-sharing" : "false-sharing";
}
