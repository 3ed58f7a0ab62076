/*
 * remapping plugins LIBRARY...: runs each library in turn at one address, the last in a child.
 * remapping moved: moves its own code onto anonymous memory, as is done for huge pages.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

static int run_plugins(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*run)(void) = library ? (void (*)(void))dlsym(library, "plugin_run") : NULL;
		if (!run)
			return 1;
		printf("%p\n", (void *)run);
		if (paths[1]) {
			run();
		} else if (fork() == 0) {
			run();
			_exit(0);
		}
		dlclose(library);
	}
	return wait(NULL) < 0;
}

static DISTINCT __attribute__((aligned(65536))) void moved_code(void)
{
	spin_ms(60);
}

/* Keeps the code that does the moving off the page that is moved. */
static DISTINCT __attribute__((aligned(65536))) int move_and_run(void)
{
	size_t size = sysconf(_SC_PAGESIZE);
	static char copy[65536];
	void *page = (void *)moved_code;
	memcpy(copy, page, size);
	if (mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != page)
		return 1;
	memcpy(page, copy, size);
	__builtin___clear_cache(page, (char *)page + size);
	if (mprotect(page, size, PROT_READ | PROT_EXEC) != 0)
		return 1;
	moved_code();
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[1], "plugins") == 0)
		return run_plugins(argv + 2);
	return argc == 2 ? move_and_run() : 2;
}
