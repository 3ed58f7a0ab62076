#include "record/python/tracer.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/clock.h"

#define CHECK_INTERVAL_MS 10
/*
 * A forked interpreter is left alone until it has run, or existed, this long. Most forks only
 * prepare an exec, and some of those ask to be traced by their parent.
 */
#define FORK_GRACE_NS (2 * NS_PER_MS)
#define FORK_PATIENCE_NS NS_PER_SECOND
/* Signals that are on their way when the companions are turned off arrive well within this. */
#define LAST_SIGNALS_MS 2

/* A process that may be an interpreter, and has not been seized. */
struct candidate {
	uint32_t pid;
	/* When it was forked, or 0 if it has executed a program since. */
	uint64_t forked_ns;
};

struct tracer_state {
	int socket_fd;
	int signal_fd;
	struct tracees tracees;
	VECTOR(struct candidate) candidates;
	struct program_table programs;
	struct capture capture;
};

/* Returns whether the candidate has been dealt with. */
static bool consider(struct tracer_state *state, struct candidate candidate)
{
	clockid_t clock;
	if (!state->programs.count || clock_getcpuclockid((pid_t)candidate.pid, &clock) != 0)
		return true;
	if (candidate.forked_ns && clock_now_ns(clock) < FORK_GRACE_NS &&
	    clock_now_ns(CLOCK_MONOTONIC) - candidate.forked_ns < FORK_PATIENCE_NS)
		return false;
	struct program_key key;
	enum program_state found = program_read_key(candidate.pid, &key);
	const struct python_program *program =
		found == PROGRAM_KNOWN ? program_table_find(&state->programs, &key) : NULL;
	if (program && !tracees_has_process(&state->tracees, candidate.pid))
		tracees_add_process(&state->tracees, candidate.pid, &program->interpreter);
	return found != PROGRAM_LOADING;
}

static void consider_candidates(struct tracer_state *state)
{
	size_t kept = 0;
	vector_for_each(candidate, &state->candidates) {
		if (!consider(state, *candidate))
			state->candidates.items[kept++] = *candidate;
	}
	state->candidates.count = kept;
}

/* Without memory, the process only goes without its frames. */
static void add_candidate(struct tracer_state *state, uint32_t pid, uint64_t forked_ns)
{
	struct candidate candidate = { pid, forked_ns };
	if (forked_ns || !consider(state, candidate))
		(void)vector_push(&state->candidates, candidate);
}

static void obey(struct tracer_state *state, const struct tracer_request *request)
{
	if (request->kind == REQUEST_PAUSE || request->kind == REQUEST_RESUME) {
		tracees_pause(&state->tracees, request->kind == REQUEST_PAUSE);
	} else if (request->kind == REQUEST_FORK) {
		add_candidate(state, request->pid, clock_now_ns(CLOCK_MONOTONIC));
	} else {
		program_table_add(&state->programs, &request->program);
		add_candidate(state, request->pid, 0);
	}
}

/* Returns false once the recorder has closed its end, or is gone. */
static bool obey_requests(struct tracer_state *state)
{
	for (;;) {
		struct tracer_request request;
		ssize_t size = recv(state->socket_fd, &request, sizeof(request), MSG_DONTWAIT);
		if (size != sizeof(request))
			return size < 0 && errno == EAGAIN;
		obey(state, &request);
	}
}

static void serve_stops(struct tracer_state *state)
{
	struct signalfd_siginfo signals[2];
	if (read(state->signal_fd, signals, sizeof(signals)) < 0)
		return;
	tracees_serve(&state->tracees);
	mailbox_prepare(state->capture.mailbox);
	/* Word of the new program's interpreter may have come before its exec was seen here. */
	while (state->tracees.executed.count)
		add_candidate(state, state->tracees.executed.items[--state->tracees.executed.count],
			      0);
}

static void serve(struct tracer_state *state)
{
	struct pollfd polled[] = { { state->signal_fd, POLLIN, 0 },
				   { state->socket_fd, POLLIN, 0 } };
	for (uint64_t checked_ns = 0;;) {
		bool is_idle = !state->tracees.threads.count && !state->candidates.count;
		poll(polled, ARRAY_SIZE(polled), is_idle ? -1 : CHECK_INTERVAL_MS);
		if (polled[0].revents)
			serve_stops(state);
		if (polled[1].revents && !obey_requests(state))
			break;
		uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
		if (now_ns - checked_ns < CHECK_INTERVAL_MS * NS_PER_MS)
			continue;
		checked_ns = now_ns;
		tracees_check(&state->tracees);
		consider_candidates(state);
	}
	tracees_pause(&state->tracees, true);
	if (state->tracees.threads.count)
		poll(NULL, 0, LAST_SIGNALS_MS);
	serve_stops(state);
}

/* The recorder's descriptors must close when it does, and the terminal must not reach here. */
static void become_independent(int kept_fd)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "frame-reader");
	close(STDOUT_FILENO);
	dup2(kept_fd, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
}

static _Noreturn void run_tracer(int socket_fd, const struct tracer_options *options)
{
	become_independent(socket_fd);
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	struct tracer_state *state = calloc(1, sizeof(*state));
	if (!state)
		_exit(EXIT_FAILURE);
	state->socket_fd = STDIN_FILENO;
	state->signal_fd = signalfd(-1, &child, SFD_NONBLOCK);
	state->capture.mailbox = options->mailbox;
	state->capture.cpus = options->target->cpus_chosen ? &options->target->cpus : NULL;
	state->tracees = (struct tracees){ options->target, options->plans, &state->capture,
					   .paused = options->paused };
	if (state->signal_fd < 0 || error_discard(capture_init(&state->capture)))
		_exit(EXIT_FAILURE);
	serve(state);
	tracees_deinit(&state->tracees);
	capture_deinit(&state->capture);
	_exit(EXIT_SUCCESS);
}

struct error *tracer_init(struct tracer *tracer, const struct tracer_options *options)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno("cannot start the process that reads Python frames");
	AUTO_CLOSE int own_end = ends[0];
	AUTO_CLOSE int child_end = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno("cannot start the process that reads Python frames");
	if (pid == 0)
		run_tracer(child_end, options);
	*tracer = (struct tracer){ pid, take_fd(&own_end) };
	return NULL;
}

void tracer_deinit(struct tracer *tracer)
{
	if (!tracer->pid)
		return;
	/* A command that is still held has a copy of the descriptor, so closing it would not do. */
	shutdown(tracer->socket_fd, SHUT_WR);
	kill(tracer->pid, SIGCONT);
	waitpid(tracer->pid, NULL, 0);
	close(tracer->socket_fd);
	*tracer = (struct tracer){ 0 };
}

void tracer_ask(const struct tracer *tracer, const struct tracer_request *request)
{
	if (tracer->pid)
		send(tracer->socket_fd, request, sizeof(*request), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool tracer_has_died(const struct tracer *tracer)
{
	return tracer->pid && poll(&(struct pollfd){ .fd = tracer->socket_fd }, 1, 0) > 0;
}
