/*
 * A connection to a store: a ClickHouse database with the tables of tables.h, on one server or on
 * the shards of a cluster. Rows go both ways in the format of row_binary.h. Only sql_put_text()
 * ever puts outside text into a statement.
 */
#pragma once

#include "common/base/vector.h"
#include "report/store/http.h"

#define STORE_SCHEMA_VERSION 1

/* ClickHouse's numbers for the errors that pmrec tells apart. */
enum server_code {
	/* An old server gives this one for ON CLUSTER without ZooKeeper. */
	SERVER_LOGICAL_ERROR = 49,
	SERVER_UNKNOWN_TABLE = 60,
	SERVER_UNKNOWN_DATABASE = 81,
	SERVER_NO_ZOOKEEPER_CONFIGURED = 139,
	SERVER_NO_ZOOKEEPER = 225,
};

/* A zeroed store may be passed to store_deinit(). */
struct store {
	/* As typed. */
	const char *name;
	struct store_url url;
	struct http *http;
	/* It has its tables. */
	bool exists;
	/* Empty on one server. */
	char cluster[128];
	/* As in struct http_request. */
	long patience_seconds;
	/* What every request says in its URL, ending with an ampersand. */
	struct buffer parameters;
	/* The last reply; and after a failure the server's number for it, or 0. */
	struct buffer reply;
	unsigned int server_code;
};

/* Borrows `name`, a URL. A database or tables that are not there yet are no error. */
MUST_CHECK struct error *store_init(struct store *store, const char *name, long patience_seconds);
void store_deinit(struct store *store);
#define AUTO_STORE AUTO(store_deinit)

/* Finds out `exists` and `cluster` again. */
MUST_CHECK struct error *store_read_schema(struct store *store);
MUST_CHECK struct error *store_check_exists(const struct store *store);

/*
 * In a statement, {db} stands for the database, and {local} for what turns a table's name into
 * that of one shard's part of it. Each of these replaces `reply`.
 */
MUST_CHECK struct error *store_execute(struct store *store, const char *statement);
MUST_CHECK struct error *store_select(struct store *store, const char *query);
/* The query can use the table `ids`, whose one column has these numbers. */
MUST_CHECK struct error *store_select_ids(struct store *store, const char *query,
					  const u64_vector *ids);
/* `target` is a table with a list of columns. Returns when every shard has its rows. */
MUST_CHECK struct error *store_insert(struct store *store, const char *target, struct span rows);

/* Appends a string literal, in which only letters and digits stand for themselves. */
void sql_put_text(struct buffer *sql, struct span text);
