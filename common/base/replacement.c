#include "common/base/replacement.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/buffer.h"

static char *with_suffix(const char *path, const char *suffix)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s%s", path, suffix);
	return buffer_take_text(&text);
}

static struct error *cannot_keep(const char *path)
{
	return error_advise(error_from_errno("cannot keep the earlier %s as %s.old", path, path),
			    "move one of them away, or choose another place with -o");
}

static struct error *move_earlier_files(struct replacement *replacement,
					const struct output_file *file)
{
	struct stat status;
	if (lstat(file->path, &status) < 0)
		return NULL;
	AUTO_FREE char *old_path = with_suffix(file->path, ".old");
	AUTO_FREE char *oldest_origin = with_suffix(file->path, ".old");
	AUTO_FREE char *oldest_path = with_suffix(file->temporary_path, "~");
	TRY_ALLOC(old_path && oldest_origin && oldest_path);
	/* A folder of that name stays where it is, and makes the second rename fail. */
	if (lstat(old_path, &status) == 0 && !S_ISDIR(status.st_mode)) {
		if (rename(old_path, oldest_path) < 0)
			return cannot_keep(file->path);
		replacement->oldest_origin = take_ptr(&oldest_origin);
		replacement->oldest_path = take_ptr(&oldest_path);
	}
	if (rename(file->path, old_path) < 0)
		return errno == ENOENT ? NULL : cannot_keep(file->path);
	replacement->old_path = take_ptr(&old_path);
	return NULL;
}

struct error *replacement_begin(struct replacement *replacement, struct output_file *file)
{
	if (!file->temporary_path)
		return NULL;
	TRY_ALLOC(replacement->path = strdup(file->path));
	TRY(move_earlier_files(replacement, file));
	TRY(output_file_publish(file, false));
	replacement->published = true;
	return NULL;
}

static void forget(struct replacement *replacement)
{
	free(replacement->path);
	free(replacement->old_path);
	free(replacement->oldest_path);
	free(replacement->oldest_origin);
	*replacement = (struct replacement){ 0 };
}

void replacement_confirm(struct replacement *replacement)
{
	if (replacement->oldest_path)
		unlink(replacement->oldest_path);
	forget(replacement);
}

void replacement_undo(struct replacement *replacement)
{
	/* If the earlier file cannot go back, nothing may take its place as NAME.old. */
	bool old_is_free =
		!replacement->old_path || rename(replacement->old_path, replacement->path) == 0;
	if (replacement->published && !replacement->old_path)
		unlink(replacement->path);
	if (replacement->oldest_path && old_is_free)
		rename(replacement->oldest_path, replacement->oldest_origin);
	forget(replacement);
}
