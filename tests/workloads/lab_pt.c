/*
 * lab_pt PROGRAM STEP...: in the lab's x86-64 guest, stands in for a static program under Intel PT.
 * It maps the program where that was linked. A step is "rare", which calls the function of that
 * name in a new thread, or else a file with a made stream, which it hands to the AUX PMU.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define LINK_ADDRESS 0x400000
#define TSC_HEADER 0x19
/* A made stream has this CBR packet after each TSC packet. */
#define AFTER_TSC "\x02\x03\x0a"
#define TSC_BYTES 7
/* Longer than any stream lasts, and than the recorder takes to notice a call. */
#define PAUSE_US 300000

static uint8_t *map(const char *path, uintptr_t address, int protection, size_t *size)
{
	int fd = open(path, O_RDONLY);
	*size = lseek(fd, 0, SEEK_END);
	void *bytes = mmap((void *)address, *size, protection, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED || (address && bytes != (void *)address))
		err(1, "%s", path);
	return bytes;
}

/* The stream's timestamps are made to count from now. */
static void deliver(const char *path)
{
	size_t size;
	uint8_t *stream = map(path, 0, PROT_READ | PROT_WRITE, &size);
	uint64_t now = __builtin_ia32_rdtsc(), last = now;
	for (uint8_t *at = stream + 1; at + TSC_BYTES + sizeof(AFTER_TSC) <= stream + size; at++) {
		uint64_t tsc = 0;
		if (at[-1] != TSC_HEADER ||
		    memcmp(at + TSC_BYTES, AFTER_TSC, sizeof(AFTER_TSC)) != 0)
			continue;
		memcpy(&tsc, at, TSC_BYTES);
		last = tsc += now;
		memcpy(at, &tsc, TSC_BYTES);
	}
	if (write(open("/proc/lab_aux", O_WRONLY), stream, size) != (ssize_t)size)
		err(1, "/proc/lab_aux");
	while (__builtin_ia32_rdtsc() < last)
		continue;
}

static DISTINCT void *rare(void *unused)
{
	usleep(PAUSE_US);
	return unused;
}

int main(int argc, char **argv)
{
	size_t size;
	map(argv[1], LINK_ADDRESS, PROT_READ | PROT_EXEC, &size);
	for (int i = 2; i < argc; i++) {
		pthread_t thread;
		if (strcmp(argv[i], "rare") != 0)
			deliver(argv[i]);
		else if (pthread_create(&thread, NULL, rare, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return usleep(PAUSE_US);
}
