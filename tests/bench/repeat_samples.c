/* repeat_samples TRACE TIMES: writes the trace with each sample repeated, to standard output. */
#include "common/base/file.h"
#include "common/cli/message.h"
#include "format/trace/chunk.h"
#include "format/trace/rows.h"

static struct error *repeat_samples(const char *path, size_t times)
{
	AUTO(file_view_deinit) struct file_view view = { 0 };
	TRY(file_view_init(&view, path));
	struct chunk_scanner scanner = { .bytes = view.bytes };
	TRY(chunk_scanner_start(&scanner, path));
	AUTO_BUFFER struct buffer out = { 0 };
	chunk_put_file_header(&out);
	uint32_t sequence = 0;
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk);) {
		for (size_t i = 0; i < (chunk.table == TRACE_SAMPLES ? times : 1); i++) {
			chunk.sequence = sequence++;
			chunk_put(&out, &chunk);
		}
	}
	chunk_put(&out, &(struct chunk){ .table = TRACE_END,
					 .sequence = sequence,
					 .payload = span_of("", 0) });
	TRY(buffer_check(&out));
	return file_write(STDOUT_FILENO, "the output", buffer_span(&out));
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return message_finish(error_usage("usage: repeat_samples TRACE TIMES"));
	return message_finish(repeat_samples(argv[1], strtoul(argv[2], NULL, 10)));
}
