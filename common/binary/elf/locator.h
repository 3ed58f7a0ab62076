/*
 * Finds the files behind a profile: a binary by its identity, its debug files, and its sources.
 * Every candidate is checked, both that it is the right build and that it holds what is wanted.
 * When nothing matches, the error says what was rejected and what to install or pass.
 *
 * Threads may share a locator. Wherever one is taken, NULL means the default options.
 */
#pragma once

#include "common/binary/elf/locator_options.h"
#include "common/binary/elf/open.h"
#include "common/binary/elf/search.h"

/* Borrows what the options point to. Fails on a missing folder, or if debuginfod cannot work. */
MUST_CHECK struct error *locator_create(const struct locator_options *options,
					struct locator **ret);
void locator_destroy(struct locator *locator);
DEFINE_AUTO_DESTROY(locator)

/* With --symfs, a file that cannot be checked is never taken from its recorded path. */
bool locator_has_symfs(const struct locator *locator);

/* The path given as --kallsyms, or NULL. */
const char *locator_kallsyms(const struct locator *locator);

/*
 * The binary that was recorded at `path`. If only its debug file is left, that is the result:
 * see `debug_only`. With IDENTITY_NONE nothing can be checked, and the file at `path` is taken.
 */
MUST_CHECK struct error *locator_find_binary(const struct locator *locator, const char *path,
					     const struct identity *identity, struct binary **ret);

/* Another file that has `content` for `binary`. */
MUST_CHECK struct error *locator_find_debug_file(const struct locator *locator,
						 const struct binary *binary,
						 enum debug_content content, struct binary **ret);

/* The file that dwz moved part of `debug_file` to. Gives NULL if it names none. */
MUST_CHECK struct error *locator_find_shared_dwarf(const struct locator *locator,
						   const struct binary *debug_file,
						   struct binary **ret);

/* Appends the places where a .dwo or .dwp file of `binary`, built as `path`, may be now. */
MUST_CHECK struct error *locator_list_split_dwarf(const struct locator *locator,
						  const struct binary *binary, const char *path,
						  struct arena *storage, string_vector *ret);

/*
 * Where a source file that DWARF names is on this machine, as a string to free: after
 * --source-map, under --symfs, or from debuginfod. `identity` is its binary's, or NULL.
 */
MUST_CHECK struct error *locator_find_source(const struct locator *locator,
					     const struct identity *identity, const char *path,
					     char **ret);
