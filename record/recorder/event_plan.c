#include "record/recorder/event_plan.h"

#include <errno.h>

#include "common/binary/unwind/unwinder.h"
#include "record/drain/batches.h"
#include "record/opening/negotiate.h"
#include "record/opening/trial.h"
#include "record/recorder/auxtrace.h"
#include "record/recorder/event_attrs.h"
#include "record/recorder/memory_events.h"
#include "record/recorder/rates.h"
#include "record/recorder/sampled_metrics.h"
#include "record/target/breakpoints.h"

/* From this period on, even cycles interrupt no more often than at the default rate. */
#define LONG_PERIOD 1000000

struct planner {
	struct event_plan *plan;
	const struct record_options *options;
	const struct target *target;
	bool samples_cgroups;
};

/* A function's name can have two colons together, but an event's spelling has one alone. */
static bool is_function_name(const char *text)
{
	const char *colon = strchr(text, ':');
	return !colon || colon[1] == ':';
}

static struct error *add_trigger(struct event_list *list, const char *text)
{
	bool is_function = is_function_name(text);
	const char *spelling = is_function ? arena_printf(&list->storage, "mem:%s:x", text) : text;
	TRY_ALLOC(spelling);
	size_t first = list->events.count;
	TRY(error_wrap(event_list_parse(list, spelling), "--trigger"));
	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = list->events.items[i];
		event->is_trigger = true;
		event->typed = "--trigger";
		event->name = "trigger";
		event->stem = NULL;
		if (is_function)
			event->attr.exclude_kernel = event->attr.exclude_hv =
				event->has_privilege_modifier = true;
		/* With a term such as period=100, only each hundredth call counts. */
		if (event->rate != EVENT_RATE_OWN)
			event->attr.sample_period = 1;
		event->rate = EVENT_RATE_OWN;
	}
	return NULL;
}

static struct error *add_wanted_events(const struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct event_plan *plan = planner->plan;
	if (options->metrics.count && options->memory)
		return error_usage("-M and --mem each choose the events, so record them apart");
	if (options->metrics.count)
		return sampled_metrics_add(options, planner->target, &plan->sampling,
					   &plan->metrics);
	if (options->events.count == 0 && options->memory)
		TRY(memory_events_add(&plan->sampling, planner->target, options->strict));
	else if (options->events.count == 0)
		TRY(event_list_parse(&plan->sampling, "cycles:P"));
	vector_for_each(text, &options->events)
		TRY(event_list_parse(&plan->sampling, *text));
	if (options->trigger)
		TRY(add_trigger(&plan->sampling, options->trigger));
	return NULL;
}

static struct error *parse_events(const struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct event_plan *plan = planner->plan;
	plan->sampling.takes_symbols = true;
	TRY(add_wanted_events(planner));
	TRY(breakpoints_find(&plan->sampling, planner->target));
	event_list_probe_aux(&plan->sampling);
	vector_for_each(item, &plan->sampling.events) {
		struct event *event = *item;
		if (event->has_aux && !plan->tracer)
			plan->tracer = event;
		plan->uses_perf_clock |= auxtrace_needs_perf_clock(event);
		if ((!options->all_user && !options->all_kernel) || event->is_trigger)
			continue;
		event->attr.exclude_kernel = options->all_user;
		event->attr.exclude_user = options->all_kernel;
		event->attr.exclude_hv = event->has_privilege_modifier = true;
		TRY(event_rename(&plan->sampling, event));
	}
	return NULL;
}

/* As perf does, --aux-sample puts events that were listed after a tracer into its group. */
static void group_under_tracer(struct event_list *list)
{
	struct event *tracer = NULL;
	vector_for_each(event, &list->events) {
		if (!event_is_leader(*event))
			return;
	}
	vector_for_each(event, &list->events) {
		tracer = (*event)->has_aux ? *event : tracer;
		(*event)->leader = tracer && !(*event)->is_trigger ? tracer : *event;
	}
}

static struct error *apply_aux_options(const struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct event_plan *plan = planner->plan;
	if (!plan->tracer && (options->aux_snapshot_size || options->buffers.aux))
		return error_usage("%s needs an event with an AUX buffer, such as intel_pt//",
				   options->buffers.aux ? "the second size of -m" : "--snapshot");
	if (plan->tracer)
		plan->aux_snapshot_size = options->aux_snapshot_size
						  ?: options->overwrite ? SIZE_MAX
									: 0;
	if (!options->aux_sample_size)
		return NULL;
	group_under_tracer(&plan->sampling);
	vector_for_each(event, &plan->sampling.events) {
		if (!event_is_leader(*event) && (*event)->leader->has_aux)
			return NULL;
	}
	return error_usage("--aux-sample needs a group that an event with an AUX buffer leads\n"
			   "for example: -e '{intel_pt//u,cycles:u}'");
}

