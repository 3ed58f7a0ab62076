/*
 * Tells a forked child from its parent, without a fork handler or a system call. A child has its
 * parent's descriptors, but they count the parent's threads, and their pages are not mapped.
 */
#pragma once

#include "common/base/base.h"

/* The same number throughout a process, and another in each of its descendants. */
uint64_t process_generation(void);
