/* pmrec record */
#include "common/base/spawn.h"
#include "common/cli/message.h"
#include "record/commands/commands.h"
#include "record/commands/record_session.h"

/* Packing belongs to the reporter, which the recorder does not link to. */
static struct error *pack(const char *path)
{
	const char *const argv[] = { "/proc/self/exe", "pack", "-q", "-i", path, NULL };
	pid_t pid;
	TRY(spawn_start(argv, (int[]){ -1, STDERR_FILENO, STDERR_FILENO }, &pid));
	return spawn_wait(pid) == 0 ? NULL : error_new("%s is complete, but was not packed", path);
}

/* A command that only sets how long another target is measured has no status if it is cut short. */
static int status_to_pass_on(const struct record_session *session)
{
	bool is_timer = session->recording.target.kind != TARGET_COMMAND;
	return is_timer && session->interruption.number ? 0 : session->launch.status;
}

static int fail(struct error *err, int status)
{
	message_finish(err);
	return status;
}

static int record(const struct record_options *options)
{
	AUTO(session_deinit) struct record_session session = { 0 };
	struct error *err = session_init(&session, options);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	err = session_start(&session);
	if (err)
		return fail(err, session.launch.status ?: EXIT_OWN_FAILURE);
	err = session_run(&session);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	pipeline_destroy(take_ptr(&session.pipeline));
	err = options->pack ? pack(session.destination.path) : NULL;
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	status_suggest_report(&session.status, &session.destination);
	return status_to_pass_on(&session);
}

int record_command(int argc, char **argv)
{
	AUTO(record_options_deinit) struct record_options options = { 0 };
	struct error *err = record_options_parse(&options, argc, argv);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	return options.helped ? message_finish(NULL) : record(&options);
}