static struct error *add_own_event(struct event_list *list, const char *spelling, const char *name,
				   struct event **ret)
{
	TRY(event_list_parse(list, spelling));
	*ret = *vector_last(&list->events);
	(*ret)->typed = (*ret)->name = name;
	(*ret)->stem = NULL;
	return NULL;
}

/* The switches have an event of their own, so that large samples cannot crowd them out. */
static struct error *add_switch_events(const struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct event_plan *plan = planner->plan;
	if (!options->off_cpu && !options->switch_events && !plan->uses_perf_clock)
		return NULL;
	struct privileges privileges;
	privileges_read(&privileges);
	struct event *event;
	if (options->off_cpu && privileges_allow(&privileges, 1)) {
		TRY(add_own_event(&plan->sampling, "context-switches/period=1/", "off-cpu",
				  &event));
		event->has_privilege_modifier = true;
		event->wait_role = WAIT_ROLE_STACKS;
		event->attr.sample_type |= PERF_SAMPLE_PERIOD;
		plan->off_cpu = event;
	}
	bool lacks_stacks = options->off_cpu && !plan->off_cpu;
	TRY(add_own_event(&plan->sampling, "dummy:u", lacks_stacks ? "off-cpu" : "switches",
			  &event));
	event->attr.context_switch = 1;
	if (options->off_cpu && planner->target->cpus_chosen)
		TRY(event_list_notice(&plan->sampling, EVENT_NOTICE_SUBSTITUTION, event,
				      "a thread that wakes on a CPU outside -C counts as waiting "
				      "until it is back\n"
				      "unless the threads are bound to those CPUs, leave out -C"));
	if (!lacks_stacks)
		return NULL;
	plan->off_cpu = event;
	const char *cause =
		"that is for those who may profile the kernel\n"
		"use sudo; for the stacks alone: sudo sysctl kernel.perf_event_paranoid=1";
	if (options->strict)
		return error_new("cannot record the stack at each context switch: %s", cause);
	return event_list_notice(
		&plan->sampling, EVENT_NOTICE_SUBSTITUTION, event,
		"waits are recorded without their wakers, and those under 10 ms without stacks: %s",
		cause);
}

static struct error *negotiate(struct event_list *list, const struct target *target, bool strict)
{
	struct negotiate_options options = { NEGOTIATE_SAMPLING, strict,
					     target_trial_scope(target, true) };
	return event_list_negotiate(list, &options);
}

/* It comes after negotiating, since its events are copies of the one for the stacks of waits. */
static struct error *plan_wakeups(struct event_plan *plan)
{
	if (!plan->off_cpu || plan->off_cpu->wait_role != WAIT_ROLE_STACKS)
		return NULL;
	AUTO_DESTROY(error) struct error *err = wakeups_create(&plan->wakeups);
	if (!err)
		return wakeups_add_events(&plan->sampling, plan->off_cpu);
	if (error_is_shortage(err))
		return take_ptr(&err);
	return event_list_notice(&plan->sampling, EVENT_NOTICE_PLAIN, plan->off_cpu,
				 "waits are recorded without their wakers, and short ones without "
				 "their system calls: %s",
				 err->message);
}

/*
 * A short period is worth batches of samples, which the driver makes only on perf's clock. That is
 * known once the precise level has been negotiated, and the kernel takes that clock for any event.
 */
static void allow_batches(struct event_plan *plan)
{
	vector_for_each(event, &plan->sampling.events) {
		if (batches_are_possible(*event) &&
		    (plan->uses_perf_clock || (*event)->attr.sample_period < LONG_PERIOD))
			plan->uses_perf_clock = plan->has_batches = true;
	}
	vector_for_each(event, &plan->sampling.events) {
		if (plan->has_batches)
			(*event)->attr.use_clockid = (*event)->attr.clockid = 0;
	}
}

