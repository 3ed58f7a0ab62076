/*
 * POST requests to a ClickHouse server, through libcurl. That library takes many times longer to
 * load than pmrec does, so it is loaded only here. The password, from the environment or a file,
 * goes nowhere but into a request's header.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/store_url.h"

struct http;

MUST_CHECK struct error *http_create(const struct store_url *url, struct http **ret);
void http_destroy(struct http *http);

struct http_request {
	/* What follows the question mark, encoded. */
	const char *parameters;
	struct span body;
	/* If set, the body is sent as a form's file of this name. */
	const char *file_name;
	/* Gives up if the server is silent for this long. 0 waits for ever. */
	long patience_seconds;
};

/* Replaces `reply`. Only a failure to get a whole reply is an error, whatever its status. */
MUST_CHECK struct error *http_post(struct http *http, const struct http_request *request,
				   long *ret_status, struct buffer *reply);

/* Appends text as the value of a parameter. */
void http_put_encoded(struct buffer *out, const char *text);
