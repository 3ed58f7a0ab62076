/*
 * Streams JSON. Start with `struct json_writer json = { .out = stream }`. Every value takes the
 * key it has in its object, or NULL in an array or at the top. The stream reports write errors.
 *
 * Output is valid UTF-8 whatever the input: an invalid byte becomes the text \xNN.
 */
#pragma once

#include "common/base/base.h"

struct json_writer {
	FILE *out;
	/* Containers down to this depth put each member on its own line. */
	unsigned int line_depth;
	/* Also escapes <, > and &, so that the result can stand in a web page's script element. */
	bool for_html;
	unsigned int depth;
	bool needs_comma;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* NULL is written as null. */
void json_put_string(struct json_writer *json, const char *key, const char *value);
void json_put_u64(struct json_writer *json, const char *key, uint64_t value);
void json_put_i64(struct json_writer *json, const char *key, int64_t value);
/* A string such as "0x3c", for values that a reader's doubles could not hold. */
void json_put_hex(struct json_writer *json, const char *key, uint64_t value);
/* Infinities and NaN are written as null. */
void json_put_double(struct json_writer *json, const char *key, double value);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_null(struct json_writer *json, const char *key);
