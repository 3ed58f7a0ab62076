#include "format/ingest/processes.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "format/ingest/jit.h"

/* When this many threads have exited, the older half are forgotten. */
#define MAX_EXITED_THREADS 256
/* How long after its EXIT record a thread may still run in the kernel, to free its memory. */
#define LONGEST_EXIT_NS NS_PER_SECOND
/* How long after that record its samples may still have user frames, which need its mappings. */
#define UNMAP_DELAY_NS (100 * NS_PER_MS)
/* Programs can give each piece of anonymous memory a name of its own. */
#define MAX_ANONYMOUS_MODULES 64

static struct process *find_process(const struct process_table *table, uint32_t pid)
{
	return map_get_pointer(&table->processes, pid);
}

struct thread *process_table_find_tid(const struct process_table *table, uint32_t tid)
{
	return map_get_pointer(&table->threads, tid);
}

struct thread *process_table_next_thread(const struct process_table *table, size_t *position)
{
	return map_next_pointer(&table->threads, position);
}

static void process_clear(struct process_table *table, struct process *process)
{
	address_space_deinit(&process->space, table->modules);
	vector_for_each(module, &process->anonymous)
		module_release(table->modules, *module);
	vector_deinit(&process->anonymous);
	process->jit_module = NULL;
	buffer_deinit(&process->arguments);
}

static void thread_release(struct thread *thread)
{
	if (--thread->references)
		return;
	region_stack_deinit(&thread->regions);
	callers_deinit(&thread->saved_stack);
	map_deinit(&thread->counts);
	buffer_deinit(&thread->labels);
	free(thread);
}

/* A process goes with its last thread. The caller removes the thread from the map. */
static void thread_detach(struct process_table *table, struct thread *thread)
{
	if (thread->process && --thread->process->thread_count == 0) {
		map_remove(&table->processes, thread->process->pid);
		process_clear(table, thread->process);
		free(thread->process);
	}
	thread->process = NULL;
	thread_release(thread);
}

static void forget_thread(struct process_table *table, struct thread *thread)
{
	map_remove(&table->threads, thread->tid);
	thread_detach(table, thread);
}

void process_table_deinit(struct process_table *table)
{
	size_t position = 0;
	for (struct thread *thread; (thread = process_table_next_thread(table, &position));)
		thread_detach(table, thread);
	map_deinit(&table->threads);
	cgroup_table_deinit(&table->cgroups);
	map_deinit(&table->processes);
	vector_deinit(&table->exited);
}

static struct error *add_anonymous_module(struct process_table *table, struct process *process,
					  const char *path, const char *name, struct module **ret)
{
	TRY(module_table_add(table->modules, MODULE_ANONYMOUS, path, name, ret));
	TRY_ALLOC(vector_push(&process->anonymous, *ret));
	return NULL;
}

static struct error *ensure_jit_module(struct process_table *table, struct process *process)
{
	if (process->jit_module)
		return NULL;
	char name[32];
	snprintf(name, sizeof(name), "[JIT] tid %" PRId32, (int32_t)process->pid);
	struct module *module;
	TRY(add_anonymous_module(table, process, "//anon", name, &module));
	TRY(jit_create(process->pid, table->modules->options, &module->jit));
	process->jit_module = module;
	return NULL;
}

/* The process's module for memory that no file backs. The process holds the reference. */
static struct error *find_anonymous_module(struct process_table *table, struct process *process,
					   const char *path, bool executable, struct module **ret)
{
	/* The kernel's own pages in a process, such as [vsyscall], hold no JIT's code. */
	bool special = path[0] == '[' && !strchr(path, ':') && strcmp(path, "[heap]") != 0 &&
		       strcmp(path, "[stack]") != 0;
	if (executable && !special) {
		TRY(ensure_jit_module(table, process));
		*ret = process->jit_module;
		return NULL;
	}
	if (process->anonymous.count >= MAX_ANONYMOUS_MODULES)
		path = "//anon";
	vector_for_each(module, &process->anonymous) {
		*ret = *module;
		if (strcmp((*module)->row.name, path) == 0)
			return NULL;
	}
	return add_anonymous_module(table, process, path, path, ret);
}

/* A process that has no FORK record in this file says here who its parent is. */
static struct error *write_arguments(struct process_table *table, const struct process *process,
				     bool with_parent)
{
	struct trace_arguments row = { process->id, TRACE_NONE, buffer_span(&process->arguments) };
	if (with_parent && process->parent_pid)
		row.parent_pid = process->parent_pid;
	if (!row.text.size && row.parent_pid == TRACE_NONE)
		return NULL;
	return trace_writer_add(table->dictionary->writer, TRACE_ARGUMENTS, &row, NULL);
}

