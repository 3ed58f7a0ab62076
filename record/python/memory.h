/*
 * Reads another process's memory while one of its threads stands still. A walk of Python frames
 * makes many small reads in a few pages, so each page is fetched once, and the pages that the last
 * walk needed are fetched together in one system call.
 */
#pragma once

#include "common/base/error.h"

struct process_memory;

MUST_CHECK struct error *process_memory_create(struct process_memory **ret);
void process_memory_destroy(struct process_memory *memory);

/* Forgets all contents. Reads until the next call are from the process of thread `tid`. */
void process_memory_begin(struct process_memory *memory, uint32_t tid);
/* All of the bytes or none. */
bool process_memory_read(struct process_memory *memory, uint64_t addr, size_t size, void *ret);

/* Without the cache. Returns how many bytes there were before one that cannot be read. */
size_t process_memory_copy(uint32_t tid, uint64_t addr, size_t size, void *ret);
