/*
 * From runtime addresses to ids. An address becomes a frame, which is a module and an offset in it
 * and so is shared by all processes; a list of frames becomes a stack.
 */
#pragma once

#include "format/ingest/kernel_space.h"
#include "format/ingest/processes.h"

/* What the addresses of one sample are looked up in. */
struct resolver {
	struct module_table *modules;
	struct kernel_space *kernel;
	struct dictionary *dictionary;
	const struct sample_context *context;
	uint64_t time_ns;
};

/* The module that holds an address, or NULL, and the place in it. Nothing gets an id. */
MUST_CHECK struct error *resolve_place(const struct resolver *resolver, struct address address,
				       struct module **ret_module, struct trace_frame *ret);
MUST_CHECK struct error *resolve_frame(const struct resolver *resolver, struct address address,
				       uint32_t *ret);

/*
 * Fills in `callers->levels`, from the root up to the first frame in JIT code, whose identity
 * depends on the time. This is the part of resolving that threads may do at once.
 */
MUST_CHECK struct error *resolve_fingerprints(struct callers *callers,
					      struct mapping_finder *finder,
					      const struct kernel_space *kernel);
/* The fingerprints must have been taken in the resolver's context. */
MUST_CHECK struct error *resolve_stack(const struct resolver *resolver,
				       const struct callers *callers, uint32_t *ret);
/* These two, in turn, hide the waits for memory of a resolve_stack() that follows soon. */
void resolve_prefetch_leaf(const struct callers *callers);
void resolve_prefetch_ids(const struct dictionary *dictionary, const struct callers *callers);
