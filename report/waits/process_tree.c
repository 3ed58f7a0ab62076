#include "report/waits/process_tree.h"

#include "report/aggregate/sums.h"

void process_tree_deinit(struct process_tree *tree)
{
	vector_deinit(&tree->nodes);
	arena_deinit(&tree->storage);
}

/* A number that is used again starts another process, whose main thread has that number too. */
static bool starts_process(const struct process_node *latest, const struct task *task,
			   const struct task *tasks)
{
	const struct task *named = &tasks[latest->task];
	return task->tid == task->pid && named->tid == task->tid && task->parent_pid &&
	       task->start_ns >= latest->end_ns;
}

/* Leaves in `latest` the last process of each host and pid. */
static struct error *group_tasks(struct process_tree *tree, const struct task_timeline *timeline,
				 const bool_vector *chosen, struct map *latest)
{
	const struct task *tasks = timeline->tasks.items;
	TRY_ALLOC(vector_add(&tree->nodes));
	for (uint32_t id = 1; id < timeline->tasks.count; id++) {
		const struct task *task = &tasks[id];
		uint32_t index = map_get(latest, map_pair(task->host, task->pid));
		if (!index || starts_process(&tree->nodes.items[index], task, tasks)) {
			struct process_node added = { .host = task->host,
						      .pid = task->pid,
						      .task = id,
						      .start_ns = task->start_ns };
			index = tree->nodes.count;
			TRY_ALLOC(vector_push(&tree->nodes, added) &&
				  map_put(latest, map_pair(task->host, task->pid), index));
		}
		struct process_node *node = &tree->nodes.items[index];
		if (task->tid == task->pid)
			node->task = id;
		if (!node->parent_pid && task->parent_pid && task->parent_pid != task->pid) {
			node->parent_pid = task->parent_pid;
			node->parent = map_get(latest, map_pair(task->host, task->parent_pid));
		}
		node->start_ns = MIN(node->start_ns, task->start_ns);
		node->end_ns = MAX(node->end_ns, task->end_ns);
		node->is_chosen |= chosen->items[id];
		node->cpu_ns += chosen->items[id] ? task->time_in_ns[THREAD_RUNNING] : 0;
	}
	return NULL;
}

/*
 * Finds the process of each of the trace's address spaces, of which an exec() starts another. If a
 * number was used twice, the time of the first mapping tells.
 */
static struct error *match_address_spaces(const struct process_tree *tree,
					  const struct task_timeline *timeline, u32_vector *ret)
{
	const struct trace *trace = timeline->input->trace;
	AUTO_VECTOR u64_vector mapped_ns = { 0 };
	AUTO_VECTOR u32_vector earlier = { 0 };
	AUTO_MAP struct map latest = { 0 };
	TRY_ALLOC(vector_resize(&mapped_ns, trace->processes.count) &&
		  vector_resize(ret, trace->processes.count) &&
		  vector_resize(&earlier, tree->nodes.count));
	vector_for_each(mapping, &trace->mappings)
		mapped_ns.items[mapping->process] =
			mapped_ns.items[mapping->process] ?: mapping->time_ns;
	for (uint32_t index = 1; index < tree->nodes.count; index++) {
		uint64_t key =
			map_pair(tree->nodes.items[index].host, tree->nodes.items[index].pid);
		earlier.items[index] = map_get(&latest, key);
		TRY_ALLOC(map_put(&latest, key, index));
	}
	for (uint32_t id = 1; id < trace->processes.count; id++) {
		const struct trace_process *space = &trace->processes.items[id];
		uint32_t index = map_get(
			&latest, map_pair(timeline->hosts.items[space->recording], space->pid));
		if (earlier.items[index] && !mapped_ns.items[id])
			continue;
		while (earlier.items[index] &&
		       tree->nodes.items[index].start_ns > mapped_ns.items[id])
			index = earlier.items[index];
		ret->items[id] = index;
	}
	return NULL;
}

static const char *join_arguments(struct arena *storage, struct span text)
{
	text.size -= !text.data[text.size - 1];
	char *joined = arena_copy(storage, text);
	for (size_t i = 0; joined && i < text.size; i++)
		joined[i] = joined[i] ?: ' ';
	return joined;
}

