/*
 * Turns the cgroup id in a sample into labels: the cgroup's path, and the systemd unit and the
 * container that the path tells of. The kernel's records name the cgroups that are made during a
 * recording, and the file system those that are older. A zeroed table is empty.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/intern.h"

struct cgroup_table {
	/* The cgroups are this machine's, so its file system can be searched. */
	bool live;
	/* By cgroup id, one more than the id of its path, or CGROUP_NOT_FOUND. */
	struct map paths_by_id;
	struct intern_table paths;
	/* How many cgroups the last search of the file system left in the table. */
	size_t found_count;
};

void cgroup_table_deinit(struct cgroup_table *table);

/* Takes the body of a PERF_RECORD_CGROUP. A malformed one is ignored. */
MUST_CHECK struct error *cgroup_table_add_record(struct cgroup_table *table, struct span body);

/* Appends a cgroup's labels as a list of labels.h; nothing if it is unknown. */
MUST_CHECK struct error *cgroup_table_put_labels(struct cgroup_table *table, uint64_t id,
						 struct buffer *out);

/* The same from a path such as "/system.slice/nginx.service". */
void cgroup_path_put_labels(const char *path, struct buffer *out);
