#include "record/stat/group_search.h"

#include <strings.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "record/stat/shipped_groups.h"

#define SUFFIX ".ini"

static const struct shipped_group {
	const char *name;
	const char *text;
} shipped_groups[] = { SHIPPED_GROUPS };

static const char *user_folder(struct arena *storage)
{
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
	if (config && *config)
		return arena_printf(storage, "%s/pmrec/groups", config);
	return arena_printf(storage, "%s/.config/pmrec/groups", home ?: "");
}

static const char *find_name(const string_vector *names, const char *wanted)
{
	vector_for_each(name, names) {
		if (strcasecmp(*name, wanted) == 0)
			return *name;
	}
	return NULL;
}

static struct error *list_user_groups(struct arena *storage, string_vector *ret)
{
	const char *folder = user_folder(storage);
	TRY_ALLOC(folder);
	AUTO_VECTOR string_vector files = { 0 };
	/* Most users have no such folder. */
	TRY(error_only_shortage(file_list(folder, storage, &files)));
	vector_for_each(file, &files) {
		if (!text_ends_with(*file, SUFFIX))
			continue;
		char *name = arena_copy(storage, span_of(*file, strlen(*file) - strlen(SUFFIX)));
		TRY_ALLOC(name && (find_name(ret, name) || vector_push(ret, name)));
	}
	return NULL;
}

struct error *group_search_list(struct arena *storage, string_vector *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(shipped_groups); i++)
		TRY_ALLOC(vector_push(ret, shipped_groups[i].name));
	return list_user_groups(storage, ret);
}

static struct error *load_file(const char *path, struct metric_group *ret)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	TRY(ini_read(path, &bytes));
	return metric_group_parse(ret, path, buffer_span(&bytes));
}

static struct error *unknown_group(const char *name)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(group_search_list(&storage, &names));
	TRY_ALLOC(vector_push(&names, NULL));
	int unused;
	return error_advise(text_choose(name, names.items, "metric group", &unused),
			    "-M also takes the path of a group's file");
}

static bool is_path(const char *name)
{
	return strchr(name, '/') || text_ends_with(name, SUFFIX);
}

struct error *group_search_has(const char *name, bool *ret)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(group_search_list(&storage, &names));
	*ret = is_path(name) || find_name(&names, name);
	return NULL;
}

struct error *group_search_load(const char *name, struct metric_group *ret)
{
	*ret = (struct metric_group){ 0 };
	if (is_path(name))
		return load_file(name, ret);

	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(list_user_groups(&storage, &names));
	const char *own = find_name(&names, name);
	if (own) {
		const char *folder = user_folder(&storage);
		const char *path =
			folder ? arena_printf(&storage, "%s/%s" SUFFIX, folder, own) : NULL;
		return path ? load_file(path, ret) : error_no_memory();
	}
	for (size_t i = 0; i < ARRAY_SIZE(shipped_groups); i++) {
		const struct shipped_group *group = &shipped_groups[i];
		if (strcasecmp(name, group->name) == 0)
			return metric_group_parse(ret, group->name, span_of_string(group->text));
	}
	return access(name, F_OK) == 0 ? load_file(name, ret) : unknown_group(name);
}
