/* The program that a process runs, as far as it takes to know an interpreter again after a fork. */
#pragma once

#include "common/base/base.h"
#include "common/runtimes/python_layout.h"
#include "record/python/frames.bpf.h"

enum program_state {
	/* The process has exited, or is not this user's to look at. */
	PROGRAM_GONE,
	/* It is in the midst of an exec. */
	PROGRAM_LOADING,
	PROGRAM_KNOWN,
};

enum program_state program_read_key(uint32_t pid, struct program_key *ret);

/* Every process whose program has this key has this interpreter. */
struct python_program {
	struct program_key key;
	struct python_process interpreter;
};

#define MOST_PROGRAMS 1024

/* The programs that have been seen lately. It starts zeroed. */
struct program_table {
	/* A circle, in which the oldest is forgotten first. */
	struct python_program programs[MOST_PROGRAMS];
	size_t count;
};

static inline void program_table_add(struct program_table *table,
				     const struct python_program *program)
{
	table->programs[table->count++ % MOST_PROGRAMS] = *program;
}

const struct python_program *program_table_find(const struct program_table *table,
						const struct program_key *key);
