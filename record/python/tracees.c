#include "record/python/tracees.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/python/privileged_exec.h"
#include "record/target/proc.h"

#define YAMA_SCOPE_PATH "/proc/sys/kernel/yama/ptrace_scope"

enum warning {
	WARN_DEBUGGED,
	WARN_REFUSED,
	WARN_NO_COMPANION,
	WARN_BLOCKED,
	WARN_PRIVILEGES
};

struct tracee {
	uint32_t pid;
	struct stopped_thread thread;
	struct python_process interpreter;
	/* The companions are on, and their samples replace the recording's. */
	bool is_taken_over;
	/* At the last check it had a sample that it had not stopped for. */
	bool was_overdue;
	/* So it had at two checks in a row, and has been handed back until it does stop. */
	bool blocks_signal;
	/* One for each plan, or none if one of them could not be opened. */
	size_t companion_count;
	struct companion companions[];
};

static struct tracee *find_tracee(const struct tracees *tracees, uint32_t tid)
{
	return map_get_pointer(&tracees->threads, tid);
}

static struct tracee *next_tracee(const struct tracees *tracees, size_t *position)
{
	return map_next_pointer(&tracees->threads, position);
}

static struct tracee *find_any_thread(const struct tracees *tracees, uint32_t pid)
{
	struct tracee *tracee = find_tracee(tracees, pid);
	for (size_t position = 0; !tracee || tracee->pid != pid;) {
		if (!(tracee = next_tracee(tracees, &position)))
			break;
	}
	return tracee;
}

bool tracees_has_process(const struct tracees *tracees, uint32_t pid)
{
	return find_any_thread(tracees, pid) != NULL;
}

/* Consumes the error, and sends it if it is the first of its kind. */
static void warn(struct tracees *tracees, enum warning kind, struct error *err)
{
	struct span text = span_of_string(err->message);
	if (!(tracees->warned & BIT(kind)))
		mailbox_send(tracees->capture->mailbox, MESSAGE_WARNING, &text, 1);
	tracees->warned |= BIT(kind);
	error_destroy(err);
}

static void take_over(struct tracees *tracees, struct tracee *tracee, bool wanted)
{
	if (tracee->is_taken_over == wanted || !tracee->companion_count)
		return;
	tracee->is_taken_over = wanted;
	struct thread_moment moment = { tracee->thread.tid, clock_now_ns(CLOCK_MONOTONIC) };
	struct span body = span_of(&moment, sizeof(moment));
	mailbox_send(tracees->capture->mailbox, wanted ? MESSAGE_TAKE_OVER : MESSAGE_HAND_BACK,
		     &body, 1);
	for (size_t i = 0; i < tracee->companion_count; i++)
		companion_enable(&tracee->companions[i], wanted);
}

static void send_samples(struct tracees *tracees, struct tracee *tracee, bool has_stopped)
{
	for (size_t i = 0; i < tracee->companion_count; i++)
		capture_samples(tracees->capture, &tracee->companions[i],
				has_stopped ? &tracee->thread : NULL);
}

static void close_companions(struct tracee *tracee)
{
	while (tracee->companion_count)
		companion_deinit(&tracee->companions[--tracee->companion_count]);
}

static void tracee_destroy(struct tracees *tracees, struct tracee *tracee)
{
	take_over(tracees, tracee, false);
	send_samples(tracees, tracee, false);
	close_companions(tracee);
	free(tracee);
}

static void forget(struct tracees *tracees, struct tracee *tracee)
{
	map_remove(&tracees->threads, tracee->thread.tid);
	tracee_destroy(tracees, tracee);
}

void tracees_deinit(struct tracees *tracees)
{
	size_t position = 0;
	for (struct tracee *tracee; (tracee = next_tracee(tracees, &position));)
		tracee_destroy(tracees, tracee);
	map_deinit(&tracees->threads);
	vector_deinit(&tracees->executed);
}

static struct error *open_companions(const struct tracees *tracees, struct tracee *tracee)
{
	vector_for_each(plan, tracees->plans) {
		TRY(companion_init(&tracee->companions[tracee->companion_count], plan,
				   tracee->thread.tid));
		tracee->companion_count++;
	}
	return NULL;
}

