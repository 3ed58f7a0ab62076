/* Negotiating groups and lists. What happens to a single event is in fallback.c. */
#include "record/opening/negotiate.h"

#include "record/opening/companions.h"
#include "record/opening/fallback.h"
#include "record/opening/refusal.h"
#include "record/opening/trial.h"
#include "record/pmu/generic.h"

typedef VECTOR(int) descriptor_vector;

static void close_all(descriptor_vector *descriptors)
{
	vector_for_each(fd, descriptors)
		close_at(fd);
	vector_deinit(descriptors);
}

void event_list_probe_aux(struct event_list *list)
{
	vector_for_each(item, &list->events) {
		struct event *event = *item;
		if (event->has_aux || !event->pmu || event->pmu->is_core || event->system_wide ||
		    event->probe_path || event->attr.type < PERF_TYPE_MAX)
			continue;
		struct perf_attr attr = { .type = event->attr.type, .config = event->attr.config };
		for (int attempt = 0; attempt < 2 && !event->has_aux; attempt++) {
			attr.exclude_kernel = attempt;
			event->has_aux = trial_map_aux(&attr, SCOPE_SELF) == 0;
		}
	}
}

static struct error *stop_inheriting(struct negotiator *negotiator, struct event **group,
				     size_t count, const char *cause, const char *remedy)
{
	for (size_t i = 0; i < count; i++)
		group[i]->attr.inherit = group[i]->attr.inherit_stat = 0;
	if (negotiator->options->scope.pid < 0 || negotiator->options->scope.cgroup)
		return NULL;
	if (negotiator->options->strict)
		return error_new("cannot record %s: %s\n%s", group[0]->name, cause, remedy);
	return event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, group[0],
				 "%s misses threads and children that start later: %s\n%s",
				 group[0]->name, cause, remedy);
}

static struct error *check_inheritance(struct negotiator *negotiator, struct event **group,
				       size_t count)
{
	if (!group[0]->attr.inherit)
		return NULL;
	/* The kernel would look for the file's name in the forking task's memory, and fail the
	 * fork. */
	for (size_t i = 0; i < count; i++) {
		if (group[i]->probe_path)
			return stop_inheriting(negotiator, group, count,
					       "the kernel cannot hand a uprobe on to them",
					       "use -a to count it in every process, or -i if one "
					       "thread is enough");
	}
	struct perf_attr plain = trial_plain_attr();
	plain.inherit = 1;
	plain.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	bool reads_counts = false;
	for (size_t i = 0; i < count; i++)
		reads_counts |= !!(group[i]->attr.sample_type & PERF_SAMPLE_READ);
	if (!reads_counts || trial_errno(&plain, SCOPE_SELF, -1) != EINVAL)
		return NULL;
	return stop_inheriting(
		negotiator, group, count,
		"this kernel cannot sample a group's counts in new threads and children",
		"use -a, or Linux 6.12 or later");
}

static bool is_on_package_pmu(const struct event *event)
{
	return event->pmu && event->pmu->system_wide;
}

/* A group has one scope, and an uncore event's wins. */
static struct error *check_shared_scope(struct negotiator *negotiator, struct event **group,
					size_t count)
{
	const struct event *uncore = NULL;
	for (size_t i = 0; i < count; i++)
		uncore = is_on_package_pmu(group[i]) ? group[i] : uncore;
	for (size_t i = 0; uncore && i < count; i++) {
		if (!is_on_package_pmu(group[i]))
			TRY(event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, group[i],
					      "%s counts every task, but only on the CPUs in the "
					      "cpumask of %s, as it shares a group with it\n"
					      "take it out of the braces to measure the target",
					      group[i]->name, uncore->pmu_name));
	}
	return NULL;
}

