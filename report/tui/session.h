/* The browser's state, shared by its loop (browser.c), its keys (keys.c) and its drawing (draw.c).
 */
#pragma once

#include "report/tui/live_source.h"
#include "report/tui/screen.h"
#include "report/tui/view.h"

/* The rows that are not the pane's: the title, the warning, the headings and the hints. */
#define FRAME_ROWS 4

struct browser_session {
	struct browser_screen screen;
	struct sums sums;
	struct warnings warnings;
	struct view view;

	/* The functions, under perhaps a list or an annotation, under perhaps the help or warnings.
	 */
	struct pane panes[3];
	size_t level;
	/* Those of the annotation that is open. */
	struct warnings annotation_warnings;

	struct buffer search;
	/* The search is being typed, and began with the cursor here. */
	bool searching;
	size_t search_start;
	/* Shown in place of the hints, until the next key. */
	const char *notice;
	bool done;

	/* NULL unless it is live. */
	const struct live_source *source;
	bool paused;
	uint64_t next_refresh_ns;
};

static inline struct pane *session_pane(struct browser_session *session)
{
	return &session->panes[session->level];
}

/* Lists the functions again; with `recount`, after adding them up again. */
MUST_CHECK struct error *session_relist(struct browser_session *session, bool recount);

/* Handles the keys that are waiting. */
MUST_CHECK struct error *session_read_keys(struct browser_session *session);

void session_draw(struct browser_session *session);