/* For a thread that has been seized. NULL when memory runs out. */
static struct tracee *add_thread(struct tracees *tracees, uint32_t pid, uint32_t tid,
				 const struct python_process *interpreter)
{
	struct tracee *tracee =
		calloc(1, sizeof(*tracee) + tracees->plans->count * sizeof(struct companion));
	if (!tracee || !map_put(&tracees->threads, tid, (uintptr_t)tracee)) {
		free(tracee);
		return NULL;
	}
	tracee->pid = pid;
	tracee->interpreter = *interpreter;
	tracee->thread = (struct stopped_thread){ tid, ++tracees->serial, &tracee->interpreter };
	struct error *err = open_companions(tracees, tracee);
	if (err)
		close_companions(tracee);
	if (err && err->errnum != ESRCH)
		warn(tracees, WARN_NO_COMPANION,
		     error_advise(error_wrap(take_ptr(&err),
					     "some Python threads have native stacks only"),
				  "each takes a descriptor and two pages of locked memory: see "
				  "ulimit -n and -l"));
	error_destroy(err);
	take_over(tracees, tracee, !tracees->paused);
	return tracee;
}

static void explain_refusal(struct tracees *tracees, uint32_t pid, uint32_t tid)
{
	struct proc_task task, tracer = { .name = "?" };
	if (!proc_read_task(tid, &task) || task.state == 'Z' || task.state == 'X' ||
	    task.tracer_pid == (uint32_t)getpid())
		return;
	if (task.tracer_pid) {
		proc_read_task(task.tracer_pid, &tracer);
		warn(tracees, WARN_DEBUGGED,
		     error_new("process %" PRIu32
			       " has native stacks only: a debugger (%s) is tracing it\n"
			       "with sudo, pmrec reads Python frames without tracing",
			       pid, tracer.name));
		return;
	}
	int64_t scope = 0;
	error_discard(file_read_integer(YAMA_SCOPE_PATH, &scope));
	warn(tracees, WARN_REFUSED,
	     error_new("process %" PRIu32
		       " has native stacks only: pmrec may not stop it to read its "
		       "Python frames\nuse sudo%s",
		       pid, scope == 1 ? ", or: sudo sysctl kernel.yama.ptrace_scope=0" : ""));
}

static bool is_in_target(const struct target *target, uint32_t pid, uint32_t tid)
{
	if (target->kind != TARGET_THREADS)
		return target->inherit || target->kind != TARGET_COMMAND || tid == pid;
	vector_for_each(id, &target->ids) {
		if (*id == tid)
			return true;
	}
	return false;
}

void tracees_add_process(struct tracees *tracees, uint32_t pid,
			 const struct python_process *interpreter)
{
	const struct target *target = tracees->target;
	uintptr_t options = PTRACE_O_TRACEEXEC | (target->inherit ? PTRACE_O_TRACECLONE : 0);
	/* A thread that has not been seized yet may start another meanwhile. */
	for (bool found_new = true; found_new;) {
		found_new = false;
		AUTO_VECTOR u32_vector tids = { 0 };
		error_discard(proc_list_threads(pid, &tids));
		vector_for_each(tid, &tids) {
			if (find_tracee(tracees, *tid) || !is_in_target(target, pid, *tid))
				continue;
			if (ptrace(PTRACE_SEIZE, (pid_t)*tid, 0, options) < 0)
				explain_refusal(tracees, pid, *tid);
			else if (add_thread(tracees, pid, *tid, interpreter))
				found_new = target->inherit;
		}
	}
}

/* A task that a traced thread has cloned is traced too. NULL if it is a process of its own. */
static struct tracee *add_clone(struct tracees *tracees, uint32_t tid)
{
	struct proc_task task;
	const struct tracee *sibling =
		proc_read_task(tid, &task) ? find_any_thread(tracees, task.pid) : NULL;
	return sibling ? add_thread(tracees, task.pid, tid, &sibling->interpreter) : NULL;
}

static void release_after_exec(struct tracees *tracees, uint32_t pid)
{
	for (struct tracee *tracee; (tracee = find_any_thread(tracees, pid));)
		forget(tracees, tracee);
	if (!privileged_exec_repeat(pid) && kill((pid_t)pid, 0) == 0)
		warn(tracees, WARN_PRIVILEGES,
		     error_new("Python process %" PRIu32
			       " became a program that pmrec cannot read: "
			       "if that is setuid, it ran without its privileges\n"
			       "use --python bpf, which never stops a thread",
			       pid));
	ptrace(PTRACE_DETACH, (pid_t)pid, 0, 0);
	/* Without memory, a new interpreter in this process only goes without its frames. */
	(void)vector_push(&tracees->executed, pid);
}

