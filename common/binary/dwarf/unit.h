/* Answers the queries that fall in one compilation unit. */
#pragma once

#include "common/base/intern.h"
#include "common/binary/dwarf/entries.h"
#include "common/binary/dwarf/source.h"
#include "common/binary/dwarf/source_chain.h"

/* Far more than a unit's header and first entry take. */
#define UNIT_ROOT_BYTES (16 * KIB)

/* One thread's handles, and the storage for its answers. A zeroed reader is ready for use. */
struct unit_reader {
	/*
	 * On the whole source if its units are linked, and else on `image`, the last unit opened.
	 */
	struct dwarf_handle handle, shared_handle;
	struct image image;
	struct buffer unit_bytes, line_bytes;
	struct intern_table strings;
	struct arena frames;
	/* The first thing that made an answer incomplete. */
	struct error *problem;
};

/* Frees all but the answers. The reader can be used again. */
void unit_reader_close(struct unit_reader *reader);
void unit_reader_deinit(struct unit_reader *reader);

/* A unit's first entry, valid until the next call. `limit` is how much of the unit is needed. */
MUST_CHECK struct error *unit_reader_open(struct unit_reader *reader,
					  const struct dwarf_source *source, uint64_t unit,
					  uint64_t limit, Dwarf_Die *ret);

/* Opens the unit of `visit.queries`, fills in the rest of the visit, and calls the visitor. */
MUST_CHECK struct error *unit_reader_visit(struct unit_reader *reader,
					   const struct dwarf_source *source,
					   struct unit_visit visit, unit_visitor *visitor,
					   void *context);

/* Keeps any failure but a lack of memory as the reader's problem. */
MUST_CHECK struct error *unit_reader_note(struct unit_reader *reader, struct error *err);

/* Fills in ret[query->index] for each query. All have the same unit. */
MUST_CHECK struct error *unit_reader_answer(struct unit_reader *reader,
					    const struct dwarf_source *source,
					    const struct queries *queries,
					    enum source_detail detail, struct source_chain *ret);
