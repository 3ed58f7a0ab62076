/*
 * pmu_probe CONFIG PERIOD PRECISE: measures 100 million of its own instructions with a raw event,
 * and prints JSON. It shares no code with pmrec, so it tells a fault of the lab from one of pmrec.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/cycle_loop.h"

#define RING_PAGES 64

/* Nothing is consumed, so the records never wrap. */
static void print_samples(const struct perf_event_mmap_page *page)
{
	const char *data = (const char *)page + page->data_offset;
	unsigned int samples = 0, exact = 0;
	for (uint64_t offset = 0; offset < page->data_head;) {
		const struct perf_event_header *header = (const void *)(data + offset);
		if (header->type == PERF_RECORD_SAMPLE) {
			samples++;
			exact += !!(header->misc & PERF_RECORD_MISC_EXACT_IP);
		}
		offset += header->size;
	}
	printf("\"samples\": %u, \"exact\": %u", samples, exact);
}

static int measure(int fd)
{
	size_t size = (1 + RING_PAGES) * (size_t)getpagesize();
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -1;
	execute_instructions(100000000);
	unsigned long long values[2];
	if (ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) || read(fd, values, sizeof(values)) < 0)
		return -1;
	printf("{\"count\": %llu, \"running_ns\": %llu, ", values[0], values[1]);
	print_samples(ring);
	puts("}");
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_RAW,
		.config = strtoull(argv[1], NULL, 0),
		.sample_period = strtoull(argv[2], NULL, 0),
		.precise_ip = strtoull(argv[3], NULL, 0) & 3,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0 || measure(fd))
		printf("{\"errno\": %d}\n", errno);
	return 0;
}
