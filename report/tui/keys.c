/* What each key does, and the help that lists them. */
#include <curses.h>

#include "report/tui/session.h"

#define KEY_ESCAPE 27
#define KEY_DELETE 127
#define CONTROL(letter) ((letter)&31)
#define MAX_SEARCH_SIZE 200

static const char help[] =
	"Anywhere\n"
	"  v                 views: events, the critical path, threads, waits and other tables\n"
	"  w                 warnings\n"
	"  ?, h              this list\n"
	"  q                 go back, or quit\n"
	"Moving\n"
	"  Up Down, k j      one row\n"
	"  PgUp PgDn, Space  one page\n"
	"  Home End, g G     the first and the last row\n"
	"  /                 search, in any letter case\n"
	"  n N               the next and the previous match\n"
	"Functions\n"
	"  Enter, Right      open or close callers and callees\n"
	"  Left              close, or go to the row above this level\n"
	"  s                 sort by self or by total\n"
	"  a                 annotate: source lines and instructions\n"
	"  t                 zoom to a thread\n"
	"  b                 zoom to a binary\n"
	"  d                 zoom to this row's binary, or out again\n"
	"  e, Tab            the next event\n"
	"  Esc               end the search and the zooms\n"
	"  c                 the critical path, or the samples again\n"
	"  f                 Python frames, native frames, or all\n"
	"Tables\n"
	"  Enter             the whole row\n"
	"  t                 the functions of this row's thread or process\n"
	"  s                 sort by the next column of numbers\n"
	"  Left Right        scroll the columns\n"
	"  Tab, Shift-Tab    the next and the previous table\n"
	"Annotation\n"
	"  Tab, Shift-Tab    the next and the previous instruction with samples\n"
	"  Enter             follow a jump\n"
	"pmrec top\n"
	"  p                 pause or go on\n"
	"  z                 forget the samples so far";

static struct error *show_help(struct browser_session *session)
{
	TRY(session_show_text(session, "Keys", help));
	vector_for_each(row, &session_pane(session)->rows)
		row->style = *row->text == ' ' ? STYLE_PLAIN : STYLE_CYAN;
	return NULL;
}

static struct error *show_warnings(struct browser_session *session)
{
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(warning, &session->annotation_warnings.all)
		buffer_printf(&text, "%s\n\n", warning->text);
	vector_for_each(warning, &session_warnings(session)->all)
		buffer_printf(&text, "%s\n\n", warning->text);
	TRY(buffer_check(&text));
	return session_show_text(session, "Warnings",
				 text.size ? buffer_text(&text) : "There are none.");
}

static struct error *show_choices(struct browser_session *session, int key)
{
	AUTO_PANE struct pane pane = { 0 };
	TRY((key == 't' ? view_list_threads : view_list_binaries)(&session->view, &pane));
	session_push(session, &pane);
	return NULL;
}

static struct error *annotate(struct browser_session *session, uint32_t function)
{
	AUTO_PANE struct pane pane = { 0 };
	AUTO_DESTROY(error)
	struct error *err = view_annotate(&session->view, function, session->screen.utf8, &pane,
					  &session->annotation_warnings);
	if (err)
		return session_show_text(session, "Annotate", err->message);
	pane.top = pane.cursor - MIN(pane.cursor, (size_t)LINES / 2);
	session_push(session, &pane);
	return NULL;
}

static struct error *toggle(struct browser_session *session, const struct pane_row *row)
{
	if (row->fold == FOLD_OPEN)
		map_remove(&session->view.open_rows, row->identity);
	else if (row->fold == FOLD_CLOSED)
		TRY_ALLOC(map_put(&session->view.open_rows, row->identity, true));
	else if (!row->depth)
		session->notice = "There are no stacks: record with -g to see callers and callees";
	return session_relist(session, false);
}

static struct error *close_or_climb(struct browser_session *session, const struct pane_row *row)
{
	if (row->fold == FOLD_OPEN)
		return toggle(session, row);
	struct pane *pane = session_pane(session);
	while (row->depth &&
	       (pane_current(pane)->depth >= row->depth || !pane_current(pane)->fold) &&
	       pane->cursor)
		pane->cursor--;
	return NULL;
}

