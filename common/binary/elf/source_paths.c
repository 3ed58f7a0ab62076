/* The part of the locator that finds files by the paths they had when they were compiled. */
#include "common/base/text.h"
#include "common/binary/elf/locator.h"

struct places {
	struct arena *storage;
	string_vector *paths;
};

static struct error *add_place(struct places places, struct span folder, const char *rest)
{
	bool joined =
		!folder.size || !rest[0] || folder.data[folder.size - 1] == '/' || rest[0] == '/';
	const char *path = arena_printf(places.storage, "%.*s%s%s", (int)folder.size, folder.data,
					joined ? "" : "/", rest);
	TRY_ALLOC(path && vector_push(places.paths, path));
	return NULL;
}

/* /src matches /src/a.c, but not /src2/a.c. */
static bool has_prefix(const char *path, const char *prefix, size_t length)
{
	return strncmp(path, prefix, length) == 0 &&
	       (!length || prefix[length - 1] == '/' || path[length] == '/' || !path[length]);
}

static struct error *list_relocated(const struct locator *locator, const char *path,
				    struct places places)
{
	vector_for_each(map, &locator->options.source_maps) {
		size_t length = strcspn(*map, "=");
		if (has_prefix(path, *map, length))
			TRY(add_place(places, span_of_string(*map + length + 1), path + length));
	}
	if (locator->options.symfs)
		TRY(add_place(places, span_of_string(locator->options.symfs), path));
	return add_place(places, span_of("", 0), path);
}

struct error *locator_list_split_dwarf(const struct locator *locator, const struct binary *binary,
				       const char *path, struct arena *storage, string_vector *ret)
{
	locator = locator_or_default(locator);
	struct places places = { storage, ret };
	const char *name = text_base_name(path);
	TRY(list_relocated(locator, path, places));
	TRY(add_place(places, span_of(binary->path, text_base_name(binary->path) - binary->path),
		      name));
	vector_for_each(folder, &locator->options.debug_dirs) {
		TRY(add_place(places, span_of_string(*folder), name));
		TRY(add_place(places, span_of_string(*folder), path));
	}
	return add_place(places, span_of_string(SYSTEM_DEBUG_DIR), path);
}

struct error *locator_find_source(const struct locator *locator, const struct identity *identity,
				  const char *path, char **ret)
{
	locator = locator_or_default(locator);
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector paths = { 0 };
	TRY(list_relocated(locator, path, (struct places){ &storage, &paths }));
	vector_for_each(place, &paths) {
		struct stat status;
		if (stat(*place, &status) == 0 && S_ISREG(status.st_mode)) {
			TRY_ALLOC(*ret = strdup(*place));
			return NULL;
		}
	}
	if (locator->downloader && identity && identity->kind == IDENTITY_BUILD_ID &&
	    TRY_OPTIONAL(
		    downloader_fetch(locator->downloader, DOWNLOAD_SOURCE, identity, path, ret)))
		return NULL;
	return error_new("cannot find the source file %s\n"
			 "if it has moved, pass --source-map OLD=NEW",
			 paths.items[0]);
}
