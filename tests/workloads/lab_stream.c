/*
 * lab_stream PROGRAM STREAM: in the lab's x86-64 guest, maps a static program of any architecture
 * where it would run, and has the AUX PMU deliver a hardware trace that was made of it.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PROGRAM_BASE ((void *)0x400000)

static size_t map_file(const char *path, void **address, int protection)
{
	int fd = open(path, O_RDONLY);
	off_t size = lseek(fd, 0, SEEK_END);
	*address =
		mmap(*address, size, protection, MAP_PRIVATE | (*address ? MAP_FIXED : 0), fd, 0);
	if (*address == MAP_FAILED)
		err(1, "%s", path);
	return size;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: lab_stream PROGRAM STREAM");
	void *program = PROGRAM_BASE, *stream = NULL;
	map_file(argv[1], &program, PROT_READ | PROT_EXEC);
	size_t size = map_file(argv[2], &stream, PROT_READ);
	return write(open("/proc/lab_aux", O_WRONLY), stream, size) != (ssize_t)size;
}
