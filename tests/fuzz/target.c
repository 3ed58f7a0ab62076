#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>

#include "common/base/file.h"

const struct fuzz_target *const fuzz_targets[] = {
	&chunks_target,	  &rows_target,	   &commands_target,
	&perfdata_target, &records_target, &events_target,
	&sysfs_target,	  &vendor_target,  &ini_target,
	&metrics_target,  &counts_target,  &jit_target,
	&python_target,	  &elf_target,	   &packaging_target,
	&channel_target,  &spe_target,	   &store_target,
	&heap_target,	  &tracers_target, NULL,
};

const struct fuzz_target *fuzz_target_find(const char *name)
{
	for (size_t i = 0; fuzz_targets[i]; i++) {
		if (strcmp(fuzz_targets[i]->name, name) == 0)
			return fuzz_targets[i];
	}
	fprintf(stderr, "there is no fuzz target '%s'; choose from:", name);
	for (size_t i = 0; fuzz_targets[i]; i++)
		fprintf(stderr, " %s", fuzz_targets[i]->name);
	fputc('\n', stderr);
	exit(2);
}

void fuzz_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

struct buffer *seed_add(seed_vector *seeds)
{
	REQUIRE(vector_push(seeds, (struct buffer){ 0 }));
	return vector_last(seeds);
}

void seeds_deinit(seed_vector *seeds)
{
	vector_for_each(seed, seeds)
		buffer_deinit(seed);
	vector_deinit(seeds);
}

void touch_bytes(struct span bytes)
{
	UNUSED const void *volatile found = bytes.size ? memrchr(bytes.data, 0, bytes.size) : NULL;
}

void touch_text(const char *text)
{
	touch_bytes(span_of_string(text));
}

struct span copy_exactly(struct span bytes)
{
	uint8_t *copy = malloc(bytes.size ?: 1);
	REQUIRE(copy);
	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	return span_of(copy, bytes.size);
}

char *text_of_input(struct span input)
{
	char *text = input.size ? strndup((const char *)input.data, input.size) : strdup("");
	REQUIRE(text);
	return text;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			struct FTW *place)
{
	return place->level ? remove(path) : 0;
}

void scratch_clear(void)
{
	REQUIRE(nftw(scratch_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_scratch_folder(void)
{
	scratch_clear();
	rmdir(scratch_folder());
}

const char *scratch_folder(void)
{
	static char path[PATH_MAX];
	if (!*path) {
		snprintf(path, sizeof(path), "%s/pmrec-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
		REQUIRE(mkdtemp(path) && atexit(remove_scratch_folder) == 0);
	}
	return path;
}

void scratch_write(const char *relative_path, struct span bytes)
{
	if (strstr(relative_path, "..") || strlen(relative_path) > 200)
		return;
	AUTO_FREE char *path = NULL;
	REQUIRE(asprintf(&path, "%s/%s", scratch_folder(), relative_path) > 0);
	for (char *slash = path + strlen(scratch_folder()); (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(path, 0700);
		*slash = '/';
	}
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0)
		REQUIRE_OK(file_write(fd, path, bytes));
}
