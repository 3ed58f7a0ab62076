/* Writes to standard output the trace that standard input spells. tests/made_trace.py uses it. */
#include "common/base/file.h"
#include "tests/fuzz/rows.h"

int main(void)
{
	AUTO(file_view_deinit) struct file_view rows = { 0 };
	REQUIRE_OK(file_view_init(&rows, "-"));
	AUTO_BUFFER struct buffer trace = { 0 };
	rows_to_trace(rows.bytes, &trace);
	REQUIRE_OK(file_write(STDOUT_FILENO, "the output", buffer_span(&trace)));
	return 0;
}
