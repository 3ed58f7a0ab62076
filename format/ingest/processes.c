#include "format/ingest/processes.h"

#include <inttypes.h>
#include <sys/mman.h>

/* When this many threads have exited, the older half are forgotten. */
#define MAX_EXITED_THREADS 256
/* Programs can give each piece of anonymous memory a name of its own. */
#define MAX_ANONYMOUS_MODULES 64

static struct process *find_process(const struct task_table *tasks, uint32_t pid)
{
	return (struct process *)(uintptr_t)map_get(&tasks->processes, pid);
}

static struct thread *find_thread(const struct task_table *tasks, uint32_t tid)
{
	return (struct thread *)(uintptr_t)map_get(&tasks->threads, tid);
}

struct thread *task_table_next_thread(const struct task_table *tasks, size_t *position)
{
	const struct map_entry *entry = map_next(&tasks->threads, position);
	return entry ? (struct thread *)(uintptr_t)entry->value : NULL;
}

static void process_clear(struct task_table *tasks, struct process *process)
{
	address_space_deinit(&process->space, tasks->modules);
	vector_for_each(module, &process->anonymous)
		module_release(tasks->modules, *module);
	vector_deinit(&process->anonymous);
}

static void thread_close_regions(struct thread *thread)
{
	vector_for_each(name, &thread->regions)
		free(*name);
	vector_deinit(&thread->regions);
	thread->region_id = 0;
}

/* A process goes with its last thread. The caller removes the thread from the map. */
static void thread_destroy(struct task_table *tasks, struct thread *thread)
{
	if (thread->process && --thread->process->thread_count == 0) {
		map_remove(&tasks->processes, thread->process->pid);
		process_clear(tasks, thread->process);
		free(thread->process);
	}
	thread_close_regions(thread);
	vector_deinit(&thread->blocked_callers.addresses);
	map_deinit(&thread->counts);
	free(thread);
}

static void forget_thread(struct task_table *tasks, struct thread *thread)
{
	map_remove(&tasks->threads, thread->tid);
	thread_destroy(tasks, thread);
}

void task_table_deinit(struct task_table *tasks)
{
	size_t position = 0;
	for (struct thread *thread; (thread = task_table_next_thread(tasks, &position));)
		thread_destroy(tasks, thread);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
	vector_deinit(&tasks->exited);
}

/* Starts the process afresh, with its parent's mappings or with none. */
static struct error *process_begin(struct task_table *tasks, struct process *process,
				   const struct process *parent)
{
	process_clear(tasks, process);
	if (parent)
		TRY(address_space_copy(&process->space, &parent->space));
	struct trace_process row = { .pid = process->pid, .parent = parent ? parent->id : 0 };
	return dictionary_add(tasks->dictionary, TRACE_PROCESSES, &row, &process->id);
}

/* A process that this makes is not begun yet: its id is 0. */
static struct error *add_thread(struct task_table *tasks, uint32_t pid, uint32_t tid,
				struct thread **ret)
{
	struct thread *earlier = find_thread(tasks, tid);
	if (earlier)
		forget_thread(tasks, earlier);
	AUTO_FREE struct thread *created = calloc(1, sizeof(*created));
	TRY_ALLOC(created && map_put(&tasks->threads, tid, (uintptr_t)created));
	struct thread *thread = *ret = take_ptr(&created);
	thread->tid = tid;
	if (tid)
		snprintf(thread->comm, sizeof(thread->comm), ":%" PRId32, (int32_t)tid);
	else
		strcpy(thread->comm, "swapper");

	thread->process = find_process(tasks, pid);
	if (!thread->process) {
		AUTO_FREE struct process *process = calloc(1, sizeof(*process));
		TRY_ALLOC(process && map_put(&tasks->processes, pid, (uintptr_t)process));
		process->pid = pid;
		thread->process = take_ptr(&process);
	}
	thread->process->thread_count++;
	return NULL;
}

struct thread *task_table_find_thread(const struct task_table *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = find_thread(tasks, tid);
	return thread && thread->process && thread->process->pid == pid ? thread : NULL;
}

struct error *task_table_thread(struct task_table *tasks, uint32_t pid, uint32_t tid,
				struct thread **ret)
{
	*ret = task_table_find_thread(tasks, pid, tid);
	if (*ret)
		return NULL;
	TRY(add_thread(tasks, pid, tid, ret));
	return (*ret)->process->id ? NULL : process_begin(tasks, (*ret)->process, NULL);
}

struct error *task_table_thread_id(struct task_table *tasks, struct thread *thread, uint32_t *ret)
{
	if (!thread->id || thread->process_id != thread->process->id) {
		thread->process_id = thread->process->id;
		struct trace_thread row = { thread->process_id, thread->tid, thread->comm };
		TRY(dictionary_add(tasks->dictionary, TRACE_THREADS, &row, &thread->id));
	}
	*ret = thread->id;
	return NULL;
}

static struct error *apply_comm(struct task_table *tasks, const struct kernel_record *record)
{
	bool was_known = find_process(tasks, record->comm.pid) != NULL;
	struct thread *thread;
	TRY(task_table_thread(tasks, record->comm.pid, record->comm.tid, &thread));
	snprintf(thread->comm, sizeof(thread->comm), "%s", record->comm.name);
	thread->id = 0;
	if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC) || !was_known)
		return NULL;
	/* A thread that calls exec takes over the id of its leader, which has exited for that. */
	thread->exit_time_ns = 0;
	thread_close_regions(thread);
	return process_begin(tasks, thread->process, NULL);
}

