/*
 * Keeps batches of precise samples (format/kernel/batches.h) from coming too late to be ordered.
 * Reading an event delivers its batch, so the drain does that now and then, and tells how far the
 * rings are complete.
 */
#pragma once

#include "record/target/event_set.h"

/* Whether the driver would batch the samples of a negotiated event, if it were on perf's clock. */
bool batches_are_possible(const struct event *event);

/* Brings the batches of all the events into their rings. */
void batches_deliver(const struct event_set *set);
