/*
 * With deferred call chains (Linux 6.19), a sample taken in the kernel ends in a cookie, and the
 * user's part follows in a record of its own when the thread returns. That record can lie before
 * or long after its samples, so all are collected first. A zeroed set is empty.
 */
#pragma once

#include "common/base/intern.h"
#include "format/perfdata/file.h"

struct deferred_chains {
	/* From a hash of the thread and the cookie to the id of a chain plus one. */
	struct map by_cookie;
	struct intern_table chains;
	struct buffer joined;
};

void deferred_chains_deinit(struct deferred_chains *deferred);

/* Collects the chains among `records`, if any of the file's events defers them. */
MUST_CHECK struct error *deferred_chains_collect(struct deferred_chains *deferred,
						 const struct perfdata_file *file,
						 struct span records);

/* Puts the user's part in place of a sample's cookie, until the next call. False if it has none. */
bool deferred_chains_complete(struct deferred_chains *deferred, struct kernel_record *record);
