/*
 * What a perf.data file says about itself, gathered before its records are used, and the same
 * for file mode and pipe mode. Spans point into the file.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/vector.h"
#include "format/kernel/record.h"
#include "format/perfdata/stream.h"

#define PERFDATA_MAX_EVENTS 16384

struct perfdata_event {
	struct perf_attr attr;
	/* The 64-bit ids that its records carry. */
	struct span ids;
	/* NULL unless the file gives them. */
	const char *name;
	const char *pmu;
	const char *format;
	/* The index of its group's leader plus one, or 0. */
	uint32_t leader;
};

struct perfdata_binary {
	const char *path;
	struct identity identity;
};

struct perfdata_file {
	struct span records;
	/* Where `records` starts in the file. */
	uint64_t records_offset;
	/* The recorder did not finish the file, or its end has been cut off. */
	bool unfinished;
	/* A feature lies outside the file or is malformed. */
	bool damaged_features;
	bool from_simpleperf;
	VECTOR(struct perfdata_event) events;
	/* From a kernel id to the index of its event plus one. */
	struct map events_by_id;
	struct span features[PERFDATA_FEATURE_COUNT];
	VECTOR(struct perfdata_binary) build_ids;
	/* The bodies of the records of these names. */
	struct span auxtrace_info;
	struct span time_conv;
	/* The names of EVENT_TYPE records and of the section before them, by config. */
	VECTOR(struct span) event_types;
	struct arena storage;
};

/* `file` must be zeroed, and needs perfdata_file_deinit() even after a failure. */
MUST_CHECK struct error *perfdata_file_init(struct perfdata_file *file, struct span bytes);
void perfdata_file_deinit(struct perfdata_file *file);
#define AUTO_PERFDATA_FILE AUTO(perfdata_file_deinit)

/* The event whose records carry this id, or NULL. */
struct perfdata_event *perfdata_file_find_event(const struct perfdata_file *file, uint64_t id);

/* Decodes a kernel record and gives its event, or NULL if the record is malformed. */
const struct perfdata_event *perfdata_file_decode(const struct perfdata_file *file,
						  struct span bytes, struct kernel_record *ret);

/* A feature's text: a length, then that many bytes that include a NUL. "" if it is malformed. */
const char *perfdata_read_text(struct cursor *cur);

/* Whether the bytes start as a perf.data file does, even one that cannot be read. */
bool perfdata_recognize(struct span bytes);
