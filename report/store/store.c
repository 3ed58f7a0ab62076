#include "report/store/store.h"

#include <ctype.h>

#include "common/base/text.h"
#include "report/store/row_binary.h"

#define HTTP_OK 200
#define HTTP_UNAUTHORIZED 401
#define MOST_QUOTED_BYTES 600
/* The server holds a reply of up to this size in memory, and a larger one in a file. */
#define HELD_REPLY_BYTES "67108864"

void sql_put_text(struct buffer *sql, struct span text)
{
	buffer_put_u8(sql, '\'');
	for (size_t i = 0; i < text.size; i++) {
		if (isascii(text.data[i]) && isalnum(text.data[i]))
			buffer_put_u8(sql, text.data[i]);
		else
			buffer_printf(sql, "\\x%02X", text.data[i]);
	}
	buffer_put_u8(sql, '\'');
}

static void put_expanded(const struct store *store, const char *statement, struct buffer *out)
{
	while (*statement) {
		if (text_starts_with(statement, "{db}")) {
			buffer_printf(out, "`%s`", store->url.database);
			statement += strlen("{db}");
		} else if (text_starts_with(statement, "{local}")) {
			buffer_put_text(out, *store->cluster ? "_local" : "");
			statement += strlen("{local}");
		} else {
			buffer_put_u8(out, *statement++);
		}
	}
}

static const char *advice_for(const struct store *store, long status, const char *text)
{
	enum {
		UNKNOWN_USER = 192,
		REQUIRED_PASSWORD = 194,
		AUTHENTICATION_FAILED = 516
	};
	enum {
		NETWORK_ERROR = 210,
		ALL_CONNECTION_TRIES_FAILED = 279
	};
	unsigned int code = store->server_code;
	if (status == HTTP_UNAUTHORIZED || code == AUTHENTICATION_FAILED ||
	    (code >= UNKNOWN_USER && code <= REQUIRED_PASSWORD))
		return "name the user as in clickhouse://USER@HOST, and put the password "
		       "in " STORE_PASSWORD_VARIABLE
		       ", or in the file that " STORE_PASSWORD_FILE_VARIABLE " names";
	if (!code)
		return strstr(text, "clickhouse-client")
			       ? "that is the native port, and pmrec needs the HTTP port"
			       : "is that ClickHouse's HTTP port?";
	if (!*store->cluster)
		return NULL;
	if (code == SERVER_UNKNOWN_TABLE || code == SERVER_UNKNOWN_DATABASE ||
	    strstr(text, "There is no table"))
		return "a shard lacks its tables: run 'pmrec push --cluster NAME URL' with that "
		       "server's URL";
	return code == NETWORK_ERROR || code == ALL_CONNECTION_TRIES_FAILED
		       ? "a shard of the cluster is missing, and pmrec does not go on without it"
		       : NULL;
}

/* An error of the server's begins with "Code: 60". A long one goes on to repeat the query. */
static struct error *explain_refusal(struct store *store, long status)
{
	store->reply.size = MIN(store->reply.size, MOST_QUOTED_BYTES);
	AUTO_FREE char *copy = strdup(buffer_text(&store->reply));
	TRY_ALLOC(copy);
	for (char *line_end = copy; (line_end = strpbrk(line_end, "\r\n"));)
		*line_end = ' ';
	const char *text = text_trim(copy);
	if (text_starts_with(text, "Code: "))
		store->server_code = strtoul(text + strlen("Code: "), NULL, 10);
	struct error *err = store->server_code ? error_new("%s: %s", store->name, text)
					       : error_new("%s: HTTP status %ld: %s", store->name,
							   status, text);
	const char *advice = advice_for(store, status, text);
	return advice ? error_advise(err, "%s", advice) : err;
}

/* With data to send, the statement goes into the URL. Without, it is the request's body. */
static struct error *send_statement(struct store *store, const char *statement, const char *format,
				    struct http_request request)
{
	AUTO_BUFFER struct buffer sql = { 0 };
	put_expanded(store, statement, &sql);
	buffer_put_text(&sql, format);
	AUTO_BUFFER struct buffer parameters = { 0 };
	buffer_put_span(&parameters, buffer_span(&store->parameters));
	buffer_put_text(&parameters, request.parameters);
	if (request.body.size) {
		buffer_put_text(&parameters, "query=");
		http_put_encoded(&parameters, buffer_text(&sql));
	} else {
		request.body = buffer_span(&sql);
		parameters.size -= parameters.size != 0;
	}
	request.parameters = buffer_text(&parameters);
	request.patience_seconds = store->patience_seconds;
	TRY(error_first(buffer_check(&sql), buffer_check(&parameters)));
	long status;
	store->server_code = 0;
	TRY(error_wrap(http_post(store->http, &request, &status, &store->reply), "%s",
		       store->name));
	return status == HTTP_OK ? NULL : explain_refusal(store, status);
}