static struct error *prepare_group(struct negotiator *negotiator, size_t first)
{
	struct event **group = negotiator->list->events.items + first;
	size_t count = event_list_group_size(negotiator->list, first);
	for (size_t i = 0; i < count; i++) {
		/* The parser has done this unless the period comes from the command. */
		if (i > 0 && group[i]->ratio_to_previous && group[i]->rate == EVENT_RATE_DEFAULT &&
		    negotiator->options->mode == NEGOTIATE_SAMPLING)
			TRY(event_apply_ratio(group[i - 1], group[i]));
	}
	for (size_t i = 0; i < count; i++)
		TRY(fallback_prepare(negotiator, group[i]));
	TRY(check_inheritance(negotiator, group, count));
	TRY(check_shared_scope(negotiator, group, count));
	return companions_add_slots(negotiator->list, first);
}

static struct error *dissolve_weak_group(struct negotiator *negotiator, size_t first)
{
	struct event **group = negotiator->list->events.items + first;
	size_t count = event_list_group_size(negotiator->list, first);
	const struct event *sampler = companions_find_sampler(negotiator->list, first);
	for (size_t i = 1; i < count; i++) {
		struct perf_attr *attr = &group[i]->attr;
		attr_take_leader_bits(attr, &group[0]->attr);
		if (attr->sample_period == 0) {
			attr->freq = sampler->attr.freq;
			attr->sample_period = sampler->attr.sample_period;
		}
		group[i]->leader = group[i];
	}
	return event_list_notice(
		negotiator->list, EVENT_NOTICE_PLAIN, group[0],
		"the weak group of %s does not fit the PMU, so its events take turns",
		group[0]->name);
}

/* Moves an event behind its group, which goes on without it. */
static void leave_group(struct event_list *list, size_t first, size_t index)
{
	struct event **events = list->events.items;
	struct event *event = events[index];
	size_t end = first + event_list_group_size(list, first);
	memmove(events + index, events + index + 1, (end - index - 1) * sizeof(*events));
	events[end - 1] = event;
	if (index == first)
		attr_take_leader_bits(&events[first]->attr, &event->attr);
	for (size_t i = first; i < end - 1; i++)
		events[i]->leader = events[first];
	event->leader = event;
}

/* Whether the spelling has an event on another core type that has not been refused. */
static bool has_hopeful_twin(const struct event_list *list, const struct event *event)
{
	vector_for_each(other, &list->events) {
		if ((*other)->spelling == event->spelling && (*other)->pmu != event->pmu &&
		    (*other)->pmu && (*other)->pmu->is_core && !(*other)->unsupported)
			return true;
	}
	return false;
}

static struct error *set_aside(struct negotiator *negotiator, size_t first, size_t index,
			       int errnum)
{
	struct event_list *list = negotiator->list;
	struct event *event = list->events.items[index];
	TRY(scope_check(negotiator->options->scope));
	AUTO_DESTROY(error)
	struct error *refusal =
		event_explain_refusal(event, negotiator_scope(negotiator, event), errnum);
	if (refusal == error_no_memory())
		return refusal;
	if (event->substituted && attr_is_clock(&event->attr))
		refusal = error_advise(refusal,
				       "cpu-clock stands in for %s, as no core PMU samples here",
				       event->typed);
	if (negotiator->options->mode == NEGOTIATE_SAMPLING) {
		bool lacks_it = errnum == ENOENT ||
				(errnum == EINVAL && event->attr.type == PERF_TYPE_HW_CACHE);
		if (!lacks_it || !has_hopeful_twin(list, event))
			return take_ptr(&refusal);
		TRY(event_list_notice(list, EVENT_NOTICE_SUBSTITUTION, event,
				      "%s is not recorded on the CPUs of %s, which lack it",
				      event->typed, event->pmu_name));
	} else if (errnum == EMFILE || errnum == ENOMEM) {
		return take_ptr(&refusal);
	}
	TRY_ALLOC(event->unsupported = arena_strdup(&list->storage, refusal->message));
	leave_group(list, first, index);
	return NULL;
}

static struct error *set_aside_as_dead(struct event_list *list, size_t first, size_t index)
{
	struct event *event = list->events.items[index];
	TRY_ALLOC(event->unsupported = arena_printf(
			  &list->storage,
			  "cannot count %s: this virtual machine's core PMU opens, but always "
			  "reads 0\n%s",
			  event->name, missing_pmu_explain().remedy));
	leave_group(list, first, index);
	return NULL;
}

