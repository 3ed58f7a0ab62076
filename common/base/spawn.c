#include "common/base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static int start(const char *const *argv, const int streams[3], posix_spawn_file_actions_t *actions,
		 pid_t *ret)
{
	int code = 0;
	for (int fd = 0; fd < 3 && !code; fd++)
		code = streams[fd] >= 0 ? posix_spawn_file_actions_adddup2(actions, streams[fd], fd)
					: posix_spawn_file_actions_addopen(actions, fd, "/dev/null",
									   O_RDWR, 0);
	posix_spawnattr_t attributes;
	code = code ?: posix_spawnattr_init(&attributes);
	if (code)
		return code;
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	code = posix_spawnp(ret, argv[0], actions, &attributes, (char *const *)argv, environ);
	posix_spawnattr_destroy(&attributes);
	return code;
}

struct error *spawn_start(const char *const *argv, const int streams[3], pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	TRY_ALLOC(posix_spawn_file_actions_init(&actions) == 0);
	int code = start(argv, streams, &actions, ret);
	posix_spawn_file_actions_destroy(&actions);
	return code ? error_with_code(code, "cannot run %s: %s", argv[0], strerror(code)) : NULL;
}

int spawn_wait(pid_t pid)
{
	int status;
	while (waitpid(pid, &status, 0) < 0) {
		if (errno != EINTR)
			return EXIT_FAILURE;
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

char *spawn_find_in_path(const char *name)
{
	for (const char *folders = getenv("PATH"); folders && *folders;) {
		size_t length = strcspn(folders, ":");
		char candidate[PATH_MAX];
		snprintf(candidate, sizeof(candidate), "%.*s/%s", (int)length, folders, name);
		if (access(candidate, X_OK) == 0)
			return realpath(candidate, NULL);
		folders += length + (folders[length] == ':');
	}
	return NULL;
}
