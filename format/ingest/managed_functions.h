/*
 * The functions that an interpreter was found running. Each has a number that lasts as long as the
 * pipeline, so that a stack can outlive an epoch, and in each epoch an id.
 */
#pragma once

#include "common/base/intern.h"
#include "format/trace/writer.h"

/* A function's rows in the present epoch. Both are 0 until they have been written. */
struct managed_ids {
	uint32_t module;
	uint32_t function;
};

/* A zeroed table is empty. */
struct managed_functions {
	/* The key of a function is its file's number, its first line and its name. */
	struct intern_table functions;
	struct intern_table files;
	VECTOR(struct managed_ids) ids;
	u32_vector module_ids;
	struct buffer key;
};

void managed_functions_deinit(struct managed_functions *table);
/* For a new epoch. */
void managed_functions_forget_ids(struct managed_functions *table);

/* `*ret` is TRACE_NONE if the function is new and the table is full. */
MUST_CHECK struct error *managed_functions_number(struct managed_functions *table,
						  const struct trace_function *function,
						  uint32_t *ret);
MUST_CHECK struct error *managed_functions_ids(struct managed_functions *table, uint32_t number,
					       struct trace_writer *writer,
					       struct managed_ids *ret);
