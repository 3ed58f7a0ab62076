#include "record/stat/metric_group.h"

#include <ctype.h>
#include <strings.h>

#include "common/base/text.h"

enum section {
	SECTION_EVENTS,
	SECTION_EVENTS_TOGETHER,
	SECTION_METRICS,
	SECTION_NONE,
};

static bool is_plain_name(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (!isalnum((unsigned char)text[i]) && !strchr("_-. \t", text[i]))
			return false;
	}
	return isalpha((unsigned char)text[0]) || text[0] == '_';
}

static struct error *declare(struct recipe *recipe, const char *name)
{
	if (recipe->names.count > RECIPE_LINE_LIMIT)
		return error_new("more than %d events and metrics", RECIPE_LINE_LIMIT);
	vector_for_each(earlier, &recipe->names) {
		if (strcasecmp(*earlier, name) == 0)
			return error_new("the name '%s' is taken already", name);
	}
	TRY_ALLOC(vector_push(&recipe->names, name));
	return NULL;
}

struct error *recipe_add_metric(struct recipe *recipe, struct recipe_metric metric)
{
	TRY_ALLOC(vector_push(&recipe->metrics, metric));
	return formula_list_names(metric.formula, &vector_last(&recipe->metrics)->inputs);
}

/* "EVENT" or "NAME = EVENT". The = in cpu/event=0x3c/ has no plain name before it. */
static struct error *read_event(struct recipe *recipe, const struct ini_line *line)
{
	char *name = line->text, *spelling = line->text;
	size_t length = strcspn(name, "=");
	if (name[length] && is_plain_name(name, length)) {
		name[length] = 0;
		spelling = ini_value(name + length + 1);
		name = text_trim(name);
	}
	if (!*spelling)
		return error_new("expected an event after '%s ='", name);
	TRY(declare(recipe, name));
	TRY_ALLOC(vector_push(&recipe->events, (struct recipe_event){ spelling, line->at }));
	return NULL;
}

/* "NAME = FORMULA" or "NAME [UNIT] = FORMULA" */
static struct error *read_metric(struct metric_group *group, char *formula)
{
	struct recipe *recipe = vector_last(&group->recipes);
	char *unit = text_trim(strsep(&formula, "="));
	struct recipe_metric metric = { .name = text_trim(strsep(&unit, "[")), .unit = "" };
	if (!formula || !is_plain_name(metric.name, strlen(metric.name)) ||
	    (unit && !text_ends_with(unit, "]")))
		return error_new("expected NAME = FORMULA or NAME [UNIT] = FORMULA\n"
				 "a name starts with a letter, and has letters, digits, - and _");
	if (unit) {
		unit[strlen(unit) - 1] = 0;
		metric.unit = text_trim(unit);
	}
	TRY(formula_parse(ini_value(formula), &recipe->names, &group->storage, &metric.formula));
	TRY(declare(recipe, metric.name));
	return recipe_add_metric(recipe, metric);
}

static struct error *read_setting(struct metric_group *group, char *value)
{
	const char *key = text_trim(strsep(&value, "="));
	if (value && strcasecmp(key, "description") == 0)
		group->description = ini_value(value);
	else if (value && strcasecmp(key, "needs") == 0)
		group->needs = ini_value(value);
	else
		return error_new(
			"expected 'description = TEXT', 'needs = TEXT' or [events], not '%s'", key);
	return NULL;
}

static struct error *read_heading(struct metric_group *group, const char *text,
				  enum section *section)
{
	static const char *const headings[] = { "events", "events together", "metrics", NULL };
	int choice;
	TRY(text_choose(text, headings, "section", &choice));
	*section = choice;
	if (*section == SECTION_METRICS)
		return group->recipes.count ? NULL
					    : error_new("[events] must come before [metrics]");
	if (group->recipes.count == RECIPE_LIMIT)
		return error_new("more than %d [events] sections", RECIPE_LIMIT);
	struct recipe *recipe = vector_add(&group->recipes);
	TRY_ALLOC(recipe);
	recipe->together = *section == SECTION_EVENTS_TOGETHER;
	recipe->needs = group->needs;
	return declare(recipe, "seconds");
}

static struct error *read_line(struct metric_group *group, const struct ini_line *line,
			       bool ends_section, enum section *section)
{
	if (line->is_heading) {
		TRY(read_heading(group, line->text, section));
		if (ends_section && *section != SECTION_METRICS)
			return error_new("[%s] names no event", line->text);
		return NULL;
	}
	if (*section == SECTION_NONE)
		return read_setting(group, line->text);
	if (*section == SECTION_METRICS)
		return read_metric(group, line->text);
	return read_event(vector_last(&group->recipes), line);
}

struct error *metric_group_parse(struct metric_group *group, const char *path, struct span bytes)
{
	*group = (struct metric_group){ .description = "" };
	AUTO_VECTOR ini_line_vector lines = { 0 };
	TRY(ini_parse(path, bytes, &group->storage, &lines));
	enum section section = SECTION_NONE;
	vector_for_each(line, &lines) {
		bool ends_section = line == vector_last(&lines) || line[1].is_heading;
		TRY(ini_locate(line->at, read_line(group, line, ends_section, &section)));
	}
	return group->recipes.count ? NULL : error_new("%s has no [events] section", path);
}

void metric_group_deinit(struct metric_group *group)
{
	vector_for_each(recipe, &group->recipes) {
		vector_for_each(metric, &recipe->metrics)
			vector_deinit(&metric->inputs);
		vector_deinit(&recipe->events);
		vector_deinit(&recipe->metrics);
		vector_deinit(&recipe->names);
	}
	vector_deinit(&group->recipes);
	arena_deinit(&group->storage);
}
