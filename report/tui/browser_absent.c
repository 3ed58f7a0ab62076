/* The browser of a build without ncurses. */
#include "report/tui/browser.h"

struct error *browser_check(void)
{
	return error_new(
		"this pmrec was built without ncurses, which the terminal browser needs\n"
		"install libncurses-dev and build it again, or use 'pmrec export -o FILE.html'");
}

struct error *browse_trace(UNUSED const struct browser_request *request)
{
	return browser_check();
}

struct error *browse_live(UNUSED const struct live_source *source)
{
	return browser_check();
}
