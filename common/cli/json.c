#include "common/cli/json.h"

#include <inttypes.h>
#include <math.h>

#include "common/cli/escape.h"

static void put_quoted(const struct json_writer *json, const char *text)
{
	putc_unlocked('"', json->out);
	while (*text) {
		uint32_t character;
		size_t length = utf8_decode(text, &character);
		if (!length)
			fprintf(json->out, "\\\\x%02x", (uint8_t)*text);
		else if (character == '"' || character == '\\')
			fprintf(json->out, "\\%c", *text);
		else if (is_unsafe_character(character) || (json->for_html && strchr("<>&", *text)))
			fprintf(json->out, "\\u%04" PRIx32, character);
		else
			fwrite_unlocked(text, 1, length, json->out);
		text += length ?: 1;
	}
	putc_unlocked('"', json->out);
}

static bool breaks_lines(const struct json_writer *json)
{
	return json->depth && json->depth <= json->line_depth;
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	if (breaks_lines(json))
		fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
	else if (json->needs_comma && json->line_depth)
		putc_unlocked(' ', json->out);
	if (key) {
		put_quoted(json, key);
		fputs_unlocked(json->line_depth ? ": " : ":", json->out);
	}
	json->needs_comma = true;
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->depth++;
	json->needs_comma = false;
}

static void end_container(struct json_writer *json, char bracket)
{
	if (breaks_lines(json) && json->needs_comma)
		fprintf(json->out, "\n%*s", 2 * (int)(json->depth - 1), "");
	putc_unlocked(bracket, json->out);
	json->depth--;
	json->needs_comma = json->depth > 0;
	if (json->depth == 0)
		putc_unlocked('\n', json->out);
}

void json_begin_object(struct json_writer *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
	end_container(json, ']');
}

static void put_literal(struct json_writer *json, const char *key, const char *literal)
{
	begin_value(json, key);
	fputs_unlocked(literal, json->out);
}

void json_put_string(struct json_writer *json, const char *key, const char *value)
{
	put_literal(json, key, value ? "" : "null");
	if (value)
		put_quoted(json, value);
}

void json_put_u64(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

void json_put_i64(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_put_hex(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "\"0x%" PRIx64 "\"", value);
}

void json_put_double(struct json_writer *json, const char *key, double value)
{
	put_literal(json, key, isfinite(value) ? "" : "null");
	if (isfinite(value))
		fprintf(json->out, "%.15g", value);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	put_literal(json, key, value ? "true" : "false");
}

void json_put_null(struct json_writer *json, const char *key)
{
	put_literal(json, key, "null");
}