/* Makes sure that this epoch has the process, with what is mapped into it now. */
static struct error *process_define(struct process_table *table, struct process *process)
{
	if (process->id)
		return NULL;
	struct trace_process row = { .pid = process->pid };
	TRY(dictionary_add(table->dictionary, TRACE_PROCESSES, &row, &process->id));
	TRY(write_arguments(table, process, true));
	TRY(address_space_trim_slots(&process->space));
	/* These would be needed again in the next epoch, so they are no reason to begin it. */
	size_t weight = table->dictionary->weight;
	const struct mapping *mapping = NULL;
	while ((mapping = address_space_next(&process->space, mapping)))
		TRY(dictionary_mapping(table->dictionary, process->id, mapping));
	table->dictionary->weight = weight;
	return NULL;
}

/* Starts the process afresh, with its parent's mappings or with none. */
static struct error *process_begin(struct process_table *table, struct process *process,
				   struct process *parent)
{
	if (parent)
		TRY(process_define(table, parent));
	process_clear(table, process);
	process->has_begun = true;
	if (parent)
		process->space = address_space_copy(&parent->space);
	if (parent && parent->jit_module)
		TRY(ensure_jit_module(table, process));
	struct trace_process row = { .pid = process->pid, .parent = parent ? parent->id : 0 };
	return dictionary_add(table->dictionary, TRACE_PROCESSES, &row, &process->id);
}

/* A process that this makes has not begun yet. */
static struct error *add_thread(struct process_table *table, uint32_t pid, uint32_t tid,
				struct thread **ret)
{
	struct thread *earlier = process_table_find_tid(table, tid);
	if (earlier)
		forget_thread(table, earlier);
	AUTO_FREE struct thread *created = calloc(1, sizeof(*created));
	TRY_ALLOC(created && map_put(&table->threads, tid, (uintptr_t)created));
	struct thread *thread = *ret = take_ptr(&created);
	thread->tid = tid;
	thread->references = 1;
	if (tid)
		snprintf(thread->comm, sizeof(thread->comm), ":%" PRId32, (int32_t)tid);
	else
		strcpy(thread->comm, "swapper");

	thread->process = find_process(table, pid);
	if (!thread->process) {
		AUTO_FREE struct process *process = calloc(1, sizeof(*process));
		TRY_ALLOC(process && map_put(&table->processes, pid, (uintptr_t)process));
		process->pid = pid;
		thread->process = take_ptr(&process);
	}
	thread->process->thread_count++;
	return NULL;
}

struct thread *process_table_find_thread(const struct process_table *table, uint32_t pid,
					 uint32_t tid)
{
	struct thread *thread = process_table_find_tid(table, tid);
	return thread && thread->process && thread->process->pid == pid ? thread : NULL;
}

bool process_table_follows(const struct process_table *table, const struct sample *sample)
{
	const struct thread *thread = process_table_find_thread(table, sample->pid, sample->tid);
	if (!thread || !thread->is_followed)
		return false;
	uint32_t mode = sample->row.flags & PERF_RECORD_MISC_CPUMODE_MASK;
	return !thread->has_exited || (mode == PERF_RECORD_MISC_KERNEL &&
				       sample->row.time_ns < thread->exit_ns + LONGEST_EXIT_NS);
}

struct error *process_table_thread(struct process_table *table, uint32_t pid, uint32_t tid,
				   struct thread **ret)
{
	*ret = process_table_find_thread(table, pid, tid);
	if (*ret)
		return NULL;
	TRY(add_thread(table, pid, tid, ret));
	return (*ret)->process->has_begun ? NULL : process_begin(table, (*ret)->process, NULL);
}

struct error *process_table_set_cgroup(struct process_table *table, struct thread *thread,
				       uint64_t cgroup)
{
	if (!cgroup || cgroup == thread->cgroup)
		return NULL;
	thread->cgroup = cgroup;
	thread->id = 0;
	buffer_clear(&thread->labels);
	table->cgroups.live = table->modules->options->live;
	return cgroup_table_put_labels(&table->cgroups, cgroup, &thread->labels);
}

struct error *process_table_thread_id(struct process_table *table, struct thread *thread,
				      uint32_t *ret)
{
	TRY(process_define(table, thread->process));
	if (!thread->id || thread->process_id != thread->process->id) {
		thread->process_id = thread->process->id;
		struct trace_thread row = { thread->process_id, thread->tid, thread->comm,
					    buffer_span(&thread->labels) };
		TRY(dictionary_add(table->dictionary, TRACE_THREADS, &row, &thread->id));
	}
	*ret = thread->id;
	return NULL;
}

