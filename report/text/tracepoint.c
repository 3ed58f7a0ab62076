#include "report/text/tracepoint.h"

#include "config.h"

#if HAVE_TRACEEVENT

#include <dlfcn.h>
#include <traceevent/event-parse.h>

/* The library trusts a string to end, and an array to be as long as its format says. */
#define PADDING 4096

struct parsed_format {
	bool tried;
	/* Each has its own, because two hosts may give one number to different tracepoints. */
	struct tep_handle *handle;
	struct tep_event *event;
};

struct tracepoint_library {
	typeof(tep_alloc) *alloc;
	typeof(tep_free) *free;
	typeof(tep_set_long_size) *set_long_size;
	typeof(tep_parse_format) *parse_format;
	typeof(tep_print_event) *print_event;
	typeof(trace_seq_init) *seq_init;
	typeof(trace_seq_destroy) *seq_destroy;
	/* By event id. */
	VECTOR(struct parsed_format) formats;
	struct buffer padded;
};

void tracepoint_decoder_deinit(struct tracepoint_decoder *decoder)
{
	struct tracepoint_library *library = decoder->library;
	if (!library)
		return;
	vector_for_each(format, &library->formats) {
		if (format->handle)
			library->free(format->handle);
	}
	vector_deinit(&library->formats);
	buffer_deinit(&library->padded);
	free(library);
}

static struct tracepoint_library *load_library(size_t event_count)
{
	void *handle = dlopen("libtraceevent.so.1", RTLD_LAZY);
	if (!handle)
		return NULL;
	AUTO_FREE struct tracepoint_library *library = malloc(sizeof(*library));
	if (!library)
		return NULL;
	*library = (struct tracepoint_library){
		.alloc = dlsym(handle, "tep_alloc"),
		.free = dlsym(handle, "tep_free"),
		.set_long_size = dlsym(handle, "tep_set_long_size"),
		.parse_format = dlsym(handle, "tep_parse_format"),
		.print_event = dlsym(handle, "tep_print_event"),
		.seq_init = dlsym(handle, "trace_seq_init"),
		.seq_destroy = dlsym(handle, "trace_seq_destroy"),
	};
	/* Older versions have no such call. Its messages are not made safe for a terminal. */
	void (*set_log_level)(int) = dlsym(handle, "tep_set_loglevel");
	if (set_log_level)
		set_log_level(0);
	bool whole = library->alloc && library->free && library->set_long_size &&
		     library->parse_format && library->print_event && library->seq_init &&
		     library->seq_destroy;
	return whole && vector_resize(&library->formats, event_count) ? take_ptr(&library) : NULL;
}

static const struct parsed_format *find_format(struct tracepoint_decoder *decoder, uint32_t event)
{
	const char *text = decoder->trace->events.items[event].format;
	if (!*text)
		return NULL;
	if (!decoder->library && !decoder->problem)
		decoder->library = load_library(decoder->trace->events.count);
	struct tracepoint_library *library = decoder->library;
	if (!library) {
		decoder->problem = "libtraceevent could not be loaded: install libtraceevent1";
		return NULL;
	}
	struct parsed_format *format = &library->formats.items[event];
	if (!format->tried && (format->handle = library->alloc())) {
		enum arch arch = trace_arch(decoder->trace, 0);
		library->set_long_size(format->handle,
				       arch == ARCH_X86_32 || arch == ARCH_ARM32 ? 4 : 8);
		if (library->parse_format(format->handle, &format->event, text, strlen(text), ""))
			format->event = NULL;
	}
	format->tried = true;
	if (!format->event)
		decoder->problem = "a tracepoint's format could not be parsed";
	return format->event ? format : NULL;
}

/* False if the field does not lie within the data. */
static bool field_bytes(const struct tep_format_field *field, struct span raw, struct span *ret)
{
	struct cursor cur = cursor_of(raw);
	cursor_seek(&cur, (unsigned int)field->offset);
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		uint32_t place = cursor_u32(&cur);
		bool relative = strstr(field->type, "__rel_loc");
		cursor_seek(&cur, (place & 0xffff) + (relative ? cur.position : 0));
		*ret = cursor_bytes(&cur, place >> 16);
	} else {
		*ret = field->size ? cursor_bytes(&cur, (unsigned int)field->size)
				   : cursor_rest(&cur);
	}
	return !cur.failed;
}

