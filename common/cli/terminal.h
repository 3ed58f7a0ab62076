/* Where text for people goes: what the terminal can show, and the pager in front of it. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN,
};

struct terminal {
	FILE *out;
	/* Columns, or 0 when the output is not a terminal and nothing should be cut. */
	size_t width;
	bool colour;
	bool utf8;
	pid_t pager;
};

/* Looks at the stream and the environment: NO_COLOR, TERM, COLUMNS and the locale. */
void terminal_init(struct terminal *terminal, FILE *out);
/* Waits for the pager, if one was started. */
void terminal_deinit(struct terminal *terminal);
#define AUTO_TERMINAL AUTO(terminal_deinit)

/* On a terminal, sends `out` through PMREC_PAGER, PAGER or less. Elsewhere does nothing. */
void terminal_start_pager(struct terminal *terminal);

/* The code that switches to a style, or "" without colour. STYLE_PLAIN switches back. */
const char *terminal_style(const struct terminal *terminal, enum style style);
