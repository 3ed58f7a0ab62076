/*
 * Puts an interpreter's frames among the native ones. Each series of frames goes right above the
 * call of the evaluation loop that runs it, as if it had made that call. So the sampled address
 * stays the leaf, and taking either kind of frame away leaves exactly the other kind's stack.
 *
 * A series is placed by its anchor where the native frames' stack pointers are known, and otherwise
 * by counting calls of the loop. Frames that do not fit the native stack are not of this thread or
 * not of this instant, and then none are added.
 */
#pragma once

#include "format/ingest/callers.h"

/* Also sets `lacks_managed_frames`. */
MUST_CHECK struct error *interleave_managed_frames(const struct managed_stack *managed,
						   struct mapping_finder *finder,
						   struct callers *callers);