struct error *store_execute(struct store *store, const char *statement)
{
	return send_statement(store, statement, "", (struct http_request){ .parameters = "" });
}

struct error *store_select(struct store *store, const char *query)
{
	return send_statement(store, query, " FORMAT RowBinary",
			      (struct http_request){ .parameters = "" });
}

struct error *store_select_ids(struct store *store, const char *query, const u64_vector *ids)
{
	buffer_clear(&store->reply);
	struct http_request request = {
		.parameters = "ids_structure=id%20UInt64&ids_format=RowBinary&",
		.body = span_of(ids->items, ids->count * sizeof(*ids->items)),
		.file_name = "ids",
	};
	return ids->count ? send_statement(store, query, " FORMAT RowBinary", request) : NULL;
}

struct error *store_insert(struct store *store, const char *target, struct span rows)
{
	AUTO_BUFFER struct buffer statement = { 0 };
	buffer_printf(&statement, "INSERT INTO {db}.%s", target);
	TRY(buffer_check(&statement));
	struct http_request request = {
		.parameters = *store->cluster ? "insert_distributed_sync=1&" : "",
		.body = rows,
	};
	return rows.size ? send_statement(store, buffer_text(&statement), " FORMAT RowBinary",
					  request)
			 : NULL;
}

/*
 * A user's profile can make the server leave out a shard, stop early or answer before it has
 * written, all without a word. Only what is set that way is set back, since a user who may only
 * read may change no setting.
 */
static struct error *undo_lossy_settings(struct store *store)
{
	TRY(store_select(
		store,
		"SELECT concat(name, '=', multiIf(name LIKE '%overflow_mode', 'throw', "
		"name = 'wait_for_async_insert', '1', '0')) FROM system.settings "
		"WHERE (name LIKE '%overflow_mode' AND value != 'throw') "
		"OR (name = 'wait_for_async_insert' AND value = '0') "
		"OR (name IN ('skip_unavailable_shards', 'limit', 'offset', 'use_query_cache') "
		"AND value != '0')"));
	for (struct cursor cur = cursor_of(buffer_span(&store->reply)); cursor_remaining(&cur);) {
		struct span setting = row_string(&cur);
		bool is_plain = !cur.failed;
		for (size_t i = 0; i < setting.size; i++)
			is_plain &= isalnum(setting.data[i]) || setting.data[i] == '_' ||
				    setting.data[i] == '=';
		if (!is_plain)
			return error_new("%s does not answer as ClickHouse does\n"
					 "is that its HTTP port?",
					 store->name);
		buffer_put_span(&store->parameters, setting);
		buffer_put_u8(&store->parameters, '&');
	}
	return buffer_check(&store->parameters);
}

struct error *store_read_schema(struct store *store)
{
	store->exists = false;
	memset(store->cluster, 0, sizeof(store->cluster));
	struct error *err =
		store_select(store, "SELECT toUInt32(version), cluster FROM {db}.pmrec_schema");
	if (err && (store->server_code == SERVER_UNKNOWN_TABLE ||
		    store->server_code == SERVER_UNKNOWN_DATABASE))
		return error_only_shortage(err);
	TRY(err);
	struct cursor cur = cursor_of(buffer_span(&store->reply));
	uint32_t version = cursor_u32(&cur);
	struct span cluster = row_string(&cur);
	TRY(error_wrap(cursor_check(&cur, "the store's reply"), "%s", store->name));
	if (version != STORE_SCHEMA_VERSION)
		return error_new(
			"%s has version %u of the schema, and this pmrec knows version %d\n"
			"install a newer pmrec",
			store->name, version, STORE_SCHEMA_VERSION);
	memcpy(store->cluster, cluster.data, MIN(cluster.size, sizeof(store->cluster) - 1));
	if (cluster.size && !is_plain_store_name(store->cluster))
		return error_new("%s names no valid cluster in pmrec_schema", store->name);
	store->exists = true;
	return NULL;
}

struct error *store_init(struct store *store, const char *name, long patience_seconds)
{
	*store = (struct store){ .name = name, .patience_seconds = patience_seconds };
	TRY(store_url_parse(name, &store->url));
	TRY(http_create(&store->url, &store->http));
	/* Otherwise a query that fails half-way has already been answered with a success. */
	buffer_put_text(&store->parameters,
			"wait_end_of_query=1&buffer_size=" HELD_REPLY_BYTES "&");
	TRY(buffer_check(&store->parameters));
	TRY(undo_lossy_settings(store));
	return store_read_schema(store);
}

void store_deinit(struct store *store)
{
	http_destroy(store->http);
	buffer_deinit(&store->parameters);
	buffer_deinit(&store->reply);
}

struct error *store_check_exists(const struct store *store)
{
	return store->exists ? NULL
			     : error_new("%s: the server has no store called %s\n"
					 "'pmrec push' makes it",
					 store->name, store->url.database);
}
