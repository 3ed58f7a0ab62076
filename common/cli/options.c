#include "common/cli/options.h"

#include <assert.h>

#include "common/base/text.h"
#include "common/cli/terminal.h"

#define HELP_COLUMN 28
#define HELP_WIDTH 80

struct parser {
	const struct command_line *line;
	char **next;
	bool wants_help;
};

struct match {
	const struct option_spec *spec;
	void *field;
};

static void print_wrapped(FILE *out, const char *text, int column)
{
	while (*text) {
		int length = (int)strcspn(text, " ");
		if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH)
			column = fprintf(out, "\n%*s", HELP_COLUMN, "") - 1;
		column += fprintf(out, " %.*s", length, text);
		text += length + (text[length] == ' ');
	}
	fputc('\n', out);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
	column += fprintf(out, "--%s", spec->name);
	if (spec->value_name)
		column += fprintf(out, spec->value_optional ? "[=%s]" : " %s", spec->value_name);
	if (column >= HELP_COLUMN) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - column, "");
	print_wrapped(out, spec->help, HELP_COLUMN);
}

/* Finds an option by its letter, or else by `name->word`, noting near names on the way. */
static struct match find_option(const struct command_line *line, char letter,
				struct suggestion *name)
{
	for (size_t i = 0; i < line->group_count; i++) {
		const struct option_group *group = &line->groups[i];
		for (const struct option_spec *spec = group->options; spec->name; spec++) {
			if (letter ? spec->letter == letter : strcmp(spec->name, name->word) == 0)
				return (struct match){ spec, (char *)group->values + spec->offset };
			suggestion_offer(name, spec->name);
		}
	}
	return (struct match){ 0 };
}

static bool is_common(const struct command_line *line, const struct option_spec *spec)
{
	for (const char *const *name = line->common; name && *name; name++) {
		if (strcmp(*name, spec->name) == 0)
			return true;
	}
	return false;
}

/* A heading is left out if all of its options are among the common ones. */
static void print_groups(FILE *out, const struct command_line *line)
{
	const char *title = NULL;
	for (size_t i = 0; i < line->group_count; i++) {
		title = line->groups[i].title ?: title;
		for (const struct option_spec *spec = line->groups[i].options; spec->name; spec++) {
			if (!spec->help || is_common(line, spec))
				continue;
			if (title)
				fprintf(out, "\n%s:\n", take_ptr(&title));
			print_option(out, spec);
		}
	}
}

/* What most people need comes first, and a pager keeps that on the screen. */
static void print_help(const struct command_line *line)
{
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stdout);
	if (line->common)
		terminal_start_pager(&terminal);
	FILE *out = terminal.out;
	fprintf(out, "Usage: pmrec %s %s\n\n%s", line->name, line->synopsis, line->description);
	fputs(line->common ? "\nCommon options:\n" : "", out);
	for (const char *const *name = line->common; name && *name; name++) {
		struct match match = find_option(line, 0, &(struct suggestion){ .word = *name });
		assert(match.spec && match.spec->help);
		print_option(out, match.spec);
	}
	if (!line->common)
		print_groups(out, line);
	fprintf(out, "\nExamples:\n%s", line->examples);
	if (line->common)
		print_groups(out, line);
	fprintf(out, "\nMore: man pmrec-%s\n", line->name);
}

static struct error *expect(bool valid, const char *value, const char *wanted)
{
	return valid ? NULL : error_usage("'%s' is not %s", value, wanted);
}

static struct error *store_real(const char *value, double *field)
{
	AUTO_FREE char *number = strndup(value, strlen(value) - text_ends_with(value, "%"));
	TRY_ALLOC(number);
	return expect(text_to_double(number, field) && *field >= 0, value, "a number from 0 up");
}

