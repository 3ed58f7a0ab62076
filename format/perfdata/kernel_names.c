#include "format/perfdata/kernel_names.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>

#include "common/base/file.h"
#include "format/perfdata/layout.h"

#define MAX_LIST_SIZE (256 * MIB)

/* The address of a symbol in a list, or 0. The usual references are among the first lines. */
static struct error *find_address(const char *path, const char *name, uint64_t *ret)
{
	*ret = 0;
	int fd;
	if (!TRY_OPTIONAL(file_open_regular(path, &fd)))
		return NULL;
	FILE *list = fdopen(fd, "r");
	if (!list) {
		close(fd);
		return error_no_memory();
	}
	char line[1024];
	while (fgets(line, sizeof(line), list)) {
		line[strcspn(line, "\n")] = '\0';
		const char *last_word = strrchr(line, ' ');
		if (last_word && strcmp(last_word + 1, name) == 0) {
			*ret = strtoull(line, NULL, 16);
			break;
		}
	}
	struct error *err = ferror(list) ? error_if_errno_is_shortage(path) : NULL;
	fclose(list);
	return err;
}

/* For the same build loaded at another address. Its modules will have been elsewhere too. */
static struct error *load_moved(const char *path, uint64_t shift, struct kallsyms **ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	TRY(file_read(path, MAX_LIST_SIZE, &text));
	AUTO_FREE char *lines = buffer_take_text(&text);
	TRY_ALLOC(lines);
	char *rest = lines;
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *end;
		uint64_t address = strtoull(line, &end, 16);
		if (address >> 31 && !strchr(end, '['))
			buffer_printf(&text, "%016" PRIx64 "%s\n", address + shift, end);
	}
	TRY(buffer_check(&text));
	return kallsyms_parse(buffer_span(&text), ret);
}

static struct error *load_given(const struct recorded_kernel *kernel, const char *path,
				struct kallsyms **ret)
{
	AUTO_CLOSE int fd = -1;
	TRY(file_open_regular(path, &fd));
	uint64_t address = 0;
	if (kernel->reference_addr)
		TRY(find_address(path, kernel->reference, &address));
	if (address != kernel->reference_addr)
		return error_new("%s is not from the recorded kernel: %s was at %#" PRIx64
				 ", not %#" PRIx64 "\ncopy /proc/kallsyms as root, before a reboot",
				 path, kernel->reference, kernel->reference_addr, address);
	return kallsyms_open(path, ret);
}

static struct error *load_cached(const struct recorded_kernel *kernel, struct kallsyms **ret)
{
	char cache[PATH_MAX];
	if (kernel->build_id.kind == IDENTITY_NONE || !perf_cache_folder(cache))
		return NULL;
	char path[PATH_MAX + sizeof(struct identity_text) +
		  sizeof("/" PERFDATA_KERNEL_NAME "//kallsyms")];
	snprintf(path, sizeof(path), "%s/" PERFDATA_KERNEL_NAME "/%s/kallsyms", cache,
		 identity_text(&kernel->build_id).text);
	uint64_t address;
	TRY(find_address(path, kernel->reference, &address));
	if (!address)
		return NULL;
	if (address != kernel->reference_addr)
		return load_moved(path, kernel->reference_addr - address, ret);
	return kallsyms_open(path, ret);
}

static struct error *is_running_build(const struct recorded_kernel *kernel, bool *ret)
{
	struct identity running;
	TRY(running_kernel_identity(&running));
	/* perf leaves build-ids out of a pipe and a compressed file. */
	struct utsname names;
	*ret = kernel->build_id.kind != IDENTITY_NONE
		       ? identity_equal(&kernel->build_id, &running)
		       : uname(&names) == 0 && strcmp(names.nodename, kernel->host) == 0 &&
				 strcmp(names.release, kernel->release) == 0;
	return NULL;
}

static struct error *load_running(const struct recorded_kernel *kernel, struct kallsyms **ret)
{
	bool is_running;
	uint64_t address = 0;
	TRY(is_running_build(kernel, &is_running));
	if (is_running)
		TRY(find_address(KALLSYMS_PATH, kernel->reference, &address));
	return address == kernel->reference_addr ? kallsyms_open(KALLSYMS_PATH, ret) : NULL;
}

struct error *recorded_kernel_vdso(const struct recorded_kernel *kernel, struct identity *ret)
{
	*ret = (struct identity){ 0 };
	bool is_running;
	TRY(is_running_build(kernel, &is_running));
	AUTO_DESTROY(binary) struct binary *vdso = NULL;
	if (is_running && TRY_OPTIONAL(binary_open_own_vdso(&vdso)))
		*ret = vdso->identity;
	return NULL;
}

struct error *kernel_names_find(const struct recorded_kernel *kernel, const char *given,
				struct kallsyms **ret)
{
	*ret = NULL;
	if (given)
		return load_given(kernel, given, ret);
	if (!kernel->reference_addr)
		return NULL;
	TRY(error_only_shortage(load_cached(kernel, ret)));
	return *ret ? NULL : load_running(kernel, ret);
}
