/* Turns the kernel's bare errno values into a cause, and the command that removes it. */
#pragma once

#include "record/events/event.h"
#include "record/events/open.h"

/* For a failed event_open() of the event's attr. May open events to find the feature at fault. */
ERROR_RESULT struct error *event_explain_refusal(const struct event *event,
						 struct event_scope scope, int errnum);
