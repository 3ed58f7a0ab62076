#include "common/cli/message.h"

#include "common/base/arena.h"
#include "common/cli/escape.h"
#include "common/cli/terminal.h"

/* A warning must not get lost for want of memory. Its end may be cut off. */
__attribute__((format(printf, 2, 0))) static void
print_without_memory(const char *label, const char *format, va_list arguments)
{
	char text[4 * KIB], *rest = text;
	vsnprintf(text, sizeof(text), format, arguments);
	fprintf(stderr, "pmrec: %s%s", label ?: "", label ? ": " : "");
	while (rest) {
		escape_print(stderr, strsep(&rest, "\n"));
		fputs(rest ? "\n  " : "\n", stderr);
	}
}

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
	va_start(arguments, format);
	if (text.failed)
		print_without_memory(label, format, arguments);
	else /* One write, so that the profiled program's output cannot split the message. */
		fwrite(text.data, 1, text.size, stderr);
	va_end(arguments);
}

void message_exit_on_bus_error(UNUSED int signal_number)
{
	static const char text[] =
		"pmrec: error: a file was cut short, or its disk failed, while it was being read\n"
		"  the output is incomplete; run the command again\n";
	UNUSED ssize_t written = write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(EXIT_FAILURE);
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
