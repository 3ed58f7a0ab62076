/* What a counter has counted and for how long, and the sums that stat and libpmrec both need. */
#pragma once

#include "common/base/perf_abi.h"

#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* Stands for a counter that could not be read. */
#define READING_MISSED ((struct reading){ .enabled_ns = 1 })

static inline uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static inline struct reading reading_since(struct reading now, struct reading before)
{
	return (struct reading){ growth(now.value, before.value),
				 growth(now.enabled_ns, before.enabled_ns),
				 growth(now.running_ns, before.running_ns) };
}

static inline void reading_add(struct reading *sum, struct reading more)
{
	sum->value += more.value;
	sum->enabled_ns += more.enabled_ns;
	sum->running_ns += more.running_ns;
}

/*
 * Adds a counter that follows the same thread on other CPUs, such as another core type's. Each of
 * them is enabled all the time but runs only while the thread is there, so scaling them one by
 * one would count the whole time once for each.
 */
static inline void reading_add_share(struct reading *sum, struct reading share)
{
	sum->value += share.value;
	sum->enabled_ns = MAX(sum->enabled_ns, share.enabled_ns);
	sum->running_ns += share.running_ns;
}

/* It waited for a counter and never got one. A thread that only slept has a true count of 0. */
static inline bool reading_missed(struct reading reading)
{
	return reading.enabled_ns && !reading.running_ns;
}

static inline double reading_running_share(struct reading reading)
{
	if (reading.running_ns >= reading.enabled_ns)
		return 1;
	return (double)reading.running_ns / (double)reading.enabled_ns;
}

static inline double reading_estimate(struct reading reading)
{
	return reading_missed(reading) ? 0 : (double)reading.value / reading_running_share(reading);
}

/* The kernel counts these itself, so they never wait for a turn. */
static inline bool attr_needs_no_counter(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}
