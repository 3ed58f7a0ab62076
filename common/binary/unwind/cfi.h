/*
 * One binary's call frame information: .eh_frame, and .debug_frame in it or in its debug file.
 * Nothing is read until an unwinder first needs it. Threads may share it, and it may be destroyed
 * whenever no walk is using it: unwinders need not be told.
 */
#pragma once

#include "common/binary/elf/locator.h"
#include "common/binary/unwind/machine.h"

struct cfi {
	/* Tells this from an earlier one at the same address, whose rules may still be cached. */
	uint64_t serial;
	const struct binary *binary;
	const struct locator *locator;
	struct cfi_tables *tables;
	/* If the owner sets it, where a shortage that cuts a walk is kept. */
	struct error **shortage;
};

/* Borrows the binary and the locator. */
MUST_CHECK struct error *cfi_create(const struct binary *binary, const struct locator *locator,
				    struct cfi **ret);
void cfi_destroy(struct cfi *cfi);
DEFINE_AUTO_DESTROY(cfi)

/* For a return address, `file_offset` is that of the byte before it. */
void cfi_find_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		   bool interrupted, struct rule *ret);

/* Turns `state` into the caller's, for an offset whose rule is RULE_EXPRESSIONS. */
bool cfi_evaluate(struct cfi *cfi, uint64_t file_offset, struct frame_state *state);

/*
 * Whether a call ends at `file_offset`, and for a direct one its target's offset. A call through
 * the PLT counts as indirect.
 */
enum call_kind cfi_call_before(const struct cfi *cfi, const struct machine *machine,
			       uint64_t file_offset, uint64_t *ret);

/* The function around an offset, and the bytes of local variables that its prologue reserves. */
bool cfi_find_locals(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		     struct code_range *ret_function, uint32_t *ret_size);
