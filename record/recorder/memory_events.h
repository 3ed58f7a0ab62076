/*
 * What `record --mem` and `-d` ask of the machine. Three kinds of hardware sample memory accesses
 * with their addresses and sources: Intel's PEBS, AMD's IBS and Arm's SPE. Without them, the
 * address is derived from a sample's registers (format/ingest/derived_address.h).
 */
#pragma once

#include "record/target/target.h"

/*
 * Appends the memory events that work here, or else a timer and a notice, unless that is `strict`.
 */
MUST_CHECK struct error *memory_events_add(struct event_list *list, const struct target *target,
					   bool strict);

/* If the event is to have data addresses that only its registers can give, asks for those. */
void memory_event_want_registers(struct event *event);

/* Says so if addresses must be derived, and cannot be. Call it after negotiating. */
MUST_CHECK struct error *memory_events_check_decoder(struct event_list *list);
