/* The user's word on where binaries, debug files and sources are. */
#pragma once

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

/* Fails on a missing folder or a malformed --source-map. */
MUST_CHECK struct error *locator_options_check(const struct locator_options *options);
