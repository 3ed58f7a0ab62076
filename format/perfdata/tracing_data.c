#include "format/perfdata/tracing_data.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

static struct error *decode_system(struct cursor *cur, const char *system,
				   tracepoint_format_vector *ret)
{
	for (uint32_t count = cursor_u32(cur); count && !cur->failed; count--) {
		struct tracepoint_format format = { system, cursor_bytes(cur, cursor_u64(cur)) };
		if (format.text.size)
			TRY_ALLOC(vector_push(ret, format));
	}
	return NULL;
}

struct error *tracing_data_decode(struct span bytes, tracepoint_format_vector *ret)
{
	struct cursor cur = cursor_of(bytes);
	if (!span_equal(cursor_bytes(&cur, strlen(TRACING_MAGIC)), span_of_string(TRACING_MAGIC)))
		return error_new("the tracing data has the wrong magic");
	/* The version; byte order, word size and page size; then two named descriptions. */
	cursor_string(&cur);
	cursor_bytes(&cur, 6);
	for (int i = 0; i < 2; i++) {
		cursor_string(&cur);
		cursor_bytes(&cur, cursor_u64(&cur));
	}
	TRY(decode_system(&cur, "ftrace", ret));
	for (uint32_t count = cursor_u32(&cur); count && !cur.failed; count--)
		TRY(decode_system(&cur, cursor_string(&cur), ret));
	return cursor_check(&cur, "the tracing data");
}

static void put_string(struct buffer *out, const char *text, size_t length)
{
	buffer_put(out, text, length);
	buffer_put_u8(out, 0);
}

void tracing_data_encode(const tracepoint_format_vector *formats, struct buffer *out)
{
	put_string(out, TRACING_MAGIC "0.6", strlen(TRACING_MAGIC) + 3);
	buffer_put_u8(out, 0);
	buffer_put_u8(out, sizeof(uint64_t));
	buffer_put_u32(out, 4096);
	/* perf insists on a layout of ftrace's ring, though its samples never pass through that. */
	struct span page =
		span_of_string("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
			       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n");
	put_string(out, "header_page", strlen("header_page"));
	buffer_put_u64(out, page.size);
	buffer_put_span(out, page);
	put_string(out, "header_event", strlen("header_event"));
	buffer_put_u64(out, 0);
	buffer_put_u32(out, 0);
	buffer_put_u32(out, formats->count);
	vector_for_each(format, formats) {
		put_string(out, format->system, strcspn(format->system, ":"));
		buffer_put_u32(out, 1);
		buffer_put_u64(out, format->text.size);
		buffer_put_span(out, format->text);
	}
	/* No kernel symbols, printk formats or command names. */
	buffer_put_zeros(out, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

bool tracepoint_format_identify(struct span text, char name[static 256], uint64_t *ret)
{
	char start[320] = { 0 };
	memcpy(start, text.data, MIN(text.size, sizeof(start) - 1));
	char id[24];
	return sscanf(start, "name: %255s ID: %23s", name, id) == 2 && text_to_u64(id, ret);
}
