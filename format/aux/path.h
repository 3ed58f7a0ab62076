/*
 * The steps of one segment while a decoder writes them. The path knows which thread runs at its
 * time, and so which code lies at an address.
 */
#pragma once

#include "format/aux/code.h"
#include "format/aux/machine.h"
#include "format/aux/step.h"

typedef VECTOR(struct step) step_vector;

struct path {
	step_vector steps;
	/* The decoder sets it as timestamps pass, and each new step takes it. */
	uint64_t time_ns;
	/* `space.id` changes whenever other code may lie at an address. */
	struct space_view space;
	/* Sticky, so that a decoder need not check each step. */
	struct error *err;

	const struct machine *machine;
	const struct code_source *code;
	/* The stream's CPU, and the thread to assume where no record tells. Or TRACE_NONE. */
	uint32_t cpu;
	uint32_t default_tid;
	/* As in STEP_THREAD, and the time until which it and `space` hold. */
	uint64_t task;
	uint64_t valid_until_ns;
	/* path_follow_kernel() has chosen that thread, which may be on its way out. */
	bool is_leaving;
};

/* Real segments have far fewer. Damaged ones can loop through code without using up packets. */
#define PATH_MAX_STEPS (4 * MIB)

/* Whether the decoder should give up on the segment. */
static inline bool path_is_over(const struct path *path)
{
	return path->err || path->steps.count >= PATH_MAX_STEPS;
}

static inline void path_add(struct path *path, struct step step)
{
	step.time_ns = path->time_ns;
	if (!vector_push(&path->steps, step) && !path->err)
		path->err = error_no_memory();
}

/*
 * Looks up the thread and mappings of the path's time. Call it before each STEP_BEGIN. While user
 * code runs no thread can change, and the times are too coarse to go by.
 */
void path_follow_switches(struct path *path);

/* The same for a path that goes on in the kernel. Call it once `valid_until_ns` has passed. */
void path_follow_kernel(struct path *path);

/* For a tracer that tells the thread itself, in place of path_follow_switches(). */
void path_set_thread(struct path *path, uint32_t tid);

/* Copies up to `size` bytes of code, and gives how many there were. */
size_t path_read_code(struct path *path, uint64_t runtime_addr, uint8_t *ret, size_t size);
