/*
 * A long wait is written in pieces, so that a trace that is cut short still shows it. Only the
 * last piece says who ended it. This puts the pieces together, also across rotated files. Memory
 * follows the number of such waits. A zeroed set is empty.
 */
#pragma once

#include "report/input/input.h"

/* The columns that tell of a wait. */
#define WAIT_COLUMNS                                                                      \
	(BIT(COLUMN_EVENT) | BIT(COLUMN_CPU) | BIT(COLUMN_THREAD) | BIT(COLUMN_STACK) |   \
	 BIT(COLUMN_FLAGS) | BIT(COLUMN_TIME) | BIT(COLUMN_PERIOD) | BIT(COLUMN_REGION) | \
	 BIT(COLUMN_DATA_FRAME) | BIT(COLUMN_SYSCALL) | BIT(COLUMN_WAKE_CAUSE) |          \
	 BIT(COLUMN_WAKER) | BIT(COLUMN_WAKER_STACK) | BIT(COLUMN_WAITED) |               \
	 BIT(COLUMN_WAIT_COUNT) | BIT(COLUMN_WAIT_LENGTH))

/* Who or what ended a wait, as in struct trace_sample. */
struct wake_up {
	uint32_t cause;
	uint32_t waker;
	uint32_t stack;
};

/* In place of an enum state_cause: the wait outlasted the trace. */
#define CAUSE_NOT_WOKEN UINT32_MAX

struct whole_wait {
	/* When the first piece that the filter keeps began, and how much it keeps of them all. */
	uint64_t first_piece_ns;
	uint64_t kept_ns;
	/* When the last piece began, and how that ended. */
	uint64_t last_piece_ns;
	struct wake_up wake_up;
};

struct whole_waits {
	VECTOR(struct whole_wait) all;
	struct map positions;
};

MUST_CHECK struct error *whole_waits_init(struct whole_waits *waits, const struct input *input);
void whole_waits_deinit(struct whole_waits *waits);
#define AUTO_WHOLE_WAITS AUTO(whole_waits_deinit)

static inline bool is_piece_of_wait(uint64_t flags, uint64_t waited_ns)
{
	return flags & SAMPLE_WAIT_CONTINUES || waited_ns;
}

/* The wait that a piece with these columns belongs to, or NULL. */
const struct whole_wait *whole_waits_find(const struct whole_waits *waits,
					  const struct trace *trace, uint32_t thread,
					  uint64_t time_ns, uint64_t waited_ns);
