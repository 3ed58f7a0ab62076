/* Recognizes the cycles event, whose raw code differs by vendor. */
#pragma once

#include "record/grammar/event.h"

#define INTEL_CYCLES 0x3c
#define AMD_CYCLES 0x76
#define ARM_CYCLES 0x11

/* Whether it is this raw code on a core PMU. */
bool event_has_code(const struct event *event, uint64_t code);

/* By any of its names or codes. */
bool event_is_cycles(const struct event *event);
