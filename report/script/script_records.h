/* The kernel's records other than samples, listed between the samples in order of time. */
#pragma once

#include "report/script/script.h"

struct record_choice {
	bool switches;
	bool tasks;
	bool mappings;
	/* Losses and throttling. */
	bool losses;
	bool all;
};

struct record_lister {
	struct script *script;
	const struct script_printer *printer;
	struct record_choice choice;
	struct trace_scan scan;
	struct trace_record next;
	bool has_next;
	size_t next_mapping;
	/* By recording and tid, the thread under the name that it last had. */
	struct map threads;
	struct buffer details;
};

MUST_CHECK struct error *record_lister_init(struct record_lister *lister, struct script *script,
					    const struct script_printer *printer,
					    struct record_choice choice);
void record_lister_deinit(struct record_lister *lister);

/* Prints the chosen records up to a sample, or with NULL all that are left. */
MUST_CHECK struct error *record_lister_advance(struct record_lister *lister, uint32_t recording,
					       const struct trace_sample *sample);
