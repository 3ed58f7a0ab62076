#include "format/aux/path.h"

static void enter_thread(struct path *path, uint32_t tid, uint64_t until_ns)
{
	struct task_facts facts = machine_task(path->machine, tid, path->time_ns);
	path->space = machine_space(path->machine, facts.pid, path->time_ns);
	path->valid_until_ns = MIN(until_ns, MIN(facts.valid_until_ns, path->space.valid_until_ns));
	path->task = map_pair(facts.pid, tid);
	/* Even the same thread may have been on another CPU meanwhile. */
	path_add(path, (struct step){ .kind = STEP_THREAD, .to = path->task });
}

static void follow(struct path *path, bool is_starting)
{
	/* What was looked up before the first timestamp holds for no later time. */
	bool was_guessed = path->time_ns && !path->space.time_ns;
	if (path->time_ns < path->valid_until_ns && !was_guessed)
		return;
	uint64_t until_ns;
	uint32_t tid =
		is_starting
			? machine_starting_tid(path->machine, path->cpu, path->time_ns, &until_ns)
			: machine_running_tid(path->machine, path->cpu, path->time_ns, &until_ns);
	enter_thread(path, tid == TRACE_NONE ? path->default_tid : tid, until_ns);
	path->is_leaving = !is_starting;
}

void path_follow_switches(struct path *path)
{
	if (path->is_leaving)
		path->valid_until_ns = 0;
	follow(path, true);
}

void path_follow_kernel(struct path *path)
{
	follow(path, false);
}

void path_set_thread(struct path *path, uint32_t tid)
{
	enter_thread(path, tid, UINT64_MAX);
}

size_t path_read_code(struct path *path, uint64_t runtime_addr, uint8_t *ret, size_t size)
{
	const struct trace_mapping *mapping =
		machine_find_mapping(path->machine, &path->space, runtime_addr);
	if (!mapping || path->err)
		return 0;
	size = MIN(size, mapping->size - (runtime_addr - mapping->start));
	uint64_t offset = machine_module_offset(path->machine, mapping, runtime_addr);
	path->err = path->code->read(path->code->context, mapping->module, offset, ret, &size);
	if (path->err || !size)
		return 0;
	machine_patch_code(path->machine, &path->space, runtime_addr, ret, size);
	return size;
}
