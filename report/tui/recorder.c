#include "report/tui/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "common/base/spawn.h"
#include "common/cli/message.h"

#define OWN_PROGRAM "/proc/self/exe"
#define READ_SIZE (1 * MIB)
#define MAX_MESSAGES_SIZE (8 * KIB)

/* Only the reading end does not block. */
static struct error *open_pipe(int *ret_reader, int *ret_writer)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno("cannot make a pipe");
	*ret_reader = ends[0];
	*ret_writer = ends[1];
	/* A larger pipe lets the recorder go on for longer while a refresh takes its time. */
	fcntl(ends[0], F_SETPIPE_SZ, READ_SIZE);
	return fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? error_from_errno("cannot set up a pipe")
						       : NULL;
}

struct error *child_recorder_init(struct child_recorder *recorder, const string_vector *arguments)
{
	static const char *const fixed[] = { "record", "-q", "-o", "-", "--flush-interval", "200" };
	*recorder = (struct child_recorder){ .trace_fd = -1, .messages_fd = -1 };
	/* Started through the link, it would be called "exe" in a profile of the whole machine. */
	AUTO_FREE char *program = realpath(OWN_PROGRAM, NULL);
	AUTO_VECTOR string_vector argv = { 0 };
	TRY_ALLOC(vector_push(&argv, program ?: OWN_PROGRAM));
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		TRY_ALLOC(vector_push(&argv, fixed[i]));
	vector_for_each(argument, arguments)
		TRY_ALLOC(vector_push(&argv, *argument));
	TRY_ALLOC(vector_push(&argv, NULL));

	AUTO_CLOSE int trace_writer = -1;
	AUTO_CLOSE int message_writer = -1;
	TRY(open_pipe(&recorder->trace_fd, &trace_writer));
	TRY(open_pipe(&recorder->messages_fd, &message_writer));
	return spawn_start(argv.items, (int[]){ -1, trace_writer, message_writer }, &recorder->pid);
}

void child_recorder_deinit(struct child_recorder *recorder)
{
	if (recorder->pid)
		kill(recorder->pid, SIGTERM);
	close_at(&recorder->trace_fd);
	close_at(&recorder->messages_fd);
	if (recorder->pid)
		spawn_wait(recorder->pid);
	buffer_deinit(&recorder->messages);
}

/* Appends what is there to read, and closes the pipe at its end. */
static struct error *read_pipe(int *fd, struct buffer *ret)
{
	if (*fd < 0)
		return NULL;
	uint8_t *room = buffer_extend(ret, READ_SIZE);
	TRY_ALLOC(room);
	ssize_t size = TEMP_FAILURE_RETRY(read(*fd, room, READ_SIZE));
	ret->size -= READ_SIZE - MAX(size, 0);
	if (size < 0 && errno != EAGAIN)
		return error_from_errno("cannot read from the recorder");
	if (size == 0)
		close_at(fd);
	return NULL;
}

struct error *child_recorder_read(struct child_recorder *recorder, struct buffer *ret)
{
	buffer_clear(ret);
	TRY(read_pipe(&recorder->trace_fd, ret));
	if (recorder->trace_fd < 0 && recorder->pid) {
		recorder->status = spawn_wait(recorder->pid);
		recorder->pid = 0;
	}
	TRY(read_pipe(&recorder->messages_fd, &recorder->messages));
	if (recorder->messages.size > MAX_MESSAGES_SIZE)
		buffer_consume(&recorder->messages, recorder->messages.size - MAX_MESSAGES_SIZE);
	return NULL;
}

bool child_recorder_failed(const struct child_recorder *recorder)
{
	return recorder->status >= EXIT_OWN_FAILURE && recorder->status <= EXIT_NOT_FOUND;
}
