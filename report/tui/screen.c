#include "report/tui/screen.h"

#include <curses.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <wchar.h>

#include "common/cli/escape.h"
#include "common/cli/message.h"
#include "common/cli/name_fold.h"

#define ESCAPE_DELAY_MS 50

static void restore_and_die(int signal_number)
{
	endwin();
	raise(signal_number);
}

static void restore_and_explain(int signal_number)
{
	endwin();
	message_exit_on_bus_error(signal_number);
}

static void restore_on_crash(void)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_handler = restore_and_explain }, NULL);
	static const int crashes[] = { SIGSEGV, SIGILL, SIGFPE, SIGABRT };
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++) {
		struct sigaction action = { .sa_handler = restore_and_die,
					    .sa_flags = SA_RESETHAND },
				 old;
		if (sigaction(crashes[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(crashes[i], &action, NULL);
	}
}

/* The terminal's own colours and background, so that light and dark themes both work. */
static void define_colours(void)
{
	start_color();
	use_default_colors();
	init_pair(STYLE_RED, COLOR_RED, -1);
	init_pair(STYLE_GREEN, COLOR_GREEN, -1);
	init_pair(STYLE_YELLOW, COLOR_YELLOW, -1);
	init_pair(STYLE_CYAN, COLOR_CYAN, -1);
}

static struct error *route_signals(struct browser_screen *screen)
{
	static const int routed[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(routed); i++)
		sigaddset(&set, routed[i]);
	pthread_sigmask(SIG_BLOCK, &set, &screen->old_mask);
	screen->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return screen->signal_fd < 0 ? error_from_errno("cannot watch for signals") : NULL;
}

struct error *screen_init(struct browser_screen *screen)
{
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stdout);
	screen->utf8 = terminal.utf8;
	/* Standard input may have carried the trace. */
	screen->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return error_from_errno("cannot read keys from /dev/tty");
	TRY(route_signals(screen));
	errno = 0;
	screen->handle = newterm(NULL, stdout, screen->keyboard);
	TRY(error_if_errno_is_shortage("the terminal's description"));
	if (!screen->handle || !tigetstr("cup"))
		return error_new("the terminal type '%s' is unknown, or cannot show the browser\n"
				 "set TERM, for example to xterm",
				 getenv("TERM") ?: "");
	restore_on_crash();
	if (terminal.colour && has_colors())
		define_colours();
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return NULL;
}

void screen_deinit(struct browser_screen *screen)
{
	if (!screen->keyboard)
		return;
	if (screen->handle) {
		endwin();
		delscreen(screen->handle);
	}
	if (screen->keyboard != stdin)
		fclose(screen->keyboard);
	close_at(&screen->signal_fd);
	pthread_sigmask(SIG_SETMASK, &screen->old_mask, NULL);
	buffer_deinit(&screen->text);
}

bool screen_take_signals(struct browser_screen *screen)
{
	bool ends = false;
	struct signalfd_siginfo info;
	while (read(screen->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		struct winsize size;
		if (info.ssi_signo != SIGWINCH)
			ends = true;
		else if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
			resizeterm(size.ws_row, size.ws_col);
	}
	return ends;
}

unsigned int screen_style(enum style style)
{
	if (style == STYLE_BOLD || style == STYLE_DIM)
		return style == STYLE_BOLD ? A_BOLD : A_DIM;
	return COLOR_PAIRS ? COLOR_PAIR(style) : A_NORMAL;
}

/* A terminal without UTF-8 gets a question mark for each column of what it cannot show. */
static void reduce_to_ascii(struct buffer *text)
{
	size_t kept = 0, length;
	uint32_t character;
	for (const char *at = buffer_text(text); (length = utf8_decode(at, &character));
	     at += length) {
		/* No character has more columns than bytes, so this stays behind the reading. */
		size_t columns = (size_t)abs(wcwidth((wchar_t)character));
		memset(text->data + kept, length == 1 ? *at : '?', columns);
		kept += columns;
	}
	text->size = kept;
}

static int put_fitted(struct browser_screen *screen, unsigned int attributes, const char *text,
		      int width, size_t (*fit)(struct buffer *, const char *, size_t))
{
	width = MIN(width, COLS - getcurx(stdscr));
	if (width <= 0)
		return 0;
	buffer_clear(&screen->text);
	int used = (int)fit(&screen->text, text, width);
	if (!screen->utf8)
		reduce_to_ascii(&screen->text);
	attrset(attributes);
	addstr(buffer_text(&screen->text));
	attrset(A_NORMAL);
	return used;
}

int screen_put(struct browser_screen *screen, unsigned int attributes, const char *text, int width)
{
	return put_fitted(screen, attributes, text, width, escape_fit);
}

int screen_put_name(struct browser_screen *screen, unsigned int attributes, const char *name,
		    int width)
{
	return put_fitted(screen, attributes, name, width, name_fit);
}
