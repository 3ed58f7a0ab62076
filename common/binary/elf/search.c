#include "common/binary/elf/search.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/binary/elf/archive.h"
#include "common/binary/elf/open.h"

#define MAX_INDEX_DEPTH 6
#define MAX_INDEX_ENTRIES 20000

const struct locator *locator_or_default(const struct locator *locator)
{
	static const struct locator defaults;
	return locator ?: &defaults;
}

void search_deinit(struct search *search)
{
	binary_destroy(search->found);
	error_destroy(search->rejection);
	error_destroy(search->shortage);
}

static void reject(struct search *search, struct error *reason)
{
	struct error **kept = error_is_shortage(reason) ? &search->shortage : &search->rejection;
	*kept = error_first(*kept, reason);
}

static void checksum_piece(void *context, struct span bytes)
{
	uint32_t *checksum = context;
	*checksum = crc32(*checksum, bytes.data, bytes.size);
}

static struct error *check_build(const struct search *search, const struct binary *file)
{
	uint32_t checksum = 0;
	if (search->by_checksum && file->size <= BINARY_MAX_READ)
		TRY(binary_scan(file, checksum_piece, &checksum));
	bool right = search->by_checksum
			     ? checksum == search->checksum
			     : search->identity.kind == IDENTITY_NONE ||
				       identity_equal(&search->identity, &file->identity);
	return right ? NULL : error_new("%s is from another build", file->path);
}

static void offer(struct search *search, const char *path)
{
	AUTO_DESTROY(binary) struct binary *file = NULL;
	/* In perf's cache, the same name is a file or a folder, depending on perf's version. */
	struct stat status;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return;
	struct error *err = strstr(path, ARCHIVE_SEPARATOR) ? archive_open_member(path, &file)
							    : binary_open(path, &file);
	err = err ?: check_build(search, file);
	if (err && (err->errnum == ENOENT || err->errnum == ENOTDIR))
		error_destroy(err);
	else if (err)
		reject(search, err);
	else if (binary_has_content(file, search->content))
		search->found = take_ptr(&file);
}

/* False if the path is too long to exist. */
__attribute__((format(printf, 2, 0))) static bool format_path(char ret[PATH_MAX],
							      const char *format, va_list arguments)
{
	return (unsigned int)vsnprintf(ret, PATH_MAX, format, arguments) < PATH_MAX;
}

void search_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	if (!search->found && format_path(path, format, arguments))
		offer(search, path);
	va_end(arguments);
}

void search_recorded_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	bool valid = format_path(path, format, arguments);
	va_end(arguments);
	if (!valid)
		return;

	const char *symfs = search->locator->options.symfs, *slash = path[0] == '/' ? "" : "/";
	if (symfs) {
		search_path(search, "%s%s%s", symfs, slash, path);
		search_path(search, "%s/%s", symfs, text_base_name(path));
	}
	if (search->root[0])
		search_path(search, "%s%s%s", search->root, slash, path);
	/* With --symfs the local file is probably another build, so it must be checkable. */
	if (!symfs || search->by_checksum || search->identity.kind != IDENTITY_NONE)
		search_path(search, "%s", path);
}

bool perf_cache_folder(char ret[PATH_MAX])
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	return (chosen || home) &&
	       snprintf(ret, PATH_MAX, "%s%s", chosen ?: home, chosen ? "" : "/.debug") < PATH_MAX;
}

void search_build_id_trees(struct search *search, const char *suffix)
{
	if (search->identity.kind != IDENTITY_BUILD_ID)
		return;
	struct identity_text id = identity_text(&search->identity);
	char entry[sizeof(id.text) + 32];
	snprintf(entry, sizeof(entry), ".build-id/%.2s/%s%s", id.text, id.text + 2, suffix);

	const struct locator_options *options = &search->locator->options;
	vector_for_each(folder, &options->debug_dirs)
		search_path(search, "%s/%s", *folder, entry);
	if (options->symfs)
		search_path(search, "%s/%s", options->symfs, entry);
	search_recorded_path(search, SYSTEM_DEBUG_DIR "/%s", entry);
	char cache[PATH_MAX];
	if (perf_cache_folder(cache))
		search_path(search, "%s/%s", cache, entry);
}

static struct error *index_folder(struct file_index *index, const char *folder, int depth,
				  size_t *budget)
{
	AUTO_VECTOR string_vector names = { 0 };
	TRY(file_list(folder, &index->paths, &names));
	for (size_t i = 0; i < names.count && *budget; i++, --*budget) {
		const char *path = arena_printf(&index->paths, "%s/%s", folder, names.items[i]);
		TRY_ALLOC(path);
		AUTO_DESTROY(binary) struct binary *file = NULL;
		if (TRY_OPTIONAL(binary_open(path, &file)))
			TRY_ALLOC(vector_push(&index->files,
					      (struct indexed_file){ file->identity, path }));
		else if (depth < MAX_INDEX_DEPTH)
			TRY(error_only_shortage(index_folder(index, path, depth + 1, budget)));
		if (!*budget)
			break;
	}
	return NULL;
}

static void search_index(struct search *search)
{
	struct file_index *index = search->locator->index;
	if (search->found || !index || search->by_checksum ||
	    search->identity.kind == IDENTITY_NONE)
		return;
	pthread_mutex_lock(&index->lock);
	if (!index->listed) {
		vector_for_each(folder, &search->locator->options.debug_dirs)
			error_keep_shortage(
				&search->shortage,
				index_folder(index, *folder, 0, &(size_t){ MAX_INDEX_ENTRIES }));
		index->listed = true;
	}
	pthread_mutex_unlock(&index->lock);

	vector_for_each(file, &index->files) {
		if (identity_equal(&file->identity, &search->identity))
			search_path(search, "%s", file->path);
	}
}

void search_debug_dirs(struct search *search, const char *path)
{
	if (!search->by_checksum && search->identity.kind == IDENTITY_NONE)
		return;
	vector_for_each(folder, &search->locator->options.debug_dirs) {
		search_path(search, "%s/%s", *folder, text_base_name(path));
		search_path(search, "%s/%s", *folder, path);
	}
	search_index(search);
}

void search_servers(struct search *search, enum download_kind kind)
{
	const struct downloader *downloader = search->locator->downloader;
	if (search->found || !downloader || search->identity.kind != IDENTITY_BUILD_ID)
		return;
	AUTO_FREE char *path = NULL;
	struct error *err = downloader_fetch(downloader, kind, &search->identity, NULL, &path);
	if (err)
		reject(search, err);
	else
		offer(search, path);
}

struct error *search_finish(struct search *search, struct error *failure, struct binary **ret)
{
	if (search->shortage)
		return error_first(take_ptr(&search->shortage), failure);
	if (search->found) {
		error_destroy(failure);
		*ret = take_ptr(&search->found);
		return NULL;
	}
	return search->rejection ? error_advise(failure, "%s", search->rejection->message)
				 : failure;
}
