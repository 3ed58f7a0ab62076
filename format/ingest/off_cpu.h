/*
 * Follows each thread through its switches and wake-ups. That gives the timeline of states, and the
 * samples of an EVENT_OFF_CPU event: one for each wait, from the moment that the thread blocks
 * until it is woken, or runs again if that is all that is known.
 *
 * A wait's stack is that of the event's sample at the switch, or else one that was read while the
 * thread slept. A wait that lasts is written in pieces, so that a killed recorder leaves it behind.
 */
#pragma once

#include "format/ingest/state_rows.h"
#include "format/ingest/wait_samples.h"

struct off_cpu {
	const struct ingest_options *options;
	struct wait_samples samples;
	struct state_rows states;
	/* Switches go unrecorded during a pause, and until the end of the latest gap. */
	bool is_paused;
	uint64_t gap_end_ns;
};

/* Takes a sample of the event: the stack where its thread blocks, with its odds as the period. */
MUST_CHECK struct error *off_cpu_note_stack(struct off_cpu *off_cpu, struct thread *thread,
					    const struct sample *sample);
/* Takes note that a thread has been sampled by another event, and so is running. */
MUST_CHECK struct error *off_cpu_note_running(struct off_cpu *off_cpu, struct thread *thread,
					      uint64_t time_ns);
MUST_CHECK struct error *off_cpu_note_detail(struct off_cpu *off_cpu,
					     const struct wait_detail *detail);
/* Follows the changes that concern it, once the table of processes has. */
MUST_CHECK struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct task_change *change);

/* Writes the waits that have been woken, and pieces of those that are at least `age_ns` old. */
MUST_CHECK struct error *off_cpu_flush(struct off_cpu *off_cpu, uint64_t time_ns, uint64_t age_ns);
/* Forgets the ids that it holds. Flush first. */
void off_cpu_begin_epoch(struct off_cpu *off_cpu);
