#include "common/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "common/base/text.h"

static size_t width_of(int fd)
{
	struct winsize size;
	if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col)
		return size.ws_col;
	uint64_t columns;
	return text_to_u64(getenv("COLUMNS") ?: "", &columns) && columns ? MIN(columns, 1000) : 80;
}

void terminal_init(struct terminal *terminal, FILE *out)
{
	*terminal = (struct terminal){ .out = out };
	/* Only character widths follow the locale; numbers never do. */
	bool utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	/* Names are UTF-8 whatever the locale, and the C locale knows no wide characters. */
	if (!utf8)
		setlocale(LC_CTYPE, "C.UTF-8");
	if (!isatty(fileno(out)))
		return;
	terminal->width = width_of(fileno(out));
	terminal->colour =
		!*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "", "dumb") != 0;
	terminal->utf8 = utf8;
}

void terminal_deinit(struct terminal *terminal)
{
	if (!terminal->pager)
		return;
	fclose(terminal->out);
	TEMP_FAILURE_RETRY(waitpid(terminal->pager, NULL, 0));
	*terminal = (struct terminal){ 0 };
}

static pid_t spawn_pager(const char *pager, int input)
{
	/* The setting is a shell command, as for git and man. Without the program, cat serves. */
	const char *script = "export LESS=\"${LESS-FRX}\"; "
			     "command -v \"${1%% *}\" >/dev/null || exec cat; eval \"$1\"";
	const char *argv[] = { "sh", "-c", script, "sh", pager, NULL };
	posix_spawn_file_actions_t actions;
	if (posix_spawn_file_actions_init(&actions) != 0)
		return 0;
	pid_t pid;
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) != 0 ||
	    posix_spawn(&pid, "/bin/sh", &actions, NULL, (char **)argv, environ) != 0)
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

void terminal_start_pager(struct terminal *terminal)
{
	const char *pager = getenv("PMREC_PAGER") ?: getenv("PAGER") ?: "less";
	int ends[2];
	if (!terminal->width || terminal->out != stdout || !*pager || pipe2(ends, O_CLOEXEC) < 0)
		return;
	AUTO_CLOSE int input = ends[0];
	FILE *out = fdopen(ends[1], "w");
	if (!out) {
		close(ends[1]);
		return;
	}
	fflush(stdout);
	terminal->pager = spawn_pager(pager, input);
	if (!terminal->pager) {
		fclose(out);
		return;
	}
	/* The pager owns the terminal until it ends, so pmrec must outlive it. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	terminal->out = out;
}

const char *terminal_style(const struct terminal *terminal, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
		[STYLE_CYAN] = "\033[36m",
	};
	return terminal->colour ? codes[style] : "";
}
