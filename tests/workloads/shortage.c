/*
 * A library to preload, which makes one allocation, one new descriptor or one read fail.
 *
 * A call is known by a hash of its stack, and by how often that stack has been seen before. Unlike
 * a running number, that stays the same when threads take turns differently.
 *
 *	SHORTAGE_LOG=FILE	gets "HASH OFFSET..." for each call, with its frames in the program
 *	SHORTAGE_AT="HASH N"	fails call number N with that hash, and logs only its stack instead
 *	SHORTAGE_LASTS=1	also fails every later call of that kind
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/base.h"

#define MAX_DEPTH 64
/* Address randomization leaves these bits of a return address alone. */
#define PAGE_OFFSET_BITS 0xfff
#define LOG_FD 900

static bool armed, lasts;
static unsigned long wanted_hash, wanted_number;
static uintptr_t program_start, program_size;
static atomic_ulong seen;
static atomic_int failed_errno;
static __thread bool busy __attribute__((tls_model("initial-exec")));

/* The program comes first, and its segments are in order. */
static int find_program(struct dl_phdr_info *program, UNUSED size_t size, UNUSED void *context)
{
	program_start = program->dlpi_addr;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		if (program->dlpi_phdr[i].p_type == PT_LOAD)
			program_size =
				program->dlpi_phdr[i].p_vaddr + program->dlpi_phdr[i].p_memsz;
	}
	return 1;
}

__attribute__((constructor)) static void arm(void)
{
	dl_iterate_phdr(find_program, NULL);
	/* The first backtrace loads a library. */
	backtrace((void *[1]){ NULL }, 1);
	int log = open(getenv("SHORTAGE_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
	dup3(log, LOG_FD, O_CLOEXEC);
	close(log);
	char *at = getenv("SHORTAGE_AT");
	if (at) {
		wanted_hash = strtoul(at, &at, 16);
		wanted_number = strtoul(at, NULL, 10);
	}
	lasts = getenv("SHORTAGE_LASTS");
	/* With more CPUs, chance would decide which thread takes a task, and so with what stack. */
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	/* The programs that pmrec starts are not under test. */
	unsetenv("LD_PRELOAD");
	armed = true;
}

static void log_call(unsigned long hash, void *const *stack, int depth)
{
	char line[sizeof("ffffffffffffffff\n") + MAX_DEPTH * sizeof(" ffffffff")];
	int size = sprintf(line, "%lx", hash);
	for (int i = 0; i < depth; i++) {
		uintptr_t offset = (uintptr_t)stack[i] - program_start;
		if (offset < program_size)
			size += sprintf(line + size, " %x", (unsigned int)offset);
	}
	line[size++] = '\n';
	if (write(LOG_FD, line, size) != size)
		abort();
}

static bool should_fail(int errnum)
{
	void *stack[MAX_DEPTH];
	int depth = backtrace(stack, MAX_DEPTH);
	unsigned long hash = errnum;
	for (int i = 0; i < depth; i++)
		hash = hash * 1000003 + ((uintptr_t)stack[i] & PAGE_OFFSET_BITS);
	if (!wanted_hash)
		log_call(hash, stack, depth);
	if (hash != wanted_hash || seen++ != wanted_number)
		return false;
	backtrace_symbols_fd(stack, depth, LOG_FD);
	failed_errno = errnum;
	return true;
}

static bool fails(int errnum)
{
	if (!armed || busy)
		return false;
	busy = true;
	int earlier = errno;
	bool failing = failed_errno ? lasts && failed_errno == errnum : should_fail(errnum);
	errno = failing ? errnum : earlier;
	busy = false;
	return failing;
}

/* dlsym() may allocate, so the allocator is reached by glibc's own names for it. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void *malloc(size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_memalign(alignment, size);
}

#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

#define MODE_ARGUMENT(flags)                                                           \
	({                                                                             \
		va_list rest;                                                          \
		va_start(rest, flags);                                                 \
		mode_t mode = (flags) & (O_CREAT | O_TMPFILE) ? va_arg(rest, int) : 0; \
		va_end(rest);                                                          \
		mode;                                                                  \
	})

int openat(int fd, const char *file, int oflag, ...)
{
	return fails(EMFILE) ? -1
			     : REAL(syscall)(SYS_openat, fd, file, oflag, MODE_ARGUMENT(oflag));
}

int open(const char *file, int oflag, ...)
{
	return openat(AT_FDCWD, file, oflag, MODE_ARGUMENT(oflag));
}

/* The names that _FILE_OFFSET_BITS=64, which meson sets, gives them. */
typeof(open) open64 __attribute__((alias("open"), nonnull(1)));
typeof(openat) openat64 __attribute__((alias("openat"), nonnull(2)));

FILE *fopen64(const char *filename, const char *modes)
{
	return fails(EMFILE) ? NULL : REAL(fopen64)(filename, modes);
}

DIR *opendir(const char *name)
{
	return fails(EMFILE) ? NULL : REAL(opendir)(name);
}

int mkostemp64(char *template, int flags)
{
	return fails(EMFILE) ? -1 : REAL(mkostemp64)(template, flags);
}

int pipe2(int pipedes[2], int flags)
{
	return fails(EMFILE) ? -1 : REAL(pipe2)(pipedes, flags);
}

int memfd_create(const char *name, unsigned int flags)
{
	return fails(EMFILE) ? -1 : REAL(memfd_create)(name, flags);
}

int eventfd(unsigned int count, int flags)
{
	return fails(EMFILE) ? -1 : REAL(eventfd)(count, flags);
}

int signalfd(int fd, const sigset_t *mask, int flags)
{
	return fails(EMFILE) ? -1 : REAL(signalfd)(fd, mask, flags);
}

int socketpair(int domain, int type, int protocol, int fds[2])
{
	return fails(EMFILE) ? -1 : REAL(socketpair)(domain, type, protocol, fds);
}

long syscall(long sysno, ...)
{
	long words[6];
	va_list rest;
	va_start(rest, sysno);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (sysno == SYS_perf_event_open && fails(EMFILE))
		return -1;
	return REAL(syscall)(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* Only a disk gives I/O errors: not a pipe, and not /proc or /sys, which take no blocks. */
static bool is_on_disk(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_blocks;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	return is_on_disk(fd) && fails(EIO) ? -1 : REAL(syscall)(SYS_read, fd, buf, nbytes);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
	return is_on_disk(fd) && fails(EIO) ? -1 : REAL(pread64)(fd, buf, nbytes, offset);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	return pread64(fd, buf, nbytes, offset);
}
