#include "record/stat/config_file.h"

#include <strings.h>

#include "common/base/text.h"
#include "record/grammar/event.h"

static struct error *spell_for_pmu(struct arena *storage, struct config_event *event)
{
	char *modifiers = arena_strdup(storage, event->name);
	TRY_ALLOC(modifiers);
	char *name = strsep(&modifiers, ":");
	const char *pmu = text_trim(strsep(&name, "."));
	if (!name || strchr(event->name, '/'))
		return NULL;
	name = text_trim(name);
	/* The kernel lists no events for its software PMU, so these go by their generic names. */
	if (strcasecmp(pmu, "software") == 0)
		event->pmu_spelling = arena_printf(storage, "%s%s%s", name, modifiers ? ":" : "",
						   modifiers ?: "");
	else
		event->pmu_spelling = arena_printf(storage, "%s/%s/%s", pmu, name, modifiers ?: "");
	TRY_ALLOC(event->pmu_spelling);
	return NULL;
}

/* Names match in any letter case, but modifiers do not: :p is not :P. */
static bool is_same_spelling(const char *a, const char *b)
{
	const char *slash = strrchr(a, '/');
	size_t stem = slash ? (size_t)(slash - a) : strcspn(a, ":");
	return strncasecmp(a, b, stem) == 0 && strcmp(a + stem, b + stem) == 0;
}

static struct error *add_event(const struct ini_line *line, struct arena *storage,
			       config_event_vector *events)
{
	vector_for_each(earlier, events) {
		if (is_same_spelling(earlier->name, line->text))
			return NULL;
	}
	if (events->count == EVENT_LIST_LIMIT)
		return error_new("more than %d events", EVENT_LIST_LIMIT);
	struct config_event event = { .name = line->text, .at = line->at };
	TRY(spell_for_pmu(storage, &event));
	TRY_ALLOC(vector_push(events, event));
	return NULL;
}

struct error *config_file_parse(const char *path, struct span bytes, struct arena *storage,
				config_event_vector *ret)
{
	AUTO_VECTOR ini_line_vector lines = { 0 };
	TRY(ini_parse(path, bytes, storage, &lines));
	const char *section = NULL;
	vector_for_each(line, &lines) {
		if (line->is_heading)
			section = line->text;
		else if (!section)
			return ini_locate(
				line->at,
				error_new("'%s' is in no section\nput [dynamic] above the "
					  "events, and # before a comment",
					  line->text));
		else if (strcasecmp(section, "dynamic") == 0)
			TRY(ini_locate(line->at, add_event(line, storage, ret)));
	}
	if (ret->count)
		return NULL;
	return error_new("%s names no event under [dynamic]\n"
			 "list them there one a line, as in cpu.branch-instructions",
			 path);
}
