/* From a formula's text to its tree, and back. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/formula/formula.h"
#include "common/formula/node.h"

/* Intel's files spell out each metric that a formula refers to, in brackets. */
#define PUBLISHED_DEPTH_LIMIT 128

/* Each comes before those that are a prefix of it. Some of Intel's files write "> =". */
static const struct infix {
	const char *text;
	enum operation operation;
	unsigned int binding;
} infixes[] = {
	{ "||", OPERATION_OR, 0 },	  { "|", OPERATION_OR, 0 },
	{ "^", OPERATION_XOR, 1 },	  { "&&", OPERATION_AND, 2 },
	{ "&", OPERATION_AND, 2 },	  { "<=", OPERATION_AT_MOST, 3 },
	{ "< =", OPERATION_AT_MOST, 3 },  { ">=", OPERATION_AT_LEAST, 3 },
	{ "> =", OPERATION_AT_LEAST, 3 }, { "==", OPERATION_EQUAL, 3 },
	{ "!=", OPERATION_UNEQUAL, 3 },	  { "<", OPERATION_LESS, 3 },
	{ ">", OPERATION_GREATER, 3 },	  { "+", OPERATION_ADD, 4 },
	{ "-", OPERATION_SUBTRACT, 4 },	  { "*", OPERATION_MULTIPLY, 5 },
	{ "/", OPERATION_DIVIDE, 5 },	  { "%", OPERATION_REMAINDER, 5 },
};

static const struct function {
	const char *name;
	enum operation operation;
} functions[] = { { "min", OPERATION_MIN },
		  { "max", OPERATION_MAX },
		  { "d_ratio", OPERATION_RATIO } };

struct parser {
	const char *rest;
	/* NULL in a vendor's formula. */
	const string_vector *names;
	struct arena *storage;
	unsigned int depth;
	unsigned int nodes;
};

static struct error *parse_choice(struct parser *parser, const struct formula **ret);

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
	int limit = parser->names ? FORMULA_NODE_LIMIT : FORMULA_SIZE_LIMIT;
	if (++parser->nodes > (unsigned int)limit)
		return error_new("the formula has more than %d parts", limit);
	return formula_make(node, parser->storage, ret);
}

static struct error *descend(struct parser *parser)
{
	int limit = parser->names ? FORMULA_DEPTH_LIMIT : PUBLISHED_DEPTH_LIMIT;
	if (++parser->depth > (unsigned int)limit)
		return error_new("the formula nests more than %d deep", limit);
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

static bool accept_word(struct parser *parser, const char *word)
{
	size_t length = peek(parser) ? match(parser->rest, word) : 0;
	parser->rest += length;
	return length > 0;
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
	TRY(expect(parser, "("));
	TRY(parse_choice(parser, &node.left));
	TRY(expect(parser, ","));
	TRY(parse_choice(parser, &node.right));
	TRY(expect(parser, ")"));
	return make(parser, node, ret);
}

static bool accept_declared_name(struct parser *parser, size_t *ret)
{
	size_t longest = 0;
	for (size_t i = 0; parser->names && i < parser->names->count; i++) {
		size_t length = match(parser->rest, parser->names->items[i]);
		if (length > longest) {
			longest = length;
			*ret = i;
		}
	}
	parser->rest += longest;
	return longest > 0;
}

static void scan_word(struct parser *parser, struct buffer *word)
{
	bool in_terms = false;
	for (char next; (next = *parser->rest); parser->rest++) {
		if (next == '\\' && parser->rest[1])
			next = *++parser->rest;
		else if (next == '@')
			in_terms = !in_terms;
		else if (!in_terms && !is_name_character(next) && !strchr("#:?", next))
			break;
		buffer_put_u8(word, next == '@' ? '/' : (uint8_t)next);
	}
}

/* A question such as has_event(NAME) is one word, since only the binder can answer it. */
static struct error *parse_published_word(struct parser *parser, const struct formula **ret)
{
	AUTO_BUFFER struct buffer word = { 0 };
	scan_word(parser, &word);
	TRY(buffer_check(&word));
	if (!word.size)
		return expected(parser, "a number, a name or (");
	if (peek(parser) == '(') {
		parser->rest++;
		buffer_put_text(&word, "(");
		peek(parser);
		scan_word(parser, &word);
		TRY(expect(parser, ")"));
		buffer_put_text(&word, ")");
	}
	TRY(buffer_check(&word));
	const char *copy = arena_copy(parser->storage, buffer_span(&word));
	TRY_ALLOC(copy);
	return make(parser, (struct formula){ OPERATION_WORD, .word = copy }, ret);
}

static struct error *parse_word(struct parser *parser, const struct formula **ret)
{
	struct formula node = { .operation = OPERATION_NAME };
	if (accept_declared_name(parser, &node.name))
		return make(parser, node, ret);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (accept_word(parser, functions[i].name))
			return parse_call(parser, functions[i].operation, ret);
	}
	if (!isdigit((unsigned char)*parser->rest) && *parser->rest != '.')
		return parser->names ? unknown_name(parser) : parse_published_word(parser, ret);

