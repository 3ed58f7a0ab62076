/* The part of opening a binary that reads its ELF headers. */
#pragma once

#include "common/binary/elf/binary.h"

/* The build-id among ELF notes, if they have one. */
struct identity notes_build_id(struct span notes);

/* Given the contents, fills in the layout, and the identity if there is a build-id. */
MUST_CHECK struct error *binary_read_headers(struct binary *binary);

/*
 * For a binary without section headers, adds the sections that PT_DYNAMIC and PT_GNU_EH_FRAME
 * lead to. A segment that the file lacks is zeroed.
 */
MUST_CHECK struct error *binary_infer_sections(struct binary *binary, const struct segment *dynamic,
					       const struct segment *eh_frame_header);
