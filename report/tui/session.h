/*
 * The browser's state, shared by its loop (browser.c), its keys (keys.c) and its drawing (draw.c).
 */
#pragma once

#include "report/tui/live_source.h"
#include "report/tui/opened_trace.h"
#include "report/tui/screen.h"
#include "report/tui/table_pane.h"
#include "report/tui/view.h"

/* The rows that are not the pane's: the title, the warning, the headings and the hints. */
#define FRAME_ROWS 4

struct browser_session {
	struct browser_screen screen;
	struct sums sums;
	struct warnings warnings;
	struct view view;

	/* The functions, under perhaps a list, table or annotation, under perhaps some text. */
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

	/* NULL if it is live. */
	struct opened_trace *opened;
	/* They are made when first wanted. */
	struct view_tables tables;
	bool has_tables;
	/* The table of the last PANE_TABLE, and the width that it was laid out for. */
	struct table_view table;
	size_t table_width;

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

/* After a zoom or a change of order, the list starts again at its head. */
MUST_CHECK struct error *session_recount(struct browser_session *session);

/* The columns of a pane that has only text. */
size_t session_text_width(void);

/* Puts a pane over the present one, and takes it over. Text replaces text. */
void session_push(struct browser_session *session, struct pane *pane);
void session_pop(struct browser_session *session);
/* Goes back to the functions. */
void session_pop_all(struct browser_session *session);
MUST_CHECK struct error *session_show_text(struct browser_session *session, const char *title,
					   const char *text);

/* The table that is open, perhaps under some text; or NULL. */
static inline const struct view_table *session_table(const struct browser_session *session)
{
	return session->level && session->panes[1].kind == PANE_TABLE ? session->table.table : NULL;
}

static inline const struct warnings *session_warnings(const struct browser_session *session)
{
	const struct view_table *table = session_table(session);
	return table && table->warnings.all.count ? &table->warnings : &session->warnings;
}

MUST_CHECK struct error *session_load_tables(struct browser_session *session);
MUST_CHECK struct error *session_show_table(struct browser_session *session, size_t index);
/* After a change to `table`, or to the width of the screen. */
MUST_CHECK struct error *session_lay_out_table(struct browser_session *session);

/* Shows the functions with another weight or other frames, or else why it cannot. */
MUST_CHECK struct error *session_reopen(struct browser_session *session,
					struct trace_choice choice);

static inline const char *frames_title(enum frame_kinds kinds)
{
	return kinds == FRAMES_ALL	? "All frames"
	       : kinds == FRAMES_NATIVE ? "Native frames"
					: "Python frames";
}

/* In views_menu.c: lists the views, and acts on the subject of the row that was chosen. */
MUST_CHECK struct error *session_show_menu(struct browser_session *session);
MUST_CHECK struct error *session_choose_view(struct browser_session *session, uint64_t subject);

/* Handles the keys that are waiting. */
MUST_CHECK struct error *session_read_keys(struct browser_session *session);

void session_draw(struct browser_session *session);
