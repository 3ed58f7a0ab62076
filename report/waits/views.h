/* The tables of `pmrec report` that tell where the wall clock went. */
#pragma once

#include "report/aggregate/sort_key.h"
#include "report/text/header.h"
#include "report/text/view_table.h"

struct view_request {
	struct input *input;
	enum output_format format;
	/* Where every format goes. */
	const struct terminal *terminal;
	/* Hides the rows with a smaller share. Negative if the user gave no limit. */
	double percent_limit;
	/* These are for the waits alone. */
	struct sort_keys keys;
	bool has_default_keys;
	uint64_t time_quantum_ns;
};

#define DEFAULT_WAIT_KEYS "comm,origin,syscall,lock,waker,waker_origin"

MUST_CHECK struct error *threads_view_print(const struct view_request *request);
MUST_CHECK struct error *processes_view_print(const struct view_request *request);
MUST_CHECK struct error *waits_view_print(const struct view_request *request);

/* The same tables as data. Each has no rows if the trace has nothing to put in it. */
MUST_CHECK struct error *threads_tabulate(struct input *input, struct view_table *ret);
MUST_CHECK struct error *processes_tabulate(struct input *input, struct view_table *ret);
MUST_CHECK struct error *waits_tabulate(struct input *input, struct view_table *ret,
					struct view_table *ret_longest);
MUST_CHECK struct error *locks_tabulate(struct input *input, struct view_table *ret);
