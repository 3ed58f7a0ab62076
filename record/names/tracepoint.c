#include "record/names/tracepoint.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>

#include "record/grammar/terms.h"

/* Keeps the first failure that is not a plain absence in `problem`. */
static bool is_readable(const char *folder, const char **problem)
{
	if (!folder)
		return false;
	if (eaccess(folder, R_OK | X_OK) == 0)
		return true;
	if (errno == EACCES && !*problem)
		*problem = folder;
	return false;
}

static const char *find_among_mounts(struct arena *storage, const char **forbidden)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const char *found = NULL;
	for (struct mntent *entry; mounts && !found && (entry = getmntent(mounts));) {
		if (strcmp(entry->mnt_type, "tracefs") != 0)
			continue;
		const char *folder = arena_printf(storage, "%s/events", entry->mnt_dir);
		found = is_readable(folder, forbidden) ? folder : NULL;
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

struct error *tracefs_find(struct arena *storage, const char **ret)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	const char *forbidden = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		*ret = arena_printf(storage, "%s/%s/events", sysfs_root(), places[i]);
		TRY_ALLOC(*ret);
		if (is_readable(*ret, &forbidden))
			return NULL;
	}
	errno = 0;
	*ret = strcmp(sysfs_root(), "/sys") == 0 ? find_among_mounts(storage, &forbidden) : NULL;
	if (*ret)
		return NULL;
	TRY(error_if_errno_is_shortage("/proc/self/mounts"));
	if (forbidden)
		return error_with_code(
			EACCES,
			"this user may not read %s\nuse sudo, or open it to your group "
			"with: sudo mount -o remount,gid=$(id -g),mode=750 %.*s",
			forbidden, (int)(strlen(forbidden) - strlen("/events")), forbidden);
	return error_with_code(ENOENT,
			       "tracefs is not mounted\nmount it with: " TRACEFS_MOUNT_COMMAND);
}

static struct error *match_in_system(const char *events_folder, const char *system,
				     const char *pattern, struct arena *storage,
				     tracepoint_vector *ret)
{
	const char *folder = arena_printf(storage, "%s/%s", events_folder, system);
	TRY_ALLOC(folder);
	AUTO_VECTOR string_vector names = { 0 };
	/* Files such as `enable` lie among the folders. */
	if (!TRY_OPTIONAL(file_list(folder, storage, &names)))
		return NULL;
	vector_for_each(name, &names) {
		char id_path[PATH_MAX];
		snprintf(id_path, sizeof(id_path), "%s/%s/id", folder, *name);
		if (fnmatch(pattern, *name, FNM_CASEFOLD) != 0 || access(id_path, F_OK) < 0)
			continue;
		const struct tracepoint found = {
			.system = system,
			.name = arena_printf(storage, "%s:%s", system, *name),
			.folder = arena_printf(storage, "%s/%s", folder, *name),
		};
		TRY_ALLOC(found.name && found.folder && vector_push(ret, found));
	}
	return NULL;
}

struct error *tracepoints_match(const char *events_folder, const char *pattern,
				struct arena *storage, tracepoint_vector *ret)
{
	size_t length = strcspn(pattern, ":");
	const char *system_pattern = arena_copy(storage, span_of(pattern, length));
	TRY_ALLOC(system_pattern);
	AUTO_VECTOR string_vector systems = { 0 };
	TRY(file_list(events_folder, storage, &systems));
	vector_for_each(system, &systems) {
		if (pattern[length] && fnmatch(system_pattern, *system, FNM_CASEFOLD) == 0)
			TRY(match_in_system(events_folder, *system, pattern + length + 1, storage,
					    ret));
	}
	return NULL;
}

struct error *tracepoint_read_id(const struct tracepoint *tracepoint, uint64_t *ret)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/id", tracepoint->folder);
	int64_t id;
	TRY(file_read_integer(path, &id));
	*ret = (uint64_t)id;
	return NULL;
}

bool is_tracepoint_name(const char *name)
{
	const char *colon = strchr(name, ':');
	return colon && colon > name && !strchr(colon + 1, ':') && !strpbrk(name, ".=");
}

static struct error *add_tracepoint(const struct lookup *lookup,
				    const struct tracepoint *tracepoint)
{
	struct event *event;
	TRY(lookup_add_typed_event(lookup, PERF_TYPE_TRACEPOINT, "tracepoint", &event));
	TRY(tracepoint_read_id(tracepoint, &event->attr.config));

	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/format", tracepoint->folder);
	AUTO_BUFFER struct buffer format = { 0 };
	TRY(file_read(path, MIB, &format));
	TRY_ALLOC(event->tracepoint_format =
			  arena_copy(&lookup->list->storage, buffer_span(&format)));
	event->tracepoint_system = tracepoint->system;
	if (strpbrk(lookup->spelling->name.text, "*?["))
		event->stem = tracepoint->name;
	return terms_apply(lookup, NULL, NULL, event);
}

struct error *lookup_tracepoints(const struct lookup *lookup, const char *events_folder)
{
	AUTO_VECTOR tracepoint_vector matches = { 0 };
	TRY(tracepoints_match(events_folder, lookup->spelling->name.text, &lookup->list->storage,
			      &matches));
	vector_for_each(tracepoint, &matches)
		TRY(add_tracepoint(lookup, tracepoint));
	return NULL;
}
