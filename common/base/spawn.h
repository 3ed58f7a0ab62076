/* Starts a helper program, found on PATH and without a shell, and waits for it. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/*
 * `argv` ends with NULL. `streams` become its standard input, output and error; -1 stands for
 * /dev/null. It starts with no signal blocked. The error's code is ENOENT for a missing program.
 */
MUST_CHECK struct error *spawn_start(const char *const *argv, const int streams[3], pid_t *ret);

/* The exit status as a shell gives it: 128 plus the signal for a program that was killed. */
int spawn_wait(pid_t pid);

/* The real path of the first executable file of that name on PATH, as a string to free, or NULL. */
char *spawn_find_in_path(const char *name);