/* A patch of the kernel's code is reported only to the events of the task or CPU that makes it. */
static struct error *follow_kernel_patches(const struct planner *planner, struct event *side_band)
{
	struct event_plan *plan = planner->plan;
	if (!target_is_tasks(&plan->surroundings)) {
		side_band->attr.text_poke = 1;
		return NULL;
	}
	struct privileges privileges;
	privileges_read(&privileges);
	if (!privileges_allow(&privileges, 0)) {
		side_band->attr.text_poke = 1;
		return event_list_notice(
			&plan->sampling, EVENT_NOTICE_PLAIN, plan->tracer,
			"decoding may fail where another process has made the kernel "
			"patch its code\nto record those patches too, use sudo");
	}
	struct event *event;
	TRY(add_own_event(&plan->side_band, "dummy:u", "kernel patches", &event));
	event->system_wide = true;
	event->cpus = plan->surroundings.cpus;
	target_prepare_event(&plan->surroundings, event, false);
	attr_set_common_fields(&event->attr, plan->uses_perf_clock);
	event->attr.text_poke = event->attr.ksymbol = 1;
	side_band->attr.ksymbol = 0;
	return NULL;
}

static struct error *plan_side_band(const struct planner *planner)
{
	struct event_plan *plan = planner->plan;
	TRY(target_init_surroundings(&plan->surroundings, planner->target));
	struct event *event;
	TRY(add_own_event(&plan->side_band, "dummy:u", "side-band", &event));
	target_prepare_event(&plan->surroundings, event, true);
	struct perf_attr *attr = &event->attr;
	attr_set_common_fields(attr, plan->uses_perf_clock);
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap_data =
		planner->options->sample_type & PERF_SAMPLE_ADDR || auxtrace_is_spe(plan->tracer);
	attr->cgroup = planner->samples_cgroups;
	bool needs_patches = false;
	vector_for_each(sampler, &plan->sampling.events) {
		attr->ksymbol |= !(*sampler)->attr.exclude_kernel;
		needs_patches |= auxtrace_follows_kernel_code(*sampler);
	}
	if (needs_patches)
		TRY(follow_kernel_patches(planner, event));
	return negotiate(&plan->side_band, &plan->surroundings, false);
}

/* What only --push asks for is done without on a kernel that lacks it. */
static struct error *choose_cgroups(struct planner *planner)
{
	const struct record_options *options = planner->options;
	planner->samples_cgroups = options->all_cgroups;
	if (options->all_cgroups || !options->push.url)
		return NULL;
	struct perf_attr attr = trial_plain_attr();
	attr.sample_type |= PERF_SAMPLE_CGROUP;
	planner->samples_cgroups = trial_errno(&attr, SCOPE_SELF, -1) != EINVAL;
	if (planner->samples_cgroups)
		return NULL;
	return event_list_notice(
		&planner->plan->sampling, EVENT_NOTICE_SUBSTITUTION, NULL,
		"the samples lack the labels cgroup, unit and container: that needs "
		"Linux 5.7 with CONFIG_CGROUP_PERF");
}

struct error *event_plan_init(struct event_plan *plan, const struct record_options *options,
			      const struct target *target)
{
	struct planner planner = { .plan = plan, .options = options, .target = target };
	if (options->stacks.method == CALL_GRAPH_DWARF && !unwind_register_mask(ARCH_HOST))
		return error_usage("pmrec cannot unwind on this architecture\nuse --call-graph fp");
	TRY(parse_events(&planner));
	TRY(apply_aux_options(&planner));
	TRY(add_switch_events(&planner));
	TRY(choose_cgroups(&planner));
	struct attr_choices choices = { options, target, plan->off_cpu,
					.uses_perf_clock = plan->uses_perf_clock,
					.samples_cgroups = planner.samples_cgroups };
	TRY(rate_choose(options, target, &plan->sampling, &choices.frequency));
	TRY(event_attrs_complete(&choices, &plan->sampling, &plan->sample_size));
	TRY(auxtrace_complete(&plan->sampling, plan->aux_snapshot_size));
	TRY(negotiate(&plan->sampling, target, options->strict));
	if (options->metrics.count)
		TRY(sampled_metrics_check(&plan->sampling));
	allow_batches(plan);
	TRY(memory_events_check_decoder(&plan->sampling));
	TRY(rate_hint_if_round(&plan->sampling));
	TRY(plan_wakeups(plan));
	return plan_side_band(&planner);
}

void event_plan_deinit(struct event_plan *plan)
{
	wakeups_destroy(plan->wakeups);
	event_list_deinit(&plan->sampling);
	event_list_deinit(&plan->side_band);
	target_deinit(&plan->surroundings);
	buffer_deinit(&plan->metrics);
}
