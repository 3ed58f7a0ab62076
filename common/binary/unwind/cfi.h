/*
 * One binary's call frame information: .eh_frame, and .debug_frame in it or in its debug file.
 * Nothing is read until an unwinder first needs it. Threads may share it, and it may be destroyed
 * whenever no walk is using it: unwinders need not be told.
 */
#pragma once

#include "common/binary/elf/locator.h"

struct cfi;

/* Borrows the binary and the locator. */
MUST_CHECK struct error *cfi_create(const struct binary *binary, const struct locator *locator,
				    struct cfi **ret);
void cfi_destroy(struct cfi *cfi);
DEFINE_AUTO_DESTROY(cfi)
