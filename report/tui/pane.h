/*
 * A list that can be scrolled and searched. Everything the browser shows is one. Rows own their
 * text, so a pane outlives the profile that it was made from. A zeroed pane is empty.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/cli/terminal.h"

enum pane_kind {
	PANE_FUNCTIONS,
	PANE_THREADS,
	PANE_BINARIES,
	PANE_ANNOTATION,
	PANE_MENU,
	PANE_TABLE,
	PANE_TEXT,
};

enum row_fold {
	FOLD_NONE,
	FOLD_CLOSED,
	FOLD_OPEN,
};

struct pane_row {
	/* Neither is escaped yet. The note stands at the right, and may be NULL. */
	const char *text;
	const char *note;
	/* What a search looks at, if not `text`. May be NULL. */
	const char *whole_text;
	enum style style;
	/* Percentages. Each is shown only if `has_` says so, and the samples with `self`. */
	double self;
	double total;
	uint64_t samples;
	uint64_t period;
	bool has_self;
	bool has_total;
	uint32_t depth;
	enum row_fold fold;
	/* The same for the same row after a refresh. */
	uint64_t identity;
	/* A function, a thread id, a view or another row, by the pane's kind. */
	uint64_t subject;
};

#define NO_SUBJECT UINT64_MAX

struct pane {
	enum pane_kind kind;
	/* The headings over the rows' text and notes. */
	const char *title;
	const char *note_title;
	VECTOR(struct pane_row) rows;
	size_t cursor;
	/* The first row on the screen. */
	size_t top;
	struct arena storage;
};

void pane_deinit(struct pane *pane);
#define AUTO_PANE AUTO(pane_deinit)

/* Copies the row's text. */
MUST_CHECK struct error *pane_add(struct pane *pane, struct pane_row row);
/* Adds a row for each line of the text, broken between words to fit `width` columns. */
MUST_CHECK struct error *pane_add_text(struct pane *pane, enum style style, const char *text,
				       size_t width);

/* Takes the rows of `fresh`, keeping the cursor on its row if that is still there. */
void pane_replace(struct pane *pane, struct pane *fresh);

/* NULL in an empty pane. */
const struct pane_row *pane_current(const struct pane *pane);
void pane_move(struct pane *pane, int64_t rows);
/* Scrolls so that the cursor is among `height` rows on the screen. */
void pane_scroll(struct pane *pane, size_t height);

/* Whether a row holds the text, in any letter case. */
bool pane_row_matches(const struct pane_row *row, const char *text);
/*
 * Moves to the first match at or after `start`, or with a `step` of -1 before it, wrapping round.
 */
bool pane_search(struct pane *pane, const char *text, int64_t start, int step);
