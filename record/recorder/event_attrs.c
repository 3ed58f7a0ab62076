#include "record/recorder/event_attrs.h"

#include <time.h>

#include "common/binary/unwind/unwinder.h"
#include "format/ingest/input.h"
#include "record/opening/companions.h"
#include "record/opening/cycles.h"
#include "record/opening/trial.h"
#include "record/pmu/generic.h"
#include "record/recorder/auxtrace.h"
#include "record/recorder/memory_events.h"
#include "record/ring/ring.h"

/* Room for everything in a sample but its stack snapshot and AUX data. */
#define SAMPLE_FIELDS_SIZE (2 * KIB)
/* The size of every field of a record is a multiple of this. */
#define FIELD_ALIGNMENT 8

void attr_set_common_fields(struct perf_attr *attr, bool uses_perf_clock)
{
	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr->sample_id_all = 1;
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			     PERF_FORMAT_ID | ABI_FORMAT_LOST;
	attr->use_clockid = !uses_perf_clock;
	attr->clockid = attr->use_clockid ? CLOCK_MONOTONIC : 0;
}

static bool marks_every_occurrence(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT ||
	       event->attr.type == PERF_TYPE_BREAKPOINT || event->probe_path;
}

static const struct event *sampler_of_group(const struct event_list *list, size_t index)
{
	while (!event_is_leader(list->events.items[index]))
		index--;
	return companions_find_sampler(list, index);
}

static void set_rate(const struct attr_choices *choices, struct event *event)
{
	const struct record_options *options = choices->options;
	struct perf_attr *attr = &event->attr;
	if (event->rate == EVENT_RATE_OWN || attr_is_dummy(attr))
		return;
	if (event->has_aux) {
		attr->sample_period = auxtrace_period(event, options->period);
	} else if (options->period || (marks_every_occurrence(event) && !options->frequency)) {
		attr->sample_period = options->period ?: 1;
	} else {
		attr->freq = 1;
		attr->sample_freq = choices->frequency;
	}
}

/* The size of a frame that holds SVE vectors depends on it. Only some kernels and CPUs have it. */
static uint64_t vector_length_register(void)
{
	struct perf_attr attr = trial_plain_attr();
	attr.sample_type |= PERF_SAMPLE_REGS_USER;
	attr.sample_regs_user = BIT(ARM64_VG);
	return host_is(ARCH_ARM64) && !trial_errno(&attr, SCOPE_SELF, -1) ? BIT(ARM64_VG) : 0;
}