static struct error *store(const struct option_spec *spec, void *field, const char *value)
{
	switch (spec->kind) {
	case OPTION_FLAG:
		*(bool *)field = true;
		return NULL;
	case OPTION_TEXT:
		*(const char **)field = value ?: "";
		return NULL;
	case OPTION_LIST:
		TRY_ALLOC(vector_push((string_vector *)field, value));
		return NULL;
	case OPTION_NUMBER:
		return expect(text_to_u64(value, field) && *(uint64_t *)field, value,
			      "a whole number from 1 up");
	case OPTION_REAL:
		return store_real(value, field);
	case OPTION_SIZE:
		return expect(text_to_size(value, field), value, "a size such as 4096, 64K or 1G");
	case OPTION_SECONDS:
		return expect(text_to_duration(value, NS_PER_SECOND, field), value,
			      "a time such as 2.5 (seconds), 100ms or 5m");
	case OPTION_MILLISECONDS:
		return expect(text_to_duration(value, NS_PER_MS, field), value,
			      "a time such as 100 (milliseconds) or 2s");
	case OPTION_CHOICE:
		return text_choose(value, spec->choices, "value", field);
	case OPTION_CALLBACK:
		break;
	}
	return spec->parse(field, value);
}

/* `value` is what was attached to the option, if anything. */
static struct error *apply(struct parser *parser, struct match match, const char *value)
{
	const struct option_spec *spec = match.spec;
	if (value && !spec->value_name)
		return error_usage("--%s takes no value", spec->name);
	if (!value && spec->is_value && *parser->next && spec->is_value(*parser->next))
		value = *parser->next++;
	if (!value && spec->value_name && !spec->value_optional) {
		if (!*parser->next)
			return error_usage("--%s needs a value: %s", spec->name, spec->value_name);
		value = *parser->next++;
	}
	struct error *err = error_wrap(store(spec, match.field, value), "--%s", spec->name);
	if (err && err != error_no_memory())
		err->usage = true;
	return err;
}

static struct error *unknown_option(const struct parser *parser, const char *argument,
				    const struct suggestion *name)
{
	struct error *err = error_usage("unknown option '%s'", argument);
	if (name->best)
		return error_advise(err, "did you mean '--%s'?", name->best);
	return error_advise(err, "see 'pmrec %s --help'", parser->line->name);
}

static struct error *parse_long(struct parser *parser, const char *argument)
{
	const char *equals = strchrnul(argument, '=');
	AUTO_FREE char *word = strndup(argument + 2, equals - argument - 2);
	TRY_ALLOC(word);
	if (strcmp(word, "help") == 0) {
		parser->wants_help = true;
		return NULL;
	}
	struct suggestion name = { .word = word };
	struct match match = find_option(parser->line, 0, &name);
	if (!match.spec)
		return unknown_option(parser, argument, &name);
	return apply(parser, match, *equals ? equals + 1 : NULL);
}

static struct error *parse_short(struct parser *parser, const char *argument)
{
	for (const char *letter = argument + 1; *letter; letter++) {
		struct suggestion name = { .word = argument + 1 };
		struct match match = find_option(parser->line, *letter, &name);
		if (!match.spec && *letter == 'h') {
			parser->wants_help = true;
			return NULL;
		}
		if (!match.spec) {
			/* A single letter is near to too many names. */
			name.best = argument[2] ? name.best : NULL;
			return unknown_option(parser, argument, &name);
		}
		if (match.spec->value_name)
			return apply(parser, match, letter[1] ? letter + 1 : NULL);
		TRY(apply(parser, match, NULL));
	}
	return NULL;
}

struct error *options_parse(const struct command_line *line, int argc, char **argv,
			    struct operands *ret)
{
	*ret = (struct operands){ .items = argv + 1 };
	struct parser parser = { .line = line, .next = argv + 1 };
	bool options_ended = false;
	while (parser.next < argv + argc && !parser.wants_help) {
		char *argument = *parser.next++;
		if (options_ended || argument[0] != '-' || !argument[1]) {
			ret->items[ret->count++] = argument;
			options_ended |= line->operands_are_command;
		} else if (strcmp(argument, "--") == 0) {
			options_ended = true;
		} else {
			TRY((argument[1] == '-' ? parse_long : parse_short)(&parser, argument));
		}
	}
	ret->items[ret->count] = NULL;
	ret->helped = parser.wants_help;
	if (ret->helped)
		print_help(line);
	return NULL;
}
