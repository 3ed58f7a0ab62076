/*
 * A kernel's memory in the form of a core file: /proc/kcore, or the copy that perf makes of it. The
 * former claims a size of terabytes, so it is read in pieces and never mapped.
 */
#pragma once

#include "common/binary/elf/binary.h"

#define KCORE_PATH "/proc/kcore"

struct kcore;

MUST_CHECK struct error *kcore_open(const char *path, struct kcore **ret);
void kcore_destroy(struct kcore *kcore);
DEFINE_AUTO_DESTROY(kcore)

/*
 * Copies up to `*size` bytes, and sets `*size` to how many there were. Fails only for a shortage.
 */
MUST_CHECK struct error *kcore_read(const struct kcore *kcore, uint64_t runtime_addr, uint8_t *ret,
				    size_t *size);
