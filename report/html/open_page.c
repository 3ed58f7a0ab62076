#include "report/html/open_page.h"

#include <sys/wait.h>

#include "common/base/spawn.h"

#define POLLS 100
#define POLL_MICROSECONDS 10000

static bool is_set(const char *variable)
{
	return *(getenv(variable) ?: "");
}

static bool fails_soon(pid_t pid)
{
	int status = 0;
	for (int i = 0; i < POLLS && waitpid(pid, &status, WNOHANG) == 0; i++)
		usleep(POLL_MICROSECONDS);
	return status != 0;
}

static struct error *run_browser(const char *path)
{
	/* Without a desktop, xdg-open would choose a text browser, which cannot draw the page. */
	if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
		return error_new("there is no desktop here");
	/* The variable is a list of programs, with colons between them. */
	AUTO_FREE char *program = strdup(is_set("BROWSER") ? getenv("BROWSER") : "xdg-open");
	TRY_ALLOC(program);
	program[strcspn(program, ":")] = '\0';
	/* A browser could take a relative name for an option, or for a site. */
	AUTO_FREE char *whole_path = realpath(path, NULL);
	if (!whole_path)
		return error_from_errno("cannot find it");
	pid_t pid;
	TRY(spawn_start((const char *[]){ program, whole_path, NULL }, (int[]){ -1, -1, -1 },
			&pid));
	return fails_soon(pid) ? error_new("%s failed", program) : NULL;
}

struct error *open_page(const char *path)
{
	struct error *err = run_browser(path);
	if (!err)
		return NULL;
	return error_advise(error_wrap(err, "%s was written, but cannot be shown", path),
			    "open it in a browser on any machine, or name one in $BROWSER");
}
