#include "common/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/text.h"

static bool read_sudo_id(const char *variable, uint64_t *ret)
{
	return geteuid() == 0 && text_to_u64(getenv(variable) ?: "", ret);
}

static void give_to_sudo_user(int fd)
{
	uint64_t uid, gid;
	if (!read_sudo_id("SUDO_UID", &uid) || !read_sudo_id("SUDO_GID", &gid))
		return;
	/* Some file systems have no owners; the file is good all the same. */
	UNUSED int result = fchown(fd, (uid_t)uid, (gid_t)gid);
}

/* The system's own names for open descriptors, which are links that no user can plant. */
static bool names_descriptor(const char *path)
{
	uint64_t number;
	return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	       (text_starts_with(path, "/dev/fd/") && text_to_u64(path + 8, &number)) ||
	       (text_starts_with(path, "/proc/self/fd/") && text_to_u64(path + 14, &number));
}

/* Whoever planted it could read the output, or make pmrec wait for ever. */
static bool is_foreign_fifo(const struct stat *status)
{
	uint64_t sudo_uid;
	return S_ISFIFO(status->st_mode) && status->st_uid != 0 && status->st_uid != geteuid() &&
	       !(read_sudo_id("SUDO_UID", &sudo_uid) && status->st_uid == sudo_uid);
}

static bool is_stream(const struct stat *status)
{
	return (S_ISFIFO(status->st_mode) && !is_foreign_fifo(status)) || S_ISCHR(status->st_mode);
}

static int open_output(struct output_file *file, const char *path)
{
	if (strcmp(path, "-") == 0)
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	if (names_descriptor(path))
		return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	bool exists = lstat(path, &status) == 0;
	if (exists && is_stream(&status)) {
		AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
		if (fd < 0 || (fstat(fd, &status) == 0 && is_stream(&status)))
			return take_fd(&fd);
	}
	if (exists && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
		return -1;
	}
	char *temporary_path;
	if (asprintf(&temporary_path, "%s.XXXXXX" OUTPUT_TEMPORARY_SUFFIX, path) < 0)
		return -1;
	int fd = mkostemps(temporary_path, strlen(OUTPUT_TEMPORARY_SUFFIX), O_CLOEXEC);
	if (fd < 0) {
		free(temporary_path);
		return -1;
	}
	file->temporary_path = temporary_path;
	give_to_sudo_user(fd);
	return fd;
}

struct error *output_file_init(struct output_file *file, const char *path)
{
	*file = (struct output_file){ .fd = -1 };
	if (!*path)
		return error_usage("the output's name is empty");
	struct stat status;
	if (lstat(path, &status) == 0 && is_foreign_fifo(&status))
		return error_new("%s is a FIFO of another user\n"
				 "remove it, or choose another place with -o",
				 path);
	AUTO_FREE char *copy = strdup(path);
	TRY_ALLOC(copy);
	file->fd = open_output(file, path);
	if (file->fd < 0)
		return error_advise(error_from_errno("cannot create %s", path),
				    "choose another place with -o");
	file->path = take_ptr(&copy);
	return NULL;
}

void output_file_deinit(struct output_file *file)
{
	if (!file->path)
		return;
	if (file->stream)
		fclose(file->stream);
	else
		close(file->fd);
	if (file->temporary_path)
		unlink(file->temporary_path);
	free(file->temporary_path);
	free(file->path);
	*file = (struct output_file){ .fd = -1 };
}

struct error *output_file_stream(struct output_file *file, FILE **ret)
{
	if (!file->stream && !(file->stream = fdopen(file->fd, "w")))
		return error_from_errno("cannot write %s", file->path);
	*ret = file->stream;
	return NULL;
}

struct error *output_file_publish(struct output_file *file, bool keep_old)
{
	if (file->stream && (fflush(file->stream) != 0 || ferror(file->stream)))
		return error_from_errno("cannot write %s", file->path);
	if (!file->temporary_path)
		return NULL;
	if (keep_old) {
		AUTO_BUFFER struct buffer old_path = { 0 };
		buffer_printf(&old_path, "%s.old", file->path);
		TRY(buffer_check(&old_path));
		if (rename(file->path, buffer_text(&old_path)) < 0 && errno != ENOENT)
			return error_from_errno("cannot keep the earlier %s as %s.old", file->path,
						file->path);
	}
	if (rename(file->temporary_path, file->path) < 0)
		return error_from_errno("cannot create %s", file->path);
	free(take_ptr(&file->temporary_path));
	return NULL;
}
