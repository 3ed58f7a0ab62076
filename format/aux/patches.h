/*
 * The changes that the kernel made to its own code while it was traced, as when it turns a static
 * branch on. Each tells the bytes before and after, so a copy of the code from any time will do.
 */
#pragma once

#include "common/base/vector.h"
#include "format/trace/rows.h"

/* Enough for any instruction. Longer patches add or remove whole trampolines. */
#define PATCH_MAX_BYTES 16

struct patch {
	uint64_t runtime_addr;
	uint64_t time_ns;
	uint8_t size;
	uint8_t before[PATCH_MAX_BYTES];
	uint8_t after[PATCH_MAX_BYTES];
};

/* A zeroed list is empty. */
struct patches {
	/* Once sorted: by address and then by time; and the times alone. */
	VECTOR(struct patch) all;
	VECTOR(struct patch_time { uint64_t time_ns; }) times;
};

void patches_deinit(struct patches *patches);

/* Takes a TEXT_POKE record. Sort the list after the last. */
MUST_CHECK struct error *patches_add(struct patches *patches, const struct trace_record *record);
void patches_sort(struct patches *patches);

/* How many had been made at a time, and when the next one was. */
size_t patches_made(const struct patches *patches, uint64_t time_ns, uint64_t *ret_until_ns);

/* Makes a copy of the code at an address what it was at a time. */
void patches_apply(const struct patches *patches, uint64_t time_ns, uint64_t runtime_addr,
		   uint8_t *code, size_t size);
