/*
 * Decides which events of several recordings are one. Two that differ only in how they were
 * sampled, such as `cycles/period=1000/u` and `cycles:upp`, count the same thing, and so are added
 * up under the name that they have in common. Two events of one recording are never added, since
 * each saw the whole run; but the twins of a hybrid CPU each saw a part, and can be.
 */
#pragma once

#include "format/trace/trace.h"

/* Whether a name says which type of core, as "cpu_atom/cycles/" does, or how to sample. */
bool event_name_has_core_type(const char *name);
MUST_CHECK struct error *event_name_has_sampling(const char *name, bool *ret);

/* A zeroed merger knows no events. */
struct event_merger {
	/* As in struct load_options. */
	bool join_twins;
	bool keep_sampling_apart;
	/* Tracepoints whose kernels lay out their fields differently stay apart. */
	bool keep_formats_apart;
	/* Names, PMUs and the keys made of them. The maps below hold their ids. */
	struct intern_table texts;
	/* The event that a key stands for. */
	struct map events_by_key;
	/* For the present recording: how often it has used a name, and each event with each PMU. */
	struct map name_uses;
	struct map taken;
};

void event_merger_deinit(struct event_merger *merger);

void event_merger_begin_recording(struct event_merger *merger);

/* Finds the event in the trace, or appends it. */
MUST_CHECK struct error *event_merger_add(struct event_merger *merger, struct trace *trace,
					  const struct trace_event *event, uint32_t *ret);
