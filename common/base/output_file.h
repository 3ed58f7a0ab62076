/*
 * A file that a command writes for its user. It is made under a temporary name with mode 0600,
 * belongs to the user who ran sudo, and takes its real name only when published. So a failure
 * before then costs no earlier file, and a symlink at that name is replaced, never followed.
 *
 * The path "-" is standard output. A character device, or a FIFO that is not another
 * user's, is written in place.
 */
#pragma once

#include "common/base/error.h"

#define OUTPUT_TEMPORARY_SUFFIX ".tmp"

struct output_file {
	/* NULL in a zeroed or closed file. */
	char *path;
	int fd;
	char *temporary_path;
	FILE *stream;
};

MUST_CHECK struct error *output_file_init(struct output_file *file, const char *path);
/* Closes the file, and removes it if it was never published. */
void output_file_deinit(struct output_file *file);
#define AUTO_OUTPUT_FILE AUTO(output_file_deinit)

/* A buffered stream over `fd`, which the file owns. */
MUST_CHECK struct error *output_file_stream(struct output_file *file, FILE **ret);

/*
 * Flushes the stream and gives the file its name; writing can go on. With `keep_old`, a file
 * that has the name already becomes NAME.old.
 */
MUST_CHECK struct error *output_file_publish(struct output_file *file, bool keep_old);
