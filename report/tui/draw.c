/* Draws the browser: a title, the first warning, the pane with its headings, and hints. */
#include <curses.h>

#include "common/cli/escape.h"
#include "report/text/header.h"
#include "report/tui/session.h"

#define SHARE_WIDTH 8
#define SAMPLES_WIDTH 11
/* Narrower screens go without the bars and the samples, and then without the notes. */
#define ROOMY_COLUMNS 90
#define NARROW_COLUMNS 56

/* The width of each column, or 0 for one that is left out. */
struct layout {
	int self, total, samples, bar, text, note;
};

struct painter {
	struct browser_session *session;
	struct browser_screen *screen;
	const struct pane *pane;
	struct layout layout;
	/* The share that fills a bar. */
	double longest_bar;
	/* Not 0 in a highlighted line, whose parts then lose their own styles. */
	unsigned int highlight;
};

static struct layout lay_out(const struct browser_session *session, const struct pane *pane)
{
	struct layout layout = { 0 };
	if (pane->kind != PANE_TEXT && pane->kind != PANE_TABLE && pane->kind != PANE_MENU) {
		layout.self = SHARE_WIDTH;
		layout.total = pane->kind == PANE_FUNCTIONS && view_has_stacks(&session->view)
				       ? SHARE_WIDTH
				       : 0;
		layout.samples = COLS >= ROOMY_COLUMNS || !layout.total ? SAMPLES_WIDTH : 0;
		layout.bar = COLS >= ROOMY_COLUMNS ? BAR_COLUMNS + 2 : 0;
	}
	if (pane->note_title && COLS >= NARROW_COLUMNS)
		layout.note = MIN(COLS / 4, 32);
	layout.text =
		COLS - layout.self - layout.total - layout.samples - layout.bar - layout.note - 2;
	return layout;
}

/*
 * Where samples are not all alike, as with waits and allocations, their number says little. Gives
 * the unit of the amounts to show in its place, or NULL.
 */
static const struct unit_spelling *unit_of_amounts(const struct view *view)
{
	if (!view->event)
		return NULL;
	const struct trace_event *event = &view->input->trace->events.items[view->event];
	bool is_measured =
		event->unit != UNIT_UNSTATED || event->flags & (EVENT_OFF_CPU | EVENT_DERIVED);
	return is_measured ? unit_spelling(event_unit(event)) : NULL;
}

static bool bar_shows_total(const struct browser_session *session, const struct pane_row *row)
{
	return row->has_total && (!row->has_self || session->view.by_total);
}

/* Headings and source lines have no bar. */
static double bar_share(const struct browser_session *session, const struct pane_row *row)
{
	if (bar_shows_total(session, row))
		return row->total;
	return row->style == STYLE_PLAIN ? row->self : 0;
}

static double longest_bar(const struct browser_session *session, const struct pane *pane)
{
	double longest = 1;
	vector_for_each(row, &pane->rows)
		longest = MAX(longest, bar_share(session, row));
	return longest;
}

static int put(const struct painter *painter, enum style style, const char *text, int width)
{
	return screen_put(painter->screen, painter->highlight ?: screen_style(style), text, width);
}

static void put_right(const struct painter *painter, int y, int end, int width, enum style style,
		      const char *text)
{
	if (width && move(y, MAX(end - (int)escape_width(text), end - width)) == OK)
		put(painter, style, text, width);
}

static void begin_line(struct painter *painter, int y, unsigned int highlight)
{
	painter->highlight = highlight;
	mvhline(y, 0, ' ' | highlight, COLS);
}

static const char *glyph(const struct painter *painter, const char *utf8, const char *ascii)
{
	return painter->screen->utf8 ? utf8 : ascii;
}

static void put_status(const struct painter *painter, struct buffer *out)
{
	const struct browser_session *session = painter->session;
	if (!session->source)
		return;
	if (session->paused)
		buffer_put_text(out, "paused");
	else if (!session->source->recorder->pid)
		buffer_printf(out, "ended with status %d", session->source->recorder->status);
	else
		buffer_printf(out, "live, last %gs",
			      (double)session->source->live->window_ns / NS_PER_SECOND);
}

static void put_selection(const struct view *view, struct buffer *out)
{
	const struct unit_spelling *unit = unit_of_amounts(view);
	if (view->event)
		buffer_printf(out, "%s, ", view->input->trace->events.items[view->event].name);
	if (unit)
		buffer_printf(out, "%s, ", unit->format(view->functions.period).text);
	buffer_printf(out, "%s", count_of(view->functions.samples, "sample").text);
	size_t unzoomed = out->size;
	if (view->zoom_comm)
		buffer_printf(out, " in thread %s %d", view->zoom_comm, (int)view->zoom_tid);
	else if (view->zoom_tid || view->zoom_pid)
		buffer_printf(out, " in %s %d", view->zoom_tid ? "thread" : "process",
			      (int)(view->zoom_tid ?: view->zoom_pid));
	if (view->zoom_binary)
		buffer_printf(out, " in %s", view->zoom_binary);
	if (out->size != unzoomed)
		buffer_printf(out, " (%.1f%%)",
			      percent_of(view->functions.period,
					 view->sums->events.items[view->event].period));
}

