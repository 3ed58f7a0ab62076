/*
 * The tables of a store, which docs/fleet.md describes. `samples` has the sums, and a row of
 * `traces`, written last, makes those of one push count. The other three are dictionaries, whose
 * ids are hashes of their rows. Every table is partitioned by time, so that old data can be dropped
 * on any version of ClickHouse.
 */
#pragma once

#include "report/store/store.h"

/* The length that a trace's spans are as near to as they can be. */
#define STORE_SPAN_NS (60 * NS_PER_SECOND)
#define SECONDS_PER_DAY 86400
#define NS_PER_DAY (SECONDS_PER_DAY * NS_PER_SECOND)

/*
 * Makes the database and what it lacks, sharded unless `cluster` is NULL. A cluster without
 * ZooKeeper passes no such statement on, and `ret_is_everywhere` then says that only the URL's
 * server has been changed.
 */
MUST_CHECK struct error *tables_create(struct store *store, const char *cluster,
				       bool *ret_is_everywhere);

/* Drops each day that ended longer ago than `kept_ns`, by the server's clock. */
MUST_CHECK struct error *tables_drop_old(struct store *store, uint64_t kept_ns, uint64_t *ret_days,
					 bool *ret_is_everywhere);

/* Days since 1970, in UTC, as a Date column has them: of a moment, and of its month's first day. */
uint16_t store_day(uint64_t wall_ns);
uint16_t store_month(uint64_t wall_ns);
