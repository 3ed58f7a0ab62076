/*
 * The kernel's copy of a stack ends at the first page that the program has never touched, such as
 * the middle of a large buffer, and the callers beyond it are lost in every sample. Reading that
 * page from outside makes the kernel map its shared page of zeros there. That takes no memory and
 * changes nothing that the program can see, and later copies go on through it.
 */
#pragma once

#include "common/binary/unwind/unwinder.h"

/* For a walk of a running process that ended with UNWIND_SNAPSHOT_TOO_SMALL. */
void stack_pages_fill(uint32_t pid, const struct unwind_result *walk);
