/*
 * pmrec record: parses the options, runs one session, packs and pushes if asked to, and turns the
 * outcome into an exit status.
 */
#include <assert.h>

#include "common/base/spawn.h"
#include "common/cli/message.h"
#include "record/commands/commands.h"
#include "record/commands/record_session.h"

static bool add_option(string_vector *argv, struct arena *storage, const char *name,
		       const char *value)
{
	const char *word = value ? arena_printf(storage, "--%s=%s", name, value)
				 : arena_printf(storage, "--%s", name);
	return word && vector_push(argv, word);
}

/* Spells --symfs, --debug-dir and the like again, as the user gave them. */
static struct error *add_locator_options(const struct locator_options *options,
					 struct arena *storage, string_vector *argv)
{
	for (const struct option_spec *spec = locator_option_specs; spec->name; spec++) {
		const void *field = (const char *)options + spec->offset;
		if (spec->kind == OPTION_LIST) {
			vector_for_each(value, (const string_vector *)field)
				TRY_ALLOC(add_option(argv, storage, spec->name, *value));
		} else if (spec->kind == OPTION_TEXT) {
			const char *value = *(const char *const *)field;
			TRY_ALLOC(!value || add_option(argv, storage, spec->name, value));
		} else {
			assert(spec->kind == OPTION_FLAG);
			TRY_ALLOC(!*(const bool *)field ||
				  add_option(argv, storage, spec->name, NULL));
		}
	}
	return NULL;
}

/*
 * Packing and pushing are the reporter's work. The recorder may not include it, so it runs pmrec
 * again. This is such a command, but for the trace that ends it.
 */
struct helper {
	string_vector argv;
	struct arena storage;
};

static void helper_deinit(struct helper *helper)
{
	vector_deinit(&helper->argv);
	arena_deinit(&helper->storage);
}

/* `url` may be NULL. */
static struct error *helper_init(struct helper *helper, const struct record_options *options,
				 const char *name, const char *url)
{
	TRY_ALLOC(vector_push(&helper->argv, "/proc/self/exe") &&
		  vector_push(&helper->argv, name) && vector_push(&helper->argv, "-q"));
	TRY(add_locator_options(&options->locator, &helper->storage, &helper->argv));
	TRY_ALLOC(vector_push(&helper->argv, "--") && (!url || vector_push(&helper->argv, url)));
	return NULL;
}

static struct error *run_helper(const struct record_options *options, const char *name,
				const char *url, const char *path)
{
	AUTO(helper_deinit) struct helper helper = { 0 };
	TRY(helper_init(&helper, options, name, url));
	TRY_ALLOC(vector_push(&helper.argv, path) && vector_push(&helper.argv, NULL));
	pid_t pid;
	TRY(spawn_start(helper.argv.items, (int[]){ -1, STDERR_FILENO, STDERR_FILENO }, &pid));
	return spawn_wait(pid) == 0 ? NULL
				    : error_new("%s is complete, but was not %sed", path, name);
}

static struct error *hand_on(struct record_session *session)
{
	const struct record_options *options = session->options;
	const char *path = session->destination.path;
	if (records_as_agent(options)) {
		agent_finish(&session->agent, &session->supervisor);
		return NULL;
	}
	if (options->pack)
		TRY(run_helper(options, "pack", NULL, path));
	if (options->push.url)
		TRY(run_helper(options, "push", options->push.url, path));
	status_suggest_report(&session->status, &session->destination);
	return NULL;
}

/*
 * In `record -a sleep 10` the command is only a timer. If the user interrupts the recording, that
 * command dies of the signal, which is no failure.
 */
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
	AUTO(helper_deinit) struct helper pusher = { 0 };
	AUTO(session_deinit) struct record_session session = { 0 };
	struct error *err = helper_init(&pusher, options, "push", options->push.url);
	err = err ?: session_init(&session, options, &pusher.argv);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	err = session_start(&session);
	if (err)
		return fail(err, session.launch.status ?: EXIT_OWN_FAILURE);
	err = session_run(&session);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	pipeline_destroy(take_ptr(&session.pipeline));
	err = hand_on(&session);
	return err ? fail(err, EXIT_OWN_FAILURE) : status_to_pass_on(&session);
}

int record_command(int argc, char **argv)
{
	AUTO(record_options_deinit) struct record_options options = { 0 };
	struct error *err = record_options_parse(&options, argc, argv);
	if (err)
		return fail(err, EXIT_OWN_FAILURE);
	return options.helped ? message_finish(NULL) : record(&options);
}
