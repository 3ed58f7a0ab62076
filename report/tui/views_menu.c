/* The list of everything that a trace can show, and the changes of view that it leads to. */
#include "report/text/header.h"
#include "report/tui/session.h"

/* A row's subject is one of these, paired with the id of the event, frames or table. */
enum menu_action {
	SHOW_EVENT,
	SHOW_SAMPLES,
	SHOW_CRITICAL_PATH,
	SHOW_LATENCY,
	SHOW_FRAMES,
	SHOW_TABLE,
};

#define NAME_COLUMNS 22

static struct error *add_heading(struct pane *pane, const char *text)
{
	return pane_add(pane, (struct pane_row){
				      .text = text, .style = STYLE_CYAN, .subject = NO_SUBJECT });
}

static struct error *add_entry(struct pane *pane, uint64_t subject, bool is_current,
			       const char *name, const char *description)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%c %-*s  %s", is_current ? '*' : ' ', NAME_COLUMNS, name,
		      description ?: "");
	TRY(buffer_check(&text));
	if (is_current && !pane->cursor)
		pane->cursor = pane->rows.count;
	return pane_add(pane, (struct pane_row){ .text = buffer_text(&text),
						 .whole_text = name,
						 .subject = subject });
}

static struct error *add_events(const struct view *view, struct pane *pane)
{
	const struct trace *trace = view->input->trace;
	for (uint32_t id = 0; id < view->sums->events.count; id++) {
		const struct trace_event *event = &trace->events.items[id];
		const struct event_sum *sum = &view->sums->events.items[id];
		if (!sum->samples)
			continue;
		char total[2 * sizeof(struct short_text)];
		snprintf(total, sizeof(total), "%s%s",
			 text_of_period(sum->period, event_unit(event)).text,
			 event_total_suffix(event));
		TRY(add_entry(pane, map_pair(SHOW_EVENT, id), id == view->event,
			      event_name(trace, id), total));
	}
	return NULL;
}

static bool has_wall_clock(const struct trace *trace)
{
	vector_for_each(event, &trace->events) {
		if (event->flags & EVENT_OFF_CPU || event->attr.context_switch)
			return true;
	}
	return false;
}

static struct error *add_weights(const struct opened_trace *opened, struct pane *pane)
{
	const struct weighting_options *weighting = &opened->choice.weighting;
	if (weighting_is_given(weighting))
		TRY(add_entry(pane, map_pair(SHOW_SAMPLES, 0), false, "Recorded events",
			      "the samples without a weight"));
	if (!has_wall_clock(opened->input.trace))
		return NULL;
	if (!weighting->critical_path)
		TRY(add_entry(pane, map_pair(SHOW_CRITICAL_PATH, 0), false, "Critical path",
			      "only the work and waits that the end depended on"));
	return weighting->latency ? NULL
				  : add_entry(pane, map_pair(SHOW_LATENCY, 0), false, "Latency",
					      "code that ran alone stands out");
}

static struct error *add_frames(const struct opened_trace *opened, struct pane *pane)
{
	if (!trace_has_managed_frames(opened->input.trace))
		return NULL;
	TRY(add_heading(pane, "Frames"));
	for (enum frame_kinds kinds = FRAMES_ALL; kinds <= FRAMES_MANAGED; kinds++)
		TRY(add_entry(pane, map_pair(SHOW_FRAMES, kinds), kinds == opened->choice.frames,
			      frames_title(kinds), NULL));
	return NULL;
}

static struct error *add_tables(struct browser_session *session, struct pane *pane)
{
	AUTO_DESTROY(error) struct error *err = session_load_tables(session);
	if (err || session->tables.all.count)
		TRY(add_heading(pane, "Tables"));
	if (err)
		return pane_add_text(pane, STYLE_YELLOW, err->message, session_text_width());
	for (size_t i = 0; i < session->tables.all.count; i++) {
		const struct view_table *table = &session->tables.all.items[i];
		TRY(add_entry(pane, map_pair(SHOW_TABLE, i), false, table->title,
			      table->finding ?: table->note));
	}
	return NULL;
}

struct error *session_show_menu(struct browser_session *session)
{
	AUTO_PANE struct pane pane = { .kind = PANE_MENU, .title = "Views" };
	TRY(add_heading(&pane, "Functions"));
	TRY(add_events(&session->view, &pane));
	if (session->opened) {
		TRY(add_weights(session->opened, &pane));
		TRY(add_frames(session->opened, &pane));
		TRY(add_tables(session, &pane));
	}
	session_pop_all(session);
	session_push(session, &pane);
	return NULL;
}

struct error *session_choose_view(struct browser_session *session, uint64_t subject)
{
	enum menu_action action = subject >> 32;
	uint32_t id = (uint32_t)subject;
	if (action == SHOW_TABLE)
		return session_show_table(session, id);
	if (action == SHOW_EVENT) {
		session_pop_all(session);
		/* A live profile may have started afresh under the menu. */
		session->view.event = id < session->sums.events.count ? id : 0;
		return session_recount(session);
	}
	struct trace_choice choice = session->opened->choice;
	if (action == SHOW_FRAMES)
		choice.frames = id;
	else
		choice.weighting =
			(struct weighting_options){ .critical_path = action == SHOW_CRITICAL_PATH,
						    .latency = action == SHOW_LATENCY };
	return session_reopen(session, choice);
}
