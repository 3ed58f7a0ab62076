/*
 * jit map|late-map|reused-map|dump|late-dump|described-dump|none: a tiny JIT compiler. It runs
 * code called "jit first" and then "jit second". A late file is written at exit. A described dump
 * also has lines and unwind tables. Prints its pid.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define REGION_ADDRESS ((void *)0x40000000)
#define REGION_SIZE 65536

/* Sets up a frame, and counts its argument down to 0. */
#if defined(__x86_64__)
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3 };
#else
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0x71000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

static FILE *open_dump(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return NULL;
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

static void write_load_record(FILE *dump, const void *place, const char *name)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof(code);
	uint64_t record[7] = { size << 32,	 now.tv_sec * UINT64_C(1000000000) + now.tv_nsec,
			       getpid(),	 (uintptr_t)place,
			       (uintptr_t)place, sizeof(code) };
	fwrite(record, sizeof(record), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

static void write_record(FILE *dump, uint64_t type, const void *body, size_t size)
{
	uint64_t head[2] = { type | (sizeof(head) + size) << 32 };
	fwrite(head, sizeof(head), 1, dump);
	fwrite(body, size, 1, dump);
}

/* All of the code is one line. The unwind table is right only in its loop. */
static void describe(FILE *dump, const void *place, uint32_t line)
{
	struct {
		uint64_t code_addr, count, line_addr;
		uint32_t line, column;
		char file[8];
	} lines = { (uintptr_t)place, 1, (uintptr_t)place, line, 0, "jit.src" };
	write_record(dump, 2, &lines, sizeof(lines));

#if defined(__x86_64__)
	enum {
		RETURN = 16,
		SP = 7,
		FP = 6
	};
#else
	enum {
		RETURN = 30,
		SP = 31,
		FP = 29
	};
#endif
	struct {
		uint64_t size, index_size, mapped_size;
		uint32_t common_size, common_id;
		uint8_t common[16];
		uint32_t own_size, distance_to_common;
		int32_t start, length;
		uint8_t own[8];
	} table = { 48,
		    0,
		    0,
		    20,
		    0,
		    /* Addresses are relative, and the frame is two words: the frame pointer, and
		       the return address. */
		    { 1, 'z', 'R', 0, 1, 0x78, RETURN, 1, 0x1b, 0x0c, SP, 16, 0x80 | RETURN, 1,
		      0x80 | FP, 2 },
		    20,
		    28,
		    -(int)((sizeof(code) + 7) / 8 * 8 + 32),
		    sizeof(code),
		    { 0 } };
	write_record(dump, 4, &table, sizeof(table));
}

static DISTINCT void run_compiled(void (*compiled)(int))
{
	for (uint64_t end_us = thread_time_us() + 100000; thread_time_us() < end_us;)
		compiled(400000);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "none";
	bool dumps = strstr(mode, "dump");
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *file = dumps ? open_dump() : fopen(strstr(mode, "map") ? path : "/dev/null", "w");
	char *region =
		mmap(REGION_ADDRESS, REGION_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!file || region == MAP_FAILED)
		return 1;
	printf("%d\n", getpid());

	const char *names[] = { "jit first", "jit second" };
	for (int i = 0; i < 2; i++) {
		/* A map has no times, so only a jitdump can tell of an address that is reused. */
		char *place = region + (dumps || strstr(mode, "reused") ? 0 : 64 * i);
		mprotect(region, REGION_SIZE, PROT_READ | PROT_WRITE);
		memcpy(place, code, sizeof(code));
		__builtin___clear_cache(place, place + sizeof(code));
		mprotect(region, REGION_SIZE, PROT_READ | PROT_EXEC);
		if (strstr(mode, "described"))
			describe(file, place, i + 1);
		if (dumps)
			write_load_record(file, place, names[i]);
		else
			fprintf(file, "%lx %zx %s\n", (unsigned long)place, sizeof(code), names[i]);
		if (!strstr(mode, "late"))
			fflush(file);
		run_compiled((void (*)(int))place);
	}
	return fclose(file) != 0;
}
