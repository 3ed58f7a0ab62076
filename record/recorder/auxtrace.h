/*
 * What pmrec knows about particular hardware tracers. Any PMU's AUX data can be recorded without
 * it, but Intel PT, Arm SPE and CoreSight are decoded only with a description of the machine, which
 * goes into the trace in the form that perf.data has it.
 */
#pragma once

#include "record/grammar/event.h"

/* Whether the tracer's timestamps can be related to samples only on perf's own clock. */
bool auxtrace_needs_perf_clock(const struct event *event);

/* Whether the event is Arm SPE, whose AUX data becomes samples. It may be NULL. */
bool auxtrace_is_spe(const struct event *event);

/* The period of an event with an AUX buffer. `requested` is that of -c, or 0. */
uint64_t auxtrace_period(const struct event *event, uint64_t requested);

/*
 * Sets what decoders need in the tracers of a list whose attrs are otherwise complete, and warns of
 * samples or snapshots too small to decode. `snapshot_size` is 0 without snapshots.
 */
MUST_CHECK struct error *auxtrace_complete(struct event_list *list, size_t snapshot_size);

/*
 * Whether decoding its trace takes the kernel's instructions, which the kernel patches as it runs.
 */
bool auxtrace_follows_kernel_code(const struct event *event);

struct auxtrace_setup {
	const struct event *event;
	/* The first page of the event's ring. */
	const struct perf_event_mmap_page *control;
	bool whole_cpus;
	bool snapshots;
};

/* Append the body of perf's AUXTRACE_INFO and TIME_CONV records, where there is one to give. */
MUST_CHECK struct error *auxtrace_put_info(const struct auxtrace_setup *setup, struct buffer *out);
void auxtrace_put_time_conversion(const struct auxtrace_setup *setup, struct buffer *out);
