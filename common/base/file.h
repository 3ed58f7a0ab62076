/* Reading and writing files, none of which is trusted. Errors carry their errno. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"

/* Opens a regular file to read. Refuses a FIFO or a device without opening or waiting for it. */
MUST_CHECK struct error *file_open_regular(const char *path, int *ret);

/* Append everything that is left to `ret`, or fail beyond `limit` bytes. */
MUST_CHECK struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *ret);
MUST_CHECK struct error *file_read(const char *path, size_t limit, struct buffer *ret);

/* A small file such as those in sysfs, without white space at its end, as a string to free. */
MUST_CHECK struct error *file_read_text(const char *path, char **ret);
/* A file that holds one integer, such as a sysctl. */
MUST_CHECK struct error *file_read_integer(const char *path, int64_t *ret);

/* Appends the names in a folder, sorted, without those that start with a dot. */
MUST_CHECK struct error *file_list(const char *path, struct arena *storage, string_vector *ret);

/*
 * Marks a file until this process closes it or ends, and asks for that mark. Where the file system
 * has no locks, no file is marked.
 */
void file_mark_as_being_written(int fd);
bool file_is_being_written(const char *path);

/* Writes all the bytes. `name` is for the error. */
MUST_CHECK struct error *file_write(int fd, const char *name, struct span bytes);

/* Opens a file in $TMPDIR that has no name, and so goes when it is closed. */
MUST_CHECK struct error *file_create_temporary(int *ret);

/*
 * A whole input file in memory, mapped where that is possible. The path "-" is standard input,
 * and pipes are read to their end. A zeroed view is empty.
 */
struct file_view {
	struct span bytes;
	bool mapped;
};

MUST_CHECK struct error *file_view_init(struct file_view *view, const char *path);
/* `fd` stays the caller's. `name` is for errors. */
MUST_CHECK struct error *file_view_init_fd(struct file_view *view, int fd, const char *name);
void file_view_deinit(struct file_view *view);
/* Lets a part of the file leave this process's memory. It can still be read. */
void file_view_release(const struct file_view *view, struct span part);
