/*
 * Finds the files behind a profile: a binary by its identity, its debug files, and its sources.
 * Every candidate is checked, both that it is the right build and that it holds what is wanted.
 * When nothing matches, the error says what was rejected and what to install or pass.
 *
 * Threads may share a locator. Wherever one is taken, NULL means the default options.
 */
#pragma once

#include "common/base/arena.h"
#include "common/binary/elf/binary.h"
#include "common/cli/options.h"

struct locator_options {
	/* A copy of the recorded machine's files, by whole path or by base name. */
	const char *symfs;
	/* Searched like /usr/lib/debug, and for unstripped copies. */
	string_vector debug_dirs;
	/* OLD=NEW prefixes of source paths. */
	string_vector source_maps;
	/* A copy of the recorded machine's /proc/kallsyms, for perf.data files. */
	const char *kallsyms;
	/* Ask the servers in DEBUGINFOD_URLS for what is not here. */
	bool debuginfod;
};

/* --symfs, --debug-dir, --source-map and the like, for a struct locator_options. */
extern const struct option_spec locator_option_specs[];
void locator_options_deinit(struct locator_options *options);

struct locator;

/* Borrows what the options point to. Fails on a missing folder, or if debuginfod cannot work. */
MUST_CHECK struct error *locator_create(const struct locator_options *options,
					struct locator **ret);
void locator_destroy(struct locator *locator);
DEFINE_AUTO_DESTROY(locator)

/* Where perf keeps copies of what it has recorded, as a string to free, or NULL. */
char *perf_cache_folder(void);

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

enum debug_content {
	DEBUG_SYMBOLS, /* .symtab */
	DEBUG_DWARF,   /* .debug_info */
	DEBUG_FRAMES,  /* .debug_frame */
	DEBUG_CODE,    /* .text */
	DEBUG_ANYTHING,
};

bool binary_has_content(const struct binary *binary, enum debug_content content);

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
