/*
 * Intel's CPUs can store precise samples in a buffer of their own, and interrupt only when it is
 * full ("large PEBS"). That makes a high rate cheap, and keeps the kernel from throttling it. But
 * such a batch reaches the ring arbitrarily late, after the mappings that its samples need may have
 * been replaced. Reading the event delivers it, so the drain does that now and then, and tells how
 * far the rings are complete.
 */
#pragma once

#include "record/target/event_set.h"

/* Whether the driver would batch the samples of a negotiated event, if it were on perf's clock. */
bool batches_are_possible(const struct event *event);

/* Whether the event is on perf's clock as well. */
bool batches_are_used(const struct event *event);

/* Brings the batches of all the events into their rings. */
void batches_deliver(const struct event_set *set);
