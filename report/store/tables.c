#include "report/store/tables.h"

#include <inttypes.h>
#include <time.h>

#include "report/store/row_binary.h"

/* Rows are wide, and are looked up by a few keys, so the index has to be finer than the default. */
#define INDEX_GRANULARITY 512

/* In the order in which old data is dropped: nothing may outlast what it refers to. */
static const struct table_spec {
	const char *name;
	const char *columns;
	const char *engine;
	bool is_dictionary;
} tables[] = {
	{ "traces",
	  "day Date, host String, trace UInt64, push UInt64, start_ns UInt64, end_ns UInt64, "
	  "span_times_ns Array(UInt64), span_rows Array(UInt32), labels Array(String), "
	  "setup UInt64, incomplete UInt8, damaged UInt8, "
	  "events Nested(name String, unit UInt8, samples UInt64, period UInt64), "
	  "tallies Nested(kind UInt32, event UInt32, amount UInt64), "
	  "notices Nested(kind UInt32, text String)",
	  "ReplacingMergeTree() PARTITION BY day ORDER BY (host, start_ns, push)", false },
	{ "samples",
	  "day Date, host String, trace UInt64, push UInt64, time_ns UInt64, labels Array(String), "
	  "pid UInt32, context UInt64, setup UInt64, event_id UInt32, event String, comm String, "
	  "region Array(String), stacks Array(UInt64), counts Array(UInt32), periods "
	  "Array(UInt64), "
	  "blocks Array(UInt64), variances Array(Float64)",
	  "MergeTree() PARTITION BY day ORDER BY (host, time_ns)", false },
	{ "stacks", "month Date, id UInt64, flags UInt32, frames Array(UInt64)",
	  "ReplacingMergeTree() PARTITION BY month ORDER BY id", true },
	{ "frames",
	  "month Date, id UInt64, name String, has_lines UInt8, kind UInt8, module_flags UInt8, "
	  "path String, dso String, identity_kind UInt8, identity String, layout String, "
	  "flags UInt8, address UInt64, symbol String, symbol_address UInt64, symbol_size UInt64, "
	  "calls Nested(function String, file String, line UInt32, first_line UInt32)",
	  "ReplacingMergeTree(has_lines) PARTITION BY month ORDER BY id", true },
	{ "setups", "month Date, id UInt64, content String",
	  "ReplacingMergeTree() PARTITION BY month ORDER BY id", true },
};

uint16_t store_day(uint64_t wall_ns)
{
	return MIN(wall_ns / NS_PER_DAY, UINT16_MAX);
}

uint16_t store_month(uint64_t wall_ns)
{
	time_t seconds = (time_t)store_day(wall_ns) * SECONDS_PER_DAY;
	struct tm parts = { .tm_mday = 1 };
	gmtime_r(&seconds, &parts);
	return store_day(wall_ns) - (parts.tm_mday - 1);
}

/* Statements that change tables, for every server if the cluster can pass them on. */
struct changer {
	struct store *store;
	/* NULL for this server alone. */
	const char *cluster;
};

static struct error *change(struct changer *changer, const char *head, const char *tail)
{
	AUTO_BUFFER struct buffer sql = { 0 };
	buffer_put_text(&sql, head);
	if (changer->cluster)
		buffer_printf(&sql, " ON CLUSTER `%s`", changer->cluster);
	buffer_printf(&sql, " %s", tail);
	TRY(buffer_check(&sql));
	struct error *err = store_execute(changer->store, buffer_text(&sql));
	unsigned int code = changer->store->server_code;
	if (!err || !changer->cluster ||
	    (code != SERVER_NO_ZOOKEEPER && code != SERVER_NO_ZOOKEEPER_CONFIGURED &&
	     code != SERVER_LOGICAL_ERROR))
		return err;
	error_destroy(err);
	changer->cluster = NULL;
	return change(changer, head, tail);
}

/* A trace's rows of `traces` and `samples` go to one shard, which can then join them alone. */
static struct error *create_table(struct changer *changer, const struct table_spec *table,
				  const char *cluster)
{
	AUTO_ARENA struct arena storage = { 0 };
	const char *shown =
		arena_printf(&storage, "CREATE TABLE IF NOT EXISTS {db}.%s", table->name);
	TRY_ALLOC(shown);
	const char *local = cluster ? arena_printf(&storage, "%s_local", shown) : shown;
	const char *stored =
		arena_printf(&storage, "(%s) ENGINE = %s SETTINGS index_granularity = %d",
			     table->columns, table->engine, INDEX_GRANULARITY);
	TRY_ALLOC(local && stored);
	TRY(change(changer, local, stored));
	if (!cluster)
		return NULL;
	const char *spread =
		arena_printf(&storage, "(%s) ENGINE = Distributed('%s', '%s', '%s_local', %s)",
			     table->columns, cluster, changer->store->url.database, table->name,
			     table->is_dictionary ? "id" : "trace");
	TRY_ALLOC(spread);
	return change(changer, shown, spread);
}

