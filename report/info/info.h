/* What `pmrec info` finds out about a trace, ready to be printed in either format. */
#pragma once

#include "format/labels.h"
#include "report/text/header.h"

struct aux_gap {
	/* How many bytes of the stream were kept before it. */
	uint64_t position;
	uint64_t time_ns;
};

struct aux_stream {
	/* Without its data. */
	struct trace_aux first_piece;
	uint64_t bytes;
	uint64_t snapshots;
	VECTOR(struct aux_gap) gaps;
};

/* Something that a trace may hold, and that its owner may not want to share. */
struct holding {
	const char *key;
	const char *noun;
	uint64_t count;
};

enum holding_kind {
	HOLDS_SYMBOLS,
	HOLDS_LINES,
	HOLDS_CODE,
	HOLDS_SOURCE,
	HOLDS_STACK_SNAPSHOTS,
	HOLDS_REGISTERS,
	HOLDS_BRANCH_STACKS,
	HOLDS_RAW_DATA,
	HOLDS_AUX_SAMPLES,
	HOLDS_SWITCHES,
	HOLDS_REGIONS,
	HOLDING_COUNT,
};

struct trace_info {
	const struct trace *trace;
	struct sums sums;
	/* Sample records, however many counts each carries. */
	uint64_t samples;
	bool complete;
	/* By recording. */
	VECTOR(struct time_range) spans;
	VECTOR(struct aux_stream) aux_streams;
	struct holding holdings[HOLDING_COUNT];
	/* By module id, the samples that fell in it. */
	u64_vector module_samples;
	/* Each label that some thread has. */
	struct intern_table thread_labels;
	struct warnings warnings;
	/* Why the first block that would not decode did not. */
	struct error *failure;
};

/* With `verify`, decodes every column of every block. */
MUST_CHECK struct error *trace_info_init(struct trace_info *info, const struct input *input,
					 bool verify);
void trace_info_deinit(struct trace_info *info);

static inline bool trace_info_lists_event(const struct trace_info *info, uint32_t event)
{
	return info->sums.events.items[event].samples ||
	       (event && !(info->trace->events.items[event].flags & EVENT_SIDE_BAND));
}

MUST_CHECK struct error *trace_info_print_text(const struct trace_info *info,
					       const struct terminal *terminal, bool verbose);
void trace_info_print_json(const struct trace_info *info, FILE *out);
