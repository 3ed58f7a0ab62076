#include "record/python/companion.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "record/pmu/open.h"

/* Counts that a sample carries, and events that need their group, cannot be had from a copy. */
static bool can_have_companion(const struct event *event)
{
	const struct perf_attr *attr = &event->attr;
	return !event->unsupported && attr->sample_period && !attr->exclude_user &&
	       (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       !(attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_AUX)) &&
	       attr->type != PERF_TYPE_TRACEPOINT && !event->probe_path &&
	       event->wait_role == WAIT_ROLE_NONE && !event->system_wide &&
	       !event->leader->helper && !event->leader->has_aux;
}

bool companion_plan_init(struct companion_plan *plan, const struct event *event,
			 uint32_t event_index, uint64_t frequency)
{
	if (!can_have_companion(event))
		return false;
	*plan = (struct companion_plan){ event, event_index, .attr = event->attr };
	struct perf_attr *attr = &plan->attr;
	attr->inherit = attr->enable_on_exec = attr->write_backward = attr->watermark = 0;
	attr->wakeup_events = 0;
	attr->disabled = attr->exclude_kernel = attr->exclude_hv = 1;
	attr->exclude_callchain_kernel = 1;
	/* The tracer reads these itself, so that one page is ring enough. */
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER);
	attr->sample_stack_user = attr->sample_regs_user = 0;
	plan->is_slower = attr->freq && event->rate != EVENT_RATE_OWN && frequency &&
			  frequency < attr->sample_freq;
	if (plan->is_slower)
		attr->sample_freq = frequency;
	if (attr_is_clock(attr)) {
		plan->timer_period =
			attr->freq ? NS_PER_SECOND / attr->sample_freq : attr->sample_period;
		attr->freq = 0;
	}
	return true;
}

static struct error *request_signals(int fd, uint32_t tid)
{
	struct f_owner_ex owner = { F_OWNER_TID, (pid_t)tid };
	if (fcntl(fd, F_SETOWN_EX, &owner) < 0 || fcntl(fd, F_SETSIG, COMPANION_SIGNAL) < 0 ||
	    fcntl(fd, F_SETFL, O_ASYNC) < 0)
		return error_from_errno("cannot have samples signalled");
	return NULL;
}

struct error *companion_init(struct companion *companion, const struct companion_plan *plan,
			     uint32_t tid)
{
	struct perf_attr attr = plan->attr;
	if (plan->timer_period)
		attr.sample_period =
			1 + hash_word(clock_now_ns(CLOCK_MONOTONIC)) % plan->timer_period;
	AUTO_CLOSE int fd = event_open(&attr, (struct event_scope){ (pid_t)tid, -1, false }, -1);
	if (fd < 0)
		return error_from_errno("cannot open %s", plan->event->name);
	TRY(request_signals(fd, tid));
	TRY(ring_init(&companion->ring, fd, page_size(), false));
	take_fd(&fd);
	companion->plan = plan;
	companion->is_in_first_period = plan->timer_period != 0;
	return NULL;
}

void companion_deinit(struct companion *companion)
{
	if (!companion->plan)
		return;
	int fd = companion->ring.fd;
	ring_deinit(&companion->ring);
	close(fd);
	companion->plan = NULL;
}

void companion_enable(const struct companion *companion, bool enabled)
{
	ioctl(companion->ring.fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct span companion_next_sample(struct companion *companion, uint8_t *scratch)
{
	struct span record;
	do
		record = ring_next(&companion->ring, ring_head(&companion->ring), scratch);
	while (record.size && record_header(record).type != PERF_RECORD_SAMPLE);
	return record;
}

void companion_release(struct companion *companion)
{
	ring_release(&companion->ring);
	if (companion->is_in_first_period)
		ioctl(companion->ring.fd, PERF_EVENT_IOC_PERIOD, &companion->plan->timer_period);
	companion->is_in_first_period = false;
}
