/*
 * pmrec's end of the channel to libpmrec; see channel.h. It hands out checked copies of what the
 * programs wrote, which they may go on changing at any time.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "record/region/channel.h"

/* A zeroed collector has no channel, and so no slots, marks or warnings. */
struct collector {
	struct region_channel *channel;
	size_t event_count;
	uint64_t ring_tail;
};

/*
 * Creates the channel and names it in this process's environment, for the commands that start
 * later. So call it before there are threads. `events` spells `event_count` events, or is "".
 */
MUST_CHECK struct error *collector_init(struct collector *collector, enum channel_mode mode,
					const char *events, size_t event_count);
void collector_deinit(struct collector *collector);
#define AUTO_COLLECTOR AUTO(collector_deinit)

size_t collector_slot_count(const struct collector *collector);
/* Copies a slot, and its totals unless `ret_totals` is NULL. False if it is not in use. */
bool collector_read_slot(const struct collector *collector, size_t index, struct channel_slot *ret,
			 struct reading *ret_totals);

struct region_mark {
	/* CLOCK_MONOTONIC */
	uint64_t time_ns;
	uint32_t pid;
	uint32_t tid;
	bool is_end;
	char name[CHANNEL_NAME_SIZE];
};

/* Takes the next mark; a thread's come in order. False if there is none now. */
bool collector_next_mark(struct collector *collector, struct region_mark *ret);

/* Appends a message for each kind of loss and each unbalanced region, open ones if asked. */
MUST_CHECK struct error *collector_warnings(const struct collector *collector, bool all_should_end,
					    struct arena *storage, string_vector *ret);
