#include "report/tui/browser.h"

#include <errno.h>
#include <poll.h>

#include "common/base/clock.h"
#include "report/tui/session.h"

struct error *browser_check(void)
{
	if (isatty(STDOUT_FILENO))
		return NULL;
	return error_new("the browser needs a terminal\n'pmrec report' prints a profile as text");
}

static void session_deinit(struct browser_session *session)
{
	screen_deinit(&session->screen);
	for (size_t i = 0; i < ARRAY_SIZE(session->panes); i++)
		pane_deinit(&session->panes[i]);
	view_deinit(&session->view);
	warnings_deinit(&session->warnings);
	warnings_deinit(&session->annotation_warnings);
	sums_deinit(&session->sums);
	buffer_deinit(&session->search);
	view_tables_deinit(&session->tables);
	opened_trace_destroy(session->opened);
}

static struct error *refresh(struct browser_session *session, uint64_t now_ns)
{
	session->next_refresh_ns = now_ns + session->source->refresh_ns;
	TRY(live_sum(session->source->live, &session->sums));
	return session_relist(session, true);
}

/* Takes in what the recorder has sent, and refreshes when that is due. */
static struct error *follow_recorder(struct browser_session *session, bool *ret_changed)
{
	struct child_recorder *recorder = session->source->recorder;
	struct live *live = session->source->live;
	bool was_running = recorder->pid;
	uint64_t generation = live->generation, now_ns = clock_now_ns(CLOCK_MONOTONIC);
	AUTO_BUFFER struct buffer bytes = { 0 };
	TRY(child_recorder_read(recorder, &bytes));
	if (!was_running)
		return NULL;
	TRY(live_feed(live, buffer_span(&bytes), now_ns));
	session->done |= child_recorder_failed(recorder);
	bool first_samples = !session->sums.all.count && live->blocks.count;
	bool due = !recorder->pid || first_samples || now_ns >= session->next_refresh_ns;
	/* After a new generation the old ids mean nothing, so not even a pause can keep them. */
	if (generation == live->generation && (session->paused || !due))
		return NULL;
	*ret_changed = true;
	return refresh(session, now_ns);
}

static int timeout_ms(const struct browser_session *session)
{
	if (!session->source || !session->source->recorder->pid || session->paused)
		return -1;
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	uint64_t left_ns = session->next_refresh_ns - MIN(now_ns, session->next_refresh_ns);
	return (int)(MIN(left_ns, 60 * NS_PER_SECOND) / NS_PER_MS) + 1;
}

static struct error *wait_and_act(struct browser_session *session, bool *ret_changed)
{
	const struct child_recorder *recorder = session->source ? session->source->recorder : NULL;
	struct pollfd watched[] = {
		{ fileno(session->screen.keyboard), POLLIN, 0 },
		{ session->screen.signal_fd, POLLIN, 0 },
		{ recorder ? recorder->trace_fd : -1, POLLIN, 0 },
		{ recorder ? recorder->messages_fd : -1, POLLIN, 0 },
	};
	if (poll(watched, ARRAY_SIZE(watched), timeout_ms(session)) < 0 && errno != EINTR)
		return error_from_errno("cannot wait for a key");
	*ret_changed = watched[0].revents || watched[1].revents;
	if (screen_take_signals(&session->screen) || watched[0].revents & ~POLLIN) {
		session->done = true;
		return NULL;
	}
	TRY(session_read_keys(session));
	return recorder ? follow_recorder(session, ret_changed) : NULL;
}

static struct error *run(struct browser_session *session)
{
	for (bool changed = true; !session->done;) {
		if (session_pane(session)->kind == PANE_TABLE &&
		    session->table_width != session_text_width())
			TRY(session_lay_out_table(session));
		if (changed)
			session_draw(session);
		TRY(wait_and_act(session, &changed));
	}
	return NULL;
}

static struct error *find_table(struct browser_session *session, const char *option, size_t *ret)
{
	TRY(session_load_tables(session));
	for (*ret = 0; *ret < session->tables.all.count; ++*ret) {
		if (strcmp(session->tables.all.items[*ret].options, option) == 0)
			return NULL;
	}
	return error_new("the browser has no table for %s in this trace\ntry it without --tui",
			 option);
}

struct error *browse_trace(const struct browser_request *request)
{
	AUTO(session_deinit)
	struct browser_session session = { .view = { .sums = &session.sums,
						     .by_total = request->by_total } };
	TRY(browser_check());
	TRY(opened_trace_create(request, &session.opened));
	session.view.input = &session.opened->input;
	TRY(sums_add(&session.sums, session.view.input));
	TRY(session_relist(&session, true));
	size_t table = 0;
	if (request->table_option)
		TRY(find_table(&session, request->table_option, &table));
	TRY(screen_init(&session.screen));
	if (request->table_option)
		TRY(session_show_table(&session, table));
	return run(&session);
}

struct error *browse_live(const struct live_source *source)
{
	AUTO(session_deinit)
	struct browser_session session = {
		.view = { .input = &source->live->input, .sums = &session.sums }, .source = source
	};
	TRY(refresh(&session, clock_now_ns(CLOCK_MONOTONIC)));
	TRY(screen_init(&session.screen));
	return run(&session);
}
