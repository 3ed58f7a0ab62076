/*
 * Downloads from the servers in DEBUGINFOD_URLS. libdebuginfod brings in curl and some thirty
 * more libraries, so it is loaded only when the user asks for it. Threads may share a client.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/identity.h"

enum download_kind {
	DOWNLOAD_BINARY,
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_SOURCE,
};

struct downloader;

MUST_CHECK struct error *downloader_create(struct downloader **ret);
void downloader_destroy(struct downloader *downloader);

/* Gives the path of a cached copy, to free. `source_path` is for DOWNLOAD_SOURCE only. */
MUST_CHECK struct error *downloader_fetch(const struct downloader *downloader,
					  enum download_kind kind, const struct identity *build_id,
					  const char *source_path, char **ret);
