#include "record/target/supervisor.h"

#include <poll.h>
#include <sys/signalfd.h>

static void raise_limit(int resource, struct rlimit *original)
{
	getrlimit(resource, original);
	setrlimit(resource, &(struct rlimit){ original->rlim_max, original->rlim_max });
}

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *supervisor_init(struct supervisor *supervisor)
{
	static const int watched[] = { SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2 };
	sigset_t signals;
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		sigaddset(&signals, watched[i]);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	static const int unless_ignored[] = { SIGHUP, SIGQUIT, SIGALRM, SIGXCPU };
	for (size_t i = 0; i < ARRAY_SIZE(unless_ignored); i++) {
		if (!is_ignored(unless_ignored[i]))
			sigaddset(&signals, unless_ignored[i]);
	}
	supervisor->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (supervisor->signal_fd < 0)
		return error_from_errno("cannot watch for signals");
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &supervisor->original_mask);

	/* While SIGCHLD is ignored, the kernel discards exit statuses. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &supervisor->original_child_action);
	raise_limit(RLIMIT_NOFILE, &supervisor->original_files);
	raise_limit(RLIMIT_MEMLOCK, &supervisor->original_locked_memory);
	return NULL;
}

void supervisor_deinit(struct supervisor *supervisor)
{
	if (supervisor->signal_fd > 0)
		close_at(&supervisor->signal_fd);
}

void supervisor_restore(const struct supervisor *supervisor)
{
	setrlimit(RLIMIT_NOFILE, &supervisor->original_files);
	setrlimit(RLIMIT_MEMLOCK, &supervisor->original_locked_memory);
	sigaction(SIGCHLD, &supervisor->original_child_action, NULL);
	sigprocmask(SIG_SETMASK, &supervisor->original_mask, NULL);
}

struct received_signal supervisor_next_signal(const struct supervisor *supervisor, int timeout_ms)
{
	if (timeout_ms != 0)
		poll(&(struct pollfd){ .fd = supervisor->signal_fd, .events = POLLIN }, 1,
		     timeout_ms);
	struct signalfd_siginfo info;
	if (read(supervisor->signal_fd, &info, sizeof(info)) != sizeof(info))
		return (struct received_signal){ 0 };
	return (struct received_signal){ (int)info.ssi_signo, info.ssi_code == SI_KERNEL };
}
