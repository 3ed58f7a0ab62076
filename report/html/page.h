/*
 * What the web page shows, gathered from sums. Functions, threads and lines are told apart by
 * their text, so that the two sides of a comparison meet in one call tree. page/profile.js
 * describes the same data from the reader's side. A zeroed page is empty.
 */
#pragma once

#include "report/diff/diff.h"

/* The binary of a box that only groups others. */
#define PAGE_NO_BINARY UINT32_MAX

/* The keys of the page's tables. Text is an id in `texts`. */
struct page_binary {
	uint32_t name;
	uint32_t kernel;
};

struct page_function {
	uint32_t name;
	uint32_t binary;
};

struct page_thread {
	uint32_t name;
	uint32_t host;
	uint32_t tid;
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

struct page_site {
	uint32_t event;
	uint32_t thread;
	/* Where the stack ends, and the node and line that bear the cost: for a wait, its origin.
	 */
	uint32_t node;
	uint32_t charged_node;
	uint32_t line;
};

/* The samples of one site in one slice of time. */
struct page_cell {
	uint32_t slice;
	uint32_t site;
	uint64_t samples;
	uint64_t period;
};

struct page_event {
	const char *name;
	enum event_unit unit;
	bool has_stacks;
	bool is_wait;
};

struct page {
	VECTOR(struct page_event) events;
	/* Function 0 and node 0 are the root, and line 0 is unknown. */
	struct intern_table texts, binaries, functions, threads, lines, nodes, sites;
	VECTOR(struct page_cell) cells;
	/* By line. NULL or missing where the source is left out. */
	string_vector line_texts;
	uint32_t slice_count;
	uint64_t start_ns;
	uint64_t slice_ns;
};

void page_deinit(struct page *page);
#define AUTO_PAGE AUTO(page_deinit)

/* The key with an id in one of the tables. */
static inline const void *page_key(const struct intern_table *table, uint32_t id)
{
	return table->keys.items[id].data;
}

/* One event's sums, and where on the page they go. */
struct page_series {
	struct input *input;
	const struct sums *sums;
	uint32_t event;
	uint32_t page_event;
	/* Without, only the sampled frames are shown. */
	bool has_stacks;
	/*
	 * NULL unless this is one side of a comparison. That has a slice for each side, the mean
	 * periods of its runs and the names that it matches by, and no threads or lines.
	 */
	const struct diff *diff;
	enum diff_side side;
};

/* Resolves the frames that it needs. `slice_count` must be set. */
MUST_CHECK struct error *page_add(struct page *page, const struct page_series *series);

/* Sorts the cells by slice and site, and joins those that are equal in both. */
void page_merge_cells(struct page *page);

bool page_find_function(const struct page *page, const struct diff_row *row, uint32_t *ret);

/* In page_data.c: writes the page's tables as members of the open object. */
MUST_CHECK struct error *page_put_json(const struct page *page, struct json_writer *json);

/* Puts text that is spelled as in a terminal; only `keep_lines` lets line breaks through. */
MUST_CHECK struct error *page_put_text(struct json_writer *json, const char *key, const char *text,
				       bool keep_lines);

/* In page_template.c: the document before and after its data. */
void page_write_opening(FILE *out);
void page_write_closing(FILE *out);
