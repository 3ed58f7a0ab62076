#include "record/python/program.h"

#include "common/base/file.h"
#include "common/base/proc_text.h"

enum program_state program_read_key(uint32_t pid, struct program_key *ret)
{
	struct short_text path = proc_path(pid, "stat");
	AUTO_FREE char *text = NULL;
	if (error_discard(file_read_text(path.text, &text)))
		return PROGRAM_GONE;
	const char *start_code = proc_stat_field(text, STAT_FIELD_START_CODE);
	if (!start_code || *proc_stat_field(text, STAT_FIELD_STATE) == 'Z')
		return PROGRAM_GONE;
	char *field;
	ret->start_code = strtoull(start_code, &field, 10);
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
