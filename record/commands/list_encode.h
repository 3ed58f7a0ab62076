/* pmrec list --encode: the attrs of parsed events, on standard output. */
#pragma once

#include "record/grammar/event.h"

MUST_CHECK struct error *event_list_print_encodings(const struct event_list *list);
void event_list_put_encodings(const struct event_list *list);
