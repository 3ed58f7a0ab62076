/* What negotiating one list of events is asked to do, and what it has learnt of the machine. */
#pragma once

#include "record/opening/liveness.h"
#include "record/pmu/machine.h"
#include "record/pmu/open.h"

enum negotiate_mode {
	/* Cycles may become cpu-clock and precision may drop. Any other refusal is an error. */
	NEGOTIATE_SAMPLING,
	/*
	 * No event is swapped, and one that is refused is marked `unsupported`. Only what stops
	 * every event, such as a forbidden target, is an error.
	 */
	NEGOTIATE_COUNTING,
};

struct negotiate_options {
	enum negotiate_mode mode;
	/* Refuse instead of substituting. */
	bool strict;
	/*
	 * One scope like those that will be opened: pid 0 for a command that is yet to start. Its
	 * CPU is replaced for events that cannot use it.
	 */
	struct event_scope scope;
};

struct negotiator {
	struct event_list *list;
	const struct negotiate_options *options;
	struct cpu_identity cpu;
	struct liveness liveness;
};

/* The options' scope, moved to where the event can open. */
struct event_scope negotiator_scope(const struct negotiator *negotiator, const struct event *event);
