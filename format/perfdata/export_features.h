/* The parts of a perf.data file that describe a recording, made from a trace. */
#pragma once

#include "format/perfdata/layout.h"
#include "format/perfdata/replay.h"

/* The size of the attrs that are written: the last that every perf since Linux 5.13 accepts. */
#define WRITTEN_ATTR_SIZE 128

/* Appends an event's attr, and the ids of its records. */
void features_put_attr(const struct replay *replay, uint32_t event, struct buffer *out);
void features_put_ids(const struct replay *replay, uint32_t event, struct buffer *out);

/* Appends a feature; nothing, if the trace has nothing to say for it. */
MUST_CHECK struct error *features_put(const struct replay *replay, enum perfdata_feature feature,
				      struct buffer *out);

/* Whether a feature that has no content is present. perf shows its branch view only with one. */
bool features_is_flagged(const struct replay *replay, enum perfdata_feature feature);
