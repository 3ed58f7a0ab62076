#include "record/inspector/sleeper.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/clock.h"
#include "format/sources/sleepers.h"
#include "record/python/memory.h"

/* As much as the kernel puts into a sample. */
#define SNAPSHOT_SIZE (64 * KIB)
/* The call's number, its six arguments, the stack pointer and the address. */
#define MAX_FIELDS 9
#define FIELDS_OUTSIDE_A_CALL 3

static int read_call(uint32_t tid, struct sleeper *ret)
{
	char path[64], text[256];
	snprintf(path, sizeof(path), "/proc/%u/task/%u/syscall", tid, tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size < 0)
		return errno;
	text[size] = '\0';
	uint64_t fields[MAX_FIELDS];
	size_t count = 0;
	for (char *next = text, *end; count < MAX_FIELDS; next = end, count++) {
		fields[count] = strtoull(next, &end, 0);
		if (end == next)
			break;
	}
	/* Of a thread that is not asleep, the file says "running". */
	if (count != MAX_FIELDS && count != FIELDS_OUTSIDE_A_CALL)
		return EAGAIN;
	ret->syscall = (int64_t)fields[0];
	ret->argument = fields[1];
	ret->stack_pointer = fields[count - 2];
	ret->address = fields[count - 1];
	return 0;
}

int sleeper_read(uint32_t tid, struct python_sleepers *python, struct buffer *out)
{
	struct sleeper sleeper = { .tid = tid, .start_ns = clock_now_ns(CLOCK_MONOTONIC) };
	int errnum = read_call(tid, &sleeper);
	if (errnum)
		return errnum;
	buffer_clear(out);
	uint8_t *record = buffer_extend(out, sizeof(sleeper) + SNAPSHOT_SIZE);
	if (!record)
		return ENOMEM;
	/* The copy ends early where the stack does. */
	size_t stack_end =
		sizeof(sleeper) + process_memory_copy(tid, sleeper.stack_pointer, SNAPSHOT_SIZE,
						      record + sizeof(sleeper));
	out->size = stack_end;
	if (python)
		python_sleepers_read(python, tid, sleeper.start_ns, out);
	if (out->failed)
		return ENOMEM;
	sleeper.python_size = out->size - stack_end;
	sleeper.end_ns = clock_now_ns(CLOCK_MONOTONIC);
	memcpy(out->data, &sleeper, sizeof(sleeper));
	return 0;
}
