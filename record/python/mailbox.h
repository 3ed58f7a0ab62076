/*
 * How the tracer process reports to the recorder: a circle of messages in memory that both share,
 * with one writer and one reader. Neither ever waits for the other.
 */
#pragma once

#include "common/base/error.h"

enum message_kind {
	/* A record of common/runtimes/python_records.h. */
	MESSAGE_PYTHON,
	/* A struct stopped_sample, the kernel's record, the registers, then the stack. */
	MESSAGE_SAMPLE,
	/* A struct thread_moment, from or until which the tracer takes the thread's samples. */
	MESSAGE_TAKE_OVER,
	MESSAGE_HAND_BACK,
	/* Text, worded as an error is. */
	MESSAGE_WARNING,
};

struct stopped_sample {
	/* Of the event, in the recording's list. */
	uint32_t event_index;
	uint32_t record_size;
	/* 0 if the thread did not stop for this sample. */
	uint32_t registers_size;
	/* How long the thread had stood still when it was let go. */
	uint32_t stopped_ns;
	/* Where it stopped. */
	uint64_t ip;
	/* In place of the record's, or 0. */
	uint64_t period;
};

struct thread_moment {
	uint64_t tid;
	uint64_t time_ns;
};

struct mailbox;

/* Call it before the fork. */
MUST_CHECK struct error *mailbox_create(struct mailbox **ret);
void mailbox_destroy(struct mailbox *mailbox);

/* Sends the parts as one message. When the mailbox is filling up, samples are refused first. */
bool mailbox_send(struct mailbox *mailbox, enum message_kind kind, const struct span *parts,
		  size_t count);
/* Has the next messages' pages faulted in, so that no stopped thread has to wait for that. */
void mailbox_prepare(const struct mailbox *mailbox);
/* The oldest message, which lasts until the next call. False if there is none. */
bool mailbox_receive(struct mailbox *mailbox, enum message_kind *kind, struct span *ret);
/* How many samples have been refused since the last call. */
uint64_t mailbox_take_lost(struct mailbox *mailbox);