/* What is counted comes before what was recorded, since the end is what a narrow screen cuts. */
static void put_title(const struct painter *painter, struct buffer *out)
{
	const struct view *view = &painter->session->view;
	const struct view_table *table = session_table(painter->session);
	const struct trace *trace = view->input->trace;
	const char *gap = glyph(painter, "  │  ", "  |  ");
	if (table)
		buffer_printf(out, "%s, %s", table->title, count_of(table->rows.count, "row").text);
	else
		put_selection(view, out);
	if (view->input->options->frames != FRAMES_ALL)
		buffer_printf(out, "%s%s", gap, frames_title(view->input->options->frames));
	if (view->input->filter.columns) {
		buffer_put_text(out, gap);
		filter_describe(&view->input->filter, out);
	}
	const char *target = trace_property(trace, 0, PROPERTY_TARGET);
	if (target)
		buffer_printf(out, "%s%s", gap, target);
}

static void draw_title(struct painter *painter)
{
	AUTO_BUFFER struct buffer title = { 0 };
	AUTO_BUFFER struct buffer status = { 0 };
	put_title(painter, &title);
	put_status(painter, &status);
	begin_line(painter, 0, 0);
	int used = screen_put(painter->screen, screen_style(STYLE_CYAN) | A_REVERSE | A_BOLD,
			      " pmrec ", COLS);
	if (move(0, used + 1) == OK)
		put(painter, STYLE_BOLD, buffer_text(&title), COLS - used - (int)status.size - 3);
	put_right(painter, 0, COLS - 1, (int)status.size, STYLE_GREEN, buffer_text(&status));
}

static void draw_warning(struct painter *painter)
{
	const struct warnings *own = &painter->session->annotation_warnings,
			      *all = session_warnings(painter->session);
	/* An annotation's last warning is its most particular: the first is about skid. */
	const char *text = own->all.count ? vector_last(&own->all)->text : NULL;
	size_t count = own->all.count;
	vector_for_each(warning, &all->all) {
		if (!warning->is_routine && count++ == 0)
			text = warning->text;
	}
	if (!count) {
		begin_line(painter, 1, 0);
		put(painter, STYLE_PLAIN, " ", 1);
		put(painter, STYLE_DIM, all->all.count ? all->all.items[0].text : "", COLS - 2);
		return;
	}
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, " %zu warning%s (w): %.*s", count, count == 1 ? "" : "s",
		      (int)strcspn(text, "\n"), text);
	begin_line(painter, 1, 0);
	put(painter, STYLE_YELLOW, buffer_text(&line), COLS - 1);
}

/* The first three columns. */
static int draw_numbers(const struct painter *painter, int y, const char *const texts[3],
			const enum style styles[3])
{
	const int widths[] = { painter->layout.self, painter->layout.total,
			       painter->layout.samples };
	int x = 0;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		x += widths[i];
		put_right(painter, y, x, widths[i], styles[i], texts[i]);
	}
	return x;
}

static void draw_note(const struct painter *painter, int y, const char *note)
{
	if (note && painter->layout.note && move(y, COLS - painter->layout.note + 1) == OK)
		put(painter, STYLE_DIM, note, painter->layout.note - 2);
}

static void draw_headings(struct painter *painter, int y)
{
	const struct pane *pane = painter->pane;
	bool by_total = painter->session->view.by_total;
	const struct unit_spelling *unit = unit_of_amounts(&painter->session->view);
	const char *texts[] = { pane->kind == PANE_FUNCTIONS ? "Self" : "Share", "Total",
				!unit ? "Samples" : unit->title ?: "Count" };
	if (painter->layout.total)
		texts[by_total] = by_total ? glyph(painter, "↓Total", "*Total")
					   : glyph(painter, "↓Self", "*Self");
	begin_line(painter, y, A_UNDERLINE | A_BOLD);
	int x = draw_numbers(painter, y, texts, (enum style[3]){ 0 }) + painter->layout.bar;
	if (move(y, x + (painter->layout.total ? 4 : 2)) == OK)
		(pane->kind == PANE_ANNOTATION ? screen_put_name : screen_put)(
			painter->screen, painter->highlight, pane->title, painter->layout.text - 2);
	draw_note(painter, y, pane->note_title);
}

static void draw_bar(const struct painter *painter, int y, int x, double percent, enum style style)
{
	if (painter->layout.bar && move(y, x + 2) == OK)
		put(painter, style,
		    text_of_bar(percent / painter->longest_bar, painter->screen->utf8).text,
		    BAR_COLUMNS);
}

