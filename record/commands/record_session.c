#include "record/commands/record_session.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/cli/message.h"
#include "record/recorder/region_marks.h"
#include "record/target/breakpoints.h"

/* How often the live line is drawn, and a target that is not a child is checked for its end. */
#define TICK_NS (200 * NS_PER_MS)
/* The live line appears only after this long, so that short commands never show it. */
#define STATUS_DELAY_NS NS_PER_SECOND
/* How long the trace stays open for the exit status of a command that was told to end. */
#define EXIT_PATIENCE_MS 1000
/* How long the last trace may take before another request to stop makes pmrec give it up. */
#define WRITE_PATIENCE_NS NS_PER_SECOND

static bool shares_stdout(int fd)
{
	struct stat output, standard;
	return fstat(fd, &output) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       output.st_dev == standard.st_dev && output.st_ino == standard.st_ino &&
	       !S_ISCHR(output.st_mode);
}

static struct error *hold_command(struct record_session *session)
{
	const struct destination *destination = &session->destination;
	struct launch_options options = {
		.argv = session->options->command,
		.environment = session->recording.heap.environment,
		.tracer_pid = python_frames_tracer_pid(&session->recording.python),
		.divert_stdout = destination->is_stream && shares_stdout(destination->file.fd),
	};
	return options.argv[0] ? launch_init(&session->launch, &session->supervisor, &options)
			       : NULL;
}

static struct error *prepare_heap(struct recording *recording)
{
	const struct record_options *options = recording->options;
	if (!options->heap_interval)
		return NULL;
	struct heap_options heap = {
		.interval = options->heap_interval,
		.wants_python_frames = recording->python.options.mode != PYTHON_OFF,
		.paused = options->delay_ns > 0,
		.inherit = recording->target.inherit,
	};
	TRY(heap_source_init(&recording->heap, &heap));
	if (!options->rotation.enabled && !options->overwrite)
		return NULL;
	return metadata_property(&recording->metadata, PROPERTY_HEAP_SERIES, "%016" PRIx64,
				 recording->heap.cookie);
}

struct error *session_init(struct record_session *session, const struct record_options *options,
			   const string_vector *push_command)
{
	session->options = session->status.options = options;
	if (records_as_agent(options))
		TRY(agent_init(&session->agent, options, push_command, &session->status));
	/* First, because opening a FIFO waits for its reader, and Ctrl-C must work meanwhile. */
	TRY(destination_init(&session->destination, options, session->agent.spool.live_path));
	TRY(supervisor_init(&session->supervisor));
	TRY(control_init(&session->control, options->control));
	TRY(recording_init(&session->recording, options));
	TRY(region_marks_open(&session->recording));
	TRY(prepare_heap(&session->recording));
	TRY(hold_command(session));
	TRY(recording_open(&session->recording, session->launch.pid));
	return pipeline_create(&session->recording, &session->destination, &session->pipeline);
}

void session_deinit(struct record_session *session)
{
	pipeline_destroy(session->pipeline);
	recording_deinit(&session->recording);
	launch_deinit(&session->launch);
	control_deinit(&session->control);
	destination_deinit(&session->destination);
	agent_deinit(&session->agent);
	supervisor_deinit(&session->supervisor);
}

/* When a timer is due; 0, for never, if it is not set or would overflow. */
static uint64_t time_after(uint64_t time_ns, uint64_t wait_ns)
{
	return wait_ns == 0 || wait_ns > UINT64_MAX - time_ns ? 0 : time_ns + wait_ns;
}

struct error *session_start(struct record_session *session)
{
	const struct record_options *options = session->options;
	TRY(destination_secure(&session->destination));
	status_print_notices(&session->status, &session->recording.metadata);
	if (!options->quiet && !session->launch.pid && !options->duration_ns)
		message_print(NULL, "recording %s; Ctrl-C stops",
			      session->recording.target.description);

