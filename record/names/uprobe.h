/*
 * Probes on a program's functions: uprobe:FILE:FUNCTION[+OFFSET], or an address for the function.
 * They use the kernel's uprobe PMU, so nothing is left behind in tracefs.
 */
#pragma once

#include "record/grammar/resolver.h"

/* Adds an event for each function of that name. */
MUST_CHECK struct error *lookup_uprobes(const struct lookup *lookup);
