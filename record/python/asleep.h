/*
 * Reads the Python frames of a blocked thread, which stands still by itself. That needs neither BPF
 * nor a stop, only the right to read the process's memory.
 */
#pragma once

#include "common/base/buffer.h"
#include "record/python/program.h"

struct python_sleepers;

MUST_CHECK struct error *python_sleepers_create(struct python_sleepers **ret);
void python_sleepers_destroy(struct python_sleepers *sleepers);

/* Any thread may call it. */
void python_sleepers_add_program(struct python_sleepers *sleepers,
				 const struct python_program *program);

/*
 * Appends the records of a walk, each behind its 32-bit size, or nothing for a thread of another
 * program. They are for a sample of exactly `time_ns`. Only one thread may call it.
 */
void python_sleepers_read(struct python_sleepers *sleepers, uint32_t tid, uint64_t time_ns,
			  struct buffer *out);
