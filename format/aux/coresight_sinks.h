/*
 * Separates what CoreSight's sinks wrote. A TRBE belongs to one CPU and stores its packets as they
 * are. An ETR or ETF is shared: it mixes the packets of all CPUs in frames, tagged with trace ids,
 * and hands them to the AUX buffer of whichever CPU stops tracing last.
 *
 * Each time that a sink hands data over, the kernel writes an AUX record. The data of one such
 * record is a *fragment*, and can be read only from its own first sync point on.
 */
#pragma once

#include "format/aux/decoder.h"

/*
 * The `separate` of an aux_decoder. Each piece is one CPU's part of a fragment, and its `reference`
 * is the time of the AUX record, or 0 if that is too coarse to tell the thread.
 */
MUST_CHECK struct error *coresight_separate(const struct aux_setup *setup,
					    struct trace_writer *writer);
