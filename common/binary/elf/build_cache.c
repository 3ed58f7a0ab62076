#include "common/binary/elf/build_cache.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>

#include "common/base/cache_folder.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/output_file.h"
#include "common/base/text.h"

#define DEFAULT_LIMIT (1024 * MIB)
/* One large binary must not push out all the others. */
#define FEWEST_COPIES 4

struct copy {
	const char *path;
	uint64_t size;
	uint64_t used_ns;
};

struct error *build_cache_limit(uint64_t *ret)
{
	const char *text = getenv("PMREC_BUILD_CACHE");
	*ret = DEFAULT_LIMIT;
	if (text && *text && strcmp(text, "0") == 0)
		*ret = 0;
	else if (text && *text && !text_to_size(text, ret))
		return error_new("PMREC_BUILD_CACHE is '%s', and not a size such as 2G or 0", text);
	return NULL;
}

static bool spell_path(const struct identity *identity, bool create, struct buffer *ret)
{
	if (identity->kind == IDENTITY_NONE || !cache_folder_find("builds", create, ret))
		return false;
	buffer_printf(ret, "/%s", identity_text(identity).text);
	return !ret->failed;
}

bool build_cache_find(const struct identity *identity, struct buffer *ret)
{
	uint64_t limit;
	if (error_discard(build_cache_limit(&limit)) || !limit || !spell_path(identity, false, ret))
		return false;
	/* The time of the last change stays the build's, which sources are checked against. */
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } };
	return utimensat(AT_FDCWD, buffer_text(ret), times, 0) == 0;
}

static int compare_by_use(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;
	return COMPARE(b->used_ns, a->used_ns);
}

static struct error *shrink(const char *folder, uint64_t limit)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	AUTO_VECTOR VECTOR(struct copy) copies = { 0 };
	TRY(file_list(folder, &storage, &names));
	vector_for_each(name, &names) {
		struct copy copy = { .path = arena_printf(&storage, "%s/%s", folder, *name) };
		struct stat status;
		TRY_ALLOC(copy.path);
		if (lstat(copy.path, &status) != 0)
			continue;
		copy.size = status.st_size;
		copy.used_ns = timespec_ns(status.st_atim);
		TRY_ALLOC(vector_push(&copies, copy));
	}
	vector_sort(&copies, compare_by_use);
	uint64_t total = 0;
	vector_for_each(copy, &copies) {
		total += copy->size;
		if (total > limit)
			unlink(copy->path);
	}
	return NULL;
}

static struct error *copy_file(int fd, const struct stat *status, const char *path)
{
	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	TRY(output_file_init(&file, path));
	for (off_t offset = 0; offset < status->st_size;) {
		ssize_t count = sendfile(file.fd, fd, &offset, status->st_size - offset);
		if (count < 0)
			return error_from_errno("cannot write %s", path);
		if (count == 0)
			break;
	}
	struct stat after;
	if (fstat(fd, &after) != 0 || timespec_ns(after.st_mtim) != timespec_ns(status->st_mtim))
		return error_new("the binary changed while it was copied to %s", path);
	futimens(file.fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, status->st_mtim });
	return output_file_publish(&file, false);
}

struct error *build_cache_store(int fd, const struct identity *identity, uint64_t limit)
{
	struct stat status, kept;
	AUTO_BUFFER struct buffer path = { 0 };
	if (fstat(fd, &status) != 0 || (uint64_t)status.st_size > limit / FEWEST_COPIES)
		return NULL;
	/* Stripping keeps the build-id, and the copy with more in it is the one to have. */
	if (build_cache_find(identity, &path) && stat(buffer_text(&path), &kept) == 0 &&
	    kept.st_size >= status.st_size)
		return NULL;
	buffer_clear(&path);
	if (!spell_path(identity, true, &path))
		return NULL;
	AUTO_FREE char *folder = strdup(buffer_text(&path));
	TRY_ALLOC(folder);
	TRY(shrink(dirname(folder), limit - status.st_size));
	return copy_file(fd, &status, buffer_text(&path));
}
