/*
 * With -DLIBRARY, a library that spins and needs no relocation. Otherwise a program that runs it:
 *   unpacked deleted LIBRARY               loads it, and deletes its file at once
 *   unpacked mapped ARCHIVE START ENTRY    maps it from START in a file, and calls ENTRY in it
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#ifdef LIBRARY
void library_leaf(void);
void library_entry(void);

DISTINCT void library_leaf(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		;
}

DISTINCT void library_entry(void)
{
	library_leaf();
	__asm__ volatile("" ::: "memory");
}
#else
int main(int argc, char **argv)
{
	void (*entry)(void) = NULL;
	if (argc == 3) {
		void *library = dlopen(argv[2], RTLD_NOW);
		unlink(argv[2]);
		entry = library ? dlsym(library, "library_entry") : NULL;
	} else if (argc == 5) {
		int fd = open(argv[2], O_RDONLY);
		off_t start = strtol(argv[3], NULL, 0);
		char *base = mmap(NULL, lseek(fd, 0, SEEK_END) - start, PROT_READ | PROT_EXEC,
				  MAP_PRIVATE, fd, start);
		entry = base == MAP_FAILED ? NULL : (void *)(base + strtol(argv[4], NULL, 0));
	}
	for (uint64_t end_us = thread_time_us() + 300000; entry && thread_time_us() < end_us;)
		entry();
	return entry == NULL;
}
#endif
