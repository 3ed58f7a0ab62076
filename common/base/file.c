#include "common/base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FAULT_AROUND (64 * KIB)

struct error *file_open_regular(const char *path, int *ret)
{
	/* Opening a device can have effects, so look first; and again after, for a swap. */
	struct stat status;
	if (stat(path, &status) < 0)
		return error_from_errno("cannot open %s", path);
	if (S_ISREG(status.st_mode)) {
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0 || fstat(fd, &status) < 0)
			return error_from_errno("cannot open %s", path);
		if (S_ISREG(status.st_mode)) {
			*ret = take_fd(&fd);
			return NULL;
		}
	}
	return error_with_code(EINVAL, "%s is not a regular file", path);
}

struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *ret)
{
	for (size_t total = 0; total <= limit;) {
		size_t step = MIN(total + 4 * KIB, MIB);
		uint8_t *space = buffer_extend(ret, step);
		TRY_ALLOC(space);
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, space, step));
		ret->size -= step - (size_t)MAX(size, 0);
		if (size <= 0)
			return size ? error_from_errno("cannot read %s", name) : NULL;
		total += (size_t)size;
	}
	return error_with_code(EFBIG, "%s is larger than the limit of %zu bytes", name, limit);
}

struct error *file_read(const char *path, size_t limit, struct buffer *ret)
{
	AUTO_CLOSE int fd = -1;
	TRY(file_open_regular(path, &fd));
	return file_read_fd(fd, path, limit, ret);
}

struct error *file_read_text(const char *path, char **ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	TRY(file_read(path, MIB, &text));
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;
	TRY_ALLOC(*ret = buffer_take_text(&text));
	return NULL;
}

struct error *file_read_integer(const char *path, int64_t *ret)
{
	AUTO_FREE char *text = NULL;
	TRY(file_read_text(path, &text));
	char *end;
	errno = 0;
	int64_t value = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		return error_with_code(EINVAL, "%s does not hold an integer", path);
	*ret = value;
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct error *file_list(const char *path, struct arena *storage, string_vector *ret)
{
	DIR *folder = opendir(path);
	if (!folder)
		return error_from_errno("cannot list %s", path);
	bool fits = true;
	for (struct dirent *entry; fits && (errno = 0, entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		const char *name = arena_strdup(storage, entry->d_name);
		fits = name && vector_push(ret, name);
	}
	struct error *err = fits && errno ? error_from_errno("cannot list %s", path) : NULL;
	closedir(folder);
	TRY(err);
	TRY_ALLOC(fits);
	vector_sort(ret, compare_names);
	return NULL;
}

void file_mark_as_being_written(int fd)
{
	fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

bool file_is_being_written(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct flock lock = { .l_type = F_RDLCK };
	return !error_discard(file_open_regular(path, &fd)) && fcntl(fd, F_GETLK, &lock) == 0 &&
	       lock.l_type != F_UNLCK;
}

struct error *file_write(int fd, const char *name, struct span bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data + done, bytes.size - done));
		if (size < 0)
			return error_from_errno("cannot write %s", name);
		done += (size_t)size;
	}
	return NULL;
}

struct error *file_create_temporary(int *ret)
{
	const char *folder = getenv("TMPDIR") ?: P_tmpdir;
	AUTO_BUFFER struct buffer pattern = { 0 };
	buffer_printf(&pattern, "%s/pmrec-XXXXXX", folder);
	AUTO_FREE char *path = buffer_take_text(&pattern);
	TRY_ALLOC(path);
	*ret = mkostemp(path, O_CLOEXEC);
	if (*ret < 0)
		return error_advise(
			error_from_errno("cannot create a temporary file in %s", folder),
			"set TMPDIR to a folder that you can write");
	unlink(path);
	return NULL;
}

struct error *file_view_init(struct file_view *view, const char *path)
{
	*view = (struct file_view){ 0 };
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? error_from_errno("cannot open %s", path)
		      : file_view_init_fd(view, fd, path);
}

struct error *file_view_init_fd(struct file_view *view, int fd, const char *name)
{
	*view = (struct file_view){ 0 };
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_from_errno("cannot open %s", name);
	if (isatty(fd) || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return error_with_code(EINVAL, "%s is a terminal or a device, not a file", name);
	if (S_ISREG(status.st_mode) && status.st_size > 0) {
		void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
		if (data != MAP_FAILED) {
			*view = (struct file_view){ span_of(data, status.st_size), true };
			return NULL;
		}
	}
	AUTO_BUFFER struct buffer contents = { 0 };
	TRY(file_read_fd(fd, name, SIZE_MAX / 2, &contents));
	view->bytes = span_of(take_ptr(&contents.data), contents.size);
	return NULL;
}

void file_view_deinit(struct file_view *view)
{
	if (view->mapped)
		munmap((void *)view->bytes.data, view->bytes.size);
	else
		free((void *)view->bytes.data);
	*view = (struct file_view){ 0 };
}

void file_view_release(const struct file_view *view, struct span part)
{
	size_t start = (uintptr_t)part.data - (uintptr_t)view->bytes.data;
	if (!view->mapped || start >= view->bytes.size)
		return;
	/* Beyond both ends, since a fault maps the pages around it too. */
	size_t end = MIN(start + part.size + FAULT_AROUND, view->bytes.size);
	start -= MIN(start, start % FAULT_AROUND + FAULT_AROUND);
	madvise((void *)(view->bytes.data + start), end - start, MADV_DONTNEED);
}
