/*
 * Makes samples of the steps of all streams, which it must get in the order of time: a thread's
 * calls follow it from one CPU's stream to another's.
 */
#pragma once

#include "format/aux/call_stack.h"
#include "format/aux/itrace.h"
#include "format/aux/sample_flags.h"
#include "format/trace/writer.h"

/* Code that ran, for ITRACE_COVERAGE. */
struct covered_range {
	uint32_t module;
	uint32_t size;
	uint64_t offset;
};

/* A stretch of one CPU's time before a snapshot, which the trace does not show. */
struct unrecorded_span {
	uint32_t recording;
	uint32_t cpu;
	uint64_t start_ns;
	uint64_t end_ns;
};

/* What decoding found, added up over the recordings. */
struct decoding_totals {
	uint64_t bytes;
	uint64_t instructions;
	/* By enum itrace_event. */
	uint64_t samples[ITRACE_EVENT_COUNT];
	/* By enum step_kind. */
	uint64_t gaps[STEP_KIND_COUNT];
	/* By module id, how often its code was missing. Module 0 stands for unmapped addresses. */
	struct map missing_code;
	/* How often the time changed between two instructions, and by how much in all. */
	uint64_t ticks;
	uint64_t ticked_ns;
	/* Some data is of whole CPUs and has no times, so that its threads are guessed. */
	bool has_guessed_threads;
	VECTOR(struct covered_range) covered;
	VECTOR(struct unrecorded_span) unrecorded;
};

/* Where one stream stands. Zero it, and set `cpu`. */
struct stream_position {
	uint32_t cpu;
	struct traced_thread *thread;
	/* The next instruction; 0 while tracing is off. */
	uint64_t runtime_addr;
	uint64_t time_ns;
	/* Since its last instruction sample. */
	uint64_t instructions;
	uint64_t next_sample_ns;
	/* When its last gap ended. A thread that is older may have run unseen. */
	uint64_t known_since_ns;
};

struct sampler {
	/* Its period is set, and not in ticks. */
	struct itrace_options options;
	/* By enum itrace_event, the id of each event that is wanted. */
	const uint32_t *events;
	uint32_t recording;
	struct trace_writer *writer;
	struct decoding_totals *totals;
	/* Its `err` is the sampler's too. */
	struct places places;

	VECTOR(struct traced_thread *) threads;
	/* By tid, the thread's index plus one. */
	struct map thread_numbers;
	/* The frame and the count of each step that ITRACE_COVERAGE has had. */
	struct map covered;
	struct buffer branch_frames;
	struct buffer branch_flags;
};

void sampler_deinit(struct sampler *sampler);

/* Takes steps up to the first that is later than `until_ns`, and gives how many it took. */
size_t sampler_take(struct sampler *sampler, struct stream_position *stream,
		    const struct step *steps, size_t count, uint64_t until_ns);

/* The stream's data is missing from now until `until_ns`, for every thread that ran there. */
void sampler_skip(struct sampler *sampler, struct stream_position *stream, enum step_kind gap,
		  uint64_t until_ns);

/* Ends the calls that are still open, and returns the first failure of any call. */
MUST_CHECK struct error *sampler_finish(struct sampler *sampler);
