/*
 * Gives a trace's stacks, frames and setup their ids in a store, which are hashes of their content,
 * and sends those that the store lacks. Lines are no part of a frame's id where its build-id
 * settles them, so debug information is read only for frames that the store has no lines of.
 */
#pragma once

#include "report/aggregate/sums.h"
#include "report/store/store.h"

/* A stack with the flags of its samples, which together are a row of `stacks`. */
struct pushed_stack {
	uint64_t id;
	uint32_t stack;
	uint32_t flags;
};

struct dictionaries {
	/* Of one recording. */
	struct input *input;
	/* The address that the kernel's are counted from, by its module. */
	struct map kernel_starts;
	/* By frame; 0 for the unknown one, and for one that is in no stack. */
	u64_vector frame_ids;
	VECTOR(struct pushed_stack) stacks;
	/* By a stack and its flags. */
	struct map stack_ids;
	struct buffer setup;
	uint64_t setup_id;
	/* Scratch. */
	struct buffer row;
	VECTOR(struct source_frame) calls;
	u64_vector chain;
};

/* Takes in the stacks of the sums. */
MUST_CHECK struct error *dictionaries_init(struct dictionaries *dictionaries, struct input *input,
					   const struct sums *sums);
void dictionaries_deinit(struct dictionaries *dictionaries);

static inline uint64_t dictionaries_stack_id(const struct dictionaries *dictionaries,
					     const struct sum_key *sum)
{
	return map_get(&dictionaries->stack_ids, map_pair(sum->stack, sum->flags));
}

/* Each month has dictionaries of its own, so that they can be dropped with its traces. */
MUST_CHECK struct error *dictionaries_send(struct dictionaries *dictionaries, struct store *store,
					   uint16_t month);

/* The hash behind every id in a store. Never 0. */
uint64_t content_id(struct span content);
