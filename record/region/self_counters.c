#include "record/region/self_counters.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "format/kernel/counts.h"
#include "record/pmu/generic.h"
#include "record/pmu/open.h"
#include "record/region/descriptors.h"
#include "record/region/generation.h"
#include "record/region/user_page.h"

#define GROUP_FORMAT (READING_FORMAT | PERF_FORMAT_GROUP | PERF_FORMAT_ID)
#define GROUP_WORDS(events) (3 + 2 * (events))

/* Arm lets user space read only the counters of events that ask for it. */
static struct error *ask_for_rdpmc(struct event_list *list, struct perf_attr *attr)
{
	TRY(pmu_set_load(&list->pmus));
	struct pmu *pmu = pmu_set_find_for_attr(&list->pmus, attr);
	const struct pmu_format *format = pmu ? pmu_find_format(pmu, "rdpmc") : NULL;
	if (format)
		pmu_format_set(format, 1, attr);
	return NULL;
}

struct error *self_counters_prepare(struct event_list *list)
{
	if (list->events.count > SELF_COUNTER_LIMIT)
		return error_with_code(E2BIG, "more than %d events", SELF_COUNTER_LIMIT);
	vector_for_each(item, &list->events) {
		struct event *event = *item;
		if (event->system_wide)
			return error_with_code(EINVAL, "%s cannot be counted for one thread",
					       event->name);
		event->attr.read_format = GROUP_FORMAT;
		event->attr.precise_ip = 0;
		event->attr.freq = 0;
		event->attr.sample_period = 0;
		if (!attr_needs_no_counter(&event->attr))
			TRY(ask_for_rdpmc(list, &event->attr));
	}
	return NULL;
}

static void map_page(struct self_counter *counter)
{
	struct perf_event_mmap_page *page =
		mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);
	if (page == MAP_FAILED)
		return;
	if (page->cap_user_rdpmc)
		counter->page = page;
	else
		munmap(page, getpagesize());
}

static struct error *explain(const struct event *event)
{
	int errnum = errno;
	struct error *err = error_from_errno("cannot count %s", event->name);
	if (errnum == EACCES || errnum == EPERM)
		return error_advise(err, "see kernel.perf_event_paranoid, or 'pmrec sysinfo'");
	if (errnum == ENOENT || errnum == EOPNOTSUPP)
		return error_advise(err, "this machine lacks the event: see 'pmrec list'");
	return err;
}

/* Takes over the descriptor. Returns its new number, or -1 with errno set. */
static int put_away(int fd, enum self_counters_purpose purpose)
{
	if (purpose == COUNTERS_OF_SET) {
		int moved = descriptor_move_high(fd);
		return moved < 0 ? fd : moved;
	}
	int moved = descriptor_move_aside(fd);
	if (moved < 0) {
		close(fd);
		errno = EMFILE;
	}
	return moved;
}

static struct error *open_counter(const struct event *event, int leader_fd,
				  enum self_counters_purpose purpose, struct self_counter *ret)
{
	const struct event_scope self = { .pid = 0, .cpu = -1 };
	struct perf_attr attr = event->attr;
	attr.disabled = leader_fd < 0;
	int fd = event_open(&attr, self, leader_fd);
	bool user_only = fd < 0 && errno == EACCES && !event->has_privilege_modifier;
	if (user_only) {
		attr.exclude_kernel = attr.exclude_hv = 1;
		fd = event_open(&attr, self, leader_fd);
	}
	/* Apple's driver insists on this, which makes no difference to one thread. */
	if (fd < 0 && errno == EOPNOTSUPP && !event->has_guest_modifier) {
		attr.exclude_guest = 1;
		fd = event_open(&attr, self, leader_fd);
	}
	/* A PMU that cannot leave the kernel out needs the permission that was refused. */
	if (fd < 0 && user_only && errno == EINVAL)
		errno = EACCES;
	if (fd >= 0)
		fd = put_away(fd, purpose);
	if (fd < 0)
		return explain(event);
	*ret = (struct self_counter){ .fd = fd,
				      .user_only = user_only && !attr_is_clock(&attr),
				      .blind = attr_is_blind(&attr) };
	ioctl(ret->fd, PERF_EVENT_IOC_ID, &ret->id);
	if (!attr_needs_no_counter(&attr))
		map_page(ret);
	return NULL;
}

static bool still_open(const struct self_counter *counter)
{
	uint64_t id;
	return ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == counter->id;
}

static void close_all(struct self_counters *counters)
{
	bool inherited = counters->generation != process_generation();
	while (counters->count) {
		struct self_counter *counter = &counters->items[--counters->count];
		if (counter->page && !inherited)
			munmap(counter->page, getpagesize());
		if (still_open(counter))
			close(counter->fd);
	}
}

