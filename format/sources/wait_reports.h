/* The source for the samples in which pmrec's BPF program reports on waits and wake-ups. */
#pragma once

#include "format/ingest/ingest.h"
#include "format/kernel/record.h"

static inline bool event_has_wait_reports(const struct trace_event *event)
{
	return event->flags & EVENT_SIDE_BAND && event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
}

/* For a record whose turn has come. `stack` is the record as a sample, if it has a call chain. */
MUST_CHECK struct error *
wait_reports_apply(struct ingest *ingest, const struct kernel_record *record, struct sample *stack);
