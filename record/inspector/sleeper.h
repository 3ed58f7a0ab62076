/*
 * Reads where a blocked thread is, from /proc and its memory, without disturbing it. That takes no
 * privilege but the right to trace it. Whether it slept all the while is for the pipeline to check.
 */
#pragma once

#include "common/base/buffer.h"

/*
 * Replaces the contents of `out` with a struct sleeper and the top of the thread's stack. Returns
 * 0, or an errno value: EAGAIN if the thread is not asleep.
 */
int sleeper_read(uint32_t tid, struct buffer *out);