static struct error *press_on_function(struct browser_session *session, const struct pane_row *row,
				       int key)
{
	struct view *view = &session->view;
	switch (key) {
	case '\n':
	case '+':
	case KEY_RIGHT:
		return toggle(session, row);
	case KEY_LEFT:
		return close_or_climb(session, row);
	case 'a':
		return row->subject == NO_SUBJECT ? NULL : annotate(session, row->subject);
	case 'd':
		TRY(view_zoom_binary(view, view->zoom_binary || !*row->note ? NULL : row->note));
		return session_recount(session);
	default:
		return NULL;
	}
}

static struct error *change_choice(struct browser_session *session, int key)
{
	if (!session->opened) {
		session->notice = "That needs a recording: see pmrec report --tui";
		return NULL;
	}
	struct trace_choice choice = session->opened->choice;
	if (key == 'f' && !trace_has_managed_frames(session->view.input->trace)) {
		session->notice = "The trace has only native frames";
		return NULL;
	}
	if (key == 'f')
		choice.frames = choice.frames == FRAMES_ALL ? FRAMES_MANAGED : choice.frames - 1;
	else
		choice.weighting =
			(struct weighting_options){ .critical_path =
							    !choice.weighting.critical_path };
	return session_reopen(session, choice);
}

static struct error *press_in_functions(struct browser_session *session, int key)
{
	struct view *view = &session->view;
	const struct pane_row *row = pane_current(session_pane(session));
	switch (key) {
	case 't':
	case 'b':
		return show_choices(session, key);
	case 'c':
	case 'f':
		return change_choice(session, key);
	case 's':
		view->by_total = !view->by_total;
		return session_recount(session);
	case 'e':
	case '\t':
		if (view_next_event(view) == view->event)
			session->notice = "No other event has samples";
		view->event = view_next_event(view);
		return session_recount(session);
	case KEY_ESCAPE:
		buffer_clear(&session->search);
		TRY(view_zoom_thread(view, NULL, 0));
		TRY(view_zoom_binary(view, NULL));
		return session_relist(session, true);
	default:
		return row ? press_on_function(session, row, key) : NULL;
	}
}

static struct error *choose(struct browser_session *session)
{
	const struct pane *pane = session_pane(session);
	const struct pane_row *row = pane_current(pane);
	if (pane->kind == PANE_MENU)
		return row->subject == NO_SUBJECT ? NULL
						  : session_choose_view(session, row->subject);
	const char *name = row->subject == NO_SUBJECT ? NULL : row->text;
	if (pane->kind == PANE_THREADS)
		TRY(view_zoom_thread(&session->view, name, row->subject));
	else
		TRY(view_zoom_binary(&session->view, name));
	session_pop(session);
	return session_recount(session);
}

static void press_in_annotation(struct pane *pane, int key)
{
	if (key == '\n' && pane_current(pane)->subject != NO_SUBJECT)
		pane->cursor = pane_current(pane)->subject;
	if (key != '\t' && key != KEY_BTAB)
		return;
	size_t count = pane->rows.count, step = key == '\t' ? 1 : count - 1;
	for (size_t i = 0; i < count; i++) {
		pane->cursor = (pane->cursor + step) % count;
		if (pane_current(pane)->samples && pane_current(pane)->style == STYLE_PLAIN)
			return;
	}
}

static struct error *zoom_to_row(struct browser_session *session, const struct view_row *row)
{
	if (!row->pid && !row->tid) {
		session->notice = "This row is not about one thread or process";
		return NULL;
	}
	view_zoom_task(&session->view, row->pid, row->tid);
	session_pop_all(session);
	return session_recount(session);
}

static struct error *press_on_table_row(struct browser_session *session, int key)
{
	uint64_t index = pane_current(session_pane(session))->subject;
	if (index == NO_SUBJECT)
		return NULL;
	if (key == 't')
		return zoom_to_row(session, &session->table.table->rows.items[index]);
	AUTO_PANE struct pane pane = { 0 };
	TRY(table_view_describe(&session->table, index, session_text_width(), &pane));
	session_push(session, &pane);
	return NULL;
}

static struct error *press_in_table(struct browser_session *session, int key)
{
	struct table_view *view = &session->table;
	size_t count = session->tables.all.count, index = view->table - session->tables.all.items;
	switch (key) {
	case '\n':
	case 't':
		return press_on_table_row(session, key);
	case '\t':
	case KEY_BTAB:
		return session_show_table(session, (index + (key == '\t' ? 1 : count - 1)) % count);
	case 's':
		table_view_sort_next(view);
		session_pane(session)->cursor = 0;
		return session_lay_out_table(session);
	case KEY_LEFT:
		view->scrolled--;
		return session_lay_out_table(session);
	case KEY_RIGHT:
		view->scrolled += view->scrolled + 3 < view->table->columns.count;
		return session_lay_out_table(session);
	default:
		return NULL;
	}
}

