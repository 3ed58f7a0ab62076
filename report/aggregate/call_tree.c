#include "report/aggregate/call_tree.h"

#include "report/aggregate/stack_walker.h"

struct builder {
	struct call_tree *tree;
	const struct input *input;
	/* Children by their parent and label. */
	struct map children;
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
	map_deinit(&builder->children);
	stack_walker_deinit(&builder->walker);
	intern_table_deinit(&builder->comms);
	vector_deinit(&builder->comm_threads);
	vector_deinit(&builder->moved);
	vector_deinit(&builder->calls);
}

/* What a node stands for, whatever its place in the tree. */
static uint32_t node_label(const struct call_node *node)
{
	return node->id << 2 | node->kind;
}

/* Moves `*node` to its child that is like `wanted`, which is added if need be. */
static struct error *descend(struct builder *builder, struct call_node wanted, uint32_t *node)
{
	struct call_tree *tree = builder->tree;
	uint64_t *child = map_slot(&builder->children, map_pair(*node, node_label(&wanted)));
	TRY_ALLOC(child);
	if (!*child) {
		wanted.parent = *node;
		wanted.depth = tree->nodes.items[*node].depth + 1;
		*child = tree->nodes.count;
		TRY_ALLOC(vector_push(&tree->nodes, wanted));
	}
	*node = *child;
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
	if (stack_end_is_cut(sample_stack_end(sum->key.flags)))
		TRY(descend(builder, (struct call_node){ .kind = NODE_CUT }, &node));
	TRY(stack_walker_descend(&builder->walker, sum->key.stack, &node));
	builder->tree->nodes.items[node].self_samples += sum->samples;
	builder->tree->nodes.items[node].self_period += sum->period;
	return NULL;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(node_label(a), node_label(b));
}

static struct error *sort_siblings(struct call_tree *tree, struct call_node *parent)
{
	AUTO_VECTOR VECTOR(struct call_node) children = { 0 };
	for (uint32_t id = parent->first_child; id; id = tree->nodes.items[id].next_sibling) {
		TRY_ALLOC(vector_push(&children, tree->nodes.items[id]));
		/* The copy has no other use for this link, so it remembers its original there. */
		vector_last(&children)->parent = id;
	}
	vector_sort(&children, compare_nodes);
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

struct error *call_tree_init(struct call_tree *tree, struct input *input, const struct sums *sums,
			     const struct selection *selection, bool by_comm)
{
	*tree = (struct call_tree){ 0 };
	TRY(sums_resolve(sums, input, true,
			 input_expands_inlines(input) ? NAME_INLINES : NAME_FUNCTIONS));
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
	map_clear(&builder->children);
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

/* Adds up neighbours by label. In depth-first order, a node inside one already counted is not. */
struct tally {
	call_node_vector *entries;
	/* One more than the index in `entries`. */
	struct map positions;
	/* By entry, the visit at which its last counted node's subtree ends. */
	u32_vector counted_until;
};

static void tally_deinit(struct tally *tally)
{
	map_deinit(&tally->positions);
	vector_deinit(&tally->counted_until);
}

static struct error *tally_add(struct tally *tally, const struct call_node *neighbour,
			       const struct call_node *amount, uint32_t visit, uint32_t size)
{
	uint64_t *position = map_slot(&tally->positions, node_label(neighbour));
	TRY_ALLOC(position);
	if (!*position) {
		struct call_node entry = { .kind = neighbour->kind,
					   .id = neighbour->id,
					   .inlined = true };
		TRY_ALLOC(vector_push(tally->entries, entry) && vector_add(&tally->counted_until));
		*position = tally->entries->count;
	}
	struct call_node *entry = &tally->entries->items[*position - 1];
	entry->inlined &= neighbour->inlined;
	if (visit >= tally->counted_until.items[*position - 1]) {
		tally->counted_until.items[*position - 1] = visit + size;
		entry->samples += amount->samples;
		entry->period += amount->period;
	}
	return NULL;
}

struct error *neighbours_init(struct neighbours *neighbours, const struct call_tree *top_down,
			      uint32_t function)
{
	*neighbours = (struct neighbours){ .function = { .kind = NODE_FUNCTION, .id = function } };
	struct call_node *own = &neighbours->function;
	const struct call_node *nodes = top_down->nodes.items;
	AUTO_FREE uint32_t *sizes = calloc(top_down->nodes.count, sizeof(*sizes));
	TRY_ALLOC(sizes);
	for (size_t id = top_down->nodes.count - 1; id; id--)
		sizes[nodes[id].parent] += ++sizes[id];

	AUTO(tally_deinit) struct tally callers = { .entries = &neighbours->callers };
	AUTO(tally_deinit) struct tally callees = { .entries = &neighbours->callees };
	uint32_t visit = 0, counted_until = 0;
	for (uint32_t id = 0; (id = call_tree_next(top_down, id, true)); visit++) {
		const struct call_node *node = &nodes[id], *parent = &nodes[node->parent];
		if (node_label(parent) == node_label(own))
			TRY(tally_add(&callees, node, node, visit, sizes[id]));
		if (node_label(node) != node_label(own))
			continue;
		if (node->parent)
			TRY(tally_add(&callers, parent, node, visit, sizes[id]));
		own->self_samples += node->self_samples;
		own->self_period += node->self_period;
		if (visit >= counted_until) {
			counted_until = visit + sizes[id];
			own->samples += node->samples;
			own->period += node->period;
		}
	}
	vector_sort(&neighbours->callers, compare_nodes);
	vector_sort(&neighbours->callees, compare_nodes);
	return NULL;
}

void neighbours_deinit(struct neighbours *neighbours)
{
	vector_deinit(&neighbours->callers);
	vector_deinit(&neighbours->callees);
}
