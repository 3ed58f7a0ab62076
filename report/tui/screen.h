/*
 * The terminal, through ncurses: taking it over, giving it back whatever happens, and writing
 * text that stays text. Signals that end the program or resize it arrive on a descriptor.
 */
#pragma once

#include <signal.h>

#include "common/base/buffer.h"
#include "common/cli/terminal.h"

struct browser_screen {
	/* ncurses' SCREEN; NULL in a zeroed one. */
	void *handle;
	FILE *keyboard;
	int signal_fd;
	sigset_t old_mask;
	bool utf8;
	struct buffer text;
};

MUST_CHECK struct error *screen_init(struct browser_screen *screen);
void screen_deinit(struct browser_screen *screen);

/* Follows a change of size. Returns whether a signal has asked the program to end. */
bool screen_take_signals(struct browser_screen *screen);

/* The ncurses attributes of a style. */
unsigned int screen_style(enum style style);

/* Writes text, made safe, at the cursor and in at most `width` columns. Returns those it took. */
int screen_put(struct browser_screen *screen, unsigned int attributes, const char *text, int width);
/* The same for a function's name, which is folded to fit. */
int screen_put_name(struct browser_screen *screen, unsigned int attributes, const char *name,
		    int width);
