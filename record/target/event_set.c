#include "record/target/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "common/base/map.h"
#include "format/kernel/counts.h"
#include "record/opening/refusal.h"
#include "record/opening/trial.h"
#include "record/pmu/attr_kinds.h"
#include "record/target/attach.h"
#include "record/target/proc.h"

/* The kernel refuses a group whose values would take more. */
#define GROUP_READ_LIMIT (16 * KIB)

struct opener {
	struct event_set *set;
	const struct event_list *list;
	const struct target *target;
	bool per_cpu;
};

static void close_from(struct event_set *set, size_t first)
{
	while (set->opened.count > first)
		close(set->opened.items[--set->opened.count].fd);
}

/* A thread that has exited or a CPU that has gone offline is no error. */
static struct error *open_group(const struct opener *opener, size_t leader,
				struct event_scope scope, bool anchored)
{
	struct event_set *set = opener->set;
	size_t first = set->opened.count, size = event_list_group_size(opener->list, leader);
	TRY_ALLOC(vector_reserve(&set->opened, first + size));
	for (size_t i = leader; i < leader + size; i++) {
		const struct event *event = opener->list->events.items[i];
		int group_fd = i == leader ? -1 : set->opened.items[first].fd;
		int fd = event_open(&event->attr, scope, group_fd);
		if (fd < 0) {
			int errnum = errno;
			close_from(set, first);
			/* ENODEV is the answer if the leader's new thread has exited already. */
			if ((errnum == EINVAL || errnum == ENODEV) && i > leader && !anchored) {
				AUTO_CLOSE int anchor = trial_open_anchor(
					scope, event_is_on_core_pmu(event->leader));
				return open_group(opener, leader, scope, true);
			}
			if (errnum == ESRCH || (errnum == ENODEV && scope.cpu >= 0))
				return NULL;
			return event_explain_refusal(event, scope, errnum);
		}
		set->opened.items[set->opened.count++] =
			(struct opened_event){ event, i, scope, fd, PART_ONLY };
	}
	return NULL;
}

static struct error *open_group_on(const struct opener *opener, size_t leader,
				   struct event_scope scope, struct cpu_list cpus)
{
	for (size_t i = 0; i < cpus.count; i++) {
		scope.cpu = (int)cpus.items[i];
		if (event_allows_cpu(opener->list->events.items[leader], cpus.items[i]))
			TRY(open_group(opener, leader, scope, false));
	}
	return NULL;
}

static bool starts_group(const struct event *event)
{
	return event_is_leader(event) && !event->unsupported;
}

/* Opens every group that follows the target, on one thread or cgroup, or with pid -1 on all. */
static struct error *open_scope(const struct opener *opener, pid_t pid, bool cgroup)
{
	struct event_scope scope = { .pid = pid, .cpu = -1, .cgroup = cgroup };
	for (size_t i = 0; i < opener->list->events.count; i++) {
		const struct event *event = opener->list->events.items[i];
		if (!starts_group(event) || event->system_wide)
			continue;
		TRY(opener->per_cpu ? open_group_on(opener, i, scope, opener->target->cpus)
				    : open_group(opener, i, scope, false));
	}
	return NULL;
}

static struct error *open_system_wide(const struct opener *opener)
{
	for (size_t i = 0; i < opener->list->events.count; i++) {
		const struct event *event = opener->list->events.items[i];
		if (starts_group(event) && event->system_wide)
			TRY(open_group_on(opener, i, (struct event_scope){ .pid = -1 },
					  event->cpus.count ? event->cpus : opener->target->cpus));
	}
	return NULL;
}

static struct error *open_thread(void *opener, uint32_t tid)
{
	return open_scope(opener, (pid_t)tid, false);
}

static void close_thread(void *context, uint32_t tid)
{
	const struct opener *opener = context;
	struct event_set *set = opener->set;
	size_t kept = 0;
	vector_for_each(opened, &set->opened) {
		if (opened->scope.pid == (pid_t)tid)
			close(opened->fd);
		else
			set->opened.items[kept++] = *opened;
	}
	set->opened.count = kept;
}

static struct error *open_process(struct opener *opener, uint32_t pid)
{
	if (opener->target->inherit)
		return attach_process(pid,
				      &(struct attach_actions){ open_thread, close_thread, opener },
				      &opener->set->uncertain_threads);
	AUTO_VECTOR u32_vector threads = { 0 };
	TRY(proc_list_threads(pid, &threads));
	vector_for_each(tid, &threads)
		TRY(open_thread(opener, *tid));
	return NULL;
}

/* A child that began since the target was listed has the events only if its parent had by then. */
static struct error *count_late_children(const struct opener *opener)
{
	AUTO_VECTOR u32_vector late = { 0 };
	TRY(proc_list_descendants(&opener->target->ids, &late));
	opener->set->uncertain_threads += late.count;
	return NULL;
}

static struct error *open_target(struct opener *opener, pid_t command_pid)
{
	const struct target *target = opener->target;
	if (target->kind == TARGET_COMMAND || target->kind == TARGET_CPUS)
		return open_scope(opener, target->kind == TARGET_CPUS ? -1 : command_pid, false);
	vector_for_each(cgroup, &target->cgroups)
		TRY(open_scope(opener, cgroup->fd, true));
	vector_for_each(id, &target->ids)
		TRY(target->kind == TARGET_PROCESSES ? open_process(opener, *id)
						     : open_thread(opener, *id));
	return target->with_children ? count_late_children(opener) : NULL;
}

