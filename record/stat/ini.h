/*
 * The lines of the INI files that stat reads, as people save them: with a byte order mark, any
 * line ending, stray spaces, and comments that start with # or ;.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"

#define INI_SIZE_LIMIT MIB

/* Where something was written. */
struct ini_position {
	const char *path;
	unsigned int line;
};

struct ini_line {
	struct ini_position at;
	/* Trimmed, and never empty. For a heading, what stands between the brackets. */
	char *text;
	bool is_heading;
};

typedef VECTOR(struct ini_line) ini_line_vector;

/* Reads a file, or a pipe as from a shell's <(...). */
MUST_CHECK struct error *ini_read(const char *path, struct buffer *ret);

/* Appends the lines that say something. Their text, and a copy of `path`, go into `storage`. */
MUST_CHECK struct error *ini_parse(const char *path, struct span bytes, struct arena *storage,
				   ini_line_vector *ret);

/* Trims a value in place, and takes off the quotes around it if it has any. */
char *ini_value(char *text);

/* Prefixes "path:line: " to an error, and passes NULL through. */
MUST_CHECK struct error *ini_locate(struct ini_position at, struct error *err);
