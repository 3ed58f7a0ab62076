/* Sets of CPUs, and the way that the kernel writes them. Needs libc only. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"

/* The highest CPU number that a list may hold. */
#define CPU_NUMBER_LIMIT 65535

/* CPU numbers, rising, that belong to someone else. */
struct cpu_list {
	const uint32_t *items;
	size_t count;
};

bool cpu_list_has(struct cpu_list cpus, uint32_t cpu);
/* From text such as "0-3,8". */
MUST_CHECK struct error *cpu_list_parse(const char *text, struct arena *storage,
					struct cpu_list *ret);
/* Appends the list in that form. */
void cpu_list_spell(struct cpu_list cpus, struct buffer *out);