static bool is_from_companion(const struct tracee *tracee, int number)
{
	siginfo_t info;
	if (number != COMPANION_SIGNAL ||
	    ptrace(PTRACE_GETSIGINFO, (pid_t)tracee->thread.tid, 0, &info) < 0 ||
	    info.si_code < POLL_IN || info.si_code > POLL_HUP)
		return false;
	for (size_t i = 0; i < tracee->companion_count; i++) {
		if (info.si_fd == tracee->companions[i].ring.fd)
			return true;
	}
	return false;
}

/* `status` is the signal, and above its byte the PTRACE_EVENT_* or 0. */
static void serve_stop(struct tracees *tracees, uint32_t tid, int status)
{
	int event = status >> 8, number = status & 0xff;
	if (event == PTRACE_EVENT_EXEC) {
		release_after_exec(tracees, tid);
		return;
	}
	struct tracee *tracee = find_tracee(tracees, tid) ?: add_clone(tracees, tid);
	uintptr_t delivered = event ? 0 : number;
	if (!tracee) {
		ptrace(PTRACE_DETACH, (pid_t)tid, 0, delivered);
		return;
	}
	if (!event && is_from_companion(tracee, number)) {
		send_samples(tracees, tracee, true);
		tracee->was_overdue = tracee->blocks_signal = false;
		take_over(tracees, tracee, !tracees->paused);
		delivered = 0;
	}
	bool is_job_control = event == PTRACE_EVENT_STOP && number != SIGTRAP;
	ptrace(is_job_control ? PTRACE_LISTEN : PTRACE_CONT, (pid_t)tid, 0, delivered);
}

void tracees_serve(struct tracees *tracees)
{
	/* Bounded, so that a flood of stops cannot keep the tracer from its other work. */
	for (size_t served = 0; served <= tracees->threads.count; served++) {
		siginfo_t change = { 0 };
		if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) <
			    0 ||
		    !change.si_pid)
			return;
		if (change.si_code == CLD_TRAPPED) {
			serve_stop(tracees, change.si_pid, change.si_status);
			continue;
		}
		/* Only once the tracer has collected an exit does the parent hear of it. */
		waitpid(change.si_pid, NULL, WNOHANG | __WALL);
		struct tracee *tracee = find_tracee(tracees, change.si_pid);
		if (tracee)
			forget(tracees, tracee);
	}
	/* There may be more, whose own SIGCHLD has been merged with an earlier one. */
	kill(getpid(), SIGCHLD);
}

static bool has_samples(const struct tracee *tracee)
{
	for (size_t i = 0; i < tracee->companion_count; i++) {
		if (companion_has_records(&tracee->companions[i]))
			return true;
	}
	return false;
}

static bool blocks_companion_signal(uint32_t tid)
{
	struct proc_task task;
	return proc_read_task(tid, &task) && (task.blocked_signals & BIT(COMPANION_SIGNAL - 1));
}

void tracees_check(struct tracees *tracees)
{
	size_t position = 0;
	for (struct tracee *tracee; (tracee = next_tracee(tracees, &position));) {
		bool is_overdue = has_samples(tracee);
		if (is_overdue && tracee->was_overdue &&
		    blocks_companion_signal(tracee->thread.tid)) {
			tracee->blocks_signal = true;
			take_over(tracees, tracee, false);
			send_samples(tracees, tracee, false);
			warn(tracees, WARN_BLOCKED,
			     error_new("thread %" PRIu32
				       " has native stacks only while it blocks SIGURG\n"
				       "with sudo, pmrec reads Python frames without a signal",
				       tracee->thread.tid));
		}
		tracee->was_overdue = is_overdue;
	}
}

void tracees_pause(struct tracees *tracees, bool paused)
{
	tracees->paused = paused;
	size_t position = 0;
	for (struct tracee *tracee; (tracee = next_tracee(tracees, &position));)
		take_over(tracees, tracee, !paused && !tracee->blocks_signal);
}
