/*
 * Command lines, described by tables that also make the help text. An option stores its value
 * at an offset in its group's struct, so one table can serve several commands.
 *
 * Accepted forms: -x, -xVALUE, -x VALUE, bundled -ab, --name VALUE, --name=VALUE and --.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

enum option_kind {
	OPTION_FLAG,	     /* bool */
	OPTION_TEXT,	     /* const char * */
	OPTION_LIST,	     /* string_vector, an item for each use; the caller frees it */
	OPTION_NUMBER,	     /* uint64_t, at least 1 */
	OPTION_REAL,	     /* double, at least 0; a final % is allowed */
	OPTION_SIZE,	     /* uint64_t bytes, as text_to_size() reads them */
	OPTION_SECONDS,	     /* uint64_t nanoseconds; a bare number is seconds */
	OPTION_MILLISECONDS, /* uint64_t nanoseconds; a bare number is milliseconds */
	OPTION_CHOICE,	     /* an int or enum: the index in `choices` */
	OPTION_CALLBACK,     /* whatever `parse` makes of it */
};

struct option_spec {
	/* 0 for none. */
	char letter;
	/* NULL ends the table. */
	const char *name;
	/* The value's name in the help. NULL if the option takes none. */
	const char *value_name;
	/* NULL hides the option, as for a second spelling. */
	const char *help;
	enum option_kind kind;
	size_t offset;
	const char *const *choices;
	/* `field` is the group's struct plus `offset`. `value` is NULL if none was given. */
	struct error *(*parse)(void *field, const char *value);
	/* The value may be left out, and so must be attached: --name=VALUE or -xVALUE. */
	bool value_optional;
	/* If set, says whether the next word is such a value after all, and no operand. */
	bool (*is_value)(const char *word);
};

/* The rest of a row, after the letter, names and help: OPTION_AT(FLAG, struct options, quiet). */
#define OPTION_AT(kind_name, type, member) \
	.kind = OPTION_##kind_name, .offset = offsetof(type, member)

struct option_group {
	/* A heading in the help, or NULL to go on under the last. */
	const char *title;
	const struct option_spec *options;
	void *values;
};

#define COMMON_OPTIONS(...)             \
	.common = (const char *const[]) \
	{                               \
		__VA_ARGS__, NULL       \
	}

struct command_line {
	/* The command's name, and what follows it in the usage line. */
	const char *name;
	const char *synopsis;
	/* Lines of the help. Each line ends in a newline. */
	const char *description;
	const char *examples;
	/* In a long help, the names of the options that come first: see COMMON_OPTIONS(). */
	const char *const *common;
	const struct option_group *groups;
	size_t group_count;
	/* The first operand starts a command to run, so what follows it is not for pmrec. */
	bool operands_are_command;
};

struct operands {
	/* Points into argv, and ends with NULL. */
	char **items;
	size_t count;
	/* -h or --help was given, and the help has been printed: the command should end with 0. */
	bool helped;
};

/* Parses argv[1] onward, moving the operands together. All errors are usage errors. */
MUST_CHECK struct error *options_parse(const struct command_line *line, int argc, char **argv,
				       struct operands *ret);
