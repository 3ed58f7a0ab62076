#include "record/heap/sampler/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

/* A system call fails with one of this many negative numbers. */
#define ERROR_NUMBERS 4096UL

static int (*vdso_clock)(clockid_t, struct timespec *);

void system_use_vdso_clock(void *function)
{
	vdso_clock = (typeof(vdso_clock))function;
}

uint64_t system_time_ns(void)
{
	struct timespec now = { 0 };
	if (vdso_clock)
		vdso_clock(CLOCK_MONOTONIC, &now);
	else
		SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, (long)&now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void *system_map(size_t size)
{
	long addr = SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if ((unsigned long)addr >= -ERROR_NUMBERS)
		return NULL;
	SYSTEM_CALL(madvise, addr, size, MADV_NOHUGEPAGE);
	return (void *)addr;
}

size_t system_read_memory(uint32_t tid, uint64_t addr, size_t size, void *ret)
{
	struct iovec local = { ret, size }, remote = { (void *)addr, size };
	long copied = SYSTEM_CALL(process_vm_readv, tid, (long)&local, 1, (long)&remote, 1);
	return copied < 0 ? 0 : copied;
}

/*
 * The kernel reads a set of signals before it rejects what to do with it. Every sandbox allows it.
 */
bool system_can_read(uint64_t addr)
{
	return SYSTEM_CALL(rt_sigprocmask, -1, addr, 0, sizeof(uint64_t)) == -EINVAL;
}

const char *system_variable(const char *name)
{
	for (char **setting = environ; setting && *setting; setting++) {
		size_t length = 0;
		while (name[length] && name[length] == (*setting)[length])
			length++;
		if (!name[length] && (*setting)[length] == '=')
			return *setting + length + 1;
	}
	return NULL;
}

bool texts_equal(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

/*
 * The compiler calls these two for its own copies. Those of libc will not do, since a sanitizer
 * replaces them with ones that object to a copy of the whole stack.
 */
__asm__(".hidden memcpy, memset");

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	typedef uint8_t __attribute__((vector_size(32), aligned(1), may_alias)) piece;
	size_t done = 0;
	for (; size - done >= sizeof(piece); done += sizeof(piece))
		*(piece *)((uint8_t *)to + done) = *(const piece *)((const uint8_t *)from + done);
	for (; done < size; done++)
		((volatile uint8_t *)to)[done] = ((const uint8_t *)from)[done];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = byte;
	return to;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
