/*
 * The source for the kernel's perf records, whether they come from a ring or from a perf.data
 * file. It turns them into the pipeline's samples and task changes, and counts what LOST,
 * LOST_SAMPLES and THROTTLE records say. A record that is malformed is counted too.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "format/kernel/record.h"

/* Takes a copy of one whole record, in any order. */
MUST_CHECK struct error *kernel_records_push(struct ingest *ingest, struct span bytes);
/*
 * The same without the copy. The bytes must stay in place until the pipeline has advanced to
 * `*needed_until_ns`, which this raises if need be. It may be NULL for bytes that always stay.
 */
MUST_CHECK struct error *kernel_records_push_in_place(struct ingest *ingest, struct span bytes,
						      uint64_t *needed_until_ns);

/* For a sample or a mapping that the caller has decoded by `attr`, in order to correct it. */
MUST_CHECK struct error *kernel_records_push_decoded(struct ingest *ingest, uint32_t event,
						     const struct perf_attr *attr,
						     const struct kernel_record *record);
/* For a record that a trace has kept. What it counts is among that trace's tallies already. */
MUST_CHECK struct error *kernel_records_push_stored(struct ingest *ingest,
						    const struct trace_record *row);
