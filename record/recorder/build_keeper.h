/*
 * Puts the binaries that a recording samples into the build cache, on a thread of the lowest
 * priority, so that neither the program nor the recorder waits for a copy. The system's own
 * files are left out: they are not rebuilt, and their packages and debug files can be had again.
 */
#pragma once

#include "common/binary/elf/binary.h"

struct build_keeper;

/* Gives NULL if the cache is turned off. */
MUST_CHECK struct error *build_keeper_create(struct build_keeper **ret);
/* Makes the copies that are still to be made. */
void build_keeper_destroy(struct build_keeper *keeper);

/* For ingest_options.on_sampled, with the keeper as context. A copy that fails changes no profile,
 * and so is no error. */
void build_keeper_offer(void *context, const struct binary *binary);
