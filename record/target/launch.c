#include "record/target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/cli/message.h"
#include "record/target/proc.h"

/* Tools such as timeout send one request twice within this time: to pmrec, then to its group. */
#define REPEAT_WINDOW_NS (100 * NS_PER_MS)

static bool prepare_child(const struct launch_options *options)
{
	vector_for_each(setting, &options->environment) {
		if (putenv((char *)*setting) != 0)
			return false;
	}
	for (size_t i = 0; i < options->inherited_fd_count; i++) {
		if (fcntl(options->inherited_fds[i], F_SETFD, 0) < 0)
			return false;
	}
	/* This fails where Yama is absent, and then it is not needed. */
	if (options->tracer_pid)
		prctl(PR_SET_PTRACER, (unsigned long)options->tracer_pid);
	return !options->divert_stdout || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

/* The exec closes the gate; a failure sends its errno through it instead. */
static _Noreturn void run_child(int gate_fd, const struct supervisor *supervisor,
				const struct launch_options *options)
{
	char go;
	if (send(gate_fd, "", 1, MSG_NOSIGNAL) != 1 || read(gate_fd, &go, 1) != 1)
		_exit(EXIT_OWN_FAILURE);
	if (prepare_child(options)) {
		supervisor_restore(supervisor);
		execvp(options->argv[0], options->argv);
	}
	int errnum = errno;
	send(gate_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct error *launch_init(struct launch *launch, const struct supervisor *supervisor,
			  const struct launch_options *options)
{
	*launch = (struct launch){ .program = options->argv[0], .supervisor = supervisor };
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_from_errno("cannot start %s", launch->program);
	AUTO_CLOSE int own_end = gate[0];
	AUTO_CLOSE int child_end = gate[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno("cannot start %s", launch->program);
	if (pid == 0) {
		close(own_end);
		run_child(child_end, supervisor, options);
	}
	/*
	 * Events are opened only once the child is at the gate. A thread that a preloaded library
	 * or a sanitizer starts in it would inherit half-made ones, and the kernel may swap those
	 * in.
	 */
	char ready;
	close(take_fd(&child_end));
	UNUSED ssize_t received = TEMP_FAILURE_RETRY(recv(own_end, &ready, 1, 0));
	launch->pid = pid;
	launch->gate_fd = take_fd(&own_end);
	launch->held = true;
	return NULL;
}

void launch_deinit(struct launch *launch)
{
	launch_end(launch);
}

static bool is_running(const struct launch *launch)
{
	return launch->pid > 0 && !launch->ended;
}

static void reap(struct launch *launch, int flags)
{
	int status;
	if (!is_running(launch) || wait4(launch->pid, &status, flags, &launch->usage) <= 0)
		return;
	launch->ended = true;
	launch->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (launch->no_longer_needed && launch->fatal_signal == SIGTERM)
		launch->fatal_signal = 0;
	else
		launch->status =
			launch->fatal_signal ? 128 + launch->fatal_signal : WEXITSTATUS(status);
}

static struct error *explain_failed_exec(const char *program, int errnum)
{
	bool is_here = access(program, F_OK) == 0;
	if (errnum == ENOENT && is_here && strchr(program, '/'))
		return error_new("cannot run %s: its interpreter or dynamic loader is missing",
				 program);
	if (errnum == ENOENT && is_here)
		return error_new("%s: command not found\nfor the file in this folder, write ./%s",
				 program, program);
	if (errnum == ENOENT)
		return error_new("%s: command not found", program);
	return error_new("cannot run %s: %s", program, strerror(errnum));
}

/* Passes signals on until the traced child stops at its exec. False if it ends instead. */
static bool wait_for_exec(pid_t pid)
{
	for (;;) {
		siginfo_t info;
		if (waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT) < 0 ||
		    (info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED))
			return false;
		int event = info.si_status >> 8;
		if (event == PTRACE_EVENT_EXEC)
			return true;
		ptrace(PTRACE_CONT, pid, 0, (uintptr_t)(event ? 0 : info.si_status));
	}
}

struct error *launch_release_through(struct launch *launch,
				     struct error *(*at_exec)(const void *context, pid_t pid),
				     const void *context)
{
	if (!launch->held)
		return NULL;
	if (at_exec && ptrace(PTRACE_SEIZE, launch->pid, 0, (uintptr_t)PTRACE_O_TRACEEXEC) < 0)
		return error_advise(
			error_from_errno("cannot stop %s at its start", launch->program),
			"that takes ptrace; without it, start the program and use -p");
	launch->held = false;
	AUTO_CLOSE int gate_fd = take_fd(&launch->gate_fd);
	/* A child that was killed while it was held is reported as any other that ends. */
	if (send(gate_fd, "", 1, MSG_NOSIGNAL) != 1)
		return NULL;
	if (at_exec && wait_for_exec(launch->pid)) {
		struct error *err = at_exec(context, launch->pid);
		if (err)
			kill(launch->pid, SIGKILL);
		ptrace(PTRACE_DETACH, launch->pid, 0, 0);
		return err;
	}
	int errnum;
	if (read(gate_fd, &errnum, sizeof(errnum)) != sizeof(errnum))
		return NULL;
	reap(launch, 0);
	return explain_failed_exec(launch->program, errnum);
}

struct error *launch_release(struct launch *launch)
{
	return launch_release_through(launch, NULL, NULL);
}

bool launch_has_ended(struct launch *launch)
{
	reap(launch, WNOHANG);
	return launch->ended;
}

static void send_signal(struct launch *launch, int number)
{
	if (!is_running(launch))
		return;
	launch->terminated |= number == SIGTERM;
	kill(launch->pid, number);
	/* A stopped process acts on no signal until it runs again. */
	kill(launch->pid, SIGCONT);
}

void launch_forward(struct launch *launch, struct received_signal received)
{
	bool is_key = received.number == SIGINT || received.number == SIGQUIT;
	bool has_had_it = received.from_terminal && is_key && getpgid(launch->pid) == getpgrp();
	if (!has_had_it)
		send_signal(launch, received.number);
}

bool launch_must_stop_at(struct launch *launch, struct received_signal received)
{
	if (received.number != SIGQUIT || !is_running(launch) ||
	    !proc_handles_signal(launch->pid, SIGQUIT))
		return signal_asks_to_stop(received.number);
	launch_forward(launch, received);
	return false;
}

void launch_dismiss(struct launch *launch)
{
	if (launch_has_ended(launch) || launch->terminated)
		return;
	launch->no_longer_needed = true;
	send_signal(launch, SIGTERM);
}

bool launch_wait(struct launch *launch, int timeout_ms)
{
	uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
	while (launch->pid > 0 && !launch_has_ended(launch)) {
		int64_t waited_ms = (clock_now_ns(CLOCK_MONOTONIC) - start_ns) / NS_PER_MS;
		if (timeout_ms >= 0 && waited_ms >= timeout_ms)
			return false;
		int left_ms = timeout_ms < 0 ? -1 : timeout_ms - waited_ms;
		int number = supervisor_next_signal(launch->supervisor, left_ms).number;
		bool is_repeat = clock_now_ns(CLOCK_MONOTONIC) - start_ns < REPEAT_WINDOW_NS;
		if (signal_asks_to_stop(number) && !is_repeat)
			send_signal(launch, SIGKILL);
	}
	return true;
}

void launch_end(struct launch *launch)
{
	if (launch->held) {
		launch->held = false;
		close_at(&launch->gate_fd);
		send_signal(launch, SIGKILL);
	} else if (!launch->terminated) {
		send_signal(launch, SIGTERM);
	}
	launch_wait(launch, -1);
}
