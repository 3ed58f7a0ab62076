#include "format/perfdata/kernel_names.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>

#include "common/base/file.h"
#include "format/perfdata/layout.h"

#define MAX_LIST_SIZE (256 * MIB)

/* The address of a symbol in a list, or 0. The usual references are among the first lines. */
static uint64_t listed_address(const char *path, const char *name)
{
	int fd;
	if (error_discard(file_open_regular(path, &fd)))
		return 0;
	FILE *list = fdopen(fd, "r");
	if (!list) {
		close(fd);
		return 0;
	}
	uint64_t address = 0;
	char line[1024];
	while (fgets(line, sizeof(line), list)) {
		line[strcspn(line, "\n")] = '\0';
		const char *last_word = strrchr(line, ' ');
		if (last_word && strcmp(last_word + 1, name) == 0) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	fclose(list);
	return address;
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
	uint64_t address = kernel->reference_addr ? listed_address(path, kernel->reference) : 0;
	if (address != kernel->reference_addr)
		return error_new("%s is not from the recorded kernel: %s was at %#" PRIx64
				 ", not %#" PRIx64 "\ncopy /proc/kallsyms as root, before a reboot",
				 path, kernel->reference, kernel->reference_addr, address);
	return kallsyms_open(path, ret);
}

static struct error *load_cached(const struct recorded_kernel *kernel, struct kallsyms **ret)
{
	AUTO_FREE char *cache = perf_cache_folder();
	if (kernel->build_id.kind == IDENTITY_NONE || !cache)
		return NULL;
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" PERFDATA_KERNEL_NAME "/%s/kallsyms", cache,
		 identity_text(&kernel->build_id).text);
	uint64_t address = listed_address(path, kernel->reference);
	if (!address)
		return NULL;
	if (address != kernel->reference_addr)
		return load_moved(path, kernel->reference_addr - address, ret);
	return kallsyms_open(path, ret);
}

static bool is_running_build(const struct recorded_kernel *kernel)
{
	struct identity running = running_kernel_identity();
	if (kernel->build_id.kind != IDENTITY_NONE)
		return identity_equal(&kernel->build_id, &running);
	/* perf leaves build-ids out of a pipe and a compressed file. */
	struct utsname names;
	return uname(&names) == 0 && strcmp(names.nodename, kernel->host) == 0 &&
	       strcmp(names.release, kernel->release) == 0;
}

static bool is_running(const struct recorded_kernel *kernel)
{
	return is_running_build(kernel) &&
	       listed_address(KALLSYMS_PATH, kernel->reference) == kernel->reference_addr;
}

struct identity recorded_kernel_vdso(const struct recorded_kernel *kernel)
{
	AUTO_DESTROY(binary) struct binary *vdso = NULL;
	if (!is_running_build(kernel) || error_discard(binary_open_own_vdso(&vdso)))
		return (struct identity){ 0 };
	return vdso->identity;
}

struct error *kernel_names_find(const struct recorded_kernel *kernel, const char *given,
				struct kallsyms **ret)
{
	*ret = NULL;
	if (given)
		return load_given(kernel, given, ret);
	if (!kernel->reference_addr)
		return NULL;
	error_discard(load_cached(kernel, ret));
	return !*ret && is_running(kernel) ? kallsyms_open(KALLSYMS_PATH, ret) : NULL;
}
