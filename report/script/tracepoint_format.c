#include "report/script/tracepoint_format.h"

#include <ctype.h>

#include "common/base/text.h"

/* A dynamic field holds the offset and the size of its data, in 16 bits each. */
#define DYNAMIC_FIELD_SIZE 4

static bool field_is_sound(const struct tep_format_field *field)
{
	if (field->offset < 0 || field->size < 0)
		return false;
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		return field->size == DYNAMIC_FIELD_SIZE;
	/* A number's type says nothing of its size: a system call's int takes 8 bytes. */
	return !field->arraylen || field->size % field->arraylen == 0;
}

static bool fields_clash(const struct tep_format_field *a, const struct tep_format_field *b)
{
	return strcmp(a->name, b->name) == 0 || ((int64_t)a->offset + a->size > b->offset &&
						 (int64_t)b->offset + b->size > a->offset);
}

static bool clashes_with_any(const struct tep_format_field *field,
			     const struct tep_format_field *others)
{
	while (others && !fields_clash(field, others))
		others = others->next;
	return others;
}

bool tracepoint_fields_are_sound(const struct tep_event *event)
{
	/* The print format comes last: without it, the parser gave up among the fields. */
	if (!event->print_fmt.format)
		return false;
	for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
		if (!field_is_sound(field) || clashes_with_any(field, field->next) ||
		    clashes_with_any(field, event->format.common_fields))
			return false;
	}
	return true;
}

static struct tep_format_field *find_field(const struct tep_event *event, const char *name)
{
	struct tep_format_field *lists[] = { event->format.fields, event->format.common_fields };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (struct tep_format_field *field = lists[i]; field; field = field->next) {
			if (strcmp(field->name, name) == 0)
				return field;
		}
	}
	return NULL;
}

struct tep_format_field *tracepoint_field_of(const struct tep_event *event,
					     const struct tep_print_arg *arg)
{
	switch (arg->type) {
	case TEP_PRINT_FIELD:
		return find_field(event, arg->field.name);
	case TEP_PRINT_STRING:
		return find_field(event, arg->string.string);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return arg->dynarray.field;
	default:
		return NULL;
	}
}

