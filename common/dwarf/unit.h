/* Answers the queries that fall in one compilation unit. */
#pragma once

#include "common/dwarf/debug_info.h"
#include "common/dwarf/line_table.h"
#include "common/dwarf/split.h"

/* What the threads that read one binary's DWARF share, and do not change. */
struct dwarf_source {
	struct image image;
	/* dwz's file, if there is one. */
	struct image shared_image;
	struct line_sections lines;
	struct split_context split;
};

/* One thread's handles, and the storage for its answers. A zeroed reader is ready for use. */
struct unit_reader {
	struct dwarf_handle handle, shared_handle;
	struct intern_table strings;
	struct arena frames;
	/* The first thing that made an answer incomplete. */
	struct error *problem;
};

void unit_reader_deinit(struct unit_reader *reader);

/* Opens the reader's handles if need be. NULL if libdw refuses the image. */
Dwarf *unit_reader_open(struct unit_reader *reader, const struct dwarf_source *source);

/* Fills in ret[query->index] for each query. All have the same unit. */
MUST_CHECK struct error *unit_reader_answer(struct unit_reader *reader,
					    const struct dwarf_source *source,
					    const struct queries *queries,
					    enum source_detail detail, struct source_chain *ret);
