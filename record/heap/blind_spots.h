/*
 * What a heap profile lacks, and why: the programs that the sampler never got into, and those that
 * have memory from elsewhere. Without these warnings such a profile would look whole.
 */
#pragma once

#include "common/base/intern.h"
#include "common/binary/elf/binary.h"

enum blind_spot {
	BLIND_NOWHERE,
	/* The sampler is not in the program. */
	BLIND_STATIC,
	BLIND_32_BIT,
	BLIND_PRIVILEGED,
	BLIND_NOT_PRELOADED,
	/* It may be, but does not see everything. */
	BLIND_GO,
	BLIND_GARBAGE_COLLECTOR,
	BLIND_OWN_MALLOC,
	BLIND_EXTENSIONS,
	BLIND_PYMALLOC,
};

/* A zeroed list is empty. */
struct blind_spots {
	/* Each warning once. */
	struct intern_table warnings;
	/* The identities of the programs that have been searched, and what was found in each. */
	struct intern_table programs;
	u32_vector findings;
};

void blind_spots_deinit(struct blind_spots *spots);

/* What a program's own file tells of the sampler's chances in it. */
MUST_CHECK struct error *blind_spots_examine(struct blind_spots *spots,
					     const struct binary *program, enum blind_spot *ret);
/* Whether a program or library of this path keeps its objects in a heap of its own. */
bool is_garbage_collected_runtime(const char *path);

static inline bool blind_spot_keeps_sampler_out(enum blind_spot spot)
{
	return spot != BLIND_NOWHERE && spot < BLIND_GO;
}

MUST_CHECK struct error *blind_spots_add(struct blind_spots *spots, enum blind_spot spot,
					 const char *program_name);
/* For each HEAP_BYPASS_ bit. */
MUST_CHECK struct error *blind_spots_add_bypasses(struct blind_spots *spots, uint64_t bypasses,
						  const char *program_name);
MUST_CHECK PRINTF_LIKE(2) struct error *blind_spots_warn(struct blind_spots *spots,
							 const char *format, ...);
