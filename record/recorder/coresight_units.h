/*
 * Describes the CPUs' CoreSight trace units for a decoder. What a unit can do is in sysfs. How the
 * kernel sets it up cannot be read beforehand, and follows from the event's terms.
 */
#pragma once

#include "format/aux/coresight_info.h"
#include "record/grammar/event.h"

/* Leaves out the CPUs that have no ETMv4 or ETE. */
MUST_CHECK struct error *coresight_describe(const struct event *tracer, struct coresight_info *ret);
