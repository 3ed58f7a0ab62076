#include "common/binary/elf/locator.h"

#include <errno.h>
#include <limits.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/text.h"
#include "common/binary/elf/build_cache.h"
#include "common/binary/elf/section.h"

struct error *locator_create(const struct locator_options *options, struct locator **ret)
{
	AUTO_DESTROY(locator) struct locator *locator = calloc(1, sizeof(*locator));
	TRY_ALLOC(locator && (locator->index = calloc(1, sizeof(*locator->index))));
	pthread_mutex_init(&locator->index->lock, NULL);
	if (options)
		locator->options = *options;
	TRY(locator_options_check(&locator->options));
	if (locator->options.debuginfod)
		TRY(downloader_create(&locator->downloader));
	*ret = take_ptr(&locator);
	return NULL;
}

void locator_destroy(struct locator *locator)
{
	if (!locator)
		return;
	if (locator->index) {
		pthread_mutex_destroy(&locator->index->lock);
		vector_deinit(&locator->index->files);
		arena_deinit(&locator->index->paths);
	}
	free(locator->index);
	downloader_destroy(locator->downloader);
	free(locator);
}

const char *locator_kallsyms(const struct locator *locator)
{
	return locator_or_default(locator)->options.kallsyms;
}

/* perf's cache has a folder for each build-id, or in old versions the file itself. */
static void search_caches(struct search *search)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	if (!search->found && build_cache_find(&search->identity, &copy))
		search_path(search, "%s", buffer_text(&copy));
	if (copy.failed)
		error_keep_shortage(&search->shortage, error_no_memory());
	search_build_id_trees(search, "/elf");
	search_build_id_trees(search, "/vdso");
	search_build_id_trees(search, "");
}

static void search_own_vdso(struct search *search)
{
	AUTO_DESTROY(binary) struct binary *vdso = NULL;
	if (!error_keep_shortage(&search->shortage, binary_open_own_vdso(&vdso)) &&
	    identity_equal(&vdso->identity, &search->identity))
		search->found = take_ptr(&vdso);
}

bool locator_has_symfs(const struct locator *locator)
{
	return locator_or_default(locator)->options.symfs != NULL;
}

struct error *locator_find_binary(const struct locator *locator, const char *path,
				  const struct identity *identity, struct binary **ret)
{
	AUTO_SEARCH struct search search = { locator_or_default(locator), *identity,
					     .content = DEBUG_CODE };
	if (strcmp(path, "[vdso]") == 0)
		search_own_vdso(&search);
	else
		search_recorded_path(&search, "%s", path);
	search_debug_dirs(&search, path);
	search_caches(&search);
	search_servers(&search, DOWNLOAD_BINARY);

	search.content = DEBUG_SYMBOLS;
	search_build_id_trees(&search, ".debug");
	search_debug_dirs(&search, path);
	if (identity->kind == IDENTITY_BUILD_ID)
		search_recorded_path(&search, "%s.debug", path);
	search_servers(&search, DOWNLOAD_DEBUG_FILE);

	bool has_id = identity->kind == IDENTITY_BUILD_ID;
	struct error *err = search_finish(&search,
					  error_new("cannot find the recorded build of %s%s%s%s",
						    path, has_id ? " (build-id " : "",
						    has_id ? identity_text(identity).text : "",
						    has_id ? ")" : ""),
					  ret);
	if (error_is_shortage(err))
		return err;
	return error_advise(err, "pass a folder that holds it with --symfs or --debug-dir");
}

static struct search search_for(const struct locator *locator, const struct binary *binary,
				enum debug_content content)
{
	struct search search = { locator_or_default(locator), binary->identity,
				 .content = content };
	if (binary->root_fd >= 0)
		snprintf(search.root, sizeof(search.root), "/proc/self/fd/%d", binary->root_fd);
	return search;
}

/* The binary's path on the recorded machine. */
static const char *recorded_path(const struct search *search, const struct binary *binary)
{
	const char *symfs = search->locator->options.symfs;
	return binary->path + (symfs && text_starts_with(binary->path, symfs) ? strlen(symfs) : 0);
}

/* The length of a path up to its base name, for "%.*s". */
static int folder_length(const char *path)
{
	return text_base_name(path) - path;
}

/* The places where gdb looks for a debug file of a given name. */
static void search_by_name(struct search *search, const struct binary *binary, const char *name)
{
	const char *path = recorded_path(search, binary);
	int length = folder_length(path);
	search_path(search, "%.*s%s", folder_length(binary->path), binary->path, name);
	search_recorded_path(search, "%.*s%s", length, path, name);
	search_recorded_path(search, "%.*s.debug/%s", length, path, name);
	search_recorded_path(search, SYSTEM_DEBUG_DIR "/%.*s%s", length, path, name);
	/* Packages from before /lib became /usr/lib. */
	if (text_starts_with(path, "/usr/"))
		search_recorded_path(search, SYSTEM_DEBUG_DIR "%.*s%s", length - 4, path + 4, name);

	char whole[PATH_MAX];
	snprintf(whole, sizeof(whole), "%.*s%s", length, path, name);
	search_debug_dirs(search, whole);
}

