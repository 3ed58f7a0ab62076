/*
 * What every decoder of a hardware trace produces: the path that a CPU took, as a list of steps.
 * A step is a few instructions that lie one after another, and how control left the last of them.
 * It is the same for every architecture, so nothing after a decoder looks at machine code.
 */
#pragma once

#include "common/base/base.h"

enum step_kind {
	/* Control goes on with the next instruction, as after a branch that was not taken. */
	STEP_ON,
	STEP_JUMP,
	STEP_CONDITIONAL,
	STEP_INDIRECT_JUMP,
	STEP_CALL,
	STEP_RETURN,
	/* Into the kernel and back. With `to` 0, into code that is not traced. */
	STEP_SYSCALL,
	STEP_SYSTEM_RETURN,

	/* From here on, a step has no instructions. This one struck before `start` could run. */
	STEP_INTERRUPT,
	/* A hardware transaction was rolled back at `start`. */
	STEP_ABORT,
	/* Tracing begins at `to`. It ends with any branch or interrupt whose `to` is 0. */
	STEP_BEGIN,
	/* The program wrote the value `to` into the trace, at `start` or, with 0, somewhere. */
	STEP_VALUE,
	/* The following steps are those of another thread: `to` is map_pair(pid, tid). */
	STEP_THREAD,

	/* From here on, a part of the path is not known, from `start` until the next STEP_BEGIN. */
	STEP_OVERFLOW,
	STEP_LOST_DATA,
	STEP_NO_CODE,
	/* The packets are damaged, or the code is not what ran. */
	STEP_MISMATCH,
	/* The time between two snapshots or samples, which is no fault. */
	STEP_NOT_RECORDED,
	STEP_KIND_COUNT,
};

/* The instructions of a step begin within this many bytes. Longer runs take several steps. */
#define STEP_MAX_BYTES 64

/* A tracer's estimates of the time can go back a little. More than this is damage. */
#define STEP_MAX_SETBACK_NS NS_PER_MS

struct step {
	/* These are runtime addresses. */
	uint64_t start;
	uint64_t to;
	/* Bit n is set if an instruction begins at start + n. */
	uint64_t instructions;
	/* When the step ended, on the trace's clock; 0 if the stream has no times. */
	uint64_t time_ns;
	/* How many instructions there are, and the bytes that they take together. */
	uint8_t count;
	uint8_t size;
	/* An enum step_kind. */
	uint8_t kind;
};

static inline bool step_is_gap(enum step_kind kind)
{
	return kind >= STEP_OVERFLOW;
}

/* Where its last instruction begins, which is where a branch comes from. */
static inline uint64_t step_from(const struct step *step)
{
	if (!step->instructions)
		return step->start;
	return step->start + STEP_MAX_BYTES - 1 - __builtin_clzll(step->instructions);
}

/* As `perf script -F flags` calls it, or for a gap, its cause. */
const char *step_kind_name(enum step_kind kind);
