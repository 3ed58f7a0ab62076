/*
 * Turns what a trace has stored back into runtime addresses, for exporting it to perf.data and for
 * passing it through the pipeline again. Managed frames have no address, and are left out.
 */
#pragma once

#include "common/base/buffer.h"
#include "format/trace/trace.h"

typedef VECTOR(struct trace_mapping) mapping_vector;

/* Each mapping once, however many epochs repeat it, and one for each of the kernel's modules. */
MUST_CHECK struct error *stored_mappings(const struct trace *trace, mapping_vector *ret);

uint64_t stored_ip(const struct trace *trace, const struct trace_sample *sample);

/* Each replaces the contents of `out`. This gives at most `limit` addresses, with their markers. */
void stored_chain(const struct trace *trace, const struct trace_sample *sample, size_t limit,
		  bool kernel_only, struct buffer *out);
/* An array of struct perf_branch_entry. `counters` is set if the sample has them. */
void stored_branches(const struct trace *trace, const struct trace_sample *sample,
		     struct buffer *out, struct span *counters);
