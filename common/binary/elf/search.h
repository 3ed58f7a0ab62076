/*
 * One look for one file, as the locator makes it: say what is wanted, then offer places in order
 * of preference. Once a file is found, further offers cost nothing.
 */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "common/binary/elf/binary.h"
#include "common/binary/elf/debuginfod.h"
#include "common/binary/elf/locator_options.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct indexed_file {
	struct identity identity;
	const char *path;
};

/* The ELF files in the user's debug folders, whatever their names. Listed on first need. */
struct file_index {
	pthread_mutex_t lock;
	bool listed;
	VECTOR(struct indexed_file) files;
	struct arena paths;
};

struct locator {
	struct locator_options options;
	/* NULL unless the user asked for it. */
	struct downloader *downloader;
	struct file_index *index;
};

/* Where perf keeps copies of what it has recorded. False if there is no such place. */
bool perf_cache_folder(char ret[PATH_MAX]);

/* The default locator stands in for NULL. */
const struct locator *locator_or_default(const struct locator *locator);

struct search {
	const struct locator *locator;
	/* The build that is wanted: by identity, or else by .gnu_debuglink's checksum. */
	struct identity identity;
	bool by_checksum;
	uint32_t checksum;
	/* What the file must hold. */
	enum debug_content content;
	/* A container's root folder, or empty. */
	char root[32];

	struct binary *found;
	/* Why the first file that was there would not do. */
	struct error *rejection;
	/* Why a place could not be looked at. The search then fails, whatever else it finds. */
	struct error *shortage;
};

void search_deinit(struct search *search);
#define AUTO_SEARCH AUTO(search_deinit)

PRINTF_LIKE(2) void search_path(struct search *search, const char *format, ...);
/* Offers a path of the recorded machine: under --symfs, in the container, and as it is. */
PRINTF_LIKE(2) void search_recorded_path(struct search *search, const char *format, ...);
/* Offers .build-id/xx/yyyy`suffix` in every debug folder, and in perf's cache. */
void search_build_id_trees(struct search *search, const char *suffix);
/* Offers `path` and its base name in the user's folders, then all there with the identity. */
void search_debug_dirs(struct search *search, const char *path);
void search_servers(struct search *search, enum download_kind kind);

/* Hands over what was found, or else gives `failure` with the rejection added. */
MUST_CHECK struct error *search_finish(struct search *search, struct error *failure,
				       struct binary **ret);
