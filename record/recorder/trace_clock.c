#include "record/recorder/trace_clock.h"

#include <sys/prctl.h>

#include "common/base/clock.h"
#include "format/kernel/record.h"
#include "record/pmu/open.h"
#include "record/ring/ring.h"

/* NTP moves CLOCK_MONOTONIC by at most 5 ms in this time. */
#define MEASURING_INTERVAL_NS (10 * NS_PER_SECOND)
#define ATTEMPTS 3

struct error *trace_clock_use_perf(struct trace_clock *clock)
{
	const struct perf_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.comm = 1,
	};
	AUTO_CLOSE int fd = event_open(&attr, (struct event_scope){ .cpu = -1 }, -1);
	if (fd < 0)
		return error_from_errno("cannot read perf's clock");
	AUTO(ring_deinit) struct ring ring = { 0 };
	TRY(ring_init(&ring, fd, page_size(), false));

	/* Setting the thread's name to what it is writes a record. The quickest attempt is best. */
	char name[16] = "";
	prctl(PR_GET_NAME, name);
	uint64_t best_ns = UINT64_MAX;
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		uint64_t before_ns = clock_now_ns(CLOCK_MONOTONIC);
		prctl(PR_SET_NAME, name);
		uint64_t after_ns = clock_now_ns(CLOCK_MONOTONIC);
		struct kernel_record record;
		if (!kernel_record_decode(&attr, ring_next(&ring, ring_head(&ring), NULL), &record))
			return error_new("cannot read perf's clock: the kernel wrote no record");
		if (after_ns - before_ns < best_ns)
			*clock = (struct trace_clock){ true, record.origin.time_ns - after_ns,
						       after_ns };
		best_ns = MIN(best_ns, after_ns - before_ns);
	}
	return NULL;
}

void trace_clock_maintain(struct trace_clock *clock, uint64_t monotonic_ns)
{
	if (clock->is_perf_clock && monotonic_ns > clock->measured_ns + MEASURING_INTERVAL_NS &&
	    error_discard(trace_clock_use_perf(clock)))
		clock->measured_ns = monotonic_ns;
}