static struct error *set_arguments(struct process_table *table, struct process *process,
				   struct span text, bool with_parent)
{
	if (!with_parent && span_equal(text, buffer_span(&process->arguments)))
		return NULL;
	TRY(process_define(table, process));
	buffer_clear(&process->arguments);
	buffer_put_span(&process->arguments, text);
	return buffer_check(&process->arguments) ?: write_arguments(table, process, with_parent);
}

/* What was read after another exec, or after the exit, may be another program's. */
static struct error *apply_arguments(struct process_table *table, const struct task_change *change)
{
	struct process *process = find_process(table, change->pid);
	const struct thread *leader = process_table_find_thread(table, change->pid, change->pid);
	uint64_t began_ns = change->arguments.began_ns;
	if (!process ||
	    (began_ns && (began_ns != process->began_ns || !leader || leader->has_exited)))
		return NULL;
	if (change->fork.existed)
		process->parent_pid = change->fork.parent_pid;
	return set_arguments(table, process, change->arguments.text, change->fork.existed);
}

static struct error *note_exec(struct process_table *table, struct process *process,
			       uint64_t time_ns)
{
	const struct ingest_options *options = table->modules->options;
	process->began_ns = time_ns;
	if (process->pid != options->command_pid || table->has_seen_command)
		return NULL;
	table->has_seen_command = true;
	return set_arguments(table, process, options->command_arguments, false);
}

static struct error *apply_name(struct process_table *table, const struct task_change *change)
{
	bool was_known = find_process(table, change->pid) != NULL;
	struct thread *thread;
	TRY(process_table_thread(table, change->pid, change->tid, &thread));
	snprintf(thread->comm, sizeof(thread->comm), "%s", change->name);
	thread->is_followed = true;
	thread->id = 0;
	thread->process->changed_ns = MAX(thread->process->changed_ns, change->time_ns);
	if (change->kind != CHANGE_EXEC)
		return NULL;
	/* A thread that calls exec takes over the id of its leader, which has exited for that. */
	thread->has_exited = false;
	region_stack_deinit(&thread->regions);
	if (was_known)
		TRY(process_begin(table, thread->process, NULL));
	return note_exec(table, thread->process, change->time_ns);
}

static struct error *apply_fork(struct process_table *table, const struct task_change *change)
{
	struct thread *thread = process_table_find_tid(table, change->tid);
	bool is_known = change->fork.existed && thread && !thread->has_exited;
	if (change->tid == change->fork.parent_tid || is_known)
		return NULL;
	TRY(add_thread(table, change->pid, change->tid, &thread));
	thread->is_followed = true;
	const struct thread *creator = process_table_find_tid(table, change->fork.parent_tid);
	if (creator && creator->comm[0] != ':')
		memcpy(thread->comm, creator->comm, sizeof(thread->comm));
	struct process *parent = find_process(table, change->fork.parent_pid);
	if (change->pid != change->fork.parent_pid && change->pid == change->tid) {
		thread->process->began_ns = thread->process->changed_ns = change->time_ns;
		thread->process->parent_pid = change->fork.parent_pid;
		return process_begin(table, thread->process, change->fork.existed ? NULL : parent);
	}
	return thread->process->has_begun ? NULL : process_begin(table, thread->process, NULL);
}