static void draw_row_text(const struct painter *painter, int y, int x, const struct pane_row *row)
{
	const char *marks[] = { [FOLD_NONE] = "  ",
				[FOLD_CLOSED] = glyph(painter, "▸ ", "+ "),
				[FOLD_OPEN] = glyph(painter, "▾ ", "- ") };
	int indent = MIN((int)row->depth * 2, painter->layout.text / 2);
	int width = painter->layout.text - indent;
	if (width <= 0 || move(y, x + indent) != OK)
		return;
	if (painter->layout.total)
		width -= put(painter, STYLE_DIM, marks[row->fold], width);
	bool matches = pane_row_matches(row, buffer_text(&painter->session->search));
	unsigned int attributes =
		painter->highlight ?: screen_style(matches ? STYLE_YELLOW : row->style);
	(painter->pane->kind == PANE_FUNCTIONS ? screen_put_name : screen_put)(
		painter->screen, attributes | (matches ? A_BOLD : 0), row->text, width);
}

static struct short_text text_of_share(bool shown, double percent)
{
	struct short_text result = { 0 };
	if (shown)
		snprintf(result.text, sizeof(result.text), "%.2f%%", percent);
	return result;
}

static void draw_row(struct painter *painter, int y, size_t index)
{
	const struct pane_row *row = &painter->pane->rows.items[index];
	enum style heat = row->style == STYLE_PLAIN ? style_of_share(row->self) : row->style;
	struct short_text self = text_of_share(row->has_self, row->self);
	struct short_text total = text_of_share(row->has_total, row->total);
	const struct unit_spelling *unit = unit_of_amounts(&painter->session->view);
	struct short_text samples = unit ? unit->format(row->period) : text_of_count(row->samples);
	begin_line(painter, y, index == painter->pane->cursor ? A_REVERSE : 0);
	int x = draw_numbers(
		painter, y,
		(const char *[]){ self.text, total.text, row->has_self ? samples.text : "" },
		(enum style[]){ heat, STYLE_PLAIN, STYLE_DIM });
	draw_bar(painter, y, x, bar_share(painter->session, row),
		 bar_shows_total(painter->session, row) ? STYLE_CYAN : heat);
	draw_row_text(painter, y, x + painter->layout.bar + 2, row);
	draw_note(painter, y, row->note);
}

/* Each is a key, a space and what it does. */
static const char *const *hints_for(enum pane_kind kind)
{
	static const char *const functions[] = { "? keys",     "v views",  "Enter calls",
						 "a annotate", "/ search", "t thread",
						 "b binary",   "e event",  "s sort",
						 "q quit",     NULL };
	static const char *const annotation[] = { "? keys",   "Tab next hot", "Enter follow jump",
						  "/ search", "q back",	      NULL };
	static const char *const table[] = { "? keys",	     "v views",	  "Tab next",
					     "Right scroll", "Enter row", "t thread",
					     "s sort",	     "q back",	  NULL };
	static const char *const menu[] = { "Enter show", "/ search", "q back", NULL };
	static const char *const choices[] = { "Enter zoom", "/ search", "q back", NULL };
	static const char *const *const hints[] = {
		[PANE_FUNCTIONS] = functions,	[PANE_THREADS] = choices, [PANE_BINARIES] = choices,
		[PANE_ANNOTATION] = annotation, [PANE_MENU] = menu,	  [PANE_TABLE] = table,
		[PANE_TEXT] = choices + 1,
	};
	return hints[kind];
}

static void draw_footer(struct painter *painter, int y)
{
	struct browser_session *session = painter->session;
	begin_line(painter, y, 0);
	put(painter, STYLE_PLAIN, " ", 1);
	if (session->searching) {
		put(painter, STYLE_CYAN, "/", 1);
		put(painter, STYLE_BOLD, buffer_text(&session->search), COLS - 14);
		put(painter, STYLE_DIM, "_  ", 3);
	}
	if (session->notice)
		put(painter, STYLE_YELLOW, session->notice, COLS - 2);
	if (session->searching || session->notice)
		return;
	for (const char *const *hint = hints_for(painter->pane->kind); *hint; hint++) {
		if (getcurx(stdscr) + strlen(*hint) + 2 > (size_t)COLS)
			break;
		const char *action = strchr(*hint, ' ');
		struct short_text key;
		snprintf(key.text, sizeof(key.text), "%.*s", (int)(action - *hint), *hint);
		put(painter, STYLE_CYAN, key.text, COLS);
		put(painter, STYLE_DIM, action, COLS);
		put(painter, STYLE_PLAIN, "  ", 2);
	}
}

void session_draw(struct browser_session *session)
{
	struct pane *pane = session_pane(session);
	struct painter painter = {
		session, &session->screen, pane, lay_out(session, pane), longest_bar(session, pane),
		0
	};
	int height = MAX(LINES - FRAME_ROWS, 0), first_y = FRAME_ROWS - 1;
	erase();
	draw_title(&painter);
	if (height) {
		pane_scroll(pane, height);
		draw_warning(&painter);
		draw_headings(&painter, first_y - 1);
		for (int i = 0; i < height && pane->top + i < pane->rows.count; i++)
			draw_row(&painter, first_y + i, pane->top + i);
		painter.highlight = 0;
		if (!pane->rows.count && move(first_y, 2) == OK)
			put(&painter, STYLE_DIM, session->source ? "No samples yet" : "No samples",
			    COLS - 3);
		draw_footer(&painter, LINES - 1);
	}
	refresh();
}
