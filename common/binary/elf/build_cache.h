/*
 * Copies of the binaries that were sampled, in ~/.cache/pmrec/builds under their identities, so
 * that lines and instructions can still be shown after a rebuild. Past its size, the copies that
 * were used longest ago go. PMREC_BUILD_CACHE gives that size, and 0 turns the cache off.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/binary/elf/binary.h"

/* The size in bytes. Fails on a PMREC_BUILD_CACHE that is no size. */
MUST_CHECK struct error *build_cache_limit(uint64_t *ret);

/* The path of this build's copy, which then counts as just used. False if there is none. */
bool build_cache_find(const struct identity *identity, struct buffer *ret);

/* Copies a file, unless it would take more than a quarter of `limit`, and makes room for it. */
MUST_CHECK struct error *build_cache_store(int fd, const struct identity *identity, uint64_t limit);
