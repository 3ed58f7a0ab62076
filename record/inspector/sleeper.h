/*
 * Reads where a blocked thread is, from /proc and its memory, without disturbing it. That takes no
 * privilege but the right to trace it. Whether it slept all the while is for the pipeline to check.
 */
#pragma once

#include "record/python/asleep.h"

/*
 * Replaces the contents of `out` with a struct sleeper, the top of the thread's stack, and unless
 * `python` is NULL its Python frames. Returns 0, or an errno value: EAGAIN if it is not asleep.
 */
int sleeper_read(uint32_t tid, struct python_sleepers *python, struct buffer *out);