	char *end;
	node = (struct formula){ OPERATION_NUMBER, .number = strtod(parser->rest, &end) };
	if (end == parser->rest || !isfinite(node.number))
		return expected(parser, "a number");
	parser->rest = end;
	return make(parser, node, ret);
}

static struct error *parse_operand(struct parser *parser, const struct formula **ret)
{
	TRY(descend(parser));
	if (peek(parser) == '(') {
		parser->rest++;
		TRY(parse_choice(parser, ret));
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

static const struct infix *peek_infix(struct parser *parser)
{
	for (size_t i = 0; peek(parser) && i < ARRAY_SIZE(infixes); i++) {
		if (text_starts_with(parser->rest, infixes[i].text))
			return &infixes[i];
	}
	return NULL;
}

/* Operands that are joined by operators of at least this binding. */
static struct error *parse_chain(struct parser *parser, unsigned int binding,
				 const struct formula **ret)
{
	TRY(parse_operand(parser, ret));
	for (const struct infix *infix;
	     (infix = peek_infix(parser)) && infix->binding >= binding;) {
		struct formula node = { .operation = infix->operation, .left = *ret };
		parser->rest += strlen(infix->text);
		TRY(parse_chain(parser, infix->binding + 1, &node.right));
		TRY(make(parser, node, ret));
	}
	return NULL;
}

static struct error *parse_choice(struct parser *parser, const struct formula **ret)
{
	TRY(parse_chain(parser, 0, ret));
	if (!accept_word(parser, "if"))
		return NULL;
	struct formula node = { .operation = OPERATION_IF, .left = *ret };
	TRY(parse_chain(parser, 0, &node.condition));
	if (!accept_word(parser, "else"))
		return expected(parser, "else");
	TRY(descend(parser));
	TRY(parse_choice(parser, &node.right));
	parser->depth--;
	return make(parser, node, ret);
}

struct error *formula_parse(const char *text, const string_vector *names, struct arena *storage,
			    const struct formula **ret)
{
	struct parser parser = { .rest = text, .names = names, .storage = storage };
	TRY(parse_choice(&parser, ret));
	if (peek(&parser) == ',')
		return error_advise(expected(&parser, "+, -, * or /"),
				    "write numbers as 1234.5, without commas");
	return peek(&parser) ? expected(&parser, "+, -, * or /") : NULL;
}

struct error *formula_parse_published(const char *text, struct arena *storage,
				      const struct formula **ret)
{
	return formula_parse(text, NULL, storage, ret);
}

void formula_spell_word(const char *word, struct buffer *out)
{
	/* With its first character escaped, it cannot be taken for a number or a function. */
	for (const char *next = word; *next; next++)
		buffer_printf(out, "%s%c", next > word && is_name_character(*next) ? "" : "\\",
			      *next);
}

static const struct infix *infix_of(const struct formula *formula)
{
	for (size_t i = 0; i < ARRAY_SIZE(infixes); i++) {
		if (infixes[i].operation == formula->operation)
			return &infixes[i];
	}
	return NULL;
}

struct speller {
	const char *const *names;
	size_t size_limit;
	struct buffer *out;
};

/* An operator that binds less than `binding` needs brackets. */
static void spell(const struct speller *speller, const struct formula *formula,
		  unsigned int binding)
{
	struct buffer *out = speller->out;
	const struct infix *infix = infix_of(formula);
	if (out->size > speller->size_limit)
		return;
	if (formula->operation == OPERATION_NAME)
		return buffer_put_text(out, speller->names[formula->name]);
	if (!formula->left)
		return isfinite(formula->number) ? buffer_printf(out, "%.17g", formula->number)
						 : buffer_put_text(out, "(0 / 0)");
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		buffer_put_text(
			out, functions[i].operation == formula->operation ? functions[i].name : "");
	bool has_brackets = !infix || infix->binding < binding;
	buffer_put_text(out, has_brackets ? "(" : "");
	spell(speller, formula->left, infix ? infix->binding : 0);
	if (formula->condition) {
		buffer_put_text(out, " if ");
		spell(speller, formula->condition, 0);
	}
	buffer_printf(out, " %s ", infix ? infix->text : formula->condition ? "else" : ",");
	spell(speller, formula->right, infix ? infix->binding + 1 : 0);
	buffer_put_text(out, has_brackets ? ")" : "");
}

void formula_spell(const struct formula *formula, const char *const *names, size_t size_limit,
		   struct buffer *out)
{
	spell(&(struct speller){ names, size_limit, out }, formula, 0);
}
