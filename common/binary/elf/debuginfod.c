#include "common/binary/elf/debuginfod.h"

#include "config.h"

#if HAVE_DEBUGINFOD

#include <elfutils/debuginfod.h>
#include <errno.h>

#include "common/base/library.h"

struct downloader {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_source) *find_source;
};

struct error *downloader_create(struct downloader **ret)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[0])
		return error_new(
			"--debuginfod needs a server\n"
			"set DEBUGINFOD_URLS, for example to https://debuginfod.debian.net");
	struct downloader calls;
	TRY(LIBRARY_LOAD("libdebuginfod.so.1", "libdebuginfod1",
			 { "debuginfod_begin", &calls.begin }, { "debuginfod_end", &calls.end },
			 { "debuginfod_find_executable", &calls.find_executable },
			 { "debuginfod_find_debuginfo", &calls.find_debuginfo },
			 { "debuginfod_find_source", &calls.find_source }, ));
	TRY_ALLOC(*ret = malloc(sizeof(calls)));
	**ret = calls;
	return NULL;
}

struct error *downloader_fetch(const struct downloader *downloader, enum download_kind kind,
			       const struct identity *build_id, const char *source_path, char **ret)
{
	debuginfod_client *client = downloader->begin();
	TRY_ALLOC(client);
	AUTO_CLOSE int fd = -1;
	if (kind == DOWNLOAD_SOURCE)
		fd = downloader->find_source(client, build_id->bytes, build_id->size, source_path,
					     ret);
	else if (kind == DOWNLOAD_BINARY)
		fd = downloader->find_executable(client, build_id->bytes, build_id->size, ret);
	else
		fd = downloader->find_debuginfo(client, build_id->bytes, build_id->size, ret);
	downloader->end(client);
	if (fd >= 0)
		return NULL;
	/* The library gives EIO for a fault of the server too. */
	return fd == -ENOENT ? error_new("no debuginfod server has it")
			     : error_with_code(fd == -EIO ? 0 : -fd, "debuginfod failed: %s",
					       strerror(-fd));
}

#else

static struct error *unavailable(void)
{
	return error_new("this pmrec was built without debuginfod support\n"
			 "fetch the file with debuginfod-find, and pass its folder as --debug-dir");
}

struct error *downloader_create(UNUSED struct downloader **ret)
{
	return unavailable();
}

struct error *downloader_fetch(UNUSED const struct downloader *downloader,
			       UNUSED enum download_kind kind,
			       UNUSED const struct identity *build_id,
			       UNUSED const char *source_path, UNUSED char **ret)
{
	return unavailable();
}

#endif

void downloader_destroy(struct downloader *downloader)
{
	free(downloader);
}
