#include "record/python/program.h"

#include <inttypes.h>

#include "common/base/file.h"

/* In /proc/PID/stat, counted from 1. The name, which may hold spaces, is the second. */
#define NAME_FIELD 2
#define START_CODE_FIELD 26

enum program_state program_read_key(uint32_t pid, struct program_key *ret)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/stat", pid);
	AUTO_FREE char *text = NULL;
	if (error_discard(file_read_text(path, &text)))
		return PROGRAM_GONE;
	char *field = strrchr(text, ')');
	if (!field || text[strlen(text) - 1] == ')' || field[2] == 'Z')
		return PROGRAM_GONE;
	for (int number = NAME_FIELD; field && number < START_CODE_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return PROGRAM_GONE;
	ret->start_code = strtoull(field, &field, 10);
	ret->end_code = strtoull(field, &field, 10);
	ret->start_stack = strtoull(field, &field, 10);
	/* The kernel gives 1 for both ends of the code to a reader who may not know them. */
	if (ret->start_code == 1)
		return PROGRAM_GONE;
	return ret->start_code && ret->end_code && ret->start_stack ? PROGRAM_KNOWN
								    : PROGRAM_LOADING;
}

const struct python_program *program_table_find(const struct program_table *table,
						const struct program_key *key)
{
	for (size_t age = 1; age <= MIN(table->count, MOST_PROGRAMS); age++) {
		const struct python_program *program =
			&table->programs[(table->count - age) % MOST_PROGRAMS];
		if (memcmp(&program->key, key, sizeof(*key)) == 0)
			return program;
	}
	return NULL;
}
