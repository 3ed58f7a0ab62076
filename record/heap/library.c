#include "record/heap/library.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <xxhash.h>

#include "common/base/cache_folder.h"
#include "common/base/file.h"
#include "config.h"

#define READABLE_BY_ALL 0755

static const uint8_t library[] = {
#if HAVE_HEAP_SAMPLER
#include "sampler.inc"
#else
	0
#endif
};

static struct error *write_file(const char *path)
{
	AUTO_BUFFER struct buffer present = { 0 };
	if (TRY_OPTIONAL(file_read(path, sizeof(library), &present)) &&
	    span_equal(buffer_span(&present), span_of(library, sizeof(library))))
		return NULL;
	AUTO_FREE char *temporary = NULL;
	TRY_ALLOC(asprintf(&temporary, "%s.XXXXXX", path) >= 0);
	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return error_from_errno("cannot create %s", path);
	struct error *err = file_write(fd, path, span_of(library, sizeof(library)));
	if (!err && (fchmod(fd, READABLE_BY_ALL) < 0 || rename(temporary, path) < 0))
		err = error_from_errno("cannot create %s", path);
	if (err)
		unlink(temporary);
	return err;
}

/* `path` holds the folder's. */
static struct error *install_in(struct buffer *path)
{
	const char *folder = buffer_text(path);
	struct statvfs system;
	if (statvfs(folder, &system) == 0 && system.f_flag & ST_NOEXEC)
		return error_new("%s is on a file system that is mounted noexec", folder);
	if (strpbrk(folder, " :$"))
		return error_new("LD_PRELOAD cannot name a file in %s", folder);
	buffer_printf(path, "/libpmrec-heap-%016" PRIx64 ".so", XXH64(library, sizeof(library), 0));
	return buffer_check(path) ?: write_file(buffer_text(path));
}

static bool make_public_folder(const char *path)
{
	if (mkdir(path, READABLE_BY_ALL) == 0)
		chmod(path, READABLE_BY_ALL);
	return folder_is_own(path);
}

enum place {
	/* Root's programs may change their user, who must still be able to read the file. */
	PLACE_SYSTEM_CACHE,
	PLACE_USER_CACHE,
	PLACE_TEMPORARY,
	PLACE_COUNT,
};

static bool find_folder(enum place place, struct buffer *path)
{
	if (place == PLACE_USER_CACHE)
		return cache_folder_find(NULL, true, path);
	if (place == PLACE_SYSTEM_CACHE && geteuid() != 0)
		return false;
	if (place == PLACE_SYSTEM_CACHE)
		buffer_put_text(path, "/var/cache/pmrec");
	else
		buffer_printf(path, "/tmp/pmrec-%u", geteuid());
	return make_public_folder(buffer_text(path));
}

struct error *heap_library_install(struct buffer *path)
{
	if (!HAVE_HEAP_SAMPLER)
		return error_new("--heap works only on x86-64 and arm64");
	AUTO_DESTROY(error) struct error *err = error_new("there is no folder for it");
	for (enum place place = 0; place < PLACE_COUNT; place++) {
		AUTO_BUFFER struct buffer candidate = { 0 };
		if (!find_folder(place, &candidate))
			continue;
		error_destroy(err);
		err = install_in(&candidate);
		if (!err) {
			buffer_put_span(path, buffer_span(&candidate));
			return NULL;
		}
	}
	return error_advise(error_wrap(take_ptr(&err), "cannot write out the heap sampler"),
			    "set XDG_CACHE_HOME to a folder of your own in which programs can run");
}
