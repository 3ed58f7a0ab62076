/* The library's end of the channel. */
#pragma once

#include "record/grammar/event.h"
#include "record/region/channel.h"

/* Holds private copies of the channel's settings, which are checked once. */
struct attachment {
	struct region_channel *channel;
	enum channel_mode mode;
	struct event_list list;
};

/* Joins the channel that the environment names. False if there is none that can be used. */
bool attachment_init(struct attachment *attachment);

/* Takes a slot for the calling thread. NULL if none is left. */
struct channel_slot *attachment_take_slot(const struct attachment *attachment, const char *name,
					  size_t *ret_index);
