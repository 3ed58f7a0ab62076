/*
 * Turns a trace of one recording back into kernel records, for perf. Every record carries its
 * event's id, and unwound stacks become call chains.
 *
 * Task changes come first, then mappings, then samples, so that a reader that sorts by time and
 * keeps the order of equals sees a process's mappings after its fork and before its samples.
 */
#pragma once

#include "format/kernel/record.h"
#include "format/trace/scan.h"

struct replay_options {
	/* Chooses samples. NULL keeps all. */
	bool (*keeps)(const void *context, const struct trace_sample *sample);
	const void *keeps_context;
	/* How many frames of each stack to give. 0 for all. */
	uint64_t max_stack;
};

/* Receives each record, whose bytes last only for the call. */
typedef struct error *replay_sink(void *context, struct span bytes);

struct replay {
	const struct trace *trace;
	struct replay_options options;
	/* By event id: the layout of its records. */
	VECTOR(struct perf_attr) attrs;
	/*
	 * Each event has this many ids: one, and if perf must sort AUX samples by CPU, another for
	 * each CPU.
	 */
	uint32_t ids_per_event;
	/* One more than the highest CPU that was seen. */
	uint32_t cpu_count;

	replay_sink *sink;
	void *sink_context;
	struct buffer encoded;
};

/* `replay` needs replay_deinit() even after a failure. */
MUST_CHECK struct error *replay_init(struct replay *replay, const struct trace *trace,
				     const struct replay_options *options);
void replay_deinit(struct replay *replay);
#define AUTO_REPLAY AUTO(replay_deinit)

/* An event's id on a CPU, which may be TRACE_NONE. Its ids are consecutive, from that one. */
static inline uint64_t replay_id(const struct replay *replay, uint32_t event, uint32_t cpu)
{
	uint64_t index = cpu < replay->ids_per_event - 1 ? cpu + 1 : 0;
	return (uint64_t)event * replay->ids_per_event + index;
}

MUST_CHECK struct error *replay_run(struct replay *replay, replay_sink *sink, void *context);

/* The rest is for replay_samples.c. */

/* Sets the record's id, and passes it on. Event 0 stands for the first. */
MUST_CHECK struct error *replay_emit(struct replay *replay, uint32_t event,
				     struct kernel_record *record);
MUST_CHECK struct error *replay_samples(struct replay *replay);

/* The body of AUXTRACE_INFO. It is empty if decoded samples take the place of the AUX data. */
struct span replay_aux_info(const struct trace *trace);
