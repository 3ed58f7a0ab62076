/*
 * Where a store is: clickhouse://[USER@]HOST[:PORT][/DATABASE], or clickhouses:// with TLS. A URL
 * never holds a password, so one that has been parsed may be shown and recorded.
 */
#pragma once

#include "common/base/error.h"

#define STORE_PASSWORD_VARIABLE "PMREC_STORE_PASSWORD"
#define STORE_PASSWORD_FILE_VARIABLE "PMREC_STORE_PASSWORD_FILE"

struct store_url {
	bool uses_tls;
	/* Empty if none is named. */
	char user[128];
	/* An IPv6 address keeps its brackets. */
	char host[256];
	uint16_t port;
	char database[128];
};

/* Whether the text is meant as a URL, and not as a path. */
bool is_store_url(const char *text);
/* Errors are usage errors, and quote nothing that could be a password. */
MUST_CHECK struct error *store_url_parse(const char *text, struct store_url *ret);

/* Whether a database or a cluster can have this name, which then needs no escaping in SQL. */
bool is_plain_store_name(const char *name);
