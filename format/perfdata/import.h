/*
 * Turns a recording of perf or simpleperf into a trace, through the pipeline that `record` uses.
 * It reads file mode, pipe mode and perf's directory format, compressed or not, from any
 * little-endian machine.
 */
#pragma once

#include "common/base/file.h"
#include "format/sources/import_options.h"
#include "format/trace/writer.h"

struct perfdata_input {
	/* The file, or in the directory format the one called "data". */
	struct span bytes;
	/* The directory format's other files, which hold only records. */
	const struct span *parts;
	size_t part_count;
	/* The path of the list that `perf record --kcore` put in the folder, or NULL. */
	const char *kallsyms;
	/* What maps `bytes`, or NULL. AUX data that has been copied is released from it. */
	const struct file_view *view;
};

/*
 * Writes the whole trace. A file that is damaged or cut short gives what it holds, with a warning
 * in the trace, which is then left without its end mark.
 */
MUST_CHECK struct error *perfdata_import(const struct perfdata_input *input,
					 const struct import_options *options,
					 struct trace_writer *writer);
