/* Splits each form of saved counts into rows with the same fields, which are still text. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* The columns of stat's CSV. The fields from SAVED_CPU on say where a count was taken. */
enum saved_field {
	SAVED_EVENT,
	SAVED_VALUE,
	SAVED_UNIT,
	SAVED_RUNNING,
	SAVED_SECONDS,
	SAVED_KIND,
	SAVED_NOTE,
	SAVED_CPUID,
	SAVED_TIME,
	SAVED_REGION,
	SAVED_CGROUP,
	SAVED_CPU,
	SAVED_CORE,
	SAVED_SOCKET,
	SAVED_THREAD,
	SAVED_FIELD_COUNT,
};

struct saved_row {
	/* Empty where the file has none. They last until the next row. */
	const char *fields[SAVED_FIELD_COUNT];
};

struct saved_row_reader {
	struct error *(*take)(void *context, const struct saved_row *row);
	void *context;
	/* The lines that were not understood, such as the program's own output, and the first. */
	size_t skipped_lines;
	size_t first_skipped_line;
};

/* Changes `text`. An error names the line. */
MUST_CHECK struct error *saved_rows_read(struct saved_row_reader *reader, char *text);
