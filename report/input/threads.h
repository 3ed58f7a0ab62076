/*
 * What the views say of a thread, and which threads they take for one. Every file and epoch has its
 * own rows for threads, so sums by thread would grow with the files. A view says how finely it
 * tells threads apart, and one thread of each group stands for the rest.
 */
#pragma once

#include "format/trace/trace.h"

/* A thread's process id, and its host or else "[unknown]". */
uint32_t thread_pid(const struct trace *trace, uint32_t thread);
const char *thread_host(const struct trace *trace, uint32_t thread);
const char *recording_host(const struct trace *trace, uint32_t recording);
/* The value of one of its labels, or NULL. */
const char *thread_label(const struct trace *trace, uint32_t thread, const char *key);
/* Its name, or "[unknown]". */
const char *thread_comm(const struct trace *trace, uint32_t thread);

/* From the finest to the coarsest. */
enum thread_grouping {
	THREADS_APART,
	/* Equal in name, tid, pid and labels, of which the host is one. */
	THREADS_BY_ID,
	THREADS_BY_NAME,
};

/* Gives, by thread id, the first thread of its group. */
MUST_CHECK struct error *thread_groups_find(const struct trace *trace,
					    enum thread_grouping grouping, u32_vector *ret);
