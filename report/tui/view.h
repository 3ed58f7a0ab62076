/*
 * What the browser is looking at: one event, perhaps zoomed to a thread and a binary, and the
 * panes that follow from that. Zooms and open rows are remembered by name, so they hold while a
 * live profile changes under them. It knows nothing of the terminal.
 */
#pragma once

#include "report/aggregate/call_tree.h"
#include "report/aggregate/histogram.h"
#include "report/annotate/annotation.h"
#include "report/tui/pane.h"

struct view {
	/* Set these first. The sums are the caller's. */
	struct input *input;
	const struct sums *sums;
	bool by_total;

	uint32_t event;
	/* NULL when not zoomed. */
	char *zoom_comm;
	/* Without a name, these choose a thread under all its names, or a process. 0 is any. */
	uint32_t zoom_tid;
	uint32_t zoom_pid;
	char *zoom_binary;
	/* The identities of the rows that are open. */
	struct map open_rows;

	struct histogram functions;
	/* Built when the first row is opened. */
	struct call_tree tree;
};

void view_deinit(struct view *view);

/* Adds the functions up again, after a change to the sums or to any member above. */
MUST_CHECK struct error *view_update(struct view *view);

struct selection view_selection(const struct view *view);
bool view_has_stacks(const struct view *view);
/* The next event that has samples, which may be the present one. */
uint32_t view_next_event(const struct view *view);

/* NULL ends the zoom. Call view_update() afterwards. */
MUST_CHECK struct error *view_zoom_thread(struct view *view, const char *comm, uint32_t tid);
void view_zoom_task(struct view *view, uint32_t pid, uint32_t tid);
MUST_CHECK struct error *view_zoom_binary(struct view *view, const char *name);

/* Each fills an empty pane. The first row of the threads and of the binaries stands for all. */
MUST_CHECK struct error *view_list_threads(struct view *view, struct pane *ret);
MUST_CHECK struct error *view_list_binaries(struct view *view, struct pane *ret);
/* Leaves the cursor on the hottest instruction. */
MUST_CHECK struct error *view_annotate(struct view *view, uint32_t function, bool utf8,
				       struct pane *ret, struct warnings *ret_warnings);
/* In outline.c: the functions, with the callers and callees of those that are open. */
MUST_CHECK struct error *view_list_functions(struct view *view, struct pane *ret);
