#include "format/ingest/cgroups.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/base/cursor.h"

#define CGROUP_NOT_FOUND UINT64_MAX
/* No record says that a cgroup is gone, so a live table starts afresh after so many new ones. */
#define MOST_NEW_CGROUPS 16384
#define DEEPEST_CGROUP 64
/* Container runtimes put the whole id into the path, and show its start to their users. */
#define CONTAINER_ID_LENGTH 64
#define CONTAINER_ID_SHOWN 12

void cgroup_table_deinit(struct cgroup_table *table)
{
	map_deinit(&table->paths_by_id);
	intern_table_deinit(&table->paths);
	*table = (struct cgroup_table){ .live = table->live };
}

static struct error *add_path(struct cgroup_table *table, uint64_t id, const char *path)
{
	uint32_t text;
	TRY_ALLOC(intern(&table->paths, span_of_string(path), &text) &&
		  map_put(&table->paths_by_id, id, text + 1));
	return NULL;
}

struct error *cgroup_table_add_record(struct cgroup_table *table, struct span body)
{
	struct cursor cur = cursor_of(body);
	uint64_t id = cursor_u64(&cur);
	const char *path = cursor_string(&cur);
	if (table->live && table->paths_by_id.count > table->found_count + MOST_NEW_CGROUPS)
		cgroup_table_deinit(table);
	return cur.failed ? NULL : add_path(table, id, path);
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* Adds the cgroup in a folder and those below it. A cgroup's id is the inode of its folder. */
static struct error *add_tree(struct cgroup_table *table, int parent_fd, const char *name,
			      struct buffer *path, unsigned int depth)
{
	AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	AUTO(close_folder) DIR *folder = fd >= 0 && fstat(fd, &status) == 0 ? fdopendir(fd) : NULL;
	if (!folder)
		return error_only_shortage(error_from_errno("cannot read the cgroup %s", name));
	take_fd(&fd);
	TRY(add_path(table, status.st_ino, path->size ? buffer_text(path) : "/"));
	size_t length = path->size;
	for (const struct dirent *entry; depth < DEEPEST_CGROUP && (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;
		path->size = length;
		buffer_printf(path, "/%s", entry->d_name);
		TRY(buffer_check(path));
		TRY(add_tree(table, dirfd(folder), entry->d_name, path, depth + 1));
	}
	return NULL;
}

/* Samples name the cgroup in the hierarchy that has the perf_event controller. */
static struct error *search_file_system(struct cgroup_table *table)
{
	static const char *const roots[] = { "/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified",
					     "/sys/fs/cgroup" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		struct statfs system;
		if (statfs(roots[i], &system) < 0 ||
		    system.f_type != (i ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC))
			continue;
		AUTO_BUFFER struct buffer path = { 0 };
		TRY(add_tree(table, AT_FDCWD, roots[i], &path, 0));
		table->found_count = table->found_count ?: table->paths_by_id.count;
		break;
	}
	return NULL;
}

struct error *cgroup_table_put_labels(struct cgroup_table *table, uint64_t id, struct buffer *out)
{
	if (table->live && !map_get(&table->paths_by_id, id)) {
		TRY_ALLOC(map_put(&table->paths_by_id, id, CGROUP_NOT_FOUND));
		TRY(search_file_system(table));
	}
	uint64_t path = map_get(&table->paths_by_id, id);
	if (path && path != CGROUP_NOT_FOUND)
		cgroup_path_put_labels(intern_text(&table->paths, path - 1), out);
	return buffer_check(out);
}

static bool has_suffix(struct span name, const char *suffix)
{
	size_t length = strlen(suffix);
	return name.size > length && memcmp(name.data + name.size - length, suffix, length) == 0;
}

/* The innermost, since a user's manager or a container may have units of its own. */
static struct span find_unit(const char *path)
{
	struct span unit = { 0 };
	while (*(path += strspn(path, "/"))) {
		struct span name = span_of(path, strcspn(path, "/"));
		if (has_suffix(name, ".service") || has_suffix(name, ".scope"))
			unit = name;
		path += name.size;
	}
	return unit;
}

static const char *find_container(const char *path)
{
	const char *container = NULL;
	for (size_t length; *path; path += MAX(length, 1)) {
		length = strspn(path, "0123456789abcdef");
		container = length == CONTAINER_ID_LENGTH ? path : container;
	}
	return container;
}

void cgroup_path_put_labels(const char *path, struct buffer *out)
{
	if (*path)
		buffer_printf(out, "cgroup=%s%c", path, 0);
	struct span unit = find_unit(path);
	if (unit.size)
		buffer_printf(out, "unit=%.*s%c", (int)unit.size, unit.data, 0);
	const char *container = find_container(path);
	if (container)
		buffer_printf(out, "container=%.*s%c", CONTAINER_ID_SHOWN, container, 0);
}
