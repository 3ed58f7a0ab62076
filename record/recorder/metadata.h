/*
 * The properties and notices of a recording. They are kept apart from any writer, because every
 * trace that a flight recorder or a rotation makes has to carry them.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/vector.h"
#include "format/trace/writer.h"

/* A zeroed heading is empty. */
struct heading {
	VECTOR(struct trace_property) properties;
	VECTOR(struct trace_notice) notices;
	struct arena storage;
};

void heading_deinit(struct heading *heading);

/* Keys and values are copied. An empty value is left out. */
MUST_CHECK struct error *heading_bytes(struct heading *heading, const char *key, struct span value);
MUST_CHECK PRINTF_LIKE(3) struct error *heading_property(struct heading *heading, const char *key,
							 const char *format, ...);
MUST_CHECK PRINTF_LIKE(3) struct error *heading_notice(struct heading *heading,
						       enum notice_kind kind, const char *format,
						       ...);

/* Adds what can be said about this machine and this program. */
MUST_CHECK struct error *heading_describe_machine(struct heading *heading);

MUST_CHECK struct error *heading_write(const struct heading *heading, struct trace_writer *writer);