	session->start_ns = clock_now_ns(CLOCK_MONOTONIC);
	session->paused = session->was_paused = options->delay_ns > 0;
	session->resume_ns = time_after(session->start_ns, options->delay_ns);
	session->stop_ns =
		time_after(session->resume_ns ?: session->start_ns, options->duration_ns);
	session->rotate_ns = time_after(session->start_ns, options->rotation.interval_ns);
	if (!session->paused)
		event_set_start(&session->recording.sampling);
	/* The command goes last: any failure of pmrec's after that would have to end it. */
	TRY(pipeline_start(session->pipeline, session->start_ns));
	TRY(breakpoints_release(&session->launch, &session->recording.sampling));
	destination_confirm(&session->destination);
	return NULL;
}

static void set_paused(struct record_session *session, bool paused)
{
	session->resume_ns = 0;
	session->paused = paused;
	session->was_paused |= paused;
	drain_pause(pipeline_drain(session->pipeline), paused);
	python_frames_pause(&session->recording.python, paused);
	heap_source_pause(&session->recording.heap, paused);
}

/* Returns the request's number, or 0 if this recording has no snapshots. */
static uint64_t request_snapshot(struct record_session *session)
{
	const struct record_options *options = session->options;
	const char *obstacle = NULL;
	if (options->overwrite && session->destination.is_stream)
		obstacle = "a pipe has room for one trace, which is written at the end";
	else if (!options->overwrite && !options->rotation.enabled && !options->aux_snapshot_size)
		obstacle = "that needs --overwrite, --snapshot or --switch-output";
	if (!obstacle)
		return drain_request_snapshot(pipeline_drain(session->pipeline));
	status_clear(&session->status);
	message_print("warning", "no snapshot is taken: %s", obstacle);
	return 0;
}

static void obey_signals(struct record_session *session)
{
	for (struct received_signal received; !session->stopping;) {
		received = supervisor_next_signal(&session->supervisor, 0);
		if (received.number == 0)
			break;
		if (received.number == SIGUSR1)
			set_paused(session, !session->paused);
		else if (received.number == SIGUSR2)
			request_snapshot(session);
		else if (launch_must_stop_at(&session->launch, received))
			session->interruption = received;
		session->stopping =
			session->interruption.number || launch_has_ended(&session->launch);
	}
}

/* Commands are obeyed one at a time: each is acknowledged when it has been carried out. */
static void obey_control(struct record_session *session, const struct pipeline_news *news)
{
	if (session->awaited_snapshot && news->snapshots_served >= session->awaited_snapshot) {
		session->awaited_snapshot = 0;
		control_acknowledge(&session->control);
	}
	while (!session->awaited_snapshot && !session->stopping) {
		enum control_command command = CONTROL_PING;
		AUTO_DESTROY(error) struct error *err = control_next(&session->control, &command);
		if (err) {
			status_clear(&session->status);
			message_print("warning", "%s", err->message);
		}
		if (command == CONTROL_NOTHING)
			break;
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			set_paused(session, command == CONTROL_DISABLE);
		else if (command == CONTROL_SNAPSHOT)
			session->awaited_snapshot = request_snapshot(session);
		session->stopping = session->stop_needs_reply = command == CONTROL_STOP;
		if (!session->awaited_snapshot && !session->stopping)
			control_acknowledge(&session->control);
	}
}

static bool is_due(uint64_t due_ns, uint64_t now_ns)
{
	return due_ns && due_ns <= now_ns;
}

static void obey_timers(struct record_session *session, uint64_t now_ns)
{
	session->stopping |= is_due(session->stop_ns, now_ns);
	if (session->stopping)
		return;
	if (is_due(session->resume_ns, now_ns))
		set_paused(session, false);
	if (is_due(session->rotate_ns, now_ns)) {
		uint64_t interval_ns = session->options->rotation.interval_ns;
		session->rotate_ns +=
			((now_ns - session->rotate_ns) / interval_ns + 1) * interval_ns;
		request_snapshot(session);
	}
}

