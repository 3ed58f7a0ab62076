/*
 * The structure and member that an instruction accesses, from the binary's code and DWARF. Ask in
 * batches: each unit and each function is worked through once, and the units are spread over
 * threads. What the code and DWARF leave open stays unknown.
 */
#pragma once

#include "common/base/intern.h"
#include "common/binary/elf/symtab.h"

/* Traces store these numbers. */
enum access_outcome {
	/* There is no code or no DWARF for it. */
	ACCESS_UNDESCRIBED,
	/* The instruction accesses no memory. */
	ACCESS_NONE,
	/* It does, or may have, but the type of that is not known. */
	ACCESS_UNTYPED,
	/* The type is known, but not the member. */
	ACCESS_TYPE_ONLY,
	ACCESS_NAMED,
	ACCESS_OUTCOME_COUNT,
};

struct access_name {
	/* NULL unless the type is known. See types.h and layout.h for how they are spelled. */
	const char *type;
	/* Likewise. Empty if the type has no members, or the member is not known. */
	const char *field;
	enum access_outcome outcome;
};

/* All are file offsets. */
struct access_query {
	uint64_t offset;
	uint64_t function_offset, function_size;
	/* The answers: its own access, and the one that an imprecise sample there is charged to. */
	struct access_name own, charged;
};

struct access_batch {
	const struct binary *binary;
	const struct locator *locator;
	struct access_query *queries;
	size_t count;
	/* Keeps the names. */
	struct intern_table *names;
};

/* Answers the queries that are still ACCESS_UNDESCRIBED. After an error, those that were found
 * stay. */
MUST_CHECK struct error *access_names_resolve(const struct access_batch *batch);
