/*
 * A sample's stack as runtime addresses, put together from whatever the sample has: its address,
 * the kernel's call chain, a stack snapshot to unwind, or a branch record of calls.
 */
#pragma once

#include "common/binary/unwind/unwinder.h"
#include "format/ingest/space.h"

enum address_mode {
	ADDRESS_USER,
	ADDRESS_KERNEL,
	/* For branches and data, which do not say. */
	ADDRESS_EITHER,
	/* In a guest or the hypervisor, whose mappings are unknown. */
	ADDRESS_FOREIGN,
};

struct address {
	uint64_t runtime_addr;
	enum address_mode mode;
	/* FRAME_RETURN or FRAME_DATA. */
	uint32_t flags;
};

struct callers {
	/* The sampled address first. */
	VECTOR(struct address) addresses;
	enum stack_end end;
	/* Where the code was stopped, if the sampled address is another and stands in its place. */
	uint64_t interrupted_addr;
};

static inline void callers_deinit(struct callers *callers)
{
	vector_deinit(&callers->addresses);
}

struct callers_source {
	const struct sample *sample;
	const struct address_space *space;
	struct module_table *modules;
	/* Needed only for a sample with a snapshot or a link register. */
	struct unwinder *unwinder;
};

/* Replaces the contents of `ret`. Threads may call it at once, each with its own unwinder. */
MUST_CHECK struct error *callers_collect(const struct callers_source *source, struct callers *ret);
