/* What a trace says about its Python frames: why some are missing, and what reading them took. */
#pragma once

#include "record/python/frames.h"
#include "record/recorder/metadata.h"

MUST_CHECK struct error *python_notes_add(const struct python_frames *frames,
					  struct metadata *metadata);
