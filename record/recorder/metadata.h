/*
 * The properties and notices of a recording. They are kept apart from any writer, because every
 * trace that a flight recorder or a rotation makes has to carry them.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/vector.h"
#include "format/trace/writer.h"
#include "record/recorder/trace_clock.h"

/* A zeroed metadata is empty. */
struct metadata {
	VECTOR(struct trace_property) properties;
	VECTOR(struct trace_notice) notices;
	struct arena storage;
};

void metadata_deinit(struct metadata *metadata);

/* Keys and values are copied. An empty value is left out. */
MUST_CHECK struct error *metadata_bytes(struct metadata *metadata, const char *key,
					struct span value);
MUST_CHECK PRINTF_LIKE(3) struct error *metadata_property(struct metadata *metadata,
							  const char *key, const char *format, ...);
MUST_CHECK PRINTF_LIKE(3) struct error *metadata_notice(struct metadata *metadata,
							enum notice_kind kind, const char *format,
							...);

/* The value of a property, with a NUL behind it. Empty if there is none. */
struct span metadata_find(const struct metadata *metadata, const char *key);

/* Adds what can be said about this machine and this program. */
MUST_CHECK struct error *metadata_describe_machine(struct metadata *metadata);
/* Adds the present moment, on the trace's clock and on the wall clock. */
MUST_CHECK struct error *metadata_describe_clock(struct metadata *metadata,
						 const struct trace_clock *clock);

MUST_CHECK struct error *metadata_write(const struct metadata *metadata,
					struct trace_writer *writer);
