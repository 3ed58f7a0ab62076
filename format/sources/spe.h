/*
 * The source for Arm SPE, whose AUX data is no trace but a list of samples. Each record becomes a
 * sample of the tracer's own event: at an exact address, with its latency as the weight, and with
 * its data address and source or its branch. Data that is damaged is counted as malformed.
 */
#pragma once

#include "format/ingest/ingest.h"

/* Its kind in perf's AUXTRACE_INFO. */
#define AUXTRACE_KIND_ARM_SPE 4

/* Whether the body of an AUXTRACE_INFO describes SPE. */
bool spe_is_described_by(struct span auxtrace_info);

/* Adds the fields that its samples will have to the row of an SPE event. */
void spe_announce_fields(struct trace_event *event);

struct spe_source;

/* `time_conv` is the body of perf's TIME_CONV and `cpuid` the CPU's MIDR. Either may be empty. */
MUST_CHECK struct error *spe_source_create(struct span time_conv, const char *cpuid,
					   struct spe_source **ret);
/* Accepts NULL. The pipeline must not advance after it. */
void spe_source_destroy(struct spe_source *source);

/*
 * Pushes the samples in a piece. A record may continue in the next piece of its stream. One that
 * has no time gets the piece's, and `writer` a warning of that.
 */
MUST_CHECK struct error *spe_source_push(struct spe_source *source, const struct trace_aux *piece,
					 struct ingest *ingest, struct trace_writer *writer);

/* The time of the first record in some data: 0 if it has none, and UINT64_MAX without a record. */
uint64_t spe_source_first_time(const struct spe_source *source, struct span data);
