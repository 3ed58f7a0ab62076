/*
 * A sample's stack as runtime addresses, put together from whatever the sample has: its address,
 * the kernel's call chain, a stack snapshot to unwind, or a branch record of calls.
 */
#pragma once

#include "common/binary/unwind/unwinder.h"
#include "format/ingest/fingerprint.h"
#include "format/ingest/space.h"

enum address_mode {
	ADDRESS_USER,
	ADDRESS_KERNEL,
	/* For branches and data, which do not say. */
	ADDRESS_EITHER,
	/* In a guest or the hypervisor, whose mappings are unknown. */
	ADDRESS_FOREIGN,
	/* No address at all, but the number of a managed function, and in the low half a line. */
	ADDRESS_MANAGED,
};

struct address {
	uint64_t runtime_addr;
	enum address_mode mode;
	/* FRAME_RETURN or FRAME_DATA. */
	uint32_t flags;
	/* The low half of the frame's stack pointer, or 0 if that is not known. */
	uint32_t stack_pointer;
};

/* Managed frames that one native call runs, and the index of that call. See interleave.h. */
struct managed_series {
	size_t first;
	size_t count;
	uint32_t anchor;
	size_t place;
};

static inline bool address_may_be_users(const struct address *address)
{
	return address->mode == ADDRESS_USER || address->mode == ADDRESS_EITHER;
}

static inline bool address_may_be_kernels(const struct address *address)
{
	return address->mode == ADDRESS_KERNEL || address->mode == ADDRESS_EITHER;
}

/* The fingerprints of a frame, and of the stack from the root down to it. */
struct level {
	struct fingerprint frame, stack;
};

struct callers {
	/* The sampled address first. */
	VECTOR(struct address) addresses;
	enum stack_end end;
	/* The root first. They may end before the leaf: see resolve_fingerprints(). */
	VECTOR(struct level) levels;
	/* Where the code was stopped, if the sampled address is another and stands in its place. */
	uint64_t interrupted_addr;
	/* The stack runs through an interpreter, whose frames are not among the addresses. */
	bool lacks_managed_frames;
	/* Room to work in. */
	VECTOR(struct managed_series) series;
};

static inline void callers_deinit(struct callers *callers)
{
	vector_deinit(&callers->addresses);
	vector_deinit(&callers->series);
	vector_deinit(&callers->levels);
}

struct callers_source {
	const struct sample *sample;
	const struct address_space *space;
	struct module_table *modules;
	/* Needed only for a sample with a snapshot or a link register. */
	struct unwinder *unwinder;
	/* Searches `space`. */
	struct mapping_finder *finder;
};

/* Replaces the contents of `ret`. Threads may call it at once, each with its own unwinder. */
MUST_CHECK struct error *callers_collect(const struct callers_source *source, struct callers *ret);

/* Takes out the frames in the sample's `hidden_code`. */
void callers_hide_code(struct callers *callers, const struct sample *sample);
