/*
 * The samples of an input in order of time. Those that were made while it was read, as from a
 * hardware trace, lie behind the recorded ones, so the two kinds are scanned apart and merged.
 */
#pragma once

#include "report/input/input.h"

struct sample_source {
	struct trace_scan scan;
	struct trace_sample sample;
	bool has_sample;
};

struct sample_order {
	const struct input *input;
	struct sample_source recorded;
	struct sample_source added;
	/* The one whose sample was given last, or NULL. */
	struct sample_source *current;
};

void sample_order_init(struct sample_order *order, const struct input *input, uint64_t columns);
void sample_order_deinit(struct sample_order *order);

/* What has the next sample that the filters keep, or NULL. It lasts until the next call. */
struct sample_source *sample_order_next(struct sample_order *order);
MUST_CHECK struct error *sample_order_check(struct sample_order *order);
