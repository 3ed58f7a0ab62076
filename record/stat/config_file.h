/*
 * The file of `stat --config`, as Performance Co-Pilot's perfevent.conf has it: the lines of its
 * [dynamic] section name events as PMU.EVENT. Other sections are left alone.
 */
#pragma once

#include "record/stat/ini.h"

struct config_event {
	/* As written. */
	const char *name;
	/* The name in the event grammar if it has the form PMU.EVENT, or else NULL. */
	const char *pmu_spelling;
	struct ini_position at;
};

typedef VECTOR(struct config_event) config_event_vector;

/* Appends each event once. It is an error if there is none. */
MUST_CHECK struct error *config_file_parse(const char *path, struct span bytes,
					   struct arena *storage, config_event_vector *ret);
