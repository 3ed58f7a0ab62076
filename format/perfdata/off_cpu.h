/*
 * `perf record --off-cpu` has a BPF program measure waits, and passes them off as samples. Those
 * that it adds up itself get a time centuries ahead, and since Linux 6.16 the thread, length and
 * stack of a wait are in the sample's raw data. Here they become ordinary samples.
 */
#pragma once

#include "format/perfdata/file.h"

bool perfdata_is_off_cpu(const struct perfdata_event *event);

/* The layout of the event's samples once they are unwrapped. */
struct perf_attr perfdata_off_cpu_attr(const struct perfdata_event *event);

/* A wait without a time gets `end_time_ns`. False if the sample is malformed. */
bool perfdata_off_cpu_unwrap(struct kernel_record *record, uint64_t end_time_ns);
