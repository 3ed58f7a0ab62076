#include "report/script/print_plan.h"

#include <ctype.h>

#include "common/base/cursor.h"
#include "common/base/text.h"
#include "common/cli/digits.h"

#define PRINT_KEY "\nprint fmt:"
#define WIDEST_NUMBER 32

typedef VECTOR(struct span) span_vector;

struct planner {
	const struct tep_event *event;
	struct arena *storage;
	/* The format file up to its print format, and the text of each argument of that. */
	struct span head;
	span_vector arguments;
	size_t next_argument;
};

static const char *skip_quoted(const char *at)
{
	for (char quote = *at++; *at && *at != quote; at++)
		at += *at == '\\' && at[1];
	return *at ? at : at - 1;
}

/* Splits at the commas outside brackets and quotes. The first part is the string itself. */
static bool split_arguments(const char *text, span_vector *ret)
{
	int depth = 0;
	for (const char *at = text;; at++) {
		if (!*at || (*at == ',' && !depth)) {
			if (!vector_push(ret, span_of(text, at - text)))
				return false;
			text = at + 1;
		}
		if (!*at)
			return true;
		if (*at == '"' || *at == '\'')
			at = skip_quoted(at);
		else
			depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
	}
}

/* Understands `REC->field` and `REC->array[3]`, also under a cast that changes no bit. */
static bool locate_number(const struct tep_event *event, const struct tep_print_arg *arg,
			  struct plain_number *ret)
{
	while (arg->type == TEP_PRINT_TYPE &&
	       (strcmp(arg->typecast.type, "unsigned long") == 0 ||
		strcmp(arg->typecast.type, "unsigned long long") == 0 ||
		text_ends_with(arg->typecast.type, "*")))
		arg = arg->typecast.item;
	uint64_t index = 0;
	bool is_element = arg->type == TEP_PRINT_OP && strcmp(arg->op.op, "[") == 0 &&
			  arg->op.right->type == TEP_PRINT_ATOM &&
			  text_to_u64(arg->op.right->atom.atom, &index) &&
			  (!index || arg->op.right->atom.atom[0] != '0');
	const struct tep_print_arg *named = is_element ? arg->op.left : arg;
	const struct tep_format_field *field =
		named->type == TEP_PRINT_FIELD ? tracepoint_field_of(event, named) : NULL;
	if (!field || index > UINT16_MAX)
		return false;
	ret->size = is_element ? field->elementsize : (size_t)field->size;
	ret->offset = field->offset + index * ret->size;
	return ret->size <= sizeof(uint64_t) && __builtin_popcountll(ret->size) == 1;
}

/* Understands a width, with or without zeros, and a length. */
static bool parse_conversion(const struct conversion *at, struct plain_number *ret)
{
	static const struct {
		const char *length;
		unsigned int bits;
	} types[] = { { "", 32 },   { "hh", 8 }, { "h", 16 }, { "l", 64 },
		      { "ll", 64 }, { "L", 64 }, { "z", 64 } };
	const char *length = at->percent + 1;
	ret->letter = *at->letter == 'i' ? 'd' : *at->letter;
	if (ret->letter == 'p') {
		ret->bits = 64;
		return length == at->letter && !isalnum((unsigned char)at->letter[1]);
	}
	ret->padding = *length == '0' ? '0' : ' ';
	for (; isdigit((unsigned char)*length) && ret->width <= WIDEST_NUMBER; length++)
		ret->width = ret->width * 10 + (*length - '0');
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (span_equal(span_of(length, at->letter - length),
			       span_of_string(types[i].length)))
			ret->bits = types[i].bits;
	}
	return ret->bits && strchr("dux", ret->letter);
}

