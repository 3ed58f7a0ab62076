/*
 * Intel's CPUs can store precise samples in a buffer of their own, and interrupt only when it is
 * full ("large PEBS"). That makes a high rate cheap, and keeps the kernel from throttling it. But
 * such a batch reaches the ring arbitrarily late, after records that are much younger.
 */
#pragma once

#include "common/base/perf_abi.h"

/* The fields that the driver can fill in afterwards. It can give the time on perf's clock only. */
#define BATCHED_FIELDS                                                                  \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT |          \
	 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR |       \
	 PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR |   \
	 PERF_SAMPLE_BRANCH_STACK)

/* Whether Intel's driver would batch the samples of this attr, if it were on perf's clock. */
static inline bool attr_allows_batches(const struct perf_attr *attr)
{
	return attr->precise_ip && attr->sample_period && !attr->freq && !attr->aux_output &&
	       !(attr->sample_type & ~(uint64_t)BATCHED_FIELDS);
}
