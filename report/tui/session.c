#include "report/tui/session.h"

#include <curses.h>

struct error *session_relist(struct browser_session *session, bool recount)
{
	if (recount)
		TRY(view_update(&session->view));
	bool had_tree = session->view.tree.nodes.count;
	AUTO_PANE struct pane fresh = { 0 };
	TRY(view_list_functions(&session->view, &fresh));
	pane_replace(&session->panes[0], &fresh);
	bool has_tree = session->view.tree.nodes.count;
	/* Building the tree can bring new warnings, such as a missing debug file. */
	if (!recount && has_tree == had_tree)
		return NULL;
	warnings_deinit(&session->warnings);
	return warnings_collect(&session->warnings, session->view.input, &session->sums);
}

struct error *session_recount(struct browser_session *session)
{
	pane_deinit(&session->panes[0]);
	return session_relist(session, true);
}

size_t session_text_width(void)
{
	return MAX(COLS - 4, 20);
}

void session_push(struct browser_session *session, struct pane *pane)
{
	if (session_pane(session)->kind != PANE_TEXT)
		session->level++;
	pane_deinit(session_pane(session));
	*session_pane(session) = *pane;
	*pane = (struct pane){ 0 };
}

void session_pop(struct browser_session *session)
{
	if (session_pane(session)->kind == PANE_ANNOTATION)
		warnings_deinit(&session->annotation_warnings);
	pane_deinit(session_pane(session));
	session->level--;
}

void session_pop_all(struct browser_session *session)
{
	while (session->level)
		session_pop(session);
}

struct error *session_show_text(struct browser_session *session, const char *title,
				const char *text)
{
	AUTO_PANE struct pane pane = { .kind = PANE_TEXT, .title = title };
	TRY(pane_add_text(&pane, STYLE_PLAIN, text, session_text_width()));
	session_push(session, &pane);
	return NULL;
}

/* Reading a large trace again takes a while. */
static void say_reading(struct browser_session *session)
{
	session->notice = "Reading the trace";
	if (session->screen.handle)
		session_draw(session);
	session->notice = NULL;
}

struct error *session_load_tables(struct browser_session *session)
{
	if (session->has_tables)
		return NULL;
	say_reading(session);
	AUTO_VIEW_TABLES struct view_tables tables = { 0 };
	TRY(opened_trace_tabulate(session->opened, &tables));
	session->tables = tables;
	tables = (struct view_tables){ 0 };
	session->has_tables = true;
	return NULL;
}

struct error *session_lay_out_table(struct browser_session *session)
{
	AUTO_PANE struct pane fresh = { 0 };
	session->table_width = session_text_width();
	TRY(table_view_list(&session->table, session->table_width, session->screen.utf8, &fresh));
	pane_replace(session_pane(session), &fresh);
	return NULL;
}

struct error *session_show_table(struct browser_session *session, size_t index)
{
	session_pop_all(session);
	session_push(session, &(struct pane){ .kind = PANE_TABLE });
	session->table = (struct table_view){ .table = &session->tables.all.items[index] };
	return session_lay_out_table(session);
}

struct error *session_reopen(struct browser_session *session, struct trace_choice choice)
{
	say_reading(session);
	struct opened_trace *opened;
	AUTO_DESTROY(error)
	struct error *err = opened_trace_create_again(session->opened, choice, &opened);
	if (err)
		return session_show_text(session, "This view cannot be shown", err->message);
	session_pop_all(session);
	const struct trace_choice *old = &session->opened->choice;
	/* The same weight gives the same events. */
	if (memcmp(&old->weighting, &choice.weighting, sizeof(choice.weighting)) != 0)
		session->view.event = 0;
	/* A wait's origin depends on the frames, and a binary may have none of the new kind. */
	if (old->frames != choice.frames) {
		view_tables_deinit(&session->tables);
		session->has_tables = false;
		free(take_ptr(&session->view.zoom_binary));
	}
	sums_deinit(&session->sums);
	session->sums = (struct sums){ 0 };
	opened_trace_destroy(session->opened);
	session->opened = opened;
	session->view.input = &opened->input;
	TRY(sums_add(&session->sums, &opened->input));
	return session_recount(session);
}
