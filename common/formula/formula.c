#include "common/formula/formula.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"

enum operation {
	OPERATION_NUMBER,
	OPERATION_NAME,
	OPERATION_MIN,
	OPERATION_MAX,
	OPERATION_ADD = '+',
	OPERATION_SUBTRACT = '-',
	OPERATION_MULTIPLY = '*',
	OPERATION_DIVIDE = '/',
};

struct formula {
	enum operation operation;
	double number;
	size_t name;
	const struct formula *left, *right;
};

struct parser {
	const char *rest;
	const string_vector *names;
	struct arena *storage;
	unsigned int depth;
	unsigned int nodes;
};

static struct error *parse_sum(struct parser *parser, const struct formula **ret);

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->rest))
		parser->rest++;
	return *parser->rest;
}

static struct error *expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return error_new("expected %s at the end of the formula", what);
	return error_new("expected %s at '%.40s'", what, parser->rest);
}

static struct error *expect(struct parser *parser, const char *character)
{
	if (peek(parser) != *character)
		return expected(parser, character);
	parser->rest++;
	return NULL;
}

static struct error *make(struct parser *parser, struct formula node, const struct formula **ret)
{
	if (++parser->nodes > FORMULA_NODE_LIMIT)
		return error_new("the formula has more than %d parts", FORMULA_NODE_LIMIT);
	struct formula *copy = arena_alloc(parser->storage, sizeof(*copy));
	TRY_ALLOC(copy);
	*copy = node;
	*ret = copy;
	return NULL;
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '.';
}

/* The length of `name` if the text starts with it as a whole word, or else 0. */
static size_t match(const char *text, const char *name)
{
	size_t length = strlen(name);
	bool whole = length && strncasecmp(text, name, length) == 0 &&
		     !(is_name_character(text[length - 1]) && is_name_character(text[length]));
	return whole ? length : 0;
}

static struct error *unknown_name(struct parser *parser)
{
	size_t length = 0;
	while (is_name_character(parser->rest[length]) || parser->rest[length] == '-')
		length++;
	if (!length)
		return expected(parser, "a number, a name or (");
	struct suggestion suggestion = {
		.word = arena_copy(parser->storage, span_of(parser->rest, length)),
	};
	TRY_ALLOC(suggestion.word);
	vector_for_each(name, parser->names)
		suggestion_offer(&suggestion, *name);
	return suggestion_advise(&suggestion,
				 error_new("'%s' is neither one of the group's events nor an "
					   "earlier metric",
					   suggestion.word));
}

static struct error *parse_call(struct parser *parser, enum operation operation,
				const struct formula **ret)
{
	struct formula node = { .operation = operation };
	parser->rest += strlen("min");
	TRY(expect(parser, "("));
	TRY(parse_sum(parser, &node.left));
	TRY(expect(parser, ","));
	TRY(parse_sum(parser, &node.right));
	TRY(expect(parser, ")"));
	return make(parser, node, ret);
}

static struct error *parse_word(struct parser *parser, const struct formula **ret)
{
	struct formula node = { .operation = OPERATION_NAME };
	size_t longest = 0;
	for (size_t i = 0; i < parser->names->count; i++) {
		size_t length = match(parser->rest, parser->names->items[i]);
		if (length > longest) {
			longest = length;
			node.name = i;
		}
	}
	parser->rest += longest;
	if (longest)
		return make(parser, node, ret);
	if (match(parser->rest, "min"))
		return parse_call(parser, OPERATION_MIN, ret);
	if (match(parser->rest, "max"))
		return parse_call(parser, OPERATION_MAX, ret);
	if (!isdigit((unsigned char)*parser->rest) && *parser->rest != '.')
		return unknown_name(parser);

	char *end;
	node = (struct formula){ OPERATION_NUMBER, .number = strtod(parser->rest, &end) };
	if (end == parser->rest || !isfinite(node.number))
		return expected(parser, "a number");
	parser->rest = end;
	return make(parser, node, ret);
}

static struct error *parse_operand(struct parser *parser, const struct formula **ret)
{
	if (++parser->depth > FORMULA_DEPTH_LIMIT)
		return error_new("the formula nests more than %d deep", FORMULA_DEPTH_LIMIT);
	if (peek(parser) == '(') {
		parser->rest++;
		TRY(parse_sum(parser, ret));
		TRY(expect(parser, ")"));
	} else if (peek(parser) == '-') {
		static const struct formula zero = { .operation = OPERATION_NUMBER };
		struct formula node = { .operation = OPERATION_SUBTRACT, .left = &zero };
		parser->rest++;
		TRY(parse_operand(parser, &node.right));
		TRY(make(parser, node, ret));
	} else {
		TRY(parse_word(parser, ret));
	}
	parser->depth--;
	return NULL;
}

typedef struct error *part_parser(struct parser *parser, const struct formula **ret);

static struct error *parse_chain(struct parser *parser, const char *operators,
				 part_parser *parse_part, const struct formula **ret)
{
	TRY(parse_part(parser, ret));
	while (peek(parser) && strchr(operators, *parser->rest)) {
		struct formula node = { .operation = *parser->rest++, .left = *ret };
		TRY(parse_part(parser, &node.right));
		TRY(make(parser, node, ret));
	}
	return NULL;
}

static struct error *parse_product(struct parser *parser, const struct formula **ret)
{
	return parse_chain(parser, "*/", parse_operand, ret);
}

static struct error *parse_sum(struct parser *parser, const struct formula **ret)
{
	return parse_chain(parser, "+-", parse_product, ret);
}

struct error *formula_parse(const char *text, const string_vector *names, struct arena *storage,
			    const struct formula **ret)
{
	struct parser parser = { .rest = text, .names = names, .storage = storage };
	TRY(parse_sum(&parser, ret));
	if (peek(&parser) == ',')
		return error_advise(expected(&parser, "+, -, * or /"),
				    "write numbers as 1234.5, without commas");
	return peek(&parser) ? expected(&parser, "+, -, * or /") : NULL;
}

double formula_evaluate(const struct formula *formula, const double *values)
{
	if (!formula->left)
		return formula->operation == OPERATION_NAME ? values[formula->name]
							    : formula->number;
	double left = formula_evaluate(formula->left, values);
	double right = formula_evaluate(formula->right, values);
	if (isnan(left) || isnan(right))
		return NAN;
	switch (formula->operation) {
	case OPERATION_ADD:
		return left + right;
	case OPERATION_SUBTRACT:
		return left - right;
	case OPERATION_MULTIPLY:
		return left * right;
	case OPERATION_DIVIDE:
		return right != 0 ? left / right : NAN;
	case OPERATION_MIN:
		return MIN(left, right);
	default:
		return MAX(left, right);
	}
}

bool formula_uses(const struct formula *formula, size_t name)
{
	if (!formula->left)
		return formula->operation == OPERATION_NAME && formula->name == name;
	return formula_uses(formula->left, name) || formula_uses(formula->right, name);
}
