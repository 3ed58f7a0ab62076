/*
 * The Python frames of the thread that is allocating, if the program is an interpreter or is linked
 * with one. It is the walk that the recorder uses for its other samples, made from within.
 */
#pragma once

#include "record/heap/sampler/sender.h"

/* Looks for an interpreter. Returns whether there is one, be its version known or not. */
bool python_start(bool wants_frames);

/* What to have in a lane for the frames: 0 if there will be none. */
size_t python_room(void);

/* Sends the frames for the sender's next allocation, and leaves `reserved` bytes for that. */
void python_send_frames(const struct sender *sender, size_t reserved);
