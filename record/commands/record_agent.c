#include "record/commands/record_agent.h"

#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/spawn.h"
#include "common/cli/message.h"
#include "common/cli/wording.h"
#include "record/recorder/output_name.h"

#define SPOOL_SUFFIX ".spool"
#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
/* At the end, how long one push may take before the rest is left for the next start. */
#define LAST_PUSH_PATIENCE_NS (10 * NS_PER_SECOND)
#define LAST_PUSH_TICK_MS 100

static void warn(const struct agent *agent, struct error *err)
{
	if (!err)
		return;
	status_clear(agent->status);
	message_print("warning", "%s", err->message);
	error_destroy(err);
}

static bool is_overfull(const struct agent *agent)
{
	const struct push_options *push = &agent->options->push;
	return agent->spool.size > push->spool_size ||
	       (push->spool_files && agent->spool.traces.count > push->spool_files);
}

/* The newest trace stays whatever its size, and so does the one that is being pushed. */
static void make_room(struct agent *agent)
{
	while (is_overfull(agent)) {
		size_t oldest = agent->pusher && agent->turn == 0 ? 1 : 0;
		if (oldest + 1 >= agent->spool.traces.count)
			break;
		warn(agent, error_new("%s is full: dropped the oldest trace, %s, which is not in "
				      "the store\n--spool-size sets how much may wait",
				      agent->spool.folder,
				      text_base_name(agent->spool.traces.items[oldest].path)));
		warn(agent, spool_remove(&agent->spool, oldest));
		agent->turn -= agent->turn > oldest;
		agent->dropped_count++;
	}
}

struct error *agent_init(struct agent *agent, const struct record_options *options,
			 const string_vector *command, struct status *status)
{
	*agent = (struct agent){ .options = options, .status = status };
	TRY_ALLOC(vector_resize(&agent->command, command->count + 2));
	memcpy((void *)agent->command.items, (const void *)command->items,
	       command->count * sizeof(*command->items));
	AUTO_FREE char *output = NULL;
	TRY(output_name_expand(options->output, &output));
	AUTO_BUFFER struct buffer folder = { 0 };
	buffer_printf(&folder, "%s" SPOOL_SUFFIX, output);
	TRY(buffer_check(&folder));
	TRY(spool_init(&agent->spool, buffer_text(&folder)));
	if (agent->spool.traces.count && !options->quiet)
		message_print(NULL, "found %s to push in %s",
			      count_of(agent->spool.traces.count, "trace").text,
			      agent->spool.folder);
	return NULL;
}

static void stop_pusher(struct agent *agent)
{
	if (!agent->pusher)
		return;
	kill(agent->pusher, SIGKILL);
	spawn_wait(agent->pusher);
	agent->pusher = 0;
}

void agent_deinit(struct agent *agent)
{
	stop_pusher(agent);
	spool_deinit(&agent->spool);
	vector_deinit(&agent->command);
}

void agent_take_trace(struct agent *agent, const char *path)
{
	if (!agent->options)
		return;
	warn(agent, spool_add(&agent->spool, path));
	make_room(agent);
}

/* The pause doubles, and a random part of it keeps a fleet from coming back all at once. */
static void back_off(struct agent *agent)
{
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	agent->pause_ns = MIN(MAX(2 * agent->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	uint64_t wait_ns = agent->pause_ns - hash_word(now_ns) % (agent->pause_ns / 2);
	agent->retry_ns = now_ns + wait_ns;
	warn(agent, error_new("%s to push in %s; trying again in %s",
			      count_of(agent->spool.traces.count, "trace").text,
			      agent->spool.folder, text_of_duration(wait_ns).text));
}

/* Returns false if a push has failed, and is worth another try. */
static bool reap_pusher(struct agent *agent)
{
	int status;
	if (!agent->pusher || waitpid(agent->pusher, &status, WNOHANG) != agent->pusher)
		return true;
	agent->pusher = 0;
	bool is_refused = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BAD_TRACE;
	if (status && !is_refused) {
		/* The fault may be this trace's, which must not hold up the others. */
		agent->turn = (agent->turn + 1) % agent->spool.traces.count;
		return false;
	}
	if (is_refused)
		warn(agent, error_new("dropped %s, which cannot be pushed",
				      agent->spool.traces.items[agent->turn].path));
	else if (agent->pause_ns && !agent->options->quiet)
		message_print(NULL, "the store takes traces again");
	agent->dropped_count += is_refused;
	agent->pause_ns = agent->retry_ns = 0;
	warn(agent, spool_remove(&agent->spool, agent->turn));
	agent->turn = 0;
	return true;
}

/* Returns false if it should have started one, and could not. */
static bool start_pusher(struct agent *agent)
{
	if (agent->pusher || !agent->spool.traces.count ||
	    clock_now_ns(CLOCK_MONOTONIC) < agent->retry_ns)
		return true;
	agent->command.items[agent->command.count - 2] =
		agent->spool.traces.items[agent->turn].path;
	pid_t pid = 0;
	struct error *err = spawn_start(agent->command.items,
					(int[]){ -1, STDERR_FILENO, STDERR_FILENO }, &pid);
	agent->pusher = err ? 0 : pid;
	warn(agent, err);
	return agent->pusher != 0;
}

void agent_work(struct agent *agent)
{
	if (!reap_pusher(agent) || !start_pusher(agent))
		back_off(agent);
}

/* Returns whether a trace has left the spool. */
static bool push_last(struct agent *agent, const struct supervisor *supervisor)
{
	uint64_t end_ns = clock_now_ns(CLOCK_MONOTONIC) + LAST_PUSH_PATIENCE_NS;
	agent->retry_ns = 0;
	bool is_well = start_pusher(agent) && reap_pusher(agent);
	while (is_well && agent->pusher) {
		int number = supervisor_next_signal(supervisor, LAST_PUSH_TICK_MS).number;
		is_well = reap_pusher(agent) && !signal_asks_to_stop(number) &&
			  clock_now_ns(CLOCK_MONOTONIC) < end_ns;
	}
	return is_well;
}

void agent_finish(struct agent *agent, const struct supervisor *supervisor)
{
	/* The signal that ended the recording may have ended a push too, which proves nothing. */
	reap_pusher(agent);
	while (agent->spool.traces.count && push_last(agent, supervisor))
		continue;
	stop_pusher(agent);
	if (agent->dropped_count)
		warn(agent,
		     error_new("dropped %s in all", count_of(agent->dropped_count, "trace").text));
	if (agent->spool.traces.count)
		warn(agent,
		     error_new("%s in %s could not be pushed\n"
			       "the next start tries again, and so does: pmrec push %s %s",
			       count_of(agent->spool.traces.count, "trace").text,
			       agent->spool.folder, agent->options->push.url, agent->spool.folder));
}
