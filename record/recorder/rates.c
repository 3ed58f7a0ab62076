#include "record/recorder/rates.h"

#include <inttypes.h>

#include "format/ingest/ingest.h"
#include "record/drain/capacity.h"
#include "record/pmu/attr_kinds.h"
#include "record/pmu/machine.h"

/*
 * Primes near 4000 and 1000 whose samples spread evenly over each of the common loops within a
 * fifth of a second. The nearest ones do not: at 997 Hz, a sample drifts through a loop of 1 ms
 * only three times a second.
 */
#define DEFAULT_FREQUENCY 3907
#define DEFAULT_STACK_FREQUENCY 953
#define LOWEST_DEFAULT_FREQUENCY 99
/* An agent samples for hours, and on many machines. */
#define AGENT_FREQUENCY 19

/* The common loops run at this many rounds a second, or at a whole fraction of it. */
#define TIMER_LOOP_HZ 1000
#define DISPLAY_LOOP_HZ 60
/* With samples at no more moments of a loop than this, a share can be off by two points or more. */
#define FEW_MOMENTS 50
/* A frequency is round if it has at least this factor in common with that of a loop. */
#define ROUND_FACTOR 10

/* A frequency a twentieth below `limit`, which has no factor in common with the loops'. */
static uint64_t uneven_frequency_below(uint64_t limit)
{
	uint64_t frequency = MAX(limit - limit / 20, 1);
	while (greatest_common_divisor(frequency, (uint64_t)TIMER_LOOP_HZ * DISPLAY_LOOP_HZ) > 1)
		frequency--;
	return frequency;
}

struct error *rate_choose(const struct record_options *options, const struct target *target,
			  struct event_list *list, uint64_t *ret)
{
	*ret = options->frequency;
	if (options->frequency || options->period)
		return NULL;
	*ret = AGENT_FREQUENCY;
	if (options->push.url && options->rotation.enabled && !options->overwrite)
		return NULL;
	enum call_graph method = options->stacks.method;
	*ret = method ? DEFAULT_STACK_FREQUENCY : DEFAULT_FREQUENCY;
	/* The kernel lowers its limit when interrupts are slow, and throttles rates close to it. */
	int64_t limit;
	TRY(machine_read_setting("perf_event_max_sample_rate", &limit));
	if (limit > 0 && *ret > (uint64_t)limit / 2)
		*ret = uneven_frequency_below(limit / 2);
	size_t cpus = target->cpus.count;
	uint64_t capacity = capacity_of_unwinding(ingest_jobs(options->jobs, true));
	if (method != CALL_GRAPH_DWARF || target_is_tasks(target) || cpus * *ret <= capacity)
		return NULL;
	*ret = MAX(uneven_frequency_below(capacity / cpus), LOWEST_DEFAULT_FREQUENCY);
	return event_list_notice(list, EVENT_NOTICE_PLAIN, NULL,
				 "sampling at %" PRIu64 " Hz, so that unwinding keeps up with %zu "
				 "CPUs; -F sets another rate",
				 *ret, cpus);
}

static bool frequency_locks_on(uint64_t frequency, uint64_t loop_hz)
{
	uint64_t factor = greatest_common_divisor(frequency, loop_hz);
	return factor >= ROUND_FACTOR && frequency / factor <= FEW_MOMENTS;
}

static bool period_locks_on(uint64_t period_ns)
{
	uint64_t loop_ns = NS_PER_SECOND / TIMER_LOOP_HZ;
	return loop_ns / greatest_common_divisor(period_ns, loop_ns) <= FEW_MOMENTS;
}

/* A period that is as far from a round one as the default rate with stacks is from 1000 Hz. */
static uint64_t uneven_period_near(uint64_t period_ns)
{
	return (uint64_t)((double)period_ns * TIMER_LOOP_HZ / DEFAULT_STACK_FREQUENCY) | 1;
}

static struct error *hint_if_round(struct event_list *list, const struct event *event)
{
	const struct perf_attr *attr = &event->attr;
	bool is_paced = attr_is_clock(attr) || (attr->freq && event_is_on_core_pmu(event));
	if (!is_paced || attr->sample_period == 0)
		return NULL;
	uint64_t rate = attr->sample_period;
	bool locks_on = attr->freq ? frequency_locks_on(rate, TIMER_LOOP_HZ) ||
					     frequency_locks_on(rate, DISPLAY_LOOP_HZ)
				   : period_locks_on(rate);
	if (!locks_on)
		return NULL;
	uint64_t better = attr->freq ? uneven_frequency_below(rate) : uneven_period_near(rate);
	char option = attr->freq ? 'F' : 'c';
	return event_list_notice(list, EVENT_NOTICE_PLAIN, event,
				 "a round rate such as -%c %" PRIu64 " can lock on to a periodic "
				 "program, and give wrong shares\n"
				 "use the default rate, or -%c %" PRIu64,
				 option, rate, option, better);
}

struct error *rate_hint_if_round(struct event_list *list)
{
	vector_for_each(event, &list->events)
		TRY(hint_if_round(list, *event));
	return NULL;
}