/* Only a process's last address space counts: the ones before it ran other programs. */
static struct error *attach_arguments(struct process_tree *tree,
				      const struct task_timeline *timeline,
				      const u32_vector *process_of_space, const struct map *latest)
{
	const struct trace *trace = timeline->input->trace;
	AUTO_VECTOR u32_vector last_spaces = { 0 };
	TRY_ALLOC(vector_resize(&last_spaces, tree->nodes.count));
	for (uint32_t id = 1; id < process_of_space->count; id++) {
		uint32_t index = process_of_space->items[id];
		const struct task *task = &timeline->tasks.items[tree->nodes.items[index].task];
		if (trace->processes.items[id].recording == task->recording)
			last_spaces.items[index] = id;
	}
	vector_for_each(row, &trace->arguments) {
		uint32_t index = process_of_space->items[row->process];
		struct process_node *node = &tree->nodes.items[index];
		if (index && !node->parent_pid && row->parent_pid != TRACE_NONE) {
			node->parent_pid = row->parent_pid;
			node->parent = map_get(latest, map_pair(node->host, row->parent_pid));
		}
		if (!index || last_spaces.items[index] != row->process)
			continue;
		node->has_arguments = row->text.size;
		if (node->has_arguments)
			TRY_ALLOC(node->command = join_arguments(&tree->storage, row->text));
	}
	for (uint32_t index = 1; index < tree->nodes.count; index++) {
		struct process_node *node = &tree->nodes.items[index];
		if (!node->has_arguments)
			TRY_ALLOC(node->command =
					  arena_printf(&tree->storage, "[%s]",
						       timeline->tasks.items[node->task].comm));
	}
	return NULL;
}

static struct error *estimate_cpu_time(struct process_tree *tree, const struct input *input,
				       const u32_vector *process_of_space)
{
	const struct trace *trace = input->trace;
	uint32_t clock = 0;
	for (uint32_t id = 1; !clock && id < trace->events.count; id++)
		clock = event_is_cpu_time(&trace->events.items[id]) ? id : 0;
	if (!clock)
		return NULL;
	tree->has_cpu_time = true;
	tree->cpu_time_is_user_only = trace->events.items[clock].attr.exclude_kernel;
	AUTO_SUMS struct sums sums = { 0 };
	TRY(sums_add(&sums, input));
	vector_for_each(sum, &sums.all) {
		uint32_t index =
			process_of_space->items[trace->threads.items[sum->key.thread].process];
		tree->nodes.items[index].cpu_ns += sum->key.event == clock ? sum->period : 0;
	}
	return NULL;
}

/* Numbers that were used twice can make processes each other's parents. Those go to the root. */
static struct error *break_circles(struct process_tree *tree)
{
	struct process_node *nodes = tree->nodes.items;
	AUTO_VECTOR u32_vector reached_from = { 0 };
	TRY_ALLOC(vector_resize(&reached_from, tree->nodes.count));
	for (uint32_t start = 1; start < tree->nodes.count; start++) {
		uint32_t node = start;
		for (; node && !reached_from.items[node]; node = nodes[node].parent)
			reached_from.items[node] = start;
		if (node && reached_from.items[node] == start)
			nodes[node].parent = 0;
	}
	return NULL;
}

struct error *process_tree_init(struct process_tree *tree, const struct task_timeline *timeline,
				const bool_vector *chosen)
{
	*tree = (struct process_tree){ .has_cpu_time = timeline->has_switches };
	AUTO_MAP struct map latest = { 0 };
	AUTO_VECTOR u32_vector process_of_space = { 0 };
	TRY(group_tasks(tree, timeline, chosen, &latest));
	TRY(match_address_spaces(tree, timeline, &process_of_space));
	TRY(attach_arguments(tree, timeline, &process_of_space, &latest));
	if (!timeline->has_switches)
		TRY(estimate_cpu_time(tree, timeline->input, &process_of_space));
	TRY(break_circles(tree));
	struct process_node *nodes = tree->nodes.items;
	for (uint32_t index = tree->nodes.count - 1; index; index--) {
		nodes[index].next_sibling = nodes[nodes[index].parent].first_child;
		nodes[nodes[index].parent].first_child = index;
	}
	return NULL;
}

uint32_t process_tree_next(const struct process_tree *tree, uint32_t node)
{
	const struct process_node *nodes = tree->nodes.items;
	if (nodes[node].first_child)
		return nodes[node].first_child;
	while (node && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}
