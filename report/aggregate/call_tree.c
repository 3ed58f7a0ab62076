#include "report/aggregate/call_tree.h"

#include "report/aggregate/stack_walker.h"
#include "report/aggregate/sum_names.h"

struct builder {
	struct call_tree *tree;
	const struct input *input;
	/* Finds the nodes from `first_indexed` on. */
	struct row_index children;
	size_t first_indexed;
	struct stack_walker walker;
	struct intern_table comms;
	u32_vector comm_threads;
	/* For one level of an inverted tree: where each new node has moved to, or 0. */
	u32_vector moved;
	call_vector calls;
};

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
}

static void builder_deinit(struct builder *builder)
{
	row_index_deinit(&builder->children);
	stack_walker_deinit(&builder->walker);
	intern_table_deinit(&builder->comms);
	vector_deinit(&builder->comm_threads);
	vector_deinit(&builder->moved);
	vector_deinit(&builder->calls);
}

/* Moves `*node` to its child that is like `wanted`, which is added if need be. */
static struct error *descend(struct builder *builder, struct call_node wanted, uint32_t *node)
{
	struct call_tree *tree = builder->tree;
	wanted.parent = *node;
	wanted.depth = tree->nodes.items[*node].depth + 1;
	TRY_ALLOC(vector_reserve(&tree->nodes, tree->nodes.count + 1));
	struct rows rows = { tree->nodes.items + builder->first_indexed,
			     tree->nodes.count - builder->first_indexed, sizeof(wanted),
			     offsetof(struct call_node, first_child) };
	uint32_t position = row_index_place(&builder->children, rows, &wanted);
	TRY_ALLOC(position != ROW_NOT_FOUND);
	if (position == rows.count)
		tree->nodes.items[tree->nodes.count++] = wanted;
	*node = builder->first_indexed + position;
	tree->nodes.items[*node].inlined &= wanted.inlined;
	return NULL;
}

static struct error *enter_frame(void *context, uint32_t frame, uint32_t *node)
{
	struct builder *builder = context;
	builder->calls.count = 0;
	TRY_ALLOC(symbolizer_expand(builder->input->symbolizer, frame,
				    input_expands_inlines(builder->input), &builder->calls));
	for (size_t i = builder->calls.count; i--;) {
		const struct call *call = &builder->calls.items[i];
		struct call_node wanted = { .kind = NODE_FUNCTION,
					    .id = call->function,
					    .inlined = call->inlined };
		TRY(descend(builder, wanted, node));
	}
	return NULL;
}

static struct error *add_sum(struct builder *builder, const struct sum *sum, bool by_comm)
{
	uint32_t node = 0;
	if (by_comm) {
		const char *comm = thread_comm(builder->input->trace, sum->key.thread);
		uint32_t id;
		TRY_ALLOC(intern(&builder->comms, span_of_string(comm), &id));
		if (id == builder->comm_threads.count)
			TRY_ALLOC(vector_push(&builder->comm_threads, sum->key.thread));
		struct call_node wanted = { .kind = NODE_COMM,
					    .id = builder->comm_threads.items[id] };
		TRY(descend(builder, wanted, &node));
	}
	if (input_marks_cut(builder->input, sum->key.flags))
		TRY(descend(builder, (struct call_node){ .kind = NODE_CUT }, &node));
	TRY(stack_walker_descend(&builder->walker, sum->key.stack, &node));
	builder->tree->nodes.items[node].self_samples += sum->samples;
	builder->tree->nodes.items[node].self_period += sum->period;
	return NULL;
}

int call_node_compare(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(call_node_label(a), call_node_label(b));
}

static struct error *sort_siblings(struct call_tree *tree, struct call_node *parent)
{
	AUTO_VECTOR VECTOR(struct call_node) children = { 0 };
	for (uint32_t id = parent->first_child; id; id = tree->nodes.items[id].next_sibling) {
		TRY_ALLOC(vector_push(&children, tree->nodes.items[id]));
		/* The copy has no other use for this link, so it remembers its original there. */
		vector_last(&children)->parent = id;
	}
	vector_sort(&children, call_node_compare);
	uint32_t *link = &parent->first_child;
	vector_for_each(child, &children) {
		*link = child->parent;
		link = &tree->nodes.items[child->parent].next_sibling;
	}
	*link = 0;
	return NULL;
}

static struct error *link_children(struct call_tree *tree)
{
	for (uint32_t id = tree->nodes.count - 1; id; id--) {
		struct call_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
		tree->nodes.items[id].next_sibling = parent->first_child;
		parent->first_child = id;
	}
	vector_for_each(node, &tree->nodes) {
		if (node->first_child && tree->nodes.items[node->first_child].next_sibling)
			TRY(sort_siblings(tree, node));
	}
	return NULL;
}

