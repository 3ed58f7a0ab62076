/*
 * Finds, by opening whole groups on trial, the form in which the kernel accepts a list of events.
 * A command parses its events, completes their attrs (sample_type, read_format, rate, inherit,
 * clock and so on), negotiates the list, prints the notices, and then opens each `attr` as it
 * stands on all its CPUs and threads. Nothing is changed silently: see `notices` in the list.
 *
 * Negotiating may insert helper events, split groups and clear attr bits that an old kernel lacks
 * (build_id, ABI_FORMAT_LOST...), so take indices and layouts from the list afterwards. Side-band
 * events can be negotiated with the rest: make them with event_list_parse(list, "dummy").
 */
#pragma once

#include "record/opening/negotiator.h"

/* Sets `has_aux` for PMUs of any name. Call it before completing the attrs of a recording. */
void event_list_probe_aux(struct event_list *list);

MUST_CHECK struct error *event_list_negotiate(struct event_list *list,
					      const struct negotiate_options *options);
