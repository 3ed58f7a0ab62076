/*
 * A hypervisor can offer a core PMU that accepts events and then does nothing: its counters stay at
 * zero, or it never interrupts, or not for precise events. Only running an event shows that. Each
 * trial is made once, and takes microseconds unless the PMU has the fault.
 */
#pragma once

#include "record/grammar/event.h"

enum vital_sign {
	SIGN_UNTESTED,
	/* It was seen, or the trial proved nothing. */
	SIGN_ASSUMED,
	SIGN_MISSING,
};

/* A zeroed one knows nothing yet. */
struct liveness {
	enum vital_sign counts;
	enum vital_sign samples;
	enum vital_sign precise_samples;
};

/* Each takes an event of the core PMU that has opened. */
bool liveness_never_counts(struct liveness *liveness, const struct event *event);
bool liveness_never_samples(struct liveness *liveness, const struct event *event);
/* False if it delivers no other samples either. */
bool liveness_never_samples_precisely(struct liveness *liveness, const struct event *event);
