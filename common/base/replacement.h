/*
 * Publishes an output file in a way that can be undone. A recorder must know that the file can take
 * its name before it lets the command run, and yet a command that fails to start must cost no
 * earlier trace. The earlier NAME becomes NAME.old, and the earlier NAME.old is kept under a
 * temporary name until the replacement is confirmed.
 */
#pragma once

#include "common/base/output_file.h"

/* A zeroed replacement has nothing to undo. */
struct replacement {
	char *path;
	/* The new file has taken that name. */
	bool published;
	/* NAME.old, if the earlier NAME has been moved there. */
	char *old_path;
	/* If there was an earlier NAME.old: where it is kept, and where it came from. */
	char *oldest_path;
	char *oldest_origin;
};

/* Does nothing for a stream. After a failure, replacement_undo() puts back what was moved. */
MUST_CHECK struct error *replacement_begin(struct replacement *replacement,
					   struct output_file *file);
/* Either of these ends the replacement, and leaves it zeroed. */
void replacement_confirm(struct replacement *replacement);
void replacement_undo(struct replacement *replacement);
