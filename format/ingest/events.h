/* The events of a recording, which keep their ids in every epoch and every file. */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/vector.h"
#include "format/trace/writer.h"

struct sample_sum {
	uint64_t count;
	uint64_t period;
};

struct ingest_event {
	struct trace_event row;
	/* Of the samples that sources have handed over. */
	struct sample_sum sum;
	/* See ingest_keep_followed_only(). */
	bool followed_only;
};

/* A zeroed table is empty. */
struct event_table {
	/* The event with id 1 comes first. */
	VECTOR(struct ingest_event) all;
	struct arena strings;
	/* Maps a PERF_SAMPLE_ID to its event's id. */
	struct map by_kernel_id;
};

void event_table_deinit(struct event_table *events);

/* Copies an event and writes it to the trace. */
MUST_CHECK struct error *event_table_add(struct event_table *events, const struct trace_event *row,
					 struct trace_writer *writer, uint32_t *ret);
/* Writes all of them to another trace. */
MUST_CHECK struct error *event_table_redefine(const struct event_table *events,
					      struct trace_writer *writer);

static inline bool event_table_has(const struct event_table *events, size_t id)
{
	return id && id <= events->all.count;
}

static inline const struct trace_event *event_table_row(const struct event_table *events,
							uint32_t id)
{
	return &events->all.items[id - 1].row;
}

/* The event that a PERF_SAMPLE_ID belongs to, or 0. */
static inline uint32_t event_table_find(const struct event_table *events, uint64_t kernel_id)
{
	return (uint32_t)map_get(&events->by_kernel_id, kernel_id);
}
