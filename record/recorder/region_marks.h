/* Takes the regions that the command marks with libpmrec into the trace. */
#pragma once

#include "record/recorder/recording.h"

/* Call it before the command starts. A machine that cannot give a channel still records. */
MUST_CHECK struct error *region_marks_open(struct recording *recording);

/*
 * Pushes the marks up to `until_ns` on CLOCK_MONOTONIC; call it before advancing that far. One
 * that is published later does no harm, as its thread has been inside libpmrec since its time.
 */
MUST_CHECK struct error *region_marks_push(struct collector *collector,
					   const struct trace_clock *clock, uint64_t until_ns,
					   struct ingest *ingest);

/* Adds a warning for lost marks and for each unbalanced region. A run cut short has open ones. */
MUST_CHECK struct error *region_marks_warn(const struct collector *collector, bool saw_whole_run,
					   struct metadata *closing);