/* Gives the name in .gnu_debuglink, or an empty one, and sets the search's checksum. */
static const char *read_debug_link(struct search *search, const struct binary *binary,
				   struct arena *storage)
{
	struct span link;
	if (error_keep_shortage(
		    &search->shortage,
		    section_load(binary, binary_section(binary, ".gnu_debuglink"), storage, &link)))
		return "";
	struct cursor cur = cursor_of(link);
	const char *name = cursor_string(&cur);
	cursor_seek(&cur, align_up(cur.position, 4));
	search->checksum = cursor_u32(&cur);
	return cur.failed ? "" : text_base_name(name);
}

/* Debian's links are the build-id without its first two digits, so those are no name to go by. */
static void describe_debug_file(const struct binary *binary, const char *link, struct buffer *out)
{
	if (!link[0])
		return;
	struct identity_text id = identity_text(&binary->identity);
	if (binary->identity.kind == IDENTITY_BUILD_ID && text_starts_with(link, id.text + 2))
		buffer_printf(out, ", and its debug file (build-id %s) is missing", id.text);
	else
		buffer_printf(out, ", and its debug file %s is missing", link);
}

static struct error *missing_debug_file(struct search *search, const struct binary *binary,
					const char *link, struct binary **ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	describe_debug_file(binary, link, &text);
	TRY(buffer_check(&text));
	struct error *err =
		error_new("%s has no %s%s", binary->path,
			  search->content == DEBUG_SYMBOLS ? "symbol table" : "debug information",
			  buffer_text(&text));
	bool packaged =
		text_starts_with(binary->path, "/usr/") || text_starts_with(binary->path, "/lib");
	err = search_finish(search, err, ret);
	if (error_is_shortage(err))
		return err;
	return error_advise(err, "%s, or pass --debug-dir%s",
			    packaged ? "install its debug package (-dbg, -dbgsym or -debuginfo)"
				     : "build it with -g and do not strip it",
			    packaged && !search->locator->downloader ? " or --debuginfod" : "");
}

static struct error *open_embedded(const struct binary *binary, const struct section *section,
				   struct binary **ret)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	TRY(section_unpack_xz(binary, section, &contents));
	return binary_open_memory(buffer_span(&contents), binary->path, ret);
}

struct error *locator_find_debug_file(const struct locator *locator, const struct binary *binary,
				      enum debug_content content, struct binary **ret)
{
	AUTO_SEARCH struct search search = search_for(locator, binary, content);
	AUTO_ARENA struct arena storage = { 0 };
	const char *link = read_debug_link(&search, binary, &storage);
	bool has_id = binary->identity.kind == IDENTITY_BUILD_ID;
	search.by_checksum = !has_id;

	search_build_id_trees(&search, ".debug");
	if (link[0])
		search_by_name(&search, binary, link);
	if (has_id) {
		const char *name = arena_printf(&storage, "%s.debug", text_base_name(binary->path));
		TRY_ALLOC(name);
		search_by_name(&search, binary, name);
		search_by_name(&search, binary, text_base_name(binary->path));
		search_build_id_trees(&search, "/debug");
		search_caches(&search);
	}
	search_servers(&search, DOWNLOAD_DEBUG_FILE);

	const struct section *embedded = binary_section(binary, ".gnu_debugdata");
	if (!search.found && !search.shortage && embedded && content == DEBUG_SYMBOLS)
		return open_embedded(binary, embedded, ret);
	return missing_debug_file(&search, binary, link, ret);
}

struct error *locator_find_shared_dwarf(const struct locator *locator,
					const struct binary *debug_file, struct binary **ret)
{
	*ret = NULL;
	AUTO_ARENA struct arena storage = { 0 };
	struct span link;
	TRY(section_load(debug_file, binary_section(debug_file, ".gnu_debugaltlink"), &storage,
			 &link));
	struct cursor cur = cursor_of(link);
	const char *path = cursor_string(&cur);
	AUTO_SEARCH struct search search = search_for(locator, debug_file, DEBUG_ANYTHING);
	search.identity = identity_of(IDENTITY_BUILD_ID, cursor_rest(&cur));
	if (search.identity.kind == IDENTITY_NONE)
		return NULL;

	/* A relative path starts at the file itself, not at a link to it in .build-id. */
	AUTO_FREE char *real_path = realpath(debug_file->path, NULL);
	TRY_ALLOC(real_path || errno != ENOMEM);
	const char *origin = real_path ?: debug_file->path;
	if (path[0] == '/')
		search_recorded_path(&search, "%s", path);
	else
		search_path(&search, "%.*s%s", folder_length(origin), origin, path);
	search_path(&search, "%.*s%s", folder_length(origin), origin, text_base_name(path));
	search_build_id_trees(&search, ".debug");
	search_debug_dirs(&search, text_starts_with(path, SYSTEM_DEBUG_DIR)
					   ? path + strlen(SYSTEM_DEBUG_DIR)
					   : path);
	search_servers(&search, DOWNLOAD_DEBUG_FILE);
	return search_finish(
		&search,
		error_new("cannot find %s, which holds part of the debug information of %s", path,
			  debug_file->path),
		ret);
}
