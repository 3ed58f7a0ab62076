#include "report/script/traceevent.h"

#include "config.h"

#if HAVE_TRACEEVENT

#include <dlfcn.h>

#include "report/script/tracepoint_format.h"

/* The library trusts a string to end, and an array to be as long as its format says. */
#define PADDING 4096

struct parsed_format {
	bool tried;
	bool is_printable;
	/* Each has its own, because two hosts may give one number to different tracepoints. */
	struct tep_handle *handle;
	struct tep_event *event;
};

struct traceevent_library {
	typeof(tep_alloc) *alloc;
	typeof(tep_set_long_size) *set_long_size;
	typeof(tep_parse_format) *parse_format;
	typeof(tep_print_event) *print_event;
	typeof(trace_seq_init) *seq_init;
	typeof(trace_seq_destroy) *seq_destroy;
	/* By event id. */
	VECTOR(struct parsed_format) formats;
	struct buffer padded;
};

static struct traceevent_library *load_library(size_t event_count)
{
	void *handle = dlopen("libtraceevent.so.1", RTLD_LAZY);
	if (!handle) {
		/* This is what sets errno. */
		dlerror();
		return NULL;
	}
	AUTO_FREE struct traceevent_library *library = malloc(sizeof(*library));
	if (!library)
		return NULL;
	*library = (struct traceevent_library){
		.alloc = dlsym(handle, "tep_alloc"),
		.set_long_size = dlsym(handle, "tep_set_long_size"),
		.parse_format = dlsym(handle, "tep_parse_format"),
		.print_event = dlsym(handle, "tep_print_event"),
		.seq_init = dlsym(handle, "trace_seq_init"),
		.seq_destroy = dlsym(handle, "trace_seq_destroy"),
	};
	bool whole = library->alloc && library->set_long_size && library->parse_format &&
		     library->print_event && library->seq_init && library->seq_destroy;
	return whole && vector_resize(&library->formats, event_count) ? take_ptr(&library) : NULL;
}

static const struct parsed_format *find_format(const struct traceevent *decoder, uint32_t event)
{
	const char *text = decoder->trace->events.items[event].format;
	struct traceevent_library *library = decoder->library;
	struct parsed_format *format = &library->formats.items[event];
	if (!format->tried && (format->handle = library->alloc())) {
		enum arch arch = trace_arch(decoder->trace, 0);
		library->set_long_size(format->handle,
				       arch == ARCH_X86_32 || arch == ARCH_ARM32 ? 4 : 8);
		if (library->parse_format(format->handle, &format->event, text, strlen(text), "") ||
		    !tracepoint_fields_are_sound(format->event)) {
			format->event = NULL;
		} else {
			format->is_printable = tracepoint_print_is_sound(format->event);
			tracepoint_mark_strings(format->event);
		}
	}
	format->tried = true;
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

static bool fields_fit(const struct tep_event *event, struct span raw)
{
	/* The data begins with the number of its tracepoint. */
	struct cursor cur = cursor_of(raw);
	if (cursor_u16(&cur) != event->id)
		return false;
	struct span bytes;
	for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
		if (!field_bytes(field, raw, &bytes))
			return false;
	}
	return true;
}

static void put_text(struct traceevent_library *library, const struct parsed_format *format,
		     struct span raw, struct buffer *out)
{
	buffer_clear(&library->padded);
	buffer_put_span(&library->padded, raw);
	buffer_put_zeros(&library->padded, PADDING);
	if (library->padded.failed) {
		out->failed = true;
		return;
	}
	struct tep_record record = { .data = library->padded.data, .size = raw.size };
	struct trace_seq text;
	library->seq_init(&text);
	library->print_event(format->handle, &text, &record, "%s", TEP_PRINT_INFO);
	buffer_put(out, text.buffer, strnlen(text.buffer, text.len));
	buffer_put_u8(out, 0);
	library->seq_destroy(&text);
}

static enum value_kind kind_of(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_STRING)
		return VALUE_STRING;
	if (field->flags & TEP_FIELD_IS_POINTER)
		return VALUE_POINTER;
	return field->flags & TEP_FIELD_IS_SIGNED ? VALUE_SIGNED : VALUE_UNSIGNED;
}

static void put_field(const struct tep_format_field *field, struct span raw, struct buffer *out)
{
	struct span bytes;
	field_bytes(field, raw, &bytes);
	bool is_number = !(field->flags & TEP_FIELD_IS_ARRAY) && bytes.size && bytes.size <= 8;
	size_t step = field->elementsize && field->elementsize <= 8 ? field->elementsize : 1;
	buffer_put(out, field->name, strlen(field->name) + 1);
	buffer_put_u8(out, kind_of(field));
	buffer_put_u8(out, is_number ? 0 : step);
	bool needs_nul = kind_of(field) == VALUE_STRING;
	buffer_put_varint(out, bytes.size + needs_nul);
	buffer_put_span(out, bytes);
	buffer_put_zeros(out, needs_nul);
}

enum traceevent_result traceevent_decode(struct traceevent *decoder, uint32_t event,
					 struct span raw, struct buffer *out)
{
	decoder->library = decoder->library ?: load_library(decoder->trace->events.count);
	if (!decoder->library)
		return TRACEEVENT_NOT_LOADED;
	const struct parsed_format *format = find_format(decoder, event);
	if (!format)
		return TRACEEVENT_BAD_FORMAT;
	if (!fields_fit(format->event, raw))
		return TRACEEVENT_BAD_DATA;
	if (format->is_printable)
		put_text(decoder->library, format, raw, out);
	else
		buffer_put_u8(out, 0);
	for (struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next)
		put_field(field, raw, out);
	return format->is_printable ? TRACEEVENT_DECODED : TRACEEVENT_FIELDS_ONLY;
}

#else

enum traceevent_result traceevent_decode(UNUSED struct traceevent *decoder, UNUSED uint32_t event,
					 UNUSED struct span raw, UNUSED struct buffer *out)
{
	return TRACEEVENT_NOT_BUILT;
}

#endif