static struct error *apply_fork(struct task_table *tasks, const struct kernel_record *record)
{
	const struct kernel_task *task = &record->task;
	/* A made-up record tells of a task that was there already, and may be known. */
	bool made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	struct thread *thread = find_thread(tasks, task->tid);
	if (task->tid == task->parent_tid || (made_up && thread && !thread->exit_time_ns))
		return NULL;
	TRY(add_thread(tasks, task->pid, task->tid, &thread));
	const struct thread *creator = find_thread(tasks, task->parent_tid);
	if (creator && creator->comm[0] != ':')
		memcpy(thread->comm, creator->comm, sizeof(thread->comm));
	if (task->pid != task->parent_pid && task->pid == task->tid)
		return process_begin(tasks, thread->process,
				     made_up ? NULL : find_process(tasks, task->parent_pid));
	return thread->process->id ? NULL : process_begin(tasks, thread->process, NULL);
}

static struct error *apply_exit(struct task_table *tasks, const struct kernel_task *task)
{
	struct thread *thread = find_thread(tasks, task->tid);
	if (!thread)
		return NULL;
	thread->exit_time_ns = task->time_ns ?: 1;
	thread->blocked_since_ns = 0;
	TRY_ALLOC(vector_push(&tasks->exited, task->tid));
	if (tasks->exited.count < MAX_EXITED_THREADS)
		return NULL;
	for (size_t i = 0; i < MAX_EXITED_THREADS / 2; i++) {
		thread = find_thread(tasks, tasks->exited.items[i]);
		if (thread && thread->exit_time_ns)
			forget_thread(tasks, thread);
	}
	TRY_ALLOC(vector_splice(&tasks->exited, 0, MAX_EXITED_THREADS / 2, 0));
	return NULL;
}

struct error *task_table_apply(struct task_table *tasks, const struct kernel_record *record)
{
	if (record->type == PERF_RECORD_COMM)
		return apply_comm(tasks, record);
	return record->type == PERF_RECORD_FORK ? apply_fork(tasks, record)
						: apply_exit(tasks, &record->task);
}

struct error *task_table_anonymous_module(struct task_table *tasks, struct process *process,
					  const char *path, bool executable, struct module **ret)
{
	char jit_name[32];
	snprintf(jit_name, sizeof(jit_name), JIT_MODULE_PREFIX "%" PRId32, (int32_t)process->pid);
	/* The kernel's own pages in a process, such as [vsyscall], hold no JIT's code. */
	bool special = path[0] == '[' && !strchr(path, ':') && strcmp(path, "[heap]") != 0 &&
		       strcmp(path, "[stack]") != 0;
	const char *name = executable && !special ? jit_name : path;
	if (name != jit_name && process->anonymous.count >= MAX_ANONYMOUS_MODULES)
		name = path = "//anon";
	vector_for_each(module, &process->anonymous) {
		*ret = *module;
		if (strcmp((*module)->row.name, name) == 0)
			return NULL;
	}
	TRY(module_table_add(tasks->modules, MODULE_ANONYMOUS, name == jit_name ? "//anon" : path,
			     name, ret));
	TRY_ALLOC(vector_push(&process->anonymous, *ret));
	return NULL;
}

/* Programs move their code onto huge pages by mapping anonymous memory right over it. */
static bool guess_moved_code(const struct address_space *space, struct mapping *mapping)
{
	const struct mapping *before = address_space_find(space, mapping->row.start);
	if (!before || before->module->row.kind != MODULE_FILE ||
	    !(before->row.protection & PROT_EXEC) || mapping_end(mapping) > mapping_end(before))
		return false;
	mapping->module = before->module;
	mapping->row.offset = mapping_offset(before, mapping->row.start);
	mapping->row.protection = before->row.protection;
	mapping->guessed = true;
	return true;
}

struct error *task_table_map(struct task_table *tasks, const struct kernel_record *record,
			     struct module *module)
{
	struct thread *thread;
	TRY(task_table_thread(tasks, record->mmap.pid, record->mmap.tid, &thread));
	struct process *process = thread->process;
	struct mapping mapping = mapping_of_record(record, module);
	bool executable = mapping.row.protection & PROT_EXEC;
	if (!module && !(executable && guess_moved_code(&process->space, &mapping)))
		TRY(task_table_anonymous_module(tasks, process, record->mmap.path, executable,
						&mapping.module));
	TRY(address_space_map(&process->space, tasks->modules, &mapping));
	return dictionary_mapping(tasks->dictionary, process->id, &mapping);
}

struct error *task_table_redefine(struct task_table *tasks)
{
	size_t position = 0;
	for (struct thread *thread; (thread = task_table_next_thread(tasks, &position));)
		thread->id = thread->region_id = 0;
	position = 0;
	for (const struct map_entry *entry; (entry = map_next(&tasks->processes, &position));) {
		struct process *process = (struct process *)(uintptr_t)entry->value;
		struct trace_process row = { .pid = process->pid };
		TRY(dictionary_add(tasks->dictionary, TRACE_PROCESSES, &row, &process->id));
		TRY(address_space_reset_slots(&process->space));
		vector_for_each(mapping, &process->space.mappings)
			TRY(dictionary_mapping(tasks->dictionary, process->id, mapping));
	}
	return NULL;
}