static const struct parsed_format *format_that_fits(struct tracepoint_decoder *decoder,
						    uint32_t event, struct span raw)
{
	const struct parsed_format *format = find_format(decoder, event);
	if (!format)
		return NULL;
	struct span bytes;
	for (struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next) {
		if (!field_bytes(field, raw, &bytes)) {
			decoder->problem = "some data does not fit its tracepoint's format";
			return NULL;
		}
	}
	return format;
}

bool tracepoint_put_text(struct tracepoint_decoder *decoder, uint32_t event, struct span raw,
			 struct buffer *out)
{
	const struct parsed_format *format = format_that_fits(decoder, event, raw);
	if (!format)
		return false;
	struct tracepoint_library *library = decoder->library;
	buffer_clear(&library->padded);
	buffer_put_span(&library->padded, raw);
	buffer_put_zeros(&library->padded, PADDING);
	if (library->padded.failed)
		return false;
	struct tep_record record = { .data = library->padded.data, .size = raw.size };
	struct trace_seq text;
	library->seq_init(&text);
	library->print_event(format->handle, &text, &record, "%s", TEP_PRINT_INFO);
	buffer_put(out, text.buffer, text.len);
	library->seq_destroy(&text);
	return true;
}

static void put_number(struct json_writer *json, const char *key,
		       const struct tep_format_field *field, struct span bytes)
{
	uint64_t value = 0;
	memcpy(&value, bytes.data, bytes.size);
	unsigned int unused_bits = 64 - 8 * bytes.size;
	if (field->flags & TEP_FIELD_IS_POINTER)
		json_put_hex(json, key, value);
	else if (field->flags & TEP_FIELD_IS_SIGNED)
		json_put_i64(json, key, (int64_t)(value << unused_bits) >> unused_bits);
	else
		json_put_u64(json, key, value);
}

static void put_field(struct json_writer *json, const struct tep_format_field *field,
		      struct span bytes)
{
	if (field->flags & TEP_FIELD_IS_STRING) {
		AUTO_FREE char *text = strndup((const char *)bytes.data, bytes.size);
		json_put_string(json, field->name, text);
	} else if (!(field->flags & TEP_FIELD_IS_ARRAY) && bytes.size && bytes.size <= 8) {
		put_number(json, field->name, field, bytes);
	} else {
		size_t step =
			field->elementsize && field->elementsize <= 8 ? field->elementsize : 1;
		json_begin_array(json, field->name);
		for (size_t at = 0; at + step <= bytes.size; at += step)
			put_number(json, NULL, field, span_of(bytes.data + at, step));
		json_end_array(json);
	}
}

void tracepoint_put_json(struct tracepoint_decoder *decoder, uint32_t event, struct span raw,
			 struct json_writer *json)
{
	const struct parsed_format *format = format_that_fits(decoder, event, raw);
	if (!format)
		return;
	json_begin_object(json, "fields");
	struct span bytes;
	for (struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next) {
		if (field_bytes(field, raw, &bytes))
			put_field(json, field, bytes);
	}
	json_end_object(json);
}

#else

void tracepoint_decoder_deinit(UNUSED struct tracepoint_decoder *decoder)
{
}

bool tracepoint_put_text(struct tracepoint_decoder *decoder, uint32_t event, UNUSED struct span raw,
			 UNUSED struct buffer *out)
{
	if (*decoder->trace->events.items[event].format)
		decoder->problem = "this pmrec was built without libtraceevent";
	return false;
}

void tracepoint_put_json(struct tracepoint_decoder *decoder, uint32_t event, struct span raw,
			 UNUSED struct json_writer *json)
{
	tracepoint_put_text(decoder, event, raw, NULL);
}

#endif