static struct error *check_cluster(struct store *store, const char *cluster)
{
	TRY(store_select(store, "SELECT DISTINCT cluster FROM system.clusters ORDER BY cluster"));
	AUTO_BUFFER struct buffer names = { 0 };
	for (struct cursor cur = cursor_of(buffer_span(&store->reply)); cursor_remaining(&cur);) {
		struct span name = row_string(&cur);
		if (span_equal(name, span_of_string(cluster)))
			return NULL;
		buffer_put_text(&names, names.size ? ", " : "");
		buffer_put_span(&names, name);
	}
	return error_new("%s knows no cluster called %s\nits remote_servers has: %s", store->name,
			 cluster, names.size ? buffer_text(&names) : "none");
}

struct error *tables_create(struct store *store, const char *cluster, bool *ret_is_everywhere)
{
	if (cluster)
		TRY(check_cluster(store, cluster));
	struct changer changer = { store, cluster };
	TRY(change(&changer, "CREATE DATABASE IF NOT EXISTS {db}", ""));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		TRY(create_table(&changer, &tables[i], cluster));
	/* This comes last, and so says that all the rest is there. */
	AUTO_BUFFER struct buffer view = { 0 };
	buffer_printf(&view, "AS SELECT %d AS version, '%s' AS cluster FROM system.one",
		      STORE_SCHEMA_VERSION, cluster ?: "");
	TRY(buffer_check(&view));
	TRY(change(&changer, "CREATE VIEW IF NOT EXISTS {db}.pmrec_schema", buffer_text(&view)));
	*ret_is_everywhere = changer.cluster == cluster;
	TRY(store_read_schema(store));
	return store_check_exists(store);
}

/* Drops the partitions before a day, and counts them. */
static struct error *drop_before(struct changer *changer, const struct table_spec *table,
				 uint16_t first_kept_day, uint64_t *ret_count)
{
	const char *column = table->is_dictionary ? "month" : "day";
	AUTO_BUFFER struct buffer sql = { 0 };
	buffer_printf(&sql, "SELECT DISTINCT toYYYYMMDD(%s) FROM {db}.%s WHERE %s < toDate(%u)",
		      column, table->name, column, first_kept_day);
	TRY(buffer_check(&sql));
	TRY(store_select(changer->store, buffer_text(&sql)));
	AUTO_BUFFER struct buffer partitions = changer->store->reply;
	changer->store->reply = (struct buffer){ 0 };
	*ret_count = partitions.size / sizeof(uint32_t);
	buffer_clear(&sql);
	buffer_printf(&sql, "ALTER TABLE {db}.%s{local}", table->name);
	const char *head = buffer_text(&sql);
	TRY(buffer_check(&sql));
	for (struct cursor cur = cursor_of(buffer_span(&partitions)); cursor_remaining(&cur);) {
		char drop[64];
		snprintf(drop, sizeof(drop), "DROP PARTITION ID '%" PRIu32 "'", cursor_u32(&cur));
		TRY(cursor_check(&cur, "the store's reply"));
		TRY(change(changer, head, drop));
	}
	return NULL;
}

static struct error *find_first_kept_day(struct store *store, uint64_t kept_ns, uint16_t *ret)
{
	TRY(store_select(store, "SELECT toUInt64(toUnixTimestamp(now()))"));
	struct cursor cur = cursor_of(buffer_span(&store->reply));
	uint64_t now_ns = cursor_u64(&cur) * NS_PER_SECOND;
	*ret = store_day(now_ns - MIN(kept_ns, now_ns));
	return cursor_check(&cur, "the store's reply");
}

/* Another shard's traces may still refer to the dictionaries here, until it has dropped them. */
static struct error *find_oldest_day(struct store *store, uint16_t *day)
{
	TRY(store_select(store, "SELECT DISTINCT day FROM {db}.traces ORDER BY day LIMIT 1"));
	struct cursor cur = cursor_of(buffer_span(&store->reply));
	uint16_t oldest = cursor_u16(&cur);
	*day = cur.failed ? *day : MIN(*day, oldest);
	return NULL;
}

struct error *tables_drop_old(struct store *store, uint64_t kept_ns, uint64_t *ret_days,
			      bool *ret_is_everywhere)
{
	const char *cluster = *store->cluster ? store->cluster : NULL;
	struct changer changer = { store, cluster };
	uint16_t day;
	TRY(find_first_kept_day(store, kept_ns, &day));
	for (const struct table_spec *table = tables; table < tables + ARRAY_SIZE(tables);
	     table++) {
		if (table->is_dictionary)
			TRY(find_oldest_day(store, &day));
		uint64_t count;
		TRY(drop_before(&changer, table,
				table->is_dictionary ? store_month(day * NS_PER_DAY) : day,
				&count));
		*ret_days = table == tables ? count : *ret_days;
	}
	*ret_is_everywhere = changer.cluster == cluster;
	return NULL;
}
