#include "record/recorder/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/base/text.h"

#define LINE_LIMIT 256

static struct error *open_fifo(struct control_end *end, const char *path)
{
	if (mkfifo(path, 0600) == 0)
		TRY_ALLOC(end->made_path = strdup(path));
	struct stat status;
	if (lstat(path, &status) < 0)
		return error_from_errno("cannot make the FIFO %s", path);
	if (!S_ISFIFO(status.st_mode))
		return error_usage("%s is not a FIFO", path);
	/* With both ends open, there is no waiting for the other side, and no end of file. */
	end->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
	if (end->fd < 0)
		return error_from_errno("cannot open %s", path);
	if (fstat(end->fd, &status) < 0 || !S_ISFIFO(status.st_mode))
		return error_usage("%s is not a FIFO", path);
	return NULL;
}

static struct error *open_descriptor(struct control_end *end, const char *number)
{
	uint64_t fd;
	if (text_to_u64(number, &fd) && fd <= INT32_MAX)
		end->fd = fcntl((int)fd, F_DUPFD_CLOEXEC, 3);
	return end->fd < 0 ? error_usage("'%s' is not an open descriptor", number) : NULL;
}

struct error *control_init(struct control *control, const char *spec)
{
	*control = (struct control){ .commands.fd = -1, .replies.fd = -1, .initialized = true };
	if (!spec)
		return NULL;
	bool by_number = text_starts_with(spec, "fd:");
	bool has_prefix = by_number || text_starts_with(spec, "fifo:");
	AUTO_FREE char *names = strdup(has_prefix ? strchr(spec, ':') + 1 : spec);
	TRY_ALLOC(names);
	char *second = names;
	strsep(&second, ",");
	typeof(open_fifo) *open_end = by_number ? open_descriptor : open_fifo;
	TRY(error_wrap(open_end(&control->commands, names), "--control"));
	if (second && strcmp(names, second) == 0)
		return error_usage("--control: acknowledgements need a FIFO of their own");
	return second ? error_wrap(open_end(&control->replies, second), "--control") : NULL;
}

static void close_end(struct control_end *end)
{
	close_at(&end->fd);
	if (end->made_path)
		unlink(end->made_path);
	free(end->made_path);
}

void control_deinit(struct control *control)
{
	if (!control->initialized)
		return;
	close_end(&control->commands);
	close_end(&control->replies);
	buffer_deinit(&control->unread);
}

/* An inherited descriptor shares its flags with others, so it cannot be made non-blocking. */
static bool is_ready(int fd, short events)
{
	return fd >= 0 && poll(&(struct pollfd){ fd, events, 0 }, 1, 0) > 0;
}

/* The length of the first line with its end, reading more if need be, or 0. */
static size_t find_line(struct control *control)
{
	for (struct buffer *unread = &control->unread;;) {
		for (size_t i = 0; i < unread->size; i++) {
			if (unread->data[i] == '\n' || unread->data[i] == '\0' || i == LINE_LIMIT)
				return i + 1;
		}
		/* As for perf, what a write has brought is a command even without a line break. */
		if (unread->failed || !is_ready(control->commands.fd, POLLIN))
			return unread->size;
		char bytes[LINE_LIMIT];
		ssize_t size = read(control->commands.fd, bytes, sizeof(bytes));
		if (size > 0)
			buffer_put(unread, bytes, size);
		else if (size == 0 || errno != EAGAIN)
			close_at(&control->commands.fd);
	}
}

struct error *control_next(struct control *control, enum control_command *ret)
{
	static const char *const names[] = {
		"enable", "disable", "snapshot", "stop", "ping", NULL
	};
	int command = CONTROL_NOTHING;
	for (size_t length; command == CONTROL_NOTHING && (length = find_line(control));) {
		char line[LINE_LIMIT + 2] = "";
		memcpy(line, control->unread.data, length);
		buffer_consume(&control->unread, length);
		const char *word = text_trim(line);
		if (*word)
			TRY(text_choose(word, names, "control command", &command));
	}
	*ret = (enum control_command)command;
	return NULL;
}

void control_acknowledge(const struct control *control)
{
	if (is_ready(control->replies.fd, POLLOUT)) {
		UNUSED ssize_t written = write(control->replies.fd, "ack\n", 4);
	}
}
