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
static int find_program(struct dl_phdr_info *program, size_t size, void *unused)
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

void *calloc(size_t count, size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails(ENOMEM) ? NULL : __libc_realloc(old, size);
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

int openat(int folder, const char *path, int flags, ...)
{
	return fails(EMFILE) ? -1
			     : REAL(syscall)(SYS_openat, folder, path, flags, MODE_ARGUMENT(flags));
}

int open(const char *path, int flags, ...)
{
	return openat(AT_FDCWD, path, flags, MODE_ARGUMENT(flags));
}

/* The names that _FILE_OFFSET_BITS=64, which meson sets, gives them. */
typeof(open) open64 __attribute__((alias("open"), nonnull(1)));
typeof(openat) openat64 __attribute__((alias("openat"), nonnull(2)));

FILE *fopen64(const char *path, const char *mode)
{
	return fails(EMFILE) ? NULL : REAL(fopen64)(path, mode);
}

DIR *opendir(const char *path)
{
	return fails(EMFILE) ? NULL : REAL(opendir)(path);
}

int mkostemp64(char *pattern, int flags)
{
	return fails(EMFILE) ? -1 : REAL(mkostemp64)(pattern, flags);
}

int pipe2(int ends[2], int flags)
{
	return fails(EMFILE) ? -1 : REAL(pipe2)(ends, flags);
}

int memfd_create(const char *name, unsigned int flags)
{
	return fails(EMFILE) ? -1 : REAL(memfd_create)(name, flags);
}

int eventfd(unsigned int count, int flags)
{
	return fails(EMFILE) ? -1 : REAL(eventfd)(count, flags);
}

int signalfd(int fd, const sigset_t *signals, int flags)
{
	return fails(EMFILE) ? -1 : REAL(signalfd)(fd, signals, flags);
}

int socketpair(int domain, int type, int protocol, int ends[2])
{
	return fails(EMFILE) ? -1 : REAL(socketpair)(domain, type, protocol, ends);
}

long syscall(long number, ...)
{
	long words[6];
	va_list rest;
	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (number == SYS_perf_event_open && fails(EMFILE))
		return -1;
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* Only a disk gives I/O errors: not a pipe, and not /proc or /sys, which take no blocks. */
static bool is_on_disk(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_blocks;
}

ssize_t read(int fd, void *bytes, size_t size)
{
	return is_on_disk(fd) && fails(EIO) ? -1 : REAL(syscall)(SYS_read, fd, bytes, size);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	return is_on_disk(fd) && fails(EIO) ? -1 : REAL(pread64)(fd, bytes, size, offset);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
	return pread64(fd, bytes, size, offset);
}
