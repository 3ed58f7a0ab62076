/* The pmrec_counters_* functions. */
#include <errno.h>

#include "record/opening/liveness.h"
#include "record/region/core_types.h"
#include "record/region/generation.h"
#include "record/region/pmrec.h"
#include "record/region/self_counters.h"

_Static_assert(sizeof(struct pmrec_count) == 32, "programs allocate these, so they cannot grow");

struct pmrec_counters {
	struct event_list list;
	/* How many events the program spelled. The list may have timers after them. */
	size_t size;
	struct self_counters open;
	/* The core PMU opens events, but leaves them at zero. */
	bool pmu_is_dead;
	bool started;
	unsigned int freezes;
	/* The readings that stand for zero. The kernel's own reset would leave the times. */
	struct reading zero[SELF_COUNTER_LIMIT];
	struct reading since_zero[SELF_COUNTER_LIMIT];
};

static bool has_dead_pmu(const struct event_list *list)
{
	struct liveness liveness = { 0 };
	vector_for_each(event, &list->events) {
		if (event_is_on_core_pmu(*event) && liveness_never_counts(&liveness, *event))
			return true;
	}
	return false;
}

static struct error *counters_init(struct pmrec_counters *counters, const char *events)
{
	TRY_ALLOC(counters);
	/* Writing now keeps these pages' faults out of the counts. */
	explicit_bzero(counters, sizeof(*counters));
	if (!events || !*events)
		return error_new("no events are named");
	TRY(event_list_parse_core(&counters->list, events));
	counters->size = counters->list.spelling_count;
	TRY(core_types_add_timers(&counters->list));
	TRY(self_counters_prepare(&counters->list));
	TRY(self_counters_init(&counters->open, &counters->list, COUNTERS_OF_SET));
	counters->pmu_is_dead = has_dead_pmu(&counters->list);
	if (!self_counters_read(&counters->open, counters->zero))
		return error_from_errno("cannot read %s", events);
	return NULL;
}

struct pmrec_counters *pmrec_counters_create(const char *events, char *error, size_t error_size)
{
	struct pmrec_counters *counters = malloc(sizeof(*counters));
	struct error *err = counters_init(counters, events);
	if (error)
		snprintf(error, error_size, "%s", err ? err->message : "");
	if (!err)
		return counters;
	int errnum = err->errnum ?: EINVAL;
	error_destroy(err);
	pmrec_counters_destroy(counters);
	errno = errnum;
	return NULL;
}

void pmrec_counters_destroy(struct pmrec_counters *counters)
{
	if (!counters)
		return;
	self_counters_deinit(&counters->open);
	event_list_deinit(&counters->list);
	free(counters);
}

size_t pmrec_counters_size(const struct pmrec_counters *counters)
{
	return counters ? counters->size : 0;
}

const char *pmrec_counters_name(const struct pmrec_counters *counters, size_t index)
{
	if (index >= pmrec_counters_size(counters))
		return NULL;
	vector_for_each(event, &counters->list.events) {
		if ((*event)->spelling == index)
			return (*event)->typed;
	}
	return NULL;
}

static bool require(bool condition, int errnum)
{
	if (!condition)
		errno = errnum;
	return condition;
}

static bool usable(const struct pmrec_counters *counters)
{
	return require(counters, EINVAL) &&
	       require(counters->open.generation == process_generation(), ESRCH);
}

int pmrec_counters_reset(struct pmrec_counters *counters)
{
	return usable(counters) && self_counters_read(&counters->open, counters->zero) ? 0 : -1;
}

int pmrec_counters_start(struct pmrec_counters *counters)
{
	if (pmrec_counters_reset(counters) < 0 || !self_counters_switch(&counters->open, true))
		return -1;
	counters->started = true;
	counters->freezes = 0;
	return 0;
}

int pmrec_counters_stop(struct pmrec_counters *counters)
{
	if (!usable(counters) || !self_counters_switch(&counters->open, false))
		return -1;
	counters->started = false;
	counters->freezes = 0;
	return 0;
}

int pmrec_counters_freeze(struct pmrec_counters *counters)
{
	if (!usable(counters) || !require(counters->started, EINVAL) ||
	    (counters->freezes == 0 && !self_counters_switch(&counters->open, false)))
		return -1;
	counters->freezes++;
	return 0;
}

int pmrec_counters_unfreeze(struct pmrec_counters *counters)
{
	if (!usable(counters) || !require(counters->freezes, EINVAL) ||
	    (counters->freezes == 1 && !self_counters_switch(&counters->open, true)))
		return -1;
	counters->freezes--;
	return 0;
}

static uint64_t flags_of_spelling(const struct pmrec_counters *counters, size_t spelling)
{
	uint64_t flags = counters->open.used_rdpmc ? PMREC_COUNT_RDPMC : 0;
	for (size_t i = 0; i < counters->open.count; i++) {
		const struct self_counter *counter = &counters->open.items[i];
		const struct event *event = counters->list.events.items[counter->index];
		if (event->spelling != spelling)
			continue;
		bool is_dead = counters->pmu_is_dead && event_is_on_core_pmu(event);
		flags |= counter->user_only ? PMREC_COUNT_USER_ONLY : 0;
		flags |= counter->blind || is_dead ? PMREC_COUNT_MISSING : 0;
		flags |=
			event_misses_core_type(&counters->list, event) ? PMREC_COUNT_SOME_CORES : 0;
	}
	return flags;
}

static struct pmrec_count count_spelling(const struct pmrec_counters *counters, size_t spelling)
{
	const struct event_list *list = &counters->list;
	struct reading sum = core_types_sum(list, list->events.items, counters->since_zero,
					    list->events.count, spelling);
	uint64_t flags = flags_of_spelling(counters, spelling);
	struct pmrec_count count = { sum.value, sum.value, reading_running_share(sum), flags };
	if (reading_missed(sum)) {
		count.flags |= PMREC_COUNT_MISSING;
	} else if (count.running < 1) {
		double estimate = reading_estimate(sum);
		count.value = estimate < 0x1p64 ? (uint64_t)estimate : UINT64_MAX;
		count.flags |= PMREC_COUNT_SCALED;
	}
	return count;
}

int pmrec_counters_read(struct pmrec_counters *counters, struct pmrec_count *counts,
			size_t capacity)
{
	if (!usable(counters) || !require(counts, EINVAL) ||
	    !require(capacity >= counters->size, ERANGE) ||
	    !self_counters_read(&counters->open, counters->since_zero))
		return -1;
	for (size_t i = 0; i < counters->open.count; i++)
		counters->since_zero[i] = reading_since(counters->since_zero[i], counters->zero[i]);
	for (size_t i = 0; i < counters->size; i++)
		counts[i] = count_spelling(counters, i);
	return 0;
}