static struct error *apply_exit(struct process_table *table, uint32_t tid, uint64_t time_ns)
{
	table->exit_count++;
	struct thread *thread = process_table_find_tid(table, tid);
	if (!thread)
		return NULL;
	thread->has_exited = true;
	thread->exit_ns = time_ns;
	table->unmap_due_ns = table->unmap_due_ns ?: time_ns + UNMAP_DELAY_NS;
	TRY_ALLOC(vector_push(&table->exited, tid));
	if (table->exited.count < MAX_EXITED_THREADS)
		return NULL;
	for (size_t i = 0; i < MAX_EXITED_THREADS / 2; i++) {
		thread = process_table_find_tid(table, table->exited.items[i]);
		if (thread && thread->has_exited)
			forget_thread(table, thread);
	}
	TRY_ALLOC(vector_splice(&table->exited, 0, MAX_EXITED_THREADS / 2, 0));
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

static struct error *apply_mapping(struct process_table *table, const struct task_change *change,
				   struct module *file)
{
	struct thread *thread;
	TRY(process_table_thread(table, change->pid, change->tid, &thread));
	struct process *process = thread->process;
	TRY(process_define(table, process));
	process->changed_ns = MAX(process->changed_ns, change->time_ns);
	struct mapping mapping = mapping_of_change(change, file);
	bool executable = mapping.row.protection & PROT_EXEC;
	if (!file && !(executable && guess_moved_code(&process->space, &mapping)))
		TRY(find_anonymous_module(table, process, change->mapping.path, executable,
					  &mapping.module));
	TRY(address_space_map(&process->space, table->modules, &mapping));
	if (mapping.module->jit || jit_is_dump(&change->mapping)) {
		TRY(ensure_jit_module(table, process));
		struct task_change monotonic = *change;
		monotonic.time_ns -= table->modules->options->clock_offset_ns;
		jit_note_mapping(process->jit_module->jit, &monotonic);
	}
	return dictionary_mapping(table->dictionary, process->id, &mapping);
}

static struct error *apply_region(struct process_table *table, const struct task_change *change)
{
	struct thread *thread;
	TRY(process_table_thread(table, change->pid, change->tid, &thread));
	thread->process->changed_ns = MAX(thread->process->changed_ns, change->time_ns);
	return change->kind == CHANGE_REGION_BEGIN
		       ? region_stack_begin(&thread->regions, change->name)
		       : region_stack_end(&thread->regions, change->name);
}

struct error *process_table_apply(struct process_table *table, const struct task_change *change,
				  struct module *file)
{
	switch (change->kind) {
	case CHANGE_NAME:
	case CHANGE_EXEC:
		return apply_name(table, change);
	case CHANGE_FORK:
		return apply_fork(table, change);
	case CHANGE_EXIT:
		return apply_exit(table, change->tid, change->time_ns);
	case CHANGE_ARGUMENTS:
		return apply_arguments(table, change);
	case CHANGE_MAPPING:
		return apply_mapping(table, change, file);
	case CHANGE_REGION_BEGIN:
	case CHANGE_REGION_END:
		return apply_region(table, change);
	default:
		return NULL;
	}
}

void process_table_unmap_ended(struct process_table *table, uint64_t now_ns)
{
	if (!table->unmap_due_ns || now_ns < table->unmap_due_ns)
		return;
	table->unmap_due_ns = 0;
	size_t position = 0;
	for (struct thread *thread; (thread = process_table_next_thread(table, &position));) {
		bool is_exiting = thread->has_exited && now_ns < thread->exit_ns + UNMAP_DELAY_NS;
		if (is_exiting)
			table->unmap_due_ns = now_ns + UNMAP_DELAY_NS;
		if (thread->process && (!thread->has_exited || is_exiting))
			thread->process->is_alive = true;
	}
	position = 0;
	for (struct process *process; (process = map_next_pointer(&table->processes, &position));) {
		if (!process->is_alive)
			address_space_deinit(&process->space, table->modules);
		process->is_alive = false;
	}
}

struct error *process_table_capture(struct process_table *table, struct thread *thread,
				    bool needs_ids, struct sample_context *ret)
{
	*ret = (struct sample_context){ .thread = thread };
	if (needs_ids) {
		TRY(process_table_thread_id(table, thread, &ret->thread_id));
		TRY(region_stack_id(&thread->regions, table->dictionary, &ret->region_id));
		table->deep_region_samples += thread->regions.too_deep.count > 0;
	}
	thread->references++;
	ret->space = address_space_copy(&thread->process->space);
	if (thread->process->jit_module)
		ret->jit_module = module_hold(thread->process->jit_module);
	return NULL;
}

struct sample_context sample_context_copy(const struct sample_context *context)
{
	struct sample_context copy = *context;
	copy.thread->references++;
	copy.space = address_space_copy(&context->space);
	if (copy.jit_module)
		module_hold(copy.jit_module);
	return copy;
}

void process_table_release(struct process_table *table, struct sample_context *context)
{
	thread_release(context->thread);
	address_space_deinit(&context->space, table->modules);
	module_release(table->modules, context->jit_module);
}

struct error *process_table_redefine(struct process_table *table, bool all_living)
{
	size_t position = 0;
	for (struct thread *thread; (thread = process_table_next_thread(table, &position));)
		thread->id = thread->regions.id = thread->process->id = 0;
	position = 0;
	for (struct thread *thread; (thread = process_table_next_thread(table, &position));) {
		if (all_living && !thread->has_exited)
			TRY(process_define(table, thread->process));
	}
	return NULL;
}
