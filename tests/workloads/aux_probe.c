/*
 * aux_probe TYPE overflow|pause: traces itself with the lab's AUX PMU, without pmrec, and writes
 * the trace to stdout. "overflow" lets the buffer fill up three times. "pause" starts paused,
 * resumes at a page fault and pauses at a context switch. It fails if the trace grows when it
 * should not.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/perf_abi.h"
#include "tests/workloads/spin.h"

#define PAGE 4096UL

enum aux_action {
	NO_ACTION,
	START_PAUSED,
	PAUSE,
	RESUME,
};

struct tracer {
	int fd;
	volatile struct perf_event_mmap_page *page;
	const char *aux;
};

static void check(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static int open_event(uint32_t type, uint64_t config, enum aux_action action, int leader)
{
	struct perf_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = 1,
		.disabled = leader < 0,
		.aux_start_paused = action == START_PAUSED,
		.aux_pause = action == PAUSE,
		.aux_resume = action == RESUME,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
	check(fd >= 0, "perf_event_open");
	return fd;
}

static struct tracer tracer_open(uint32_t type, enum aux_action action, size_t aux_size)
{
	int fd = open_event(type, 0, action, -1);
	struct perf_event_mmap_page *page =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(page != MAP_FAILED, "mmap");
	page->aux_offset = 2 * PAGE;
	page->aux_size = aux_size;
	char *aux = mmap(NULL, aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 2 * PAGE);
	check(aux != MAP_FAILED, "mmap of the AUX area");
	return (struct tracer){ fd, page, aux };
}

static uint64_t drain(const struct tracer *tracer)
{
	uint64_t tail = tracer->page->aux_tail, head = tracer->page->aux_head;
	for (uint64_t position = tail; position < head; position++)
		putchar(tracer->aux[position % tracer->page->aux_size]);
	tracer->page->aux_tail = head;
	return head - tail;
}

static void overflow(uint32_t type)
{
	struct tracer tracer = tracer_open(type, NO_ACTION, PAGE);
	for (int round = 0; round < 3; round++) {
		/* Linux 6.12 leaves a truncated event stopped but active, and ENABLE ignores it. */
		ioctl(tracer.fd, PERF_EVENT_IOC_DISABLE, 0);
		ioctl(tracer.fd, PERF_EVENT_IOC_ENABLE, 0);
		while (tracer.page->aux_head - tracer.page->aux_tail < PAGE - 1)
			spin_ms(5);
		drain(&tracer);
		spin_ms(20);
		check(!drain(&tracer), "tracing went on after truncation");
	}
}

static uint64_t traced_while_spinning(const struct tracer *tracer)
{
	ioctl(tracer->fd, PERF_EVENT_IOC_ENABLE, 0);
	spin_ms(20);
	ioctl(tracer->fd, PERF_EVENT_IOC_DISABLE, 0);
	return drain(tracer);
}

/* Lets one kind of software event take its action once, with nothing else in the group. */
static void trigger(const struct tracer *tracer, uint64_t config, enum aux_action action)
{
	int fd = open_event(PERF_TYPE_SOFTWARE, config, action, tracer->fd);
	ioctl(tracer->fd, PERF_EVENT_IOC_ENABLE, 0);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	volatile char *fresh = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	check(fresh != MAP_FAILED, "mmap");
	*fresh = 1;
	usleep(20000);
	ioctl(tracer->fd, PERF_EVENT_IOC_DISABLE, 0);
	close(fd);
	drain(tracer);
}

static void pause_and_resume(uint32_t type)
{
	struct tracer tracer = tracer_open(type, START_PAUSED, 256 * PAGE);
	check(!traced_while_spinning(&tracer), "tracing did not start paused");
	trigger(&tracer, PERF_COUNT_SW_PAGE_FAULTS, RESUME);
	check(traced_while_spinning(&tracer) > 0, "tracing did not resume");
	trigger(&tracer, PERF_COUNT_SW_CONTEXT_SWITCHES, PAUSE);
	check(!traced_while_spinning(&tracer), "tracing did not pause");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint32_t type = (uint32_t)strtoul(argv[1], NULL, 10);
	if (!strcmp(argv[2], "overflow"))
		overflow(type);
	else
		pause_and_resume(type);
	return 0;
}