/*
 * A group runs only where all its events can, so each core type has its own. Pinning applies to a
 * whole group, so a pinned one stays as it was spelled.
 */
static bool may_share_group(const struct event *leader, const struct event *event, bool merged)
{
	if (leader->leader->attr.pinned || event->leader->attr.pinned)
		return event->leader == leader;
	return merged ? event->cpus.items == leader->cpus.items : event->leader == leader;
}

static struct error *open_all(struct self_counters *counters, const struct event_list *list,
			      bool merged)
{
	bool opened[SELF_COUNTER_LIMIT] = { false };
	struct event *const *events = list->events.items;
	for (size_t first = 0; first < list->events.count; first++) {
		struct self_counter *leader = &counters->items[counters->count];
		bool leads = !opened[first];
		for (size_t i = first; leads && i < list->events.count; i++) {
			if (!may_share_group(events[first], events[i], merged))
				continue;
			struct self_counter *counter = &counters->items[counters->count];
			TRY(open_counter(events[i], i == first ? -1 : leader->fd, counters->purpose,
					 counter));
			counter->index = i;
			opened[i] = true;
			leader->group_size++;
			counters->count++;
		}
	}
	return NULL;
}

/* The kernel accepts a group that needs every counter, even if its watchdog holds one. */
static bool gets_counters(struct self_counters *counters, const struct event_list *list)
{
	struct reading readings[SELF_COUNTER_LIMIT] = { 0 };
	if (!self_counters_switch(counters, true) || !self_counters_switch(counters, false) ||
	    !self_counters_read(counters, readings))
		return false;
	int cpu = sched_getcpu();
	for (size_t i = 0; i < counters->count; i++) {
		if (event_allows_cpu(list->events.items[i], cpu) && reading_missed(readings[i]))
			return false;
	}
	return true;
}

struct error *self_counters_init(struct self_counters *counters, const struct event_list *list,
				 enum self_counters_purpose purpose)
{
	*counters = (struct self_counters){
		.purpose = purpose,
		.items = calloc(list->events.count + 1, sizeof(*counters->items)),
		.owner = pthread_self(),
		.generation = process_generation(),
	};
	TRY_ALLOC(counters->items);
	if (!error_discard(open_all(counters, list, true)) && gets_counters(counters, list))
		return NULL;
	close_all(counters);
	struct error *err = open_all(counters, list, false);
	if (err)
		self_counters_deinit(counters);
	return err;
}

void self_counters_deinit(struct self_counters *counters)
{
	close_all(counters);
	free(take_ptr(&counters->items));
}

bool self_counters_switch(const struct self_counters *counters, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	for (size_t i = 0; i < counters->count; i += counters->items[i].group_size) {
		if (ioctl(counters->items[i].fd, request, 0) < 0)
			return false;
	}
	return true;
}

static bool read_pages(const struct self_counter *leader, pthread_t owner, struct reading *ret)
{
	for (const struct self_counter *counter = leader; counter < leader + leader->group_size;
	     counter++) {
		if (!counter->page || !pthread_equal(owner, pthread_self()) ||
		    !user_page_read(counter->page, HOST_REGISTERS, &ret[counter->index]))
			return false;
	}
	return true;
}

static bool read_group(const struct self_counter *leader, struct reading *ret)
{
	uint64_t words[GROUP_WORDS(SELF_COUNTER_LIMIT)];
	ssize_t size = read(leader->fd, words, GROUP_WORDS(leader->group_size) * sizeof(*words));
	if (size < 0)
		return false;
	/* A pinned group that has found no counters has nothing to say. */
	if (size == 0 && still_open(leader)) {
		errno = EBUSY;
		return false;
	}
	struct cursor cur = cursor_of(span_of(words, size));
	struct counts counts = counts_decode(GROUP_FORMAT, &cur);
	if (counts.count != leader->group_size || counts_at(&counts, 0).id != leader->id) {
		errno = EBADF;
		return false;
	}
	for (size_t i = 0; i < counts.count; i++)
		ret[leader[i].index] = (struct reading){ counts_at(&counts, i).value,
							 counts.time_enabled, counts.time_running };
	return true;
}

bool self_counters_read(struct self_counters *counters, struct reading *ret)
{
	counters->used_rdpmc = true;
	for (size_t i = 0; i < counters->count; i += counters->items[i].group_size) {
		if (read_pages(&counters->items[i], counters->owner, ret))
			continue;
		counters->used_rdpmc = false;
		if (!read_group(&counters->items[i], ret))
			return false;
	}
	return true;
}