/* Changes the group so that another try can get further, or fails. */
static struct error *handle_refusal(struct negotiator *negotiator, size_t first, size_t index,
				    int errnum)
{
	struct event_list *list = negotiator->list;
	struct event *event = list->events.items[index];
	if (errnum == ENODATA && companions_lack_load_aux(list, first, index))
		return companions_add_load_aux(list, first, index);
	for (size_t i = first; i < index && event_is_on_core_pmu(event); i++) {
		if (fallback_leave_ibs(negotiator, list->events.items[i]))
			return NULL;
	}
	if (index > first && (event->weak_group || event->leader->weak_group) &&
	    trial_errno(&event->attr, negotiator_scope(negotiator, event), -1) == 0)
		return dissolve_weak_group(negotiator, first);
	return set_aside(negotiator, first, index, errnum);
}

static struct error *try_group(struct negotiator *negotiator, size_t first, bool *ret_negotiated)
{
	struct event_list *list = negotiator->list;
	size_t count = event_list_group_size(list, first);
	AUTO(close_all) descriptor_vector descriptors = { 0 };
	TRY_ALLOC(vector_reserve(&descriptors, count));
	const struct event *leader = list->events.items[first];
	AUTO_CLOSE int anchor = count > 1 ? trial_open_anchor(negotiator_scope(negotiator, leader),
							      event_is_on_core_pmu(leader))
					  : -1;
	for (size_t i = 0; i < count; i++) {
		struct event *event = list->events.items[first + i];
		unsigned int level = event->attr.precise_ip;
		int fd;
		TRY(fallback_open(negotiator, event, i ? descriptors.items[0] : -1, &fd));
		if (fd < 0) {
			close_all(&descriptors);
			TRY(handle_refusal(negotiator, first, first + i, -fd));
			/* The next try starts from the level that was asked for. */
			event->attr.precise_ip = attr_is_clock(&event->attr) ? 0 : level;
			return NULL;
		}
		descriptors.items[descriptors.count++] = fd;
		if (fallback_counts_nothing(negotiator, event))
			return set_aside_as_dead(list, first, first + i);
	}
	*ret_negotiated = true;
	return NULL;
}

/* Closing a tracepoint waits for an RCU grace period, which adds up over the hundreds of a glob. */
static bool is_like_previous_tracepoint(const struct event_list *list, size_t index)
{
	const struct event *event = list->events.items[index];
	const struct event *previous = index ? list->events.items[index - 1] : NULL;
	if (!previous || !event->tracepoint_system || !previous->tracepoint_system ||
	    previous->unsupported || event_list_group_size(list, index) > 1)
		return false;
	struct perf_attr attr = event->attr;
	attr.config = previous->attr.config;
	/* ftrace's own events differ from each other in what they allow. */
	return memcmp(&attr, &previous->attr, sizeof(attr)) == 0 &&
	       strcmp(event->tracepoint_system, "ftrace") != 0;
}

static void remove_unsupported(struct event_list *list)
{
	size_t kept = 0;
	vector_for_each(event, &list->events) {
		if (!(*event)->unsupported)
			list->events.items[kept++] = *event;
	}
	list->events.count = kept;
}

static struct error *negotiate_all(struct event_list *list, const struct negotiate_options *options)
{
	struct negotiator negotiator = { .list = list, .options = options };
	cpu_identity_read(&negotiator.cpu);
	vector_for_each(event, &list->events)
		(*event)->requested = (*event)->attr;

	for (size_t i = 0; i < list->events.count; i += event_list_group_size(list, i))
		TRY(prepare_group(&negotiator, i));
	for (size_t i = 0; i < list->events.count; i += event_list_group_size(list, i)) {
		bool negotiated = is_like_previous_tracepoint(list, i);
		while (!negotiated && !list->events.items[i]->unsupported)
			TRY(try_group(&negotiator, i, &negotiated));
	}
	if (options->mode == NEGOTIATE_SAMPLING)
		remove_unsupported(list);
	return NULL;
}

struct error *event_list_negotiate(struct event_list *list, const struct negotiate_options *options)
{
	return pmu_set_check(&list->pmus, negotiate_all(list, options));
}
