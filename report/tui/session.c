#include "report/tui/session.h"

struct error *session_relist(struct browser_session *session, bool recount)
{
	if (recount)
		TRY(view_update(&session->view));
	bool had_tree = session->view.tree.nodes.count;
	AUTO_PANE struct pane fresh = { 0 };
	TRY(view_list_functions(&session->view, &fresh));
	pane_replace(&session->panes[0], &fresh);
	bool has_tree = session->view.tree.nodes.count;
	/* Building the tree can bring new warnings, such as a missing debug file. */
	if (!recount && has_tree == had_tree)
		return NULL;
	warnings_deinit(&session->warnings);
	return warnings_collect(&session->warnings, session->view.input, &session->sums);
}
