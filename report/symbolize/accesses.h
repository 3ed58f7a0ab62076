/*
 * The types and members that a trace's frames access. They come from the trace if it is packed, and
 * otherwise from local files. What is missing for a module is kept, and is no error.
 */
#pragma once

#include "common/binary/accesses/access_names.h"
#include "report/symbolize/symbolizer.h"

/* The frames' functions must have been resolved. Frames may repeat. */
MUST_CHECK struct error *accesses_resolve(struct symbolizer *symbolizer, const u32_vector *frames);

/* What a sample with these flags at a resolved frame is charged to. */
struct access_name accesses_of_sample(const struct symbolizer *symbolizer, uint32_t frame,
				      uint32_t event, uint32_t flags);

/* Whether the sample's address is that of the instruction that caused it. */
bool sample_is_at_its_cause(const struct trace *trace, uint32_t event, uint32_t flags);

/*
 * Answers queries whose offsets are in a module. The names last as long as the
 * symbolizer. `vmlinux_path` may be NULL. This one does fail if a file is missing.
 */
MUST_CHECK struct error *accesses_resolve_in_module(struct symbolizer *symbolizer, uint32_t module,
						    const char *vmlinux_path,
						    struct access_query *queries, size_t count);

/* A query about a frame whose function has been resolved. */
struct access_query accesses_query_for(const struct symbolizer *symbolizer, uint32_t frame);

/* Why a module's frames have no types, or NULL. */
const char *accesses_problem(const struct symbolizer *symbolizer, uint32_t module);

/* Appends "struct node.next", or just the type if there is no member. */
void access_name_put(const struct access_name *name, struct buffer *out);
