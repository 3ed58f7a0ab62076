// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Registers the core PMUs, and accepts or refuses events with the errors of Intel's driver. */
#include "lab.h"

#define SUPPORTED_BRANCH_FILTERS                                                             \
	(PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | \
	 PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS |                       \
	 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE |                       \
	 PERF_SAMPLE_BRANCH_HW_INDEX)

static struct core_pmu cores[2];
static unsigned int core_count;

static bool runs_on(struct pmu *pmu, int cpu)
{
	return cpumask_test_cpu(cpu, &core_pmu_of(pmu)->cpus);
}

static bool core_filter(struct pmu *pmu, int cpu)
{
	return !runs_on(pmu, cpu);
}

static int check_features(struct perf_event *event, const struct event_model *model)
{
	const struct perf_event_attr *attr = &event->attr;
	if (attr->precise_ip > settings.max_precise)
		return -EOPNOTSUPP;
	if (attr->precise_ip && !is_sampling_event(event))
		return -EINVAL;
	if (attr->aux_output && !attr->precise_ip)
		return -EINVAL;
	if (model->config1_mask && (attr->config1 & ~model->config1_mask))
		return -EINVAL;
	if (settings.acr && attr->config2 && (attr->freq || !is_sampling_event(event)))
		return -EINVAL;
	if (has_branch_stack(event) &&
	    (!settings.branches || (attr->branch_sample_type & ~SUPPORTED_BRANCH_FILTERS)))
		return -EOPNOTSUPP;
	return 0;
}

/* `event` is not on its leader's list yet. */
static int check_group(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;
	unsigned int needed = 1;
	if (leader != event) {
		needed += leader->pmu == event->pmu;
		for_each_sibling_event(sibling, leader)
			needed += sibling->pmu == event->pmu;
	}
	return needed > settings.counters ? -EINVAL : 0;
}

static bool is_of_kind(const struct perf_event *event, const struct pmu *pmu, enum event_kind kind)
{
	return event->pmu == pmu && event_model_of(event)->kind == kind;
}

/* Since Ice Lake, a top-down metric counts in a group that slots leads, and neither may sample. */
static int check_topdown(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	if (!settings.topdown || !is_big_core(event->pmu) ||
	    event_model_of(event)->kind != EVENT_METRIC)
		return 0;
	bool is_valid = is_of_kind(leader, event->pmu, EVENT_SLOTS) && !is_sampling_event(leader) &&
			!is_sampling_event(event);
	return is_valid ? 0 : -EINVAL;
}

/* Golden Cove gives the source of a load only if the auxiliary event is earlier in the group. */
static int check_load(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;
	if (!settings.load_aux || !is_big_core(event->pmu) ||
	    event_model_of(event)->kind != EVENT_LOAD ||
	    !(event->attr.sample_type & PERF_SAMPLE_DATA_SRC))
		return 0;
	if (leader == event)
		return -ENODATA;
	bool has_aux = is_of_kind(leader, event->pmu, EVENT_LOAD_AUX);
	for_each_sibling_event(sibling, leader)
		has_aux |= is_of_kind(sibling, event->pmu, EVENT_LOAD_AUX);
	return has_aux ? 0 : -ENODATA;
}

static int core_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	if (attr->type != event->pmu->type && attr->type != PERF_TYPE_HARDWARE &&
	    attr->type != PERF_TYPE_HW_CACHE)
		return -ENOENT;

	const struct event_model *model = event_model_find(attr);
	if (!model || (event->cpu >= 0 && !runs_on(event->pmu, event->cpu)))
		return journal_attr(event, -ENOENT);
	event->pmu_private = (void *)model;

	/* The kernel would start from a period of 1, which no timer can serve. */
	if (attr->freq && attr->sample_freq) {
		u64 period = max(1ULL, model->per_us * USEC_PER_SEC / attr->sample_freq);
		event->hw.sample_period = event->hw.last_period = period;
		local64_set(&event->hw.period_left, period);
	}
	int result = check_features(event, model) ?: check_topdown(event);
	return journal_attr(event, result ?: check_load(event) ?: check_group(event));
}

static int core_register(const char *name, int type, const struct cpumask *cpus)
{
	struct core_pmu *core = &cores[core_count];
	cpumask_copy(&core->cpus, cpus);
	core->pmu = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = perf_hw_context,
		.attr_groups = core_groups,
		.capabilities = (settings.sampling ? 0 : PERF_PMU_CAP_NO_INTERRUPT) |
				(settings.hybrid ? PERF_PMU_CAP_EXTENDED_HW_TYPE : 0) |
				(settings.aux_output ? PERF_PMU_CAP_AUX_OUTPUT : 0),
		.event_init = core_event_init,
		.filter = core_filter,
		.aux_output_match = aux_pmu_owns,
		.pmu_disable = counters_freeze,
		.pmu_enable = counters_thaw,
		.add = counter_add,
		.del = counter_del,
		.start = counter_start,
		.stop = counter_stop,
		.read = counter_read,
	};
	int result = perf_pmu_register(&core->pmu, name, type);
	if (!result)
		core_count++;
	return result;
}

int core_pmus_register(void)
{
	counters_init();
	if (!settings.hybrid)
		return core_register("cpu", PERF_TYPE_RAW, cpu_online_mask);

	static struct cpumask others;
	cpumask_andnot(&others, cpu_online_mask, cpumask_of(0));
	return core_register("cpu_core", PERF_TYPE_RAW, cpumask_of(0))
		       ?: core_register("cpu_atom", -1, &others);
}

void core_pmus_unregister(void)
{
	while (core_count)
		perf_pmu_unregister(&cores[--core_count].pmu);
}
