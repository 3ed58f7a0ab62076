/*
 * Looks symbols up in the program and its libraries. dlsym() cannot serve: it allocates, changes
 * what dlerror() says, is not in an older libc, and misses a library that was loaded privately.
 */
#pragma once

#include "record/heap/sampler/system.h"

struct definition {
	/* NULL if there is none. */
	void *address;
	/* The loader's name of the file. Equal files have equal pointers. */
	const char *file;
};

/* The first definition behind the sampler's own, which the program would use without it. */
struct definition symbols_find_next(const char *name);
/* The first of all, which the program does use. */
struct definition symbols_find_first(const char *name);

/* Whether a file other than `except` refers to one of the names, which end with NULL. */
bool symbols_are_imported(const char *const *names, const char *except);

/* How much memory the program and its libraries take. */
uint64_t symbols_loaded_bytes(void);

/* The linker marks the sampler's own code with these. */
// NOLINTBEGIN(bugprone-reserved-identifier)
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier)
