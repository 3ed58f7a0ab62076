/*
 * Makes the samples of an EVENT_OFF_CPU event. Each lasts from the moment that a thread blocks
 * until it runs again, and has the stack of that event's sample at the switch if there was one.
 */
#pragma once

#include "format/ingest/stacks.h"

struct off_cpu {
	struct process_table *processes;
	struct stack_batch *stacks;
	/* 0 if waits are not recorded. */
	uint32_t event;
};

/* Takes a sample of the event, which only tells where its thread is about to block. */
MUST_CHECK struct error *off_cpu_note_stack(struct off_cpu *off_cpu, struct thread *thread,
					    const struct sample *sample);
/* Follows the changes that concern it. */
MUST_CHECK struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct task_change *change);

/* Makes samples of the time that threads have been blocked so far. */
MUST_CHECK struct error *off_cpu_flush(struct off_cpu *off_cpu, uint64_t time_ns);
/* The same, but the waits also end. */
MUST_CHECK struct error *off_cpu_end_waits(struct off_cpu *off_cpu, uint64_t time_ns);