/* A name that occurs in the text for another reason does no harm. */
static const struct tep_format_field **find_fields(const struct planner *planner,
						   const char *arguments)
{
	const struct tep_format *format = &planner->event->format;
	const struct tep_format_field *lists[] = { format->fields, format->common_fields };
	AUTO_VECTOR VECTOR(const struct tep_format_field *) found = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct tep_format_field *field = lists[i]; field; field = field->next) {
			if (strstr(arguments, field->name) && !vector_push(&found, field))
				return NULL;
		}
	}
	if (!vector_push(&found, NULL))
		return NULL;
	return (void *)arena_copy(planner->storage,
				  span_of(found.items, found.count * sizeof(void *)));
}

/* Adds the piece from `start` to `end`, which begins with a conversion unless `at` is NULL. */
static bool add_piece(struct planner *planner, const struct conversion *at, const char *start,
		      const char *end, print_piece_vector *ret)
{
	AUTO_BUFFER struct buffer arguments = { 0 };
	for (int count = !at ? 0 : at->width ? 2 : 1; count; count--) {
		buffer_put_text(&arguments, ",");
		buffer_put_span(&arguments, planner->arguments.items[++planner->next_argument]);
	}
	const char *text = at ? at->letter + 1 : start;
	struct print_piece piece = { .text = span_of(text, end - text) };
	bool is_plain = strcspn(text, "\\%") >= piece.text.size &&
			(!at || (parse_conversion(at, &piece.number) &&
				 locate_number(planner->event, at->value, &piece.number)));
	if (!is_plain) {
		piece.format =
			arena_printf(planner->storage, "%.*s" PRINT_KEY " \"%.*s\"%s\n",
				     (int)planner->head.size, (const char *)planner->head.data,
				     (int)(end - start), start, buffer_text(&arguments));
		piece.fields = find_fields(planner, buffer_text(&arguments));
	}
	return !arguments.failed && (is_plain || (piece.format && piece.fields)) &&
	       vector_push(ret, piece);
}

bool print_plan_make(const struct tep_event *event, const char *format, struct arena *storage,
		     print_piece_vector *ret)
{
	const char *key = strstr(format, PRINT_KEY);
	struct planner planner = { .event = event,
				   .storage = storage,
				   .head = span_of(format, key ? key - format : 0) };
	AUTO_VECTOR span_vector arguments = { 0 };
	if (key && !split_arguments(key + strlen(PRINT_KEY), &arguments))
		return false;
	planner.arguments = arguments;
	size_t parsed = 0;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		parsed++;
	/* Where the library reads the text in another way, it gets the whole of it. */
	if (arguments.count != parsed + 1) {
		struct print_piece whole = { .format = format,
					     .fields = find_fields(&planner, format) };
		return whole.fields && vector_push(ret, whole);
	}
	const char *start = event->print_fmt.format;
	struct conversion next = conversion_before_first(event), present;
	for (const struct conversion *at = NULL;; at = &present) {
		bool has_next = conversion_next(&next);
		const char *end = has_next ? next.percent : start + strlen(start);
		if (!add_piece(&planner, at, start, end, ret))
			return false;
		if (!has_next)
			return true;
		present = next;
		start = end;
	}
}

static void put_number(const struct plain_number *number, struct span raw, struct buffer *out)
{
	struct cursor cur = cursor_of(raw);
	cursor_seek(&cur, number->offset);
	uint64_t value = 0;
	cursor_copy(&cur, &value, number->size);
	unsigned int unused_bits = 64 - number->bits;
	value <<= unused_bits;
	if (number->letter == 'd') {
		buffer_put_signed(out, (int64_t)value >> unused_bits, number->width,
				  number->padding);
	} else if (number->letter == 'u') {
		buffer_put_decimal(out, value >> unused_bits, number->width, number->padding);
	} else if (number->letter == 'x') {
		buffer_put_hex(out, value >> unused_bits, number->width, number->padding);
	} else if (value) {
		buffer_put_text(out, "0x");
		buffer_put_hex(out, value, 0, ' ');
	} else {
		buffer_put_text(out, "(nil)");
	}
}

void print_piece_put_plain(const struct print_piece *piece, struct span raw, struct buffer *out)
{
	if (piece->number.letter)
		put_number(&piece->number, raw, out);
	buffer_put_span(out, piece->text);
}
