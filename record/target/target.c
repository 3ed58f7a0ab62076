#include "record/target/target.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/base/shell_word.h"
#include "common/base/text.h"
#include "record/pmu/machine.h"
#include "record/target/proc.h"

#define AT(kind, member) OPTION_AT(kind, struct target_options, member)
const struct option_spec target_option_specs[] = {
	{ 'p', "pid", "PIDS", "running processes, with their threads and new children",
	  AT(LIST, pids) },
	{ 0, "with-children", NULL, "with -p, also the children that are running already",
	  AT(FLAG, with_children) },
	{ 't', "tid", "TIDS", "running threads, and only those", AT(LIST, tids) },
	{ 'a', "all-cpus", NULL, "everything that runs on the machine", AT(FLAG, all_cpus) },
	{ 'C', "cpu", "CPUS", "everything that runs on these CPUs, such as 0-3,8", AT(TEXT, cpus) },
	{ 'G', "cgroup", "CGROUPS", "everything in these cgroups", AT(LIST, cgroups) },
	{ 'i', "no-inherit", NULL, "leave out new threads and children", AT(FLAG, no_inherit) },
	{ 0 },
};

void target_options_deinit(struct target_options *options)
{
	vector_deinit(&options->pids);
	vector_deinit(&options->tids);
	vector_deinit(&options->cgroups);
}

void spell_command(char *const *words, struct buffer *out)
{
	for (char *const *word = words; *word; word++) {
		buffer_put_text(out, word == words ? "" : " ");
		shell_put_word(out, *word);
	}
}

static bool is_dead(const struct target *target, const struct proc_task *task)
{
	/* A process outlives its first thread. */
	return (task->state == 'Z' || task->state == 'X') &&
	       (target->kind == TARGET_THREADS || task->thread_count <= 1);
}

/* A task that cannot be looked at for a shortage is taken to run on, until the next look. */
static bool task_has_ended(const struct target *target, uint32_t id)
{
	struct proc_task task;
	AUTO_DESTROY(error) struct error *err = proc_load_task(id, &task);
	return err ? !error_is_shortage(err) : is_dead(target, &task);
}

static struct error *add_id(struct target *target, uint32_t id)
{
	vector_for_each(known, &target->ids) {
		if (*known == id)
			return NULL;
	}
	TRY_ALLOC(vector_push(&target->ids, id));
	return NULL;
}

static struct error *add_task(struct target *target, const char *word)
{
	bool is_thread = target->kind == TARGET_THREADS;
	const char *what = is_thread ? "thread" : "process";
	uint64_t id;
	if (!text_to_u64(word, &id) || id == 0 || id > INT32_MAX)
		return error_usage("'%s' is not a %s id", word, what);
	struct proc_task task;
	if (!TRY_OPTIONAL(proc_load_task(id, &task)) || is_dead(target, &task))
		return error_new("there is no running %s %s", what, word);
	if (!is_thread && task.pid != id)
		return error_usage("%s is a thread of process %u\nuse -t %s or -p %u", word,
				   task.pid, word, task.pid);
	return add_id(target, id);
}

static int open_cgroup(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;
	if (fd < 0 || fstatfs(fd, &system) < 0 ||
	    (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC))
		return -1;
	return take_fd(&fd);
}

static struct error *add_cgroup(struct target *target, const char *name)
{
	/* Version 1, both versions side by side, version 2, and a whole path. */
	static const char *const roots[] = { "/sys/fs/cgroup/perf_event/",
					     "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/", "" };
	vector_for_each(known, &target->cgroups) {
		if (strcmp(known->name, name) == 0)
			return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		const char *path = arena_printf(&target->storage, "%s%s", roots[i], name);
		TRY_ALLOC(path && vector_reserve(&target->cgroups, target->cgroups.count + 1));
		struct target_cgroup cgroup = { name, path, open_cgroup(path) };
		if (cgroup.fd >= 0) {
			target->cgroups.items[target->cgroups.count++] = cgroup;
			return NULL;
		}
	}
	return error_new("there is no cgroup '%s' under /sys/fs/cgroup\n"
			 "/proc/PID/cgroup names the cgroup of a process",
			 name);
}

/* Adds each item of each list, and describes them as "LABEL a,b". */
static struct error *add_all(struct target *target, const string_vector *lists, const char *label,
			     struct buffer *description)
{
	bool are_cgroups = target->kind == TARGET_CGROUPS;
	buffer_put_text(description, label);
	vector_for_each(list, lists) {
		buffer_printf(description, "%c%s", list == lists->items ? ' ' : ',', *list);
		char *rest = arena_printf(&target->storage, "%s", *list);
		TRY_ALLOC(rest);
		/* pidof and pgrep separate ids with white space. */
		for (char *word; (word = strsep(&rest, are_cgroups ? "," : ", \n"));) {
			if (*word)
				TRY((are_cgroups ? add_cgroup : add_task)(target, word));
		}
	}
	if (target->ids.count + target->cgroups.count == 0)
		return error_usage("--%s was given an empty list", label);
	return NULL;
}

static struct error *choose_cpus(struct target *target, const char *text)
{
	TRY(machine_online_cpus(&target->storage, &target->cpus));
	if (!text)
		return NULL;
	struct cpu_list online = target->cpus;
	TRY(error_wrap(cpu_list_parse(text, &target->storage, &target->cpus), "--cpu"));
	if (target->cpus.count == 0)
		return error_usage("--cpu was given an empty list");
	target->cpus_chosen = true;
	for (size_t i = 0; i < target->cpus.count; i++) {
		if (cpu_list_has(online, target->cpus.items[i]))
			continue;
		AUTO_BUFFER struct buffer choices = { 0 };
		cpu_list_spell(online, &choices);
		return error_new("CPU %u is offline or does not exist\nthese are online: %s",
				 target->cpus.items[i], buffer_text(&choices));
	}
	return NULL;
}

