/*
 * Thins the stacks of waits where no BPF program does it in the kernel: beyond a rate that the
 * pipeline can unwind, only a random one in so many is copied, with those odds as its period.
 */
#pragma once

#include "common/base/base.h"

/* A zeroed one has seen no stack yet. */
struct stack_odds {
	uint64_t window;
	uint64_t count;
	uint64_t previous_count;
};

/* Counts a stack. Returns the odds at which it is kept, or 0 if it is not. */
uint64_t stack_odds_draw(struct stack_odds *odds, uint64_t now_ns);
