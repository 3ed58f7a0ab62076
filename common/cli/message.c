#include "common/cli/message.h"

#include "common/base/arena.h"
#include "common/cli/escape.h"
#include "common/cli/terminal.h"

void message_print(const char *label, const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	char *rest = arena_vprintf(&storage, format, arguments);
	va_end(arguments);

	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stderr);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_put_text(&text, "pmrec: ");
	if (label) {
		enum style style = strcmp(label, "error") == 0 ? STYLE_RED : STYLE_YELLOW;
		buffer_printf(&text, "%s%s:%s ", terminal_style(&terminal, style), label,
			      terminal_style(&terminal, STYLE_PLAIN));
	}
	text.failed |= !rest;
	while (rest) {
		escape_text(&text, strsep(&rest, "\n"), NULL);
		buffer_put_text(&text, rest ? "\n  " : "\n");
	}
	/* One write, so that the profiled program's output cannot split the message. */
	fputs(text.failed ? "pmrec: error: out of memory\n" : buffer_text(&text), stderr);
}

int message_finish(struct error *err)
{
	if ((fflush(stdout) != 0 || ferror(stdout)) && !err)
		err = error_from_errno("cannot write the output");
	if (!err)
		return EXIT_SUCCESS;
	message_print("error", "%s", err->message);
	int status = err->usage ? EXIT_USAGE : EXIT_FAILURE;
	error_destroy(err);
	return status;
}
