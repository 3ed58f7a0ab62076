/* What the samples that are made from a hardware trace carry beyond those of a recording. */
#pragma once

#include "format/aux/step.h"
#include "format/trace/rows.h"

/* These flags are never stored. An event has this one if its samples were made from steps. */
#define EVENT_DECODED 0x01000000
/* Such a sample's flags hold the kind of its step. */
#define SAMPLE_STEP_SHIFT 24
#define SAMPLE_STEP_MASK 31
/* A whole call whose beginning, or whose end, the trace does not show. */
#define SAMPLE_CALL_NO_START 0x400000
#define SAMPLE_CALL_NO_END 0x800000

/* The columns that a whole call has. */
#define CALL_COLUMNS                                                                    \
	(BIT(COLUMN_EVENT) | BIT(COLUMN_CPU) | BIT(COLUMN_THREAD) | BIT(COLUMN_STACK) | \
	 BIT(COLUMN_FLAGS) | BIT(COLUMN_TIME) | BIT(COLUMN_PERIOD))

static inline enum step_kind sample_step_kind(uint32_t flags)
{
	return flags >> SAMPLE_STEP_SHIFT & SAMPLE_STEP_MASK;
}
