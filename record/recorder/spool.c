#include "record/recorder/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "record/recorder/output_name.h"

#define LIVE_NAME "trace.pmr"
/* What follows that name and a dot: a time, or the random letters of a temporary file. */
#define STAMP_LENGTH 16
#define TEMPORARY_LENGTH 6

static struct error *queue(struct spool *spool, const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return errno == ENOENT ? NULL : error_from_errno("cannot read %s", path);
	struct waiting_trace trace = { NULL, status.st_size, timespec_ns(status.st_mtim) };
	TRY_ALLOC(vector_reserve(&spool->traces, spool->traces.count + 1) &&
		  (trace.path = strdup(path)));
	spool->traces.items[spool->traces.count++] = trace;
	spool->size += trace.size;
	return NULL;
}

struct error *spool_add(struct spool *spool, const char *path)
{
	if (strcmp(path, spool->live_path) != 0)
		return queue(spool, path);
	AUTO_FREE char *stamped = NULL;
	TRY(output_name_stamp(path, &spool->last_stamp, &stamped));
	if (rename(path, stamped) < 0)
		return errno == ENOENT ? NULL : error_from_errno("cannot create %s", stamped);
	return queue(spool, stamped);
}

static int compare_ages(const void *left, const void *right)
{
	const struct waiting_trace *a = left, *b = right;
	return COMPARE(a->finished_ns, b->finished_ns) ?: strcmp(a->path, b->path);
}

/* A temporary file is a trace that had not yet got its name, and has no samples. */
static struct error *queue_leftovers(struct spool *spool)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(file_list(spool->folder, &storage, &names));
	vector_for_each(name, &names) {
		if (!text_starts_with(*name, LIVE_NAME "."))
			continue;
		const char *suffix = *name + strlen(LIVE_NAME ".");
		const char *path = arena_printf(&storage, "%s/%s", spool->folder, *name);
		TRY_ALLOC(path);
		if (strlen(suffix) == TEMPORARY_LENGTH)
			unlink(path);
		else if (strlen(suffix) == STAMP_LENGTH)
			TRY(queue(spool, path));
	}
	vector_sort(&spool->traces, compare_ages);
	return spool_add(spool, spool->live_path);
}

struct error *spool_init(struct spool *spool, const char *folder)
{
	*spool = (struct spool){ .fd = -1 };
	TRY_ALLOC(spool->folder = strdup(folder));
	AUTO_BUFFER struct buffer path = { 0 };
	buffer_printf(&path, "%s/" LIVE_NAME, folder);
	TRY_ALLOC(spool->live_path = buffer_take_text(&path));
	if (mkdir(folder, S_IRWXU) == 0 || errno == EEXIST)
		spool->fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	if (spool->fd < 0 || fstat(spool->fd, &status) < 0)
		return error_advise(error_from_errno("cannot create %s", folder),
				    "choose another place with -o");
	/* Whoever owns it could have any file sent to the store. */
	if (status.st_uid != geteuid())
		return error_new("%s belongs to another user\nchoose another place with -o",
				 folder);
	if (flock(spool->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_new("another pmrec records into %s\nchoose another place with -o",
				 folder);
	return queue_leftovers(spool);
}

void spool_deinit(struct spool *spool)
{
	if (!spool->folder)
		return;
	vector_for_each(trace, &spool->traces)
		free(trace->path);
	vector_deinit(&spool->traces);
	close_at(&spool->fd);
	free(spool->live_path);
	free(spool->folder);
}

struct error *spool_remove(struct spool *spool, size_t index)
{
	struct waiting_trace *trace = &spool->traces.items[index];
	AUTO_FREE char *path = trace->path;
	spool->size -= trace->size;
	memmove(trace, trace + 1, (--spool->traces.count - index) * sizeof(*trace));
	return unlink(path) == 0 || errno == ENOENT ? NULL
						    : error_from_errno("cannot remove %s", path);
}