static void set_stack_fields(const struct attr_choices *choices, struct event *event)
{
	struct stack_options stacks = choices->options->stacks;
	struct perf_attr *attr = &event->attr;
	if (stacks.method == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel || choices->options->user_stacks;
	if (stacks.method == CALL_GRAPH_FP) {
		/* Only an attr that states the limit lets a reader tell which stacks reached it. */
		int64_t limit = machine_setting("perf_event_max_stack");
		attr->sample_max_stack = stacks.size ?: MIN(MAX(limit, 0), UINT16_MAX);
		/* A leaf function has no frame, so the chain lacks its caller. */
		if (host_is(ARCH_ARM64) && !attr->exclude_user)
			attr->sample_regs_user |= BIT(ARM64_LINK_REGISTER);
	} else if (stacks.method == CALL_GRAPH_LBR && event != choices->off_cpu) {
		attr->exclude_callchain_user = 1;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else {
		/* The kernel shortens a snapshot to fit, but forgets the fields that follow it. */
		size_t limit = RECORD_SIZE_LIMIT - FIELD_ALIGNMENT;
		if (attr->sample_regs_intr || attr->aux_sample_size)
			limit -= SAMPLE_FIELDS_SIZE +
				 align_up(attr->aux_sample_size, FIELD_ALIGNMENT);
		bool has_size = stacks.method == CALL_GRAPH_DWARF && stacks.size;
		/* The chain of frame pointers stays on, for what lies beyond the snapshot. */
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user =
			has_size ? MIN(align_up(stacks.size, FIELD_ALIGNMENT), limit) : limit;
		attr->sample_regs_user |=
			unwind_register_mask(ARCH_HOST) | vector_length_register();
	}
}

static void set_requested_fields(const struct attr_choices *choices, struct event *event)
{
	const struct record_options *options = choices->options;
	struct perf_attr *attr = &event->attr;
	attr->sample_type |= options->sample_type;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	/* With a fixed period, this bit would make software events sample every occurrence. */
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (event->leader->has_aux && !attr->aux_sample_size && !attr->aux_output)
		attr->aux_sample_size = options->aux_sample_size;
	attr->branch_sample_type |= options->branch_sample_type;
	attr->sample_regs_user |= options->user_registers;
	attr->sample_regs_intr |= options->interrupt_registers;
	memory_event_want_registers(event);
}

/* Whether an event may not work at all, or lack what was asked of it, unless it is precise. */
static bool needs_precision(const struct event *event)
{
	return !(event_is_cycles(event) || attr_is_generic_hardware(&event->attr)) ||
	       event->attr.aux_output ||
	       (event->attr.sample_type &
		(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_TRANSACTION));
}

static void complete_sampler(const struct attr_choices *choices, struct event *event,
			     size_t *sample_size)
{
	struct perf_attr *attr = &event->attr;
	attr->sample_type |= PERF_SAMPLE_IP;
	if (event->has_aux || event->is_trigger || attr_is_dummy(attr))
		return;
	attr->sample_type |= choices->samples_cgroups ? PERF_SAMPLE_CGROUP : 0;
	if (event != choices->off_cpu)
		set_requested_fields(choices, event);
	set_stack_fields(choices, event);
	attr->sample_type |= (attr->branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0) |
			     (attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0) |
			     (attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0) |
			     (attr->aux_sample_size ? PERF_SAMPLE_AUX : 0);
	size_t size = SAMPLE_FIELDS_SIZE + attr->sample_stack_user + attr->aux_sample_size;
	*sample_size = MAX(*sample_size, MIN(size, RECORD_SIZE_LIMIT));
}

static struct error *complete_event(const struct attr_choices *choices, struct event_list *list,
				    size_t index, size_t *sample_size)
{
	struct event *event = list->events.items[index];
	struct perf_attr *attr = &event->attr;
	bool reads_group = event->sample_read && !event->has_aux;
	attr_set_common_fields(attr, choices->uses_perf_clock);
	target_prepare_event(choices->target, event, choices->options->delay_ns == 0);
	attr->write_backward =
		history_is_in_rings(choices->options) && !event->has_aux && !event->is_trigger;
	if (reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= PERF_FORMAT_GROUP;
	}
	if (reads_group && event != sampler_of_group(list, index)) {
		attr->sample_period = attr->freq = 0;
		return NULL;
	}
	set_rate(choices, event);
	if (attr->aux_sample_size + SAMPLE_FIELDS_SIZE >= RECORD_SIZE_LIMIT)
		return error_usage("%s: a sample has room for 60K of AUX data", event->typed);
	complete_sampler(choices, event, sample_size);
	enum call_graph method = choices->options->stacks.method;
	bool walks_stack = method == CALL_GRAPH_DWARF || method == CALL_GRAPH_FP;
	if (!event->precise_max || !walks_stack || needs_precision(event))
		return NULL;
	/* A precise sample's stack is of a later moment than its address, and is often lost. */
	event->precise_max = false;
	return event_rename(list, event);
}

struct error *event_attrs_complete(const struct attr_choices *choices, struct event_list *list,
				   size_t *sample_size)
{
	for (size_t i = 0; i < list->events.count; i++)
		TRY(complete_event(choices, list, i, sample_size));
	return NULL;
}
