/*
 * One binary's call frame information: Go's tables, .eh_frame, and .debug_frame in it or in its
 * debug file. Nothing is read until an unwinder first needs it. Threads may share it, and it may be
 * destroyed whenever no walk is using it: unwinders need not be told.
 */
#pragma once

#include "common/binary/unwind/code.h"

struct cfi {
	/* Tells this from an earlier one at the same address, whose rules may still be cached. */
	uint64_t serial;
	struct code code;
	struct cfi_tables *tables;
};

/* Borrows the binary and the locator. */
MUST_CHECK struct error *cfi_create(const struct binary *binary, const struct locator *locator,
				    struct cfi **ret);
void cfi_destroy(struct cfi *cfi);
DEFINE_AUTO_DESTROY(cfi)

/* For a return address, `file_offset` is that of the byte before it. */
void cfi_find_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		   bool interrupted, struct rule *ret);

/*
 * Turns `state` into the caller's, for an offset whose rule is RULE_EXPRESSIONS. `frame_addr` is 0,
 * or stands in for one that the rule cannot work out.
 */
bool cfi_evaluate(struct cfi *cfi, uint64_t file_offset, uint64_t frame_addr,
		  struct frame_state *state);
