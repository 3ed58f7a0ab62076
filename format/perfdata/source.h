/* A recording on disk, mapped into memory: one file, or the folder that `perf record` can write. */
#pragma once

#include "common/base/file.h"
#include "format/perfdata/file.h"
#include "format/perfdata/import.h"

/* A zeroed source is empty. */
struct recording_source {
	/* The file, which may be of any kind; for a folder, the one called "data". */
	struct file_view view;
	VECTOR(struct file_view) part_views;
	VECTOR(struct span) parts;
	char *kallsyms;
};

/* "-" is standard input. */
MUST_CHECK struct error *recording_source_init(struct recording_source *source, const char *path);
void recording_source_deinit(struct recording_source *source);
#define AUTO_RECORDING_SOURCE AUTO(recording_source_deinit)

static inline struct perfdata_input recording_source_input(const struct recording_source *source)
{
	return (struct perfdata_input){ source->view.bytes, source->parts.items,
					source->parts.count, source->kallsyms, &source->view };
}