struct error *call_tree_resolve(const struct sums *sums, struct input *input)
{
	return sums_resolve(sums, input, true,
			    input_expands_inlines(input) ? NAME_INLINES : NAME_FUNCTIONS);
}

struct error *call_tree_init(struct call_tree *tree, struct input *input, const struct sums *sums,
			     const struct selection *selection, bool by_comm)
{
	*tree = (struct call_tree){ 0 };
	TRY(call_tree_resolve(sums, input));
	TRY_ALLOC(vector_add(&tree->nodes));
	AUTO(builder_deinit)
	struct builder builder = {
		.tree = tree,
		.input = input,
		.walker = { .input = input, .enter = enter_frame, .context = &builder },
	};
	vector_for_each(sum, &sums->all) {
		if (selection_keeps(selection, sum))
			TRY(add_sum(&builder, sum, by_comm));
	}
	for (size_t id = tree->nodes.count; id--;) {
		struct call_node *node = &tree->nodes.items[id];
		node->samples += node->self_samples;
		node->period += node->self_period;
		if (id) {
			tree->nodes.items[node->parent].samples += node->samples;
			tree->nodes.items[node->parent].period += node->period;
		}
	}
	return link_children(tree);
}

/* The samples of one top-down node, on their way from it to the root. */
struct climber {
	const struct call_node *origin;
	/* The next top-down node to pass, and the inverted node that has been reached. */
	uint32_t next;
	uint32_t reached;
};

/* Moves every climber one level on, and drops those that end or reach too light a node. */
static struct error *climb(struct builder *builder, const struct call_tree *top_down,
			   struct climber *climbers, size_t *count, uint64_t min_period)
{
	struct call_tree *tree = builder->tree;
	size_t first_new = tree->nodes.count;
	row_index_deinit(&builder->children);
	builder->first_indexed = first_new;
	for (struct climber *climber = climbers; climber < climbers + *count; climber++) {
		const struct call_node *passed = &top_down->nodes.items[climber->next];
		struct call_node wanted = { .kind = passed->kind,
					    .id = passed->id,
					    .inlined = passed->inlined };
		TRY(descend(builder, wanted, &climber->reached));
		climber->next = passed->parent;
		struct call_node *node = &tree->nodes.items[climber->reached];
		node->samples += climber->origin->self_samples;
		node->period += climber->origin->self_period;
		node->self_samples += climber->next ? 0 : climber->origin->self_samples;
		node->self_period += climber->next ? 0 : climber->origin->self_period;
	}
	u32_vector *moved = &builder->moved;
	size_t kept = first_new;
	moved->count = 0;
	for (size_t id = first_new; id < tree->nodes.count; id++) {
		bool heavy = tree->nodes.items[id].period >= min_period;
		TRY_ALLOC(vector_push(moved, heavy ? kept : 0));
		if (heavy)
			tree->nodes.items[kept++] = tree->nodes.items[id];
	}
	tree->nodes.count = kept;
	size_t climbing = 0;
	for (size_t i = 0; i < *count; i++) {
		climbers[i].reached = moved->items[climbers[i].reached - first_new];
		if (climbers[i].reached && climbers[i].next)
			climbers[climbing++] = climbers[i];
	}
	*count = climbing;
	return NULL;
}

struct error *call_tree_init_inverted(struct call_tree *tree, const struct call_tree *top_down,
				      uint64_t min_period)
{
	*tree = (struct call_tree){ 0 };
	const struct call_node *root = top_down->nodes.items;
	TRY_ALLOC(vector_push(&tree->nodes, (struct call_node){ .samples = root->samples,
								.period = root->period }));
	AUTO_VECTOR VECTOR(struct climber) climbers = { 0 };
	for (uint32_t id = 1; id < top_down->nodes.count; id++) {
		if (root[id].self_samples)
			TRY_ALLOC(vector_push(&climbers, (struct climber){ &root[id], id, 0 }));
	}
	AUTO(builder_deinit) struct builder builder = { .tree = tree };
	while (climbers.count)
		TRY(climb(&builder, top_down, climbers.items, &climbers.count, min_period));
	return link_children(tree);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend)
{
	const struct call_node *nodes = tree->nodes.items;
	if (descend && nodes[node].first_child)
		return nodes[node].first_child;
	while (node && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}

const char *call_node_name(const struct call_node *node, const struct symbolizer *symbolizer)
{
	switch (node->kind) {
	case NODE_FUNCTION:
		return symbolizer->functions.items[node->id].name;
	case NODE_COMM:
		return thread_comm(symbolizer->trace, node->id);
	case NODE_CUT:
		return CUT_STACK_NAME;
	default:
		return "[all]";
	}
}
