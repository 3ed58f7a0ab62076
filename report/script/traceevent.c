#include "report/script/traceevent.h"

#include "config.h"

#if HAVE_TRACEEVENT

#include <errno.h>

#include "common/base/library.h"
#include "report/script/print_plan.h"
#include "report/script/text_cache.h"

/* The library trusts a string to end, and an array to be as long as its format says. */
#define PADDING 4096

struct parsed_format {
	bool tried;
	bool is_printable;
	struct tep_event *event;
	print_piece_vector pieces;
	/* By piece, the handle that prints it, or NULL if it is plain. */
	VECTOR(struct tep_handle *) printers;
};

struct traceevent_library {
	typeof(tep_alloc) *alloc;
	typeof(tep_set_long_size) *set_long_size;
	typeof(tep_parse_format) *parse_format;
	typeof(tep_print_event) *print_event;
	typeof(trace_seq_init) *seq_init;
	typeof(trace_seq_reset) *seq_reset;
	/* By event id. */
	VECTOR(struct parsed_format) formats;
	struct arena storage;
	struct buffer padded;
	struct trace_seq printed;
	/* What pieces have printed. A key is a piece and the values of its fields. */
	struct text_cache texts;
	struct buffer key;
};

static struct error *load_library(size_t event_count, struct traceevent_library **ret)
{
	AUTO_FREE struct traceevent_library *library = calloc(1, sizeof(*library));
	TRY_ALLOC(library);
	TRY(LIBRARY_LOAD("libtraceevent.so.1", "libtraceevent1", { "tep_alloc", &library->alloc },
			 { "tep_set_long_size", &library->set_long_size },
			 { "tep_parse_format", &library->parse_format },
			 { "tep_print_event", &library->print_event },
			 { "trace_seq_init", &library->seq_init },
			 { "trace_seq_reset", &library->seq_reset }, ));
	TRY_ALLOC(vector_resize(&library->formats, event_count));
	library->seq_init(&library->printed);
	*ret = take_ptr(&library);
	return NULL;
}

/* Each format has a handle of its own, because two hosts may give one number to two tracepoints. */
static struct tep_event *parse_format(const struct traceevent *decoder, const char *text)
{
	struct traceevent_library *library = decoder->library;
	struct tep_handle *handle = library->alloc();
	if (!handle)
		return NULL;
	enum arch arch = trace_arch(decoder->trace, 0);
	library->set_long_size(handle, arch == ARCH_X86_32 || arch == ARCH_ARM32 ? 4 : 8);
	struct tep_event *event;
	if (library->parse_format(handle, &event, text, strlen(text), "") ||
	    !tracepoint_fields_are_sound(event))
		return NULL;
	return event;
}

static bool prepare_to_print(const struct traceevent *decoder, struct parsed_format *format,
			     const char *text)
{
	if (!tracepoint_print_is_sound(format->event) ||
	    !print_plan_make(format->event, text, &decoder->library->storage, &format->pieces))
		return false;
	vector_for_each(piece, &format->pieces) {
		struct tep_event *part =
			piece->format ? parse_format(decoder, piece->format) : NULL;
		if (piece->format && (!part || !tracepoint_print_is_sound(part)))
			return false;
		if (part)
			tracepoint_mark_strings(part);
		if (!vector_push(&format->printers, part ? part->tep : NULL))
			return false;
	}
	return true;
}

static const struct parsed_format *find_format(const struct traceevent *decoder, uint32_t event)
{
	const char *text = decoder->trace->events.items[event].format;
	struct parsed_format *format = &decoder->library->formats.items[event];
	if (!format->tried && (format->event = parse_format(decoder, text))) {
		format->is_printable = prepare_to_print(decoder, format, text);
		tracepoint_mark_strings(format->event);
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

static void print_piece(struct traceevent_library *library, struct tep_handle *printer,
			struct span raw, struct buffer *out)
{
	buffer_clear(&library->padded);
	buffer_put_span(&library->padded, raw);
	buffer_put_zeros(&library->padded, PADDING);
	out->failed |= library->padded.failed;
	if (out->failed)
		return;
	struct tep_record record = { .data = library->padded.data, .size = raw.size };
	struct trace_seq *text = &library->printed;
	library->seq_reset(text);
	library->print_event(printer, text, &record, "%s", TEP_PRINT_INFO);
	buffer_put(out, text->buffer, strnlen(text->buffer, text->len));
}

static void put_piece(struct traceevent_library *library, const struct print_piece *piece,
		      struct tep_handle *printer, struct span raw, struct buffer *out)
{
	buffer_clear(&library->key);
	buffer_put_u64(&library->key, (uintptr_t)piece);
	for (const struct tep_format_field **field = piece->fields; *field; field++) {
		struct span bytes;
		field_bytes(*field, raw, &bytes);
		buffer_put_u16(&library->key, bytes.size);
		buffer_put_span(&library->key, bytes);
	}
	out->failed |= library->key.failed;
	struct span key = buffer_span(&library->key);
	if (out->failed || text_cache_recall(&library->texts, key, out))
		return;
	size_t start = out->size;
	print_piece(library, printer, raw, out);
	text_cache_remember(&library->texts, key, out, start);
}

static void put_text(struct traceevent_library *library, const struct parsed_format *format,
		     struct span raw, struct buffer *out)
{
	for (size_t i = 0; i < format->pieces.count; i++) {
		const struct print_piece *piece = &format->pieces.items[i];
		if (piece->format)
			put_piece(library, piece, format->printers.items[i], raw, out);
		else
			print_piece_put_plain(piece, raw, out);
	}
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
	buffer_put_string(out, field->name);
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
	struct error *err = decoder->library
				    ? NULL
				    : load_library(decoder->trace->events.count, &decoder->library);
	if (err) {
		errno = err->errnum;
		error_destroy(err);
		return TRACEEVENT_NOT_LOADED;
	}
	const struct parsed_format *format = find_format(decoder, event);
	if (!format)
		return TRACEEVENT_BAD_FORMAT;
	if (!fields_fit(format->event, raw))
		return TRACEEVENT_BAD_DATA;
	if (format->is_printable)
		put_text(decoder->library, format, raw, out);
	buffer_put_u8(out, 0);
	if (format->is_printable && decoder->text_only)
		return TRACEEVENT_DECODED;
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
