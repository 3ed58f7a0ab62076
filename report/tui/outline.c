/*
 * The pane of functions. Under an open function come its callers and its callees, which open in
 * turn. A row's share is that of the whole path from the function to it, and a sample counts at
 * the function's outermost call only, so the rows under a row never add up to more than it.
 */
#include "report/tui/view.h"

enum direction {
	TO_CALLERS,
	TO_CALLEES,
};

/* A node of the call tree that a path has reached, and the weight that takes that path. */
struct step {
	uint32_t node;
	uint64_t period;
	/* Equal for the steps that share a row. */
	uint64_t label;
};

typedef VECTOR(struct step) step_vector;

/* A run of steps with one label. */
struct branch {
	const struct step *steps;
	size_t count;
	uint64_t period;
};

struct outline {
	struct view *view;
	struct pane *pane;
	const struct call_node *nodes;
	enum direction direction;
};

static uint64_t extend_identity(uint64_t identity, const char *name)
{
	for (; *name; name++)
		identity = hash_word(identity ^ (uint8_t)*name);
	return hash_word(identity + 1);
}

static int compare_labels(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	return COMPARE(a->label, b->label);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: compare_labels(a->steps, b->steps);
}

/* The first node that follows `node` in the outline's direction, or 0. */
static uint32_t first_next(const struct outline *outline, uint32_t node)
{
	return outline->direction == TO_CALLERS ? outline->nodes[node].parent
						: outline->nodes[node].first_child;
}

static struct error *advance(const struct outline *outline, const struct branch *from,
			     step_vector *ret)
{
	bool upward = outline->direction == TO_CALLERS;
	for (const struct step *step = from->steps; step < from->steps + from->count; step++) {
		for (uint32_t id = first_next(outline, step->node); id;) {
			const struct call_node *node = &outline->nodes[id];
			struct step next = { id, upward ? step->period : node->period,
					     map_pair(node->kind * 2 + node->inlined, node->id) };
			TRY_ALLOC(vector_push(ret, next));
			id = upward ? 0 : node->next_sibling;
		}
	}
	vector_sort(ret, compare_labels);
	return NULL;
}

static bool goes_on(const struct outline *outline, const struct branch *branch)
{
	for (size_t i = 0; i < branch->count; i++) {
		if (first_next(outline, branch->steps[i].node))
			return true;
	}
	return false;
}

static enum row_fold fold_of(const struct view *view, uint64_t identity)
{
	return map_find(&view->open_rows, identity) ? FOLD_OPEN : FOLD_CLOSED;
}

static struct error *add_branches(const struct outline *outline, const struct branch *from,
				  uint64_t identity, uint32_t depth);

static struct error *add_branch(const struct outline *outline, const struct branch *branch,
				uint64_t parent_identity, uint32_t depth)
{
	const struct symbolizer *symbolizer = outline->view->input->symbolizer;
	const struct call_node *node = &outline->nodes[branch->steps->node];
	bool is_function = node->kind == NODE_FUNCTION;
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_printf(&name, "%s%s", call_node_name(node, symbolizer),
		      node->inlined ? " (inlined)" : "");
	struct pane_row row = {
		.text = buffer_text(&name),
		.note = is_function ? module_name(symbolizer->trace,
						  symbolizer->functions.items[node->id].module)
				    : NULL,
		.style = is_function ? STYLE_PLAIN : STYLE_YELLOW,
		.has_total = true,
		.total = percent_of(branch->period, outline->view->functions.period),
		.depth = depth,
		.identity = extend_identity(parent_identity, buffer_text(&name)),
		.subject = is_function ? node->id : NO_SUBJECT,
	};
	row.fold = goes_on(outline, branch) ? fold_of(outline->view, row.identity) : FOLD_NONE;
	TRY(buffer_check(&name));
	TRY(pane_add(outline->pane, row));
	return row.fold == FOLD_OPEN ? add_branches(outline, branch, row.identity, depth + 1)
				     : NULL;
}

/* This recurses only as deep as the user has opened rows. */
static struct error *add_branches(const struct outline *outline, const struct branch *from,
				  uint64_t identity, uint32_t depth)
{
	AUTO_VECTOR step_vector steps = { 0 };
	AUTO_VECTOR VECTOR(struct branch) branches = { 0 };
	TRY(advance(outline, from, &steps));
	vector_for_each(step, &steps) {
		if (step == steps.items || step[-1].label != step->label)
			TRY_ALLOC(vector_push(&branches, (struct branch){ .steps = step }));
		vector_last(&branches)->count++;
		vector_last(&branches)->period += step->period;
	}
	vector_sort(&branches, compare_branches);
	vector_for_each(branch, &branches)
		TRY(add_branch(outline, branch, identity, depth));
	return NULL;
}

static struct error *find_outermost_calls(const struct view *view, uint32_t function,
					  step_vector *ret)
{
	bool inlined_too = view->input->options->inlines == INLINE_ALWAYS;
	bool found = false;
	for (uint32_t id = 0; (id = call_tree_next(&view->tree, id, !found));) {
		const struct call_node *node = &view->tree.nodes.items[id];
		found = node->kind == NODE_FUNCTION && node->id == function &&
			(inlined_too || !node->inlined);
		if (found)
			TRY_ALLOC(vector_push(ret,
					      (struct step){ .node = id, .period = node->period }));
	}
	return NULL;
}

static struct error *add_calls(struct view *view, const struct pane_row *function,
			       struct pane *pane)
{
	static const char *const titles[] = { [TO_CALLERS] = "called by", [TO_CALLEES] = "calls" };
	struct selection selection = view_selection(view);
	if (!view->tree.nodes.count)
		TRY(call_tree_init(&view->tree, view->input, view->sums, &selection, false));
	AUTO_VECTOR step_vector calls = { 0 };
	TRY(find_outermost_calls(view, function->subject, &calls));
	struct branch start = { .steps = calls.items, .count = calls.count };
	for (enum direction direction = TO_CALLERS; direction <= TO_CALLEES; direction++) {
		struct outline outline = { view, pane, view->tree.nodes.items, direction };
		struct pane_row title = {
			.text = titles[direction],
			.style = STYLE_CYAN,
			.depth = 1,
			.identity = extend_identity(function->identity, titles[direction]),
			.subject = NO_SUBJECT,
		};
		if (!goes_on(&outline, &start))
			continue;
		TRY(pane_add(pane, title));
		TRY(add_branches(&outline, &start, title.identity, 2));
	}
	return NULL;
}

struct error *view_list_functions(struct view *view, struct pane *ret)
{
	bool has_stacks = view_has_stacks(view);
	*ret = (struct pane){ .kind = PANE_FUNCTIONS, .title = "Function", .note_title = "Binary" };
	vector_for_each(function, &view->functions.rows) {
		struct pane_row row = {
			.text = function->values[1],
			.note = function->values[0],
			.self = percent_of(function->period, view->functions.period),
			.total = percent_of(function->total_period, view->functions.period),
			.samples = function->samples,
			.period = function->period,
			.has_self = true,
			.has_total = has_stacks,
			.identity = extend_identity(extend_identity(0, function->values[0]),
						    function->values[1]),
			.subject = function->call.function,
		};
		row.fold = has_stacks ? fold_of(view, row.identity) : FOLD_NONE;
		TRY(pane_add(ret, row));
		if (row.fold == FOLD_OPEN)
			TRY(add_calls(view, &row, ret));
	}
	return NULL;
}
