/*
 * What --label, --since and --until choose among files, or ask of a store. Of each file only the
 * outline is read first, so a day costs little more in a folder that holds a year.
 */
#pragma once

#include "common/cli/options.h"
#include "format/trace/trace.h"
#include "report/input/time_range.h"
#include "report/store/fetch.h"

struct locator;

/* What a view tells apart in a store. With a zeroed one, a store is refused. */
struct summed_view {
	/* The view needs no single samples. */
	bool is_possible;
	/* If not, what the user asked for that does; else NULL. */
	const char *obstacle;
	/* A sort key of the view that a store does not keep, or NULL. */
	const char *lacking_key;
	bool by_process;
	uint64_t step_ns;
	/* Borrowed, and ended by NULL. */
	const char *label_keys[16];
};

/* A zeroed choice is empty. */
struct chosen_traces {
	/* Of what was chosen. It is known only for a store, and where files were looked into. */
	bool is_measured;
	struct extent extent;
	struct wall_range range;
	/* What --since and --until keep, on the recordings' own clocks. Empty if they cut none. */
	VECTOR(struct time_range) times;
	/* The clocks differ, so that those times also keep this much from outside the range. */
	uint64_t excess_ns;
	/* Files whose date was taken from the file system. */
	uint64_t undated;
};

struct choice_request {
	struct store_query query;
	/* To look into the files even if nothing filters them. */
	bool must_measure;
	struct locator *locator;
	const struct load_options *load;
};

/*
 * trace_open() for paths, or for one URL. If nothing is chosen, the trace has an empty recording.
 */
MUST_CHECK struct error *chosen_traces_open(struct chosen_traces *choice,
					    const string_vector *paths,
					    const struct choice_request *request,
					    struct trace **ret);
void chosen_traces_deinit(struct chosen_traces *choice);