static void search_from(struct browser_session *session, int64_t start, int step)
{
	if (!pane_search(session_pane(session), buffer_text(&session->search), start, step) &&
	    session->search.size)
		session->notice = "No match";
}

/* Keys arrive as bytes, so a character beyond ASCII comes in several. */
static void press_in_search(struct browser_session *session, int key)
{
	struct buffer *search = &session->search;
	if (key == KEY_BACKSPACE || key == KEY_DELETE || key == CONTROL('h')) {
		while (search->size && (search->data[--search->size] & 0xc0) == 0x80)
			continue;
	} else if (key == KEY_ESCAPE || key == CONTROL('u')) {
		buffer_clear(search);
	} else if (key >= ' ' && key <= UINT8_MAX && search->size < MAX_SEARCH_SIZE) {
		buffer_put_u8(search, key);
	}
	session->searching = key != '\n' && key != KEY_ESCAPE;
	session_pane(session)->cursor = session->search_start;
	pane_move(session_pane(session), 0);
	search_from(session, session_pane(session)->cursor, 1);
}

/* How many rows a key moves the cursor, or 0. */
static int64_t distance_of(int key)
{
	int64_t page = MAX(LINES - FRAME_ROWS, 1);
	const struct {
		int key, other_key;
		int64_t rows;
	} moves[] = {
		{ KEY_UP, 'k', -1 },
		{ KEY_DOWN, 'j', 1 },
		{ KEY_PPAGE, CONTROL('b'), -page },
		{ KEY_NPAGE, ' ', page },
		{ KEY_HOME, 'g', -INT32_MAX },
		{ KEY_END, 'G', INT32_MAX },
	};
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (key == moves[i].key || key == moves[i].other_key)
			return moves[i].rows;
	}
	return 0;
}

static void press_while_live(struct browser_session *session, int key)
{
	if (key == 'z')
		live_forget(session->source->live, UINT64_MAX);
	session->paused = key == 'p' && !session->paused;
	session->next_refresh_ns = 0;
}

static struct error *press_in_pane(struct browser_session *session, int key)
{
	struct pane *pane = session_pane(session);
	if (pane->kind == PANE_FUNCTIONS) {
		session->done = key == 'q';
		return press_in_functions(session, key);
	}
	bool is_scrolled = pane->kind == PANE_TABLE && session->table.scrolled;
	if (key == 'q' || key == KEY_ESCAPE || (key == KEY_LEFT && !is_scrolled))
		session_pop(session);
	else if (pane->kind == PANE_TABLE)
		return press_in_table(session, key);
	else if (pane->kind == PANE_ANNOTATION)
		press_in_annotation(pane, key);
	else if (pane->kind != PANE_TEXT && (key == '\n' || key == KEY_RIGHT))
		return choose(session);
	return NULL;
}

static struct error *press(struct browser_session *session, int key)
{
	struct pane *pane = session_pane(session);
	session->notice = NULL;
	if (session->searching) {
		press_in_search(session, key);
	} else if (distance_of(key)) {
		pane_move(pane, distance_of(key));
	} else if (key == '/') {
		buffer_clear(&session->search);
		session->searching = true;
		session->search_start = pane->cursor;
	} else if (key == 'n' || key == 'N') {
		int step = key == 'n' ? 1 : -1;
		search_from(session, (int64_t)pane->cursor + step, step);
	} else if (key == '?' || key == 'h' || key == KEY_F(1)) {
		return show_help(session);
	} else if (key == 'v') {
		return session_show_menu(session);
	} else if (key == 'w') {
		return show_warnings(session);
	} else if (key == CONTROL('l')) {
		clearok(curscr, true);
	} else if (session->source && (key == 'p' || key == 'z')) {
		press_while_live(session, key);
	} else {
		return press_in_pane(session, key);
	}
	return NULL;
}

struct error *session_read_keys(struct browser_session *session)
{
	for (int key; !session->done && (key = getch()) != ERR;) {
		if (key != KEY_RESIZE)
			TRY(press(session, key == KEY_ENTER ? '\n' : key));
	}
	return buffer_check(&session->search);
}
