/* The terminal browser, over a trace or over a recorder's stream. It needs ncurses. */
#pragma once

#include "report/tui/live_source.h"
#include "report/tui/opened_trace.h"

/* Fails without a terminal, or in a build without ncurses. */
MUST_CHECK struct error *browser_check(void);

/* Each returns when the user quits or a signal asks it to, with the terminal restored. */
MUST_CHECK struct error *browse_trace(const struct browser_request *request);

/* Returns at once if the recorder fails. If it just ends, its last samples stay on the screen. */
MUST_CHECK struct error *browse_live(const struct live_source *source);
