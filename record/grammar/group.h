/* Turning the events between braces into groups that the kernel can schedule. */
#pragma once

#include "record/grammar/event.h"

/*
 * Groups the events from `first` to the end of the list. A kernel group lives on one hardware PMU,
 * so there is a group for each core type or uncore instance among them.
 */
MUST_CHECK struct error *event_list_form_groups(struct event_list *list, size_t first);
