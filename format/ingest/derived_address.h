/*
 * A timer's sample has no data address, but its registers and its instruction give one. The access
 * is the one that routine.h charges the sample to. If that instruction has run, and has overwritten
 * a register of its own address as `mov (%rax),%rax` does, the sample stays without one.
 *
 * A derived sample's data source says whether the access loads, stores or is locked, and leaves the
 * memory level unknown. That tells it from one that the hardware described. An access whose
 * address is lost has such a source too, so that a report can say how much it misses.
 */
#pragma once

#include "common/binary/instructions/routine.h"
#include "format/ingest/resolve.h"

/* What the registers of a sample at one instruction say. */
struct derivation {
	/* From the start of its function, as is the displacement of an address in the binary. */
	uint32_t position;
	uint32_t data_source;
	struct address_form address;
	bool has_address;
};

/* A zeroed deriver is ready for use. Each function is decoded at its first sample. */
struct address_deriver {
	struct routine routine;
	/* Maps a module's serial and a function's offset to the range of its derivations. */
	struct map functions;
	VECTOR(struct derivation) derivations;
};

void address_deriver_deinit(struct address_deriver *deriver);

/* The user registers that a sample must have, by perf's numbers. 0 if the architecture has none. */
uint64_t derived_address_registers(enum arch arch);

/* Whether the event is a timer or counts the core's work, and has asked for addresses. */
static inline bool attr_derives_addresses(const struct perf_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_ADDR &&
	       (attr_is_clock(attr) || attr->type == PERF_TYPE_HARDWARE ||
		attr->type == PERF_TYPE_RAW);
}

/* Sets the row's data address and source, if it has none and they can be derived. */
MUST_CHECK struct error *address_derive(struct address_deriver *deriver,
					const struct resolver *resolver,
					const struct perf_attr *attr, const struct sample *sample,
					struct trace_sample *row);
