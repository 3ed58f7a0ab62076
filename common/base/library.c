#include "common/base/library.h"

#include <dlfcn.h>
#include <errno.h>

struct error *library_load(const char *file, const char *package,
			   const struct library_function *functions)
{
	errno = 0;
	void *library = dlopen(file, RTLD_LAZY);
	if (!library) {
		/* It is dlerror() that sets errno. */
		const char *reason = dlerror();
		TRY(error_if_errno_is_shortage(file));
		return error_with_code(errno, "cannot load %s\ninstall the package %s",
				       reason ?: file, package);
	}
	for (; functions->name; functions++) {
		void *function = dlsym(library, functions->name);
		if (!function)
			return error_new("%s lacks %s\ninstall a newer %s", file, functions->name,
					 package);
		memcpy(functions->pointer, &function, sizeof(function));
	}
	return NULL;
}
