/*
 * What the web page shows, gathered from sums. Functions, threads and lines are told apart by
 * their text, so that the two sides of a comparison meet in one call tree. page/profile.js
 * describes the same data from the reader's side. A zeroed page is empty.
 */
#pragma once

#include "report/aggregate/sort_key.h"
#include "report/diff/diff.h"
#include "report/html/page_states.h"
#include "report/input/frame_switch.h"

/* The binary of a box that only groups others. */
#define PAGE_NO_BINARY UINT32_MAX

/* The keys of the page's tables. Text is an id in `texts`. */
struct page_binary {
	uint32_t name;
	uint32_t kernel;
	uint32_t managed;
};

struct page_function {
	uint32_t name;
	uint32_t binary;
};

/* What --tid would choose. The name counts only where there is no number. */
struct page_thread {
	uint32_t host;
	uint32_t tid;
	uint32_t name;
};

struct page_line {
	uint32_t file;
	uint32_t line;
	/* In the trace, for finding the source. */
	uint32_t module;
};

struct page_node {
	uint32_t caller;
	uint32_t function;
	uint32_t inlined;
};

/* What a thread waited for: the text of each of page_reason_keys. */
#define PAGE_REASON_KEYS 6
extern const struct sort_keys page_reason_keys;

struct page_reason {
	uint32_t values[PAGE_REASON_KEYS];
};

/* Where a stack ends, and the node and line that bear the cost: for a wait, its origin. */
struct page_place {
	uint32_t node;
	uint32_t charged_node;
	uint32_t line;
};

struct page_site {
	uint32_t event;
	uint32_t thread;
	/* One more than its id, or 0 if this is no wait. */
	uint32_t reason;
	/* By enum frame_kinds, as far as the page offers them. */
	struct page_place places[FRAME_KIND_COUNT];
};

/* Most events have samples. Live bytes have the blocks that came and went: see page_heap.c. */
enum cell_list {
	CELLS_SAMPLED,
	CELLS_ALLOCATED,
	CELLS_FREED,
	CELLS_LEFT,
	CELL_LIST_COUNT,
};

/* The samples of one site in one slice of time. */
struct page_cell {
	enum cell_list list;
	uint32_t slice;
	uint32_t site;
	uint64_t samples;
	uint64_t period;
	/* As in struct sum. */
	uint64_t continued;
};

struct page_event {
	const char *name;
	enum event_unit unit;
	/* As event_total_suffix() gives it. */
	const char *suffix;
	/* As page/profile.js lists them. */
	const char *kind;
	/* By how much its total may be off, if that is an estimate. */
	double margin;
	bool has_stacks;
	/* The trace's notices from the first to before the last are about this event alone. */
	size_t first_notice;
	size_t end_notice;
};

/* A thread's last name, and its process. */
struct page_thread_label {
	uint32_t name;
	uint32_t pid;
	/* Of the names that are offered, that with the highest rank counts. */
	uint32_t rank;
};

/* A single wait that is long enough to be pointed at. */
struct page_wait {
	uint32_t thread;
	uint32_t reason;
	/* One more than the waking thread, or 0 if the page does not have that. */
	uint32_t waker;
	bool is_partial;
	uint64_t start_ns;
	uint64_t length_ns;
};

struct page {
	VECTOR(struct page_event) events;
	/* Function 0 and node 0 are the root, and line 0 is unknown. */
	struct intern_table texts, binaries, functions, threads, lines, nodes, reasons, sites;
	VECTOR(struct page_cell) cells;
	/* By thread. */
	VECTOR(struct page_thread_label) thread_labels;
	/* By line. NULL or missing where the source is left out. */
	string_vector line_texts;
	VECTOR(struct page_wait) waits;
	struct page_states states;
	/* As live_bytes_by_slice() gives them. */
	u64_vector live_bytes;
	struct frame_switch frames;
	/* The step is 0 if the samples have no times. The page's times count from `origin_ns`. */
	struct time_slices slices;
	uint64_t origin_ns;
	/* It tells what each wait was for, and has the other views' tables. */
	bool has_details;
};

void page_deinit(struct page *page);
#define AUTO_PAGE AUTO(page_deinit)

#define INTERN_KEY(table, key, ret) intern(table, span_of(&(key), sizeof(key)), ret)

/* The key with an id in one of the tables. */
static inline const void *page_key(const struct intern_table *table, uint32_t id)
{
	return table->keys.items[id].data;
}

static inline bool page_add_text(struct page *page, const char *text, uint32_t *ret)
{
	return intern(&page->texts, span_of_string(text), ret);
}

static inline uint64_t page_time(const struct page *page, uint64_t time_ns)
{
	return time_ns - MIN(time_ns, page->origin_ns);
}

/* One event's sums, and where on the page they go. */
struct page_series {
	struct input *input;
	const struct sums *sums;
	uint32_t event;
	uint32_t page_event;
	enum cell_list list;
	/* Without, only the sampled frames are shown. */
	bool has_stacks;
	/*
	 * NULL unless this is one side of a comparison. That has a slice for each side, the mean
	 * periods of its runs and the names that it matches by, and no threads or lines.
	 */
	const struct diff *diff;
	enum diff_side side;
};

/* Resolves the frames that it needs. */
MUST_CHECK struct error *page_add(struct page *page, const struct page_series *series);

/* Sorts the cells by list, slice and site, and joins those that are equal in these. */
void page_merge_cells(struct page *page);

bool page_find_function(const struct page *page, const struct diff_row *row, uint32_t *ret);

/* In page_threads.c: the page's thread for a row of the trace's threads. */
MUST_CHECK struct error *page_add_thread(struct page *page, const struct trace *trace,
					 uint32_t thread, uint32_t *ret);
/* Gives each thread its states and its last name. Call it once the samples have been added. */
MUST_CHECK struct error *page_add_states(struct page *page, const struct input *input);

/* In page_waits.c. The sum's frames must have been resolved. */
MUST_CHECK struct error *page_add_reason(struct page *page, const struct input *input,
					 const struct sum_key *wait, uint32_t *ret);
/* Adds the longest single waits. Call it once the states have been added. */
MUST_CHECK struct error *page_add_waits(struct page *page, struct input *input);

/* In page_heap.c: whether an event is live bytes, and is to be added by page_add_blocks(). */
bool page_follows_blocks(const struct page *page, const struct input *input, uint32_t event);
/* It makes the series's sums itself. */
MUST_CHECK struct error *page_add_blocks(struct page *page, struct page_series series);

/* In page_source.c: gives the hottest lines their text, and adds the lines around them. */
struct sources;
MUST_CHECK struct error *page_quote_source(struct page *page, struct sources *sources);
