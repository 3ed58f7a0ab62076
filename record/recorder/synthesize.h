/*
 * The threads and mappings that a target had before recording began, read from /proc and given to
 * the pipeline as task changes. The side-band event must be
 * running already. Each process is stamped with the time before it was read, so that whatever it
 * did meanwhile or later is applied on top, and nothing is missed.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/recorder/recording.h"

MUST_CHECK struct error *synthesize_processes(const struct recording *recording,
					      struct ingest *ingest);

/* One line of /proc/PID/maps, which is changed and then pointed to. False if it is malformed. */
MUST_CHECK bool parse_maps_line(char *line, struct mapped_range *ret);
