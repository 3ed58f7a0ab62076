#include "common/binary/elf/locator_options.h"

#include <sys/stat.h>

const struct option_spec locator_option_specs[] = {
	{ 0, "symfs", "DIR", "look for the recorded machine's files under DIR",
	  OPTION_AT(TEXT, struct locator_options, symfs) },
	{ 0, "debug-dir", "DIR", "look for debug files and unstripped binaries in DIR",
	  OPTION_AT(LIST, struct locator_options, debug_dirs) },
	{ 0, "debuginfod", NULL, "fetch missing files from the servers in DEBUGINFOD_URLS",
	  OPTION_AT(FLAG, struct locator_options, debuginfod) },
	{ 0, "source-map", "OLD=NEW", "find files that were compiled under OLD under NEW",
	  OPTION_AT(LIST, struct locator_options, source_maps) },
	{ 0, "kallsyms", "FILE", "name the kernel's functions in a perf.data file from FILE",
	  OPTION_AT(TEXT, struct locator_options, kallsyms) },
	{ 0 },
};

void locator_options_deinit(struct locator_options *options)
{
	vector_deinit(&options->debug_dirs);
	vector_deinit(&options->source_maps);
}

static struct error *check_folder(const char *option, const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_from_errno("%s %s", option, path);
	return S_ISDIR(status.st_mode) ? NULL : error_new("%s %s: not a folder", option, path);
}

struct error *locator_options_check(const struct locator_options *options)
{
	if (options->symfs)
		TRY(check_folder("--symfs", options->symfs));
	vector_for_each(folder, &options->debug_dirs)
		TRY(check_folder("--debug-dir", *folder));
	vector_for_each(map, &options->source_maps) {
		if (!strchr(*map, '='))
			return error_usage("--source-map takes OLD=NEW, not '%s'", *map);
	}
	return NULL;
}
