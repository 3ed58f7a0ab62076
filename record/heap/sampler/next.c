#include "record/heap/sampler/next.h"

#include <dlfcn.h>
#include <errno.h>

#include "record/heap/sampler/countdown.h"
#include "record/heap/sampler/symbols.h"

static const char *const names[NEXT_COUNT] = {
#define NEXT_NAME(name) #name,
	NEXT_FUNCTIONS(NEXT_NAME)
};

struct next_definitions next_definitions;
static const char *allocator_file;

void next_find_all(void)
{
	if (next_definitions.functions[NEXT_malloc])
		return;
	const char *file = symbols_find_next("malloc").file;
	allocator_file = file == symbols_find_next("__errno_location").file ? NULL : file;
	for (size_t i = 0; i < NEXT_COUNT; i++) {
		struct definition definition = symbols_find_next(names[i]);
		next_definitions.is_allocators[i] = allocator_file && definition.file == file;
		next_definitions.functions[i] = (any_function *)definition.address;
	}
	/* A program may use these if it finds them, and C23 allows them to be free. */
	for (size_t i = NEXT_free_sized; i <= NEXT_free_aligned_sized; i++) {
		if (!next_definitions.functions[i])
			next_definitions.functions[i] =
				(any_function *)symbols_find_first("free").address;
	}
}

const char *next_allocator_file(void)
{
	next_find_all();
	return allocator_file;
}

/* For a function that the program only hopes for, as for pvalloc on musl. */
static void *fail(UNUSED uintptr_t first, UNUSED uintptr_t second, UNUSED uintptr_t third)
{
	errno = ENOMEM;
	return NULL;
}

/* Every later library will call into this one too, so it must not be unloaded. */
static void keep_loaded(const char *file)
{
	void *(*open_library)(const char *, int) = symbols_find_next("dlopen").address;
	int errnum = errno;
	/* What the loader allocates for this is not the program's doing. */
	struct countdown before = countdown;
	countdown.bytes_left = UINT64_MAX;
	if (open_library)
		open_library(file, RTLD_LAZY | RTLD_NOLOAD);
	countdown = before;
	errno = errnum;
}

any_function *next_find(enum next_function function)
{
	next_find_all();
	if (next_definitions.functions[function])
		return next_definitions.functions[function];
	/* A C program has loaded a plug-in in C++. */
	struct definition definition = symbols_find_next(names[function]);
	if (!definition.address)
		return fail;
	next_definitions.functions[function] = (any_function *)definition.address;
	keep_loaded(definition.file);
	return (any_function *)definition.address;
}