static const struct tep_print_arg *without_casts(const struct tep_print_arg *arg)
{
	while (arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

/* The value of a literal number, and 0 for anything that only a sample can tell. */
static uint64_t literal_of(const struct tep_print_arg *arg)
{
	arg = without_casts(arg);
	return arg->type == TEP_PRINT_ATOM ? strtoull(arg->atom.atom, NULL, 0) : 0;
}

/* Whether `arg` names an array that may hold `count` items of `size` bytes. */
static bool array_holds(const struct tep_event *event, const struct tep_print_arg *arg,
			uint64_t count, uint64_t size)
{
	const struct tep_format_field *field = tracepoint_field_of(event, arg);
	if (!field || !(field->flags & TEP_FIELD_IS_ARRAY) || !size)
		return false;
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		return arg->type == TEP_PRINT_DYNAMIC_ARRAY;
	return !field->size || count <= field->size / size;
}

static bool is_number(const struct tep_event *event, const struct tep_print_arg *arg);

static bool operation_is_number(const struct tep_event *event, const struct tep_print_arg_op *op)
{
	static const char *const evaluated[] = { "!", "!=", "~",  "|", "||", "&",  "&&",
						 "<", "<<", "<=", ">", ">>", ">=", "==",
						 "-", "+",  "/",  "%", "*",  "?",  ":" };
	if (strcmp(op->op, "[") == 0) {
		const struct tep_print_arg *array = without_casts(op->left);
		const struct tep_format_field *field = tracepoint_field_of(event, array);
		return field && is_number(event, op->right) &&
		       array_holds(event, array, literal_of(op->right) + 1, field->elementsize);
	}
	bool known = false;
	for (size_t i = 0; i < ARRAY_SIZE(evaluated); i++)
		known |= strcmp(op->op, evaluated[i]) == 0;
	bool is_unary = op->left->type == TEP_PRINT_NULL;
	return known && (is_unary || is_number(event, op->left)) && is_number(event, op->right);
}

static bool is_number(const struct tep_event *event, const struct tep_print_arg *arg)
{
	arg = without_casts(arg);
	const struct tep_format_field *field = tracepoint_field_of(event, arg);
	switch (arg->type) {
	case TEP_PRINT_ATOM:
		return isdigit((unsigned char)arg->atom.atom[0]);
	case TEP_PRINT_FIELD:
		return field && !(field->flags & TEP_FIELD_IS_ARRAY) &&
		       field->size <= (int)sizeof(uint64_t) && __builtin_popcount(field->size) == 1;
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return field;
	case TEP_PRINT_OP:
		return operation_is_number(event, &arg->op);
	default:
		return false;
	}
}

static bool is_text(const struct tep_event *event, const struct tep_print_arg *arg)
{
	const struct tep_format_field *field = tracepoint_field_of(event, arg);
	switch (arg->type) {
	case TEP_PRINT_ATOM:
		return true;
	case TEP_PRINT_TYPE:
		/* The library prints nothing for a cast, which is right only for a null pointer. */
		return without_casts(arg)->type == TEP_PRINT_ATOM && is_number(event, arg) &&
		       !literal_of(arg);
	case TEP_PRINT_FIELD:
		/* A pointer to one of the kernel's own strings is shown as its address. */
		return field && !(field->flags & TEP_FIELD_IS_DYNAMIC) &&
		       field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_POINTER);
	case TEP_PRINT_STRING:
		return field && field->flags & TEP_FIELD_IS_DYNAMIC;
	case TEP_PRINT_FLAGS:
		return is_number(event, arg->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_number(event, arg->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_number(event, arg->hex.size) &&
		       array_holds(event, arg->hex.field, literal_of(arg->hex.size), 1);
	case TEP_PRINT_INT_ARRAY:
		return is_number(event, arg->int_array.count) &&
		       __builtin_popcountll(literal_of(arg->int_array.el_size)) == 1 &&
		       array_holds(event, arg->int_array.field, literal_of(arg->int_array.count),
				   literal_of(arg->int_array.el_size));
	case TEP_PRINT_OP:
		return strcmp(arg->op.op, "?") == 0 && is_number(event, arg->op.left) &&
		       arg->op.right->type == TEP_PRINT_OP &&
		       is_text(event, arg->op.right->op.left) &&
		       is_text(event, arg->op.right->op.right);
	default:
		/* The masks of bits and of CPUs, which not every version of the library names. */
		return arg->type >= TEP_PRINT_BITMASK && arg->type != TEP_PRINT_DYNAMIC_ARRAY_LEN &&
		       find_field(event, arg->bitmask.bitmask);
	}
}

/* `suffix` follows a %p, and may ask for the bytes that are pointed at. */
static bool suits_pointer(const struct tep_event *event, const char *suffix,
			  const struct tep_print_arg *arg)
{
	static const struct {
		const char *suffix;
		/* 0 if it varies. */
		int size;
	} pointees[] = {
		{ "I4", 4 }, { "i4", 4 }, { "I6", 16 }, { "i6", 16 }, { "IS", 0 },
		{ "iS", 0 }, { "M", 6 },  { "m", 6 },	{ "U", 16 },  { "h", 0 },
	};
	const struct tep_format_field *field = tracepoint_field_of(event, arg);
	for (size_t i = 0; i < ARRAY_SIZE(pointees); i++) {
		if (text_starts_with(suffix, pointees[i].suffix))
			return field && (!pointees[i].size || (arg->type == TEP_PRINT_FIELD &&
							       field->size == pointees[i].size));
	}
	return (!isalpha((unsigned char)*suffix) || strchr("SsFfKx", *suffix)) &&
	       is_number(event, arg);
}

static const struct tep_print_arg *take_argument(struct conversion *at)
{
	const struct tep_print_arg *taken = at->unused;
	at->unused = taken ? taken->next : NULL;
	return taken;
}

struct conversion conversion_before_first(const struct tep_event *event)
{
	return (struct conversion){ .letter = event->print_fmt.format,
				    .unused = event->print_fmt.args };
}

bool conversion_next(struct conversion *at)
{
	const char *percent = strchr(at->letter, '%');
	while (percent && percent[1] == '%')
		percent = strchr(percent + 2, '%');
	if (!percent)
		return false;
	at->percent = percent;
	at->letter = percent + 1 + strspn(percent + 1, "#hlLzZ.0123456789-*");
	at->width = memchr(percent, '*', at->letter - percent) ? take_argument(at) : NULL;
	at->value = take_argument(at);
	return true;
}

static bool conversion_is_sound(const struct tep_event *event, const struct conversion *at)
{
	if (!*at->letter || !at->value || (at->width && !is_number(event, at->width)))
		return false;
	if (*at->letter == 's')
		return is_text(event, at->value);
	if (*at->letter == 'p')
		return suits_pointer(event, at->letter + 1, at->value);
	return strchr("cdiuxXo", *at->letter) && is_number(event, at->value);
}

bool tracepoint_print_is_sound(const struct tep_event *event)
{
	if (event->flags & TEP_EVENT_FL_FAILED)
		return false;
	struct conversion at = conversion_before_first(event);
	while (conversion_next(&at)) {
		if (!conversion_is_sound(event, &at))
			return false;
	}
	return !at.unused;
}

static void mark_string(struct tep_format_field *field, bool is_string)
{
	if (!field || !(field->flags & TEP_FIELD_IS_ARRAY))
		return;
	field->flags &= ~(unsigned long)TEP_FIELD_IS_STRING;
	field->flags |= is_string ? TEP_FIELD_IS_STRING : 0;
}

void tracepoint_mark_strings(struct tep_event *event)
{
	for (struct tep_format_field *field = event->format.fields; field; field = field->next)
		mark_string(field, strstr(field->type, "char") && !strstr(field->type, "signed") &&
					   field->elementsize <= 1);
	if (event->flags & TEP_EVENT_FL_FAILED)
		return;
	for (struct conversion at = conversion_before_first(event);
	     conversion_next(&at) && at.value;) {
		const struct tep_print_arg *arg = at.value;
		if (arg->type == TEP_PRINT_HEX || arg->type == TEP_PRINT_HEX_STR)
			mark_string(tracepoint_field_of(event, arg->hex.field), false);
		else if (arg->type == TEP_PRINT_INT_ARRAY)
			mark_string(tracepoint_field_of(event, arg->int_array.field), false);
		else if (arg->type != TEP_PRINT_DYNAMIC_ARRAY_LEN)
			mark_string(tracepoint_field_of(event, arg), *at.letter == 's');
	}
}