static struct error *find_children(struct target *target, const struct target_options *options,
				   struct buffer *description)
{
	AUTO_VECTOR u32_vector descendants = { 0 };
	TRY(proc_list_descendants(&target->ids, &descendants));
	target->with_children = options->with_children;
	if (!options->with_children) {
		target->skipped_children = options->no_inherit ? 0 : descendants.count;
		return NULL;
	}
	buffer_put_text(description, " with children");
	vector_for_each(pid, &descendants)
		TRY_ALLOC(vector_push(&target->ids, *pid));
	return NULL;
}

static struct error *choose_kind(struct target *target, const struct target_options *options,
				 char *const *command, struct buffer *description)
{
	if (options->pids.count || options->tids.count)
		TRY(proc_check_numbering());
	if (options->pids.count) {
		target->kind = TARGET_PROCESSES;
		TRY(add_all(target, &options->pids, "pid", description));
		return find_children(target, options, description);
	}
	if (options->tids.count) {
		target->kind = TARGET_THREADS;
		return add_all(target, &options->tids, "tid", description);
	}
	if (options->cgroups.count) {
		target->kind = TARGET_CGROUPS;
		return add_all(target, &options->cgroups, "cgroup", description);
	}
	if (options->all_cpus || options->cpus) {
		target->kind = TARGET_CPUS;
		buffer_put_text(description, options->cpus ? "everything" : "all CPUs");
		return NULL;
	}
	if (!command[0])
		return error_usage("nothing to measure\n"
				   "name a command, a process (-p PID) or the whole machine (-a)");
	spell_command(command, description);
	return NULL;
}

struct error *target_init(struct target *target, const struct target_options *options,
			  char *const *command)
{
	*target = (struct target){ 0 };
	bool is_wide = options->all_cpus || options->cgroups.count;
	if (!!options->pids.count + !!options->tids.count + is_wide > 1)
		return error_usage("choose one target: -p, -t, or else -a or -G");
	if (options->with_children && !options->pids.count)
		return error_usage("--with-children needs -p\n"
				   "a command's children are measured without it");
	TRY(choose_cpus(target, options->cpus));
	AUTO_BUFFER struct buffer description = { 0 };
	TRY(choose_kind(target, options, command, &description));
	if (options->cpus)
		buffer_printf(&description, " on CPU %s", options->cpus);
	TRY(buffer_check(&description));
	TRY_ALLOC(target->description =
			  arena_printf(&target->storage, "%s", buffer_text(&description)));
	target->program = target->kind == TARGET_COMMAND ? command[0] : NULL;
	target->inherit = !options->no_inherit &&
			  (target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES);
	return NULL;
}

struct error *target_init_surroundings(struct target *wider, const struct target *target)
{
	*wider = (struct target){ .kind = TARGET_CPUS, .description = target->description };
	TRY(choose_cpus(wider, NULL));
	if (!target_is_tasks(target))
		return NULL;
	wider->kind = target->kind == TARGET_COMMAND ? TARGET_COMMAND : TARGET_PROCESSES;
	wider->inherit = true;
	vector_for_each(id, &target->ids) {
		struct proc_task task;
		TRY(add_id(wider, TRY_OPTIONAL(proc_load_task(*id, &task)) ? task.pid : *id));
	}
	return NULL;
}

void target_deinit(struct target *target)
{
	vector_for_each(cgroup, &target->cgroups)
		close(cgroup->fd);
	vector_deinit(&target->cgroups);
	vector_deinit(&target->ids);
	arena_deinit(&target->storage);
}

void target_prepare_event(const struct target *target, struct event *event, bool from_exec)
{
	bool follows_tasks = !event->leader->system_wide;
	event->attr.inherit = target->inherit && follows_tasks;
	/* Members count whenever their leader does. */
	event->attr.disabled = event_is_leader(event);
	event->attr.enable_on_exec = from_exec && target->kind == TARGET_COMMAND && follows_tasks &&
				     event_is_leader(event);
}

/* A thread that is alive, since a process's first thread need not be. */
static pid_t trial_thread(const struct target *target)
{
	uint32_t id = target->ids.items[0];
	AUTO_VECTOR u32_vector threads = { 0 };
	struct proc_task task;
	if (target->kind == TARGET_PROCESSES && proc_read_task(id, &task) && task.state == 'Z' &&
	    !error_discard(proc_list_threads(id, &threads))) {
		vector_for_each(tid, &threads) {
			if (*tid != id)
				return (pid_t)*tid;
		}
	}
	return (pid_t)id;
}

struct event_scope target_trial_scope(const struct target *target, bool per_cpu)
{
	int cpu = (int)target->cpus.items[0];
	if (target->kind == TARGET_CPUS)
		return (struct event_scope){ .pid = -1, .cpu = cpu };
	if (target->kind == TARGET_CGROUPS)
		return (struct event_scope){ target->cgroups.items[0].fd, cpu, true };
	return (struct event_scope){
		.pid = target->kind == TARGET_COMMAND ? 0 : trial_thread(target),
		.cpu = per_cpu || target->cpus_chosen ? cpu : -1,
	};
}

bool target_has_ended(const struct target *target)
{
	vector_for_each(id, &target->ids) {
		if (!task_has_ended(target, *id))
			return false;
	}
	vector_for_each(cgroup, &target->cgroups) {
		if (access(cgroup->path, F_OK) == 0)
			return false;
	}
	return target->ids.count + target->cgroups.count > 0;
}
