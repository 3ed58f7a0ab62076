#include "record/drain/batches.h"

/* The fields that the driver can fill in afterwards. It can give the time on perf's clock only. */
#define BATCHED_FIELDS                                                                  \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT |          \
	 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR |       \
	 PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR |   \
	 PERF_SAMPLE_BRANCH_STACK)

bool batches_are_possible(const struct event *event)
{
	const struct perf_attr *attr = &event->attr;
	/* AMD's driver takes precise events too, but gives 0 here, and Arm's has no such file. */
	return attr->precise_ip && !attr->freq && !attr->aux_output &&
	       !(attr->sample_type & ~(uint64_t)BATCHED_FIELDS) && event->pmu &&
	       pmu_read_number(event->pmu, "caps/max_precise", 10, 0) > 0;
}

bool batches_are_used(const struct event *event)
{
	return !event->attr.use_clockid && batches_are_possible(event);
}

void batches_deliver(const struct event_set *set)
{
	vector_for_each(opened, &set->opened) {
		struct event_reading unused;
		if (opened->event->attr.precise_ip)
			opened_event_read(opened, &unused);
	}
}
