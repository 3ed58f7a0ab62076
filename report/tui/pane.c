#include "report/tui/pane.h"

#include "common/cli/escape.h"

/* Room for any one character, even one that is spelled out. */
#define NARROWEST_TEXT 4

void pane_deinit(struct pane *pane)
{
	vector_deinit(&pane->rows);
	arena_deinit(&pane->storage);
	*pane = (struct pane){ 0 };
}

struct error *pane_add(struct pane *pane, struct pane_row row)
{
	TRY_ALLOC(row.text = arena_strdup(&pane->storage, row.text));
	TRY_ALLOC(row.note = arena_strdup(&pane->storage, row.note));
	TRY_ALLOC(!row.whole_text ||
		  (row.whole_text = arena_strdup(&pane->storage, row.whole_text)));
	TRY_ALLOC(vector_push(&pane->rows, row));
	return NULL;
}

/* How many bytes go on the first line. A word longer than a line is broken anywhere. */
static size_t line_length(const char *text, size_t width)
{
	size_t length = escape_prefix_length(text, width);
	const char *end = memchr(text, '\n', length);
	if (end)
		return end - text;
	if (!text[length] || text[length] == '\n')
		return length;
	const char *space = memrchr(text + 1, ' ', length);
	return space ? (size_t)(space - text) : length;
}

struct error *pane_add_text(struct pane *pane, enum style style, const char *text, size_t width)
{
	do {
		size_t length = line_length(text, MAX(width, NARROWEST_TEXT));
		AUTO_FREE char *line = strndup(text, length);
		TRY_ALLOC(line);
		TRY(pane_add(pane, (struct pane_row){
					   .text = line, .style = style, .subject = NO_SUBJECT }));
		text += length + (text[length] == ' ' || text[length] == '\n');
	} while (*text);
	return NULL;
}

void pane_replace(struct pane *pane, struct pane *fresh)
{
	const struct pane_row *current = pane_current(pane);
	fresh->top = pane->top;
	fresh->cursor = pane->cursor;
	/* A cursor that was left at the head stays there, whichever function is the hottest now. */
	bool follows = current && (pane->cursor || current->fold == FOLD_OPEN);
	for (size_t i = 0; follows && i < fresh->rows.count; i++) {
		if (fresh->rows.items[i].identity == current->identity)
			fresh->cursor = i;
	}
	pane_move(fresh, 0);
	pane_deinit(pane);
	*pane = *fresh;
	*fresh = (struct pane){ 0 };
}

const struct pane_row *pane_current(const struct pane *pane)
{
	return pane->cursor < pane->rows.count ? &pane->rows.items[pane->cursor] : NULL;
}

void pane_move(struct pane *pane, int64_t rows)
{
	int64_t wanted = MIN((int64_t)pane->cursor + rows, (int64_t)pane->rows.count - 1);
	pane->cursor = MAX(wanted, 0);
}

void pane_scroll(struct pane *pane, size_t height)
{
	height = MAX(height, 1);
	size_t margin = MIN(height / 4, 3);
	pane->top = MIN(pane->top, pane->cursor - MIN(pane->cursor, margin));
	if (pane->cursor + margin >= pane->top + height)
		pane->top = pane->cursor + margin + 1 - height;
	pane->top = MIN(pane->top, pane->rows.count - MIN(pane->rows.count, height));
}

bool pane_row_matches(const struct pane_row *row, const char *text)
{
	return *text && strcasestr(row->whole_text ?: row->text, text);
}

bool pane_search(struct pane *pane, const char *text, int64_t start, int step)
{
	int64_t count = pane->rows.count;
	for (int64_t i = 0; i < count; i++) {
		size_t index = (start + step * i + 2 * count) % count;
		if (pane_row_matches(&pane->rows.items[index], text)) {
			pane->cursor = index;
			return true;
		}
	}
	return false;
}
