/*
 * A row must be written before the rows that refer to it, and a writer holds rows back a table at
 * a time. This works out from the schemas' references in which order the tables have to leave.
 */
#pragma once

#include "format/trace/schema.h"

struct table_order {
	/* Every table, each after those that it refers to, unless they refer back to it. */
	uint8_t tables[TRACE_MAX_TABLES];
	/* By table, the BIT() of itself and of every table that a chain of references leads to. */
	uint64_t reached[TRACE_MAX_TABLES];
	/*
	 * By table, the BIT() of each other table that it refers to and that refers back, directly
	 * or not. No order suits those, so only one of them at a time may hold rows back.
	 */
	uint64_t circles[TRACE_MAX_TABLES];
};

/* `schemas` is indexed by table number. */
void table_order_init(struct table_order *order, const struct schema *schemas, size_t count);