static struct error *check_all_opened(const struct opener *opener)
{
	AUTO_MAP struct map spellings = { 0 };
	vector_for_each(opened, &opener->set->opened)
		TRY_ALLOC(map_slot(&spellings, opened->event->spelling));
	vector_for_each(item, &opener->list->events) {
		const struct event *event = *item;
		if (!starts_group(event) || map_find(&spellings, event->spelling))
			continue;
		if (target_has_ended(opener->target))
			return error_new("%s has exited", opener->target->description);
		return error_new("none of the chosen CPUs has %s", event->name);
	}
	return NULL;
}

struct error *event_set_open(struct event_set *set, const struct event_list *list,
			     const struct target *target, const struct event_set_options *options)
{
	struct opener opener = {
		.set = set,
		.list = list,
		.target = target,
		.per_cpu = options->per_cpu || target->cpus_chosen || !target_is_tasks(target),
	};
	TRY(open_target(&opener, options->command_pid));
	TRY(open_system_wide(&opener));
	return check_all_opened(&opener);
}

/* The set has room for one more. */
static bool open_standby(struct event_set *set, const struct event *event, uint32_t index, int cpu)
{
	struct perf_attr attr = event->attr;
	attr.inherit = attr.enable_on_exec = 0;
	/* A timer fires in an idle CPU too. Cycles stop there, and some PMUs refuse the bit. */
	attr.exclude_idle |= attr_is_clock(&attr);
	struct event_scope scope = { .pid = -1, .cpu = cpu };
	int fd = event_open(&attr, scope, -1);
	if (fd >= 0)
		set->opened.items[set->opened.count++] =
			(struct opened_event){ event, index, scope, fd, PART_STANDBY };
	return fd >= 0;
}

struct error *event_set_add_standby(struct event_set *set, const struct event_list *list,
				    struct cpu_list cpus,
				    bool (*is_wanted)(const struct event *event))
{
	size_t first = set->opened.count;
	for (uint32_t index = 0; index < list->events.count; index++) {
		const struct event *event = list->events.items[index];
		TRY_ALLOC(vector_reserve(&set->opened, set->opened.count + cpus.count));
		for (size_t i = 0; i < cpus.count && is_wanted(event); i++) {
			if (event_allows_cpu(event, cpus.items[i]) &&
			    !open_standby(set, event, index, (int)cpus.items[i])) {
				close_from(set, first);
				return NULL;
			}
		}
	}
	for (size_t i = 0; i < first; i++) {
		if (is_wanted(set->opened.items[i].event))
			set->opened.items[i].part = PART_REPLACEABLE;
	}
	set->has_standby = true;
	return NULL;
}

void event_set_deinit(struct event_set *set)
{
	close_from(set, 0);
	vector_deinit(&set->opened);
	*set = (struct event_set){ 0 };
}

void opened_event_enable(const struct opened_event *opened, bool enabled)
{
	if (event_is_leader(opened->event))
		ioctl(opened->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void enable_groups(const struct event_set *set, enum event_part part, bool enabled,
			  bool even_before_exec)
{
	/* A thread that is being created has copied the old state, and misses the first pass. */
	for (int pass = 0; pass < 2; pass++) {
		vector_for_each(opened, &set->opened) {
			const struct perf_attr *attr = &opened->event->attr;
			if (opened->part == part && (even_before_exec || !attr->enable_on_exec) &&
			    (pass == 0 || attr->inherit))
				opened_event_enable(opened, enabled);
		}
	}
}

void event_set_start(const struct event_set *set)
{
	enable_groups(set, PART_ONLY, true, false);
	enable_groups(set, PART_REPLACEABLE, true, false);
}

void event_set_enable(const struct event_set *set, bool enabled)
{
	enable_groups(set, PART_ONLY, enabled, true);
	enable_groups(set, set->on_whole_cpus ? PART_STANDBY : PART_REPLACEABLE, enabled, true);
}

void event_set_hand_over(struct event_set *set, bool enabled)
{
	/* In this order, no moment is sampled twice. */
	enable_groups(set, PART_REPLACEABLE, false, true);
	set->on_whole_cpus = true;
	enable_groups(set, PART_STANDBY, enabled, true);
}

bool opened_event_read(const struct opened_event *opened, struct event_reading *ret)
{
	uint8_t bytes[GROUP_READ_LIMIT];
	ssize_t size = read(opened->fd, bytes, sizeof(bytes));
	struct cursor cur = cursor_of(span_of(bytes, size > 0 ? size : 0));
	uint64_t read_format = opened->event->attr.read_format;
	struct counts counts = counts_decode(read_format, &cur);
	size_t position = 0;
	while ((read_format & PERF_FORMAT_GROUP) && !event_is_leader((opened - position)->event))
		position++;
	if (position >= counts.count)
		return false;
	struct count count = counts_at(&counts, position);
	*ret = (struct event_reading){ count.value, counts.time_enabled, counts.time_running,
				       count.lost };
	return true;
}
