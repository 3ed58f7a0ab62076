/* Counter values as read() and PERF_SAMPLE_READ give them, for one event or a group. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/perf_abi.h"

struct counts {
	uint64_t read_format;
	uint64_t time_enabled;
	uint64_t time_running;
	size_t count;
	/* The value of a single event; and the words of each event that follow the times. */
	uint64_t single_value;
	struct span entries;
};

struct count {
	uint64_t value;
	uint64_t id;
	uint64_t lost;
};

/* The 64-bit words that each event has after its value. */
static inline size_t counts_extra_words(uint64_t read_format)
{
	return !!(read_format & PERF_FORMAT_ID) + !!(read_format & ABI_FORMAT_LOST);
}

/* Reads from the cursor, which fails if the values are cut short. */
static inline struct counts counts_decode(uint64_t read_format, struct cursor *cur)
{
	bool group = read_format & PERF_FORMAT_GROUP;
	struct counts counts = { .read_format = read_format, .single_value = cursor_u64(cur) };
	if (read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		counts.time_enabled = cursor_u64(cur);
	if (read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		counts.time_running = cursor_u64(cur);
	uint64_t count = group ? counts.single_value : 1;
	counts.entries = cursor_array(cur, count, 8 * (group + counts_extra_words(read_format)));
	counts.count = cur->failed ? 0 : count;
	return counts;
}

static inline struct count counts_at(const struct counts *counts, size_t index)
{
	bool group = counts->read_format & PERF_FORMAT_GROUP;
	size_t word = index * (group + counts_extra_words(counts->read_format));
	struct count count = { .value = group ? span_u64_at(counts->entries, word++)
					      : counts->single_value };
	if (counts->read_format & PERF_FORMAT_ID)
		count.id = span_u64_at(counts->entries, word++);
	if (counts->read_format & ABI_FORMAT_LOST)
		count.lost = span_u64_at(counts->entries, word);
	return count;
}