static void wait_for_something(const struct record_session *session, uint64_t now_ns)
{
	const uint64_t timers[] = { session->resume_ns, session->stop_ns, session->rotate_ns };
	uint64_t wait_ns = TICK_NS;
	for (size_t i = 0; i < ARRAY_SIZE(timers) && !session->stopping; i++) {
		if (timers[i])
			wait_ns = MIN(wait_ns, timers[i] - MIN(now_ns, timers[i]));
	}
	bool takes_commands = !session->awaited_snapshot && !session->stopping;
	struct pollfd polled[] = {
		{ session->supervisor.signal_fd, POLLIN, 0 },
		{ pipeline_news_fd(session->pipeline), POLLIN, 0 },
		{ takes_commands ? session->control.commands.fd : -1, POLLIN, 0 },
	};
	poll(polled, ARRAY_SIZE(polled), (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
}

static void tell_of_traces(struct record_session *session)
{
	for (const char *text; (text = pipeline_take_warning(session->pipeline));) {
		status_clear(&session->status);
		message_print("warning", "%s", text);
	}
	for (struct finished_trace trace; pipeline_take_trace(session->pipeline, &trace);) {
		status_warn(&session->status, &trace, session->recording.rings_shrank);
		status_summarize(&session->status, &trace);
		agent_take_trace(&session->agent, trace.path);
		free(trace.path);
	}
}

static void watch(struct record_session *session)
{
	while (!session->stopping) {
		wait_for_something(session, clock_now_ns(CLOCK_MONOTONIC));
		uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
		struct pipeline_news news = pipeline_news(session->pipeline);
		obey_signals(session);
		obey_control(session, &news);
		obey_timers(session, now_ns);
		session->stopping |= news.ended || target_has_ended(&session->recording.target);
		tell_of_traces(session);
		agent_work(&session->agent);
		if (!session->stopping && now_ns >= session->start_ns + STATUS_DELAY_NS)
			status_show(&session->status, &news, now_ns - session->start_ns,
				    session->paused);
	}
	status_clear(&session->status);
}

/* A thread that is stuck in a write cannot be joined, so giving up on it ends the process. */
static void wait_for_last_trace(struct record_session *session)
{
	uint64_t patience_ns = clock_now_ns(CLOCK_MONOTONIC) + WRITE_PATIENCE_NS;
	while (!pipeline_news(session->pipeline).ended) {
		wait_for_something(session, 0);
		int number = supervisor_next_signal(&session->supervisor, 0).number;
		if (!signal_asks_to_stop(number) || clock_now_ns(CLOCK_MONOTONIC) < patience_ns)
			continue;
		message_print("error", "interrupted again: %s is incomplete",
			      session->destination.path);
		launch_dismiss(&session->launch);
		_exit(EXIT_OWN_FAILURE);
	}
}

struct error *session_run(struct record_session *session)
{
	watch(session);
	drain_pause(pipeline_drain(session->pipeline), true);
	python_frames_pause(&session->recording.python, true);
	heap_source_stop(&session->recording.heap);
	uint64_t end_ns = clock_now_ns(CLOCK_MONOTONIC);

	struct launch *launch = &session->launch;
	bool ran_to_its_end = launch_has_ended(launch);
	if (session->interruption.number)
		launch_forward(launch, session->interruption);
	else
		launch_dismiss(launch);
	launch_wait(launch, EXIT_PATIENCE_MS);
	struct ending ending = {
		.command_ended = launch->ended,
		.status = launch->status,
		.usage = launch->usage,
		.was_paused = session->was_paused || !ran_to_its_end,
	};
	pipeline_stop(session->pipeline, &ending, end_ns);
	wait_for_last_trace(session);

	TRY(pipeline_take_error(session->pipeline));
	status_print_notices(&session->status, pipeline_closing(session->pipeline));
	if (launch->fatal_signal && !session->interruption.number && !session->options->quiet)
		message_print("notice", "%s was killed: %s", launch->program,
			      strsignal(launch->fatal_signal));
	tell_of_traces(session);
	if (session->stop_needs_reply || session->awaited_snapshot)
		control_acknowledge(&session->control);
	launch_end(launch);
	return NULL;
}
