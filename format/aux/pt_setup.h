/*
 * What decoding Intel PT needs besides packets and code: libipt, which is loaded only then so that
 * it slows the start of no command, and the recorded CPU's errata and clocks.
 */
#pragma once

#include <intel-pt.h>

#include "common/base/library.h"
#include "format/aux/decoder.h"

#define LIBIPT_FUNCTIONS(X)       \
	X(pt_cpu_errata)          \
	X(pt_pkt_alloc_decoder)   \
	X(pt_pkt_free_decoder)    \
	X(pt_pkt_sync_set)        \
	X(pt_pkt_next)            \
	X(pt_qry_alloc_decoder)   \
	X(pt_qry_free_decoder)    \
	X(pt_qry_sync_set)        \
	X(pt_qry_cond_branch)     \
	X(pt_qry_indirect_branch) \
	X(pt_qry_event)           \
	X(pt_qry_time)

struct pt_setup {
	LIBIPT_FUNCTIONS(LIBRARY_POINTER)
	/* It lacks only the bytes. */
	struct pt_config config;
	/* Without branches, a stream has only values and times. */
	bool has_branches;
	/* From the timestamp counter to perf's clock. The multiplier is 0 if that is not known. */
	uint64_t time_shift;
	uint64_t time_multiplier;
	uint64_t time_zero;
};

MUST_CHECK struct error *pt_setup_init(struct pt_setup *setup, const struct aux_setup *recorded);

/* `reference` is a whole count of about the same time, or 0. */
uint64_t pt_time_ns(const struct pt_setup *setup, uint64_t tsc, uint64_t reference);
