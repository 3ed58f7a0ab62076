/* The questions that are put to each PMU. */
#include <errno.h>

#include "record/opening/feature.h"
#include "record/opening/negotiate.h"
#include "record/sysinfo/bench.h"

#define EXACTNESS_SAMPLES 8
#define AUX_SAMPLE_SIZE 4096

struct prober {
	const struct bench *bench;
	struct pmu_survey *survey;
	/* Whether trials of each kind can be made. If not, this is their answer too. */
	struct answer counting;
	struct answer sampling;
	bool failed;
};

static bool is_yes(struct answer answer)
{
	return answer.support == SUPPORT_YES;
}

static struct answer answer_of(bool yes)
{
	return yes ? ANSWER_YES : ANSWER_NO;
}

/* Makes the trial only if what it needs works. Otherwise the answer is that of the need. */
#define GIVEN(need, trial) (is_yes(need) ? (trial) : (need))

static struct answer note(struct prober *prober, enum topic topic, const char *key,
			  struct answer answer)
{
	prober->failed |=
		!vector_push(&prober->survey->findings, (struct finding){ topic, key, answer });
	return answer;
}

static struct answer note_feature(struct prober *prober, const char *key, struct answer answer)
{
	return note(prober, TOPIC_FEATURES, key, answer);
}

static struct answer opens_with(const struct bench *bench, struct perf_attr attr, const char *key)
{
	attr_add(&attr, &attr_feature_find(key)->bits);
	return bench_opens(bench, &attr);
}

static struct answer runs(const struct bench *bench, const struct perf_attr *leader,
			  const struct perf_attr *member)
{
	struct group_trial trial = { leader, member, member ? 1 : 0, 0, 0 };
	return answer_from_errno(bench_run_group(bench, &trial));
}

static struct answer runs_with(const struct bench *bench, const char *key)
{
	struct perf_attr attr = bench->attr;
	attr_add(&attr, &attr_feature_find(key)->bits);
	return runs(bench, &attr, NULL);
}

static struct perf_attr software_member(void)
{
	struct perf_attr attr = trial_plain_attr();
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	return attr;
}

static struct answer probe_count(const struct bench *bench)
{
	if (bench->attr.sample_period)
		return ANSWER_NO;
	struct group_trial trial = { .leader = &bench->attr };
	struct answer answer = answer_from_errno(bench_run_group(bench, &trial));
	return GIVEN(answer, answer_of(trial.value > 0 || !bench->causes_event));
}

static struct answer take_samples(const struct bench *bench, const struct perf_attr *attr,
				  size_t wanted, struct trial_samples *ret)
{
	const struct trial_run run = { wanted, TRIAL_PATIENCE_NS, bench->work, bench->scope };
	return answer_from_errno(bench_watch(bench, trial_sample(attr, &run, ret)));
}

static struct answer probe_arrival(const struct bench *bench)
{
	const struct perf_attr attr = bench_sampler(bench);
	struct trial_samples samples;
	struct answer answer = take_samples(bench, &attr, 1, &samples);
	if (!is_yes(answer) || samples.count)
		return answer;
	return bench->causes_event ? ANSWER_NO
				   : ANSWER_UNTESTED("no sample came, but the event may be rare");
}

static struct answer probe_exactness(const struct bench *bench, unsigned int level)
{
	const struct perf_attr attr = bench_precise_sampler(bench, level);
	struct trial_samples samples;
	struct answer answer = take_samples(bench, &attr, EXACTNESS_SAMPLES, &samples);
	return GIVEN(answer, answer_of(samples.exact_count > 0));
}

static struct probed_number probe_precise_level(const struct bench *bench)
{
	for (unsigned int level = PRECISE_LEVELS - 1; level > 0; level--) {
		const struct perf_attr attr = bench_precise_sampler(bench, level);
		struct answer answer = bench_opens(bench, &attr);
		if (answer.support != SUPPORT_NO)
			return (struct probed_number){ answer, level };
	}
	/* Older IBS takes no exclusion, and without one it is not permitted. */
	if (bench->pmu->is_core && bench->attr.exclude_kernel &&
	    pmu_set_find(bench->pmu->set, "ibs_op"))
		return (struct probed_number){ answer_from_errno(EACCES), 0 };
	return (struct probed_number){ ANSWER_YES, 0 };
}

static struct probed_number probe_group_size(const struct bench *bench)
{
	struct group_trial trial = { &bench->attr, &bench->attr, GROUP_SIZE_LIMIT - 1, 0, 0 };
	int errnum = bench_open_group(bench, &trial);
	if (errnum != EBUSY && errnum != ENOSPC &&
	    answer_from_errno(errnum).support == SUPPORT_UNTESTED)
		return (struct probed_number){ answer_from_errno(errnum), 0 };
	/* Drivers check a group against an idle PMU, but the NMI watchdog may hold a counter. */
	trial.member_count = trial.opened;
	while ((errnum = bench_run_group(bench, &trial)) && trial.member_count)
		trial.member_count--;
	return (struct probed_number){ answer_from_errno(errnum),
				       errnum ? 0 : trial.member_count + 1 };
}

#define MEASURE_GIVEN(need, trial) (is_yes(need) ? (trial) : (struct probed_number){ need, 0 })

static struct answer probe_leader_sampling(const struct bench *bench, uint64_t group_size)
{
	struct perf_attr leader = bench_sampler(bench);
	leader.sample_type = PERF_SAMPLE_READ;
	const struct perf_attr member = group_size > 1 ? bench->attr : software_member();
	return runs(bench, &leader, &member);
}

static struct answer probe_frequency(const struct bench *bench)
{
	struct perf_attr attr = bench->attr;
	attr.sample_freq = 1;
	return opens_with(bench, attr, "freq");
}

static struct answer probe_reload(const struct bench *bench, const struct pmu_format *mask)
{
	/* Cycles cannot use reloading on every CPU that has it; instructions and branches can. */
	struct perf_attr leader = bench_sampler(bench), member = leader;
	if (leader.type == PERF_TYPE_HARDWARE) {
		leader.config |= PERF_COUNT_HW_INSTRUCTIONS;
		member.config |= PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	}
	pmu_format_set(mask, BIT(1), &leader);
	pmu_format_set(mask, BIT(0) | BIT(1), &member);
	return runs(bench, &leader, &member);
}

/* These events have rules of their own, which negotiating knows. */
static struct answer probe_memory_event(const struct bench *bench, const char *name)
{
	char spelling[128];
	snprintf(spelling, sizeof(spelling), "%s/%s/P", bench->pmu->name, name);
	AUTO_EVENT_LIST struct event_list list = { 0 };
	if (error_keep_shortage(&bench->events->pmus.shortage,
				event_list_parse_core(&list, spelling)))
		return ANSWER_NO;
	struct event *event = list.events.items[0];
	event->attr.sample_period = bench->period;
	event->attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	const struct negotiate_options options = { NEGOTIATE_SAMPLING, true, bench->scope };
	struct error *err = event_list_negotiate(&list, &options);
	int errnum = err ? err->errnum : 0;
	if (error_keep_shortage(&bench->events->pmus.shortage, err))
		return answer_from_errno(errnum ?: EINVAL);
	return answer_of(event->attr.precise_ip > 0);
}

/* An inherited uprobe opens, and then makes the forks of any other program fail. */
static struct answer probe_inherit(const struct bench *bench)
{
	return strcmp(bench->pmu->name, "uprobe") == 0 ? ANSWER_NO
						       : opens_with(bench, bench->attr, "inherit");
}

static void probe_groups_and_modes(struct prober *prober, struct answer per_task)
{
	const struct bench *bench = prober->bench;
	struct answer counting = prober->counting, sampling = prober->sampling;
	struct pmu_survey *survey = prober->survey;
	const struct perf_attr member = software_member();
	const struct pmu_format *reload_mask = pmu_find_format(bench->pmu, "acr_mask");

	note_feature(prober, "leader_sampling",
		     GIVEN(sampling, probe_leader_sampling(bench, survey->max_group_size.value)));
	note_feature(prober, "software_grouping",
		     GIVEN(counting, runs(bench, &bench->attr, &member)));
	note_feature(prober, "inherit", GIVEN(per_task, GIVEN(counting, probe_inherit(bench))));
	note_feature(prober, "freq", GIVEN(sampling, probe_frequency(bench)));
	note_feature(prober, "write_backward",
		     GIVEN(sampling, opens_with(bench, bench_sampler(bench), "write_backward")));
	note_feature(prober, "pinned", GIVEN(counting, runs_with(bench, "pinned")));
	note_feature(prober, "exclusive", GIVEN(counting, runs_with(bench, "exclusive")));
	note_feature(prober, "format_lost",
		     GIVEN(counting, opens_with(bench, bench->attr, "format_lost")));
	note_feature(prober, "acr",
		     reload_mask ? GIVEN(sampling, probe_reload(bench, reload_mask)) : ANSWER_NO);
}

static struct answer probe_aux_member(const struct bench *bench, const char *key)
{
	struct perf_attr member = software_member();
	member.sample_period = 1;
	attr_add(&member, &attr_feature_find(key)->bits);
	member.aux_sample_size = MIN(member.aux_sample_size, AUX_SAMPLE_SIZE);
	struct group_trial trial = { &bench->attr, &member, 1, 0, 0 };
	return answer_from_errno(bench_open_group(bench, &trial));
}

static void probe_aux_features(struct prober *prober)
{
	const struct bench *bench = prober->bench;
	struct answer aux = bench->aux;
	note_feature(prober, "aux", aux);
	note_feature(prober, "aux_start_paused",
		     GIVEN(aux, opens_with(bench, bench->attr, "aux_start_paused")));
	static const char *const member_keys[] = { "aux_pause", "aux_resume", "aux_sample" };
	for (size_t i = 0; i < ARRAY_SIZE(member_keys); i++)
		note_feature(prober, member_keys[i],
			     GIVEN(aux, probe_aux_member(bench, member_keys[i])));
}

static struct answer probe_exclusion(const struct bench *bench, const struct perf_attr *bits)
{
	struct perf_attr attr = bench->attr;
	if (bits->exclude_user)
		attr.exclude_kernel = 0;
	if (bits->exclude_host)
		attr.exclude_guest = 0;
	attr_add(&attr, bits);
	return bench_opens(bench, &attr);
}

static void probe_exclusions(struct prober *prober)
{
	static const struct attr_feature exclusions[] = {
		{ .key = "user", .bits.exclude_user = 1 },
		{ .key = "kernel", .bits.exclude_kernel = 1 },
		{ .key = "hv", .bits.exclude_hv = 1 },
		{ .key = "idle", .bits.exclude_idle = 1 },
		{ .key = "host", .bits.exclude_host = 1 },
		{ .key = "guest", .bits.exclude_guest = 1 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(exclusions); i++)
		note(prober, TOPIC_EXCLUSIONS, exclusions[i].key,
		     GIVEN(prober->counting, probe_exclusion(prober->bench, &exclusions[i].bits)));
}

/* The kernel looks at each of these fields only together with its flag. */
static struct perf_attr sampler_with_fields(const struct bench *bench)
{
	struct perf_attr attr = bench_sampler(bench);
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	attr.sample_regs_user = attr.sample_regs_intr = 1;
	attr.sample_stack_user = sizeof(uint64_t);
	attr.exclude_callchain_kernel = attr.exclude_kernel;
	return attr;
}

static struct answer probe_branch_filter(const struct bench *bench, uint64_t filter)
{
	struct perf_attr attr = sampler_with_fields(bench);
	attr.branch_sample_type = filter | PERF_SAMPLE_BRANCH_USER;
	return opens_with(bench, attr, "branch_stack");
}

static void probe_sample_types(struct prober *prober)
{
	static const struct {
		const char *key;
		uint64_t filter;
	} filters[] = {
		{ "any", PERF_SAMPLE_BRANCH_ANY },
		{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
		{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
		{ "call", PERF_SAMPLE_BRANCH_CALL },
		{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
		{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
		{ "cond", PERF_SAMPLE_BRANCH_COND },
		{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
	};
	const struct bench *bench = prober->bench;
	for (const struct attr_feature *feature = attr_features; feature->key; feature++) {
		if (feature->bits.sample_type && !feature->bits.aux_sample_size)
			note(prober, TOPIC_SAMPLE_TYPES, feature->key,
			     GIVEN(prober->sampling,
				   opens_with(bench, sampler_with_fields(bench), feature->key)));
	}
	struct answer branches = pmu_survey_answer(prober->survey, "branch_stack");
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		note(prober, TOPIC_BRANCH_FILTERS, filters[i].key,
		     GIVEN(branches, probe_branch_filter(bench, filters[i].filter)));

	uint64_t depth = pmu_read_number(bench->pmu, "caps/branches", 0, 0);
	struct answer has_depth = depth ? ANSWER_YES : ANSWER_UNTESTED("the driver does not say");
	prober->survey->branch_depth =
		MEASURE_GIVEN(branches, ((struct probed_number){ has_depth, depth }));
}

/* Those of `width` registers from `first` on that the kernel accepts, found by halving. */
static uint64_t accepted_registers(const struct bench *bench, struct perf_attr attr,
				   unsigned int first, unsigned int width)
{
	uint64_t mask = (UINT64_MAX >> (64 - width)) << first;
	attr.sample_regs_user = attr.sample_regs_intr = mask;
	if (is_yes(bench_opens(bench, &attr)))
		return mask;
	if (width == 1)
		return 0;
	return accepted_registers(bench, attr, first, width / 2) |
	       accepted_registers(bench, attr, first + width / 2, width / 2);
}

static struct probed_number probe_registers(const struct bench *bench, uint64_t sample_type,
					    unsigned int level)
{
	struct perf_attr attr = bench_precise_sampler(bench, level);
	attr.sample_type = sample_type;
	return (struct probed_number){ ANSWER_YES, accepted_registers(bench, attr, 0, 64) };
}

static void probe_register_masks(struct prober *prober)
{
	const struct bench *bench = prober->bench;
	struct pmu_survey *survey = prober->survey;
	survey->user_registers =
		MEASURE_GIVEN(prober->sampling, probe_registers(bench, PERF_SAMPLE_REGS_USER, 0));
	survey->interrupt_registers =
		MEASURE_GIVEN(prober->sampling, probe_registers(bench, PERF_SAMPLE_REGS_INTR, 0));
	survey->precise_interrupt_registers = MEASURE_GIVEN(
		survey->max_precise.answer,
		probe_registers(bench, PERF_SAMPLE_REGS_INTR, survey->max_precise.value));
	survey->precise_interrupt_registers.value &= ~survey->interrupt_registers.value;
}

static void probe_user_page(struct prober *prober)
{
	const struct bench *bench = prober->bench;
	struct perf_attr attr = bench->attr;
	/* Arm lets a task read its counter only if it has asked to. */
	const struct pmu_format *request = pmu_find_format(bench->pmu, "rdpmc");
	if (request)
		pmu_format_set(request, 1, &attr);
	struct perf_event_mmap_page page = { 0 };
	struct answer mapped =
		GIVEN(prober->counting,
		      answer_from_errno(bench_watch(
			      bench, trial_read_user_page(&attr, bench->scope, &page))));
	/* x86 fills in the width for every event, even one that has no counter. */
	struct answer rdpmc = GIVEN(mapped, answer_of(page.cap_user_rdpmc && page.index));
	if (request && machine_setting("perf_user_access") == 0)
		rdpmc = ANSWER_UNTESTED("kernel.perf_user_access is 0");
	note(prober, TOPIC_USER_PAGE, "rdpmc", rdpmc);
	note(prober, TOPIC_USER_PAGE, "time_conversion",
	     GIVEN(mapped, answer_of(page.cap_user_time)));
	note(prober, TOPIC_USER_PAGE, "time_zero",
	     GIVEN(mapped, answer_of(page.cap_user_time_zero)));
	prober->survey->counter_width =
		MEASURE_GIVEN(rdpmc, ((struct probed_number){ ANSWER_YES, page.pmc_width }));
}

static void probe_precision(struct prober *prober, struct answer arrives)
{
	const struct bench *bench = prober->bench;
	struct pmu_survey *survey = prober->survey;
	survey->max_precise = MEASURE_GIVEN(prober->sampling, probe_precise_level(bench));
	unsigned int level = survey->max_precise.value;
	struct answer precise =
		GIVEN(survey->max_precise.answer, GIVEN(arrives, answer_of(level > 0)));
	note_feature(prober, "exact", GIVEN(precise, probe_exactness(bench, level)));

	static const char *const memory_events[][2] = { { "mem_loads", "mem-loads" },
							{ "mem_stores", "mem-stores" } };
	for (size_t i = 0; i < ARRAY_SIZE(memory_events); i++) {
		const char *name = pmu_find_event_name(bench->pmu, memory_events[i][1]);
		note_feature(prober, memory_events[i][0],
			     name ? GIVEN(precise, probe_memory_event(bench, name)) : ANSWER_NO);
	}
}

struct error *bench_probe(const struct bench *bench, bool thorough, struct pmu_survey *ret)
{
	struct prober prober = { .bench = bench, .survey = ret, .counting = bench->opens };
	struct answer opens = note_feature(&prober, "open", bench->opens);
	ret->event_name = is_yes(opens) ? bench->event_name : NULL;
	bool quick = bench->slow && !thorough;

	/* A tracer takes a period, and then neither counts nor samples. */
	const struct perf_attr sampler = bench_sampler(bench);
	struct answer is_counter = is_yes(bench->aux) ? ANSWER_NO : opens;
	note_feature(&prober, "count", GIVEN(is_counter, probe_count(bench)));
	prober.sampling = GIVEN(is_counter, quick ? ANSWER_YES : bench_opens(bench, &sampler));
	struct answer arrives =
		note_feature(&prober, "sample", GIVEN(prober.sampling, probe_arrival(bench)));
	note_feature(&prober, "sampling_opens", quick ? arrives : prober.sampling);
	if (quick && is_yes(opens))
		prober.counting = prober.sampling = ANSWER_UNTESTED("slow to try: name this PMU");

	struct answer per_task = bench->pmu->system_wide
					 ? ANSWER_NO
					 : GIVEN(opens, answer_of(bench->scope.pid == 0));
	note_feature(&prober, "per_task", per_task);
	note_feature(&prober, "per_cpu",
		     GIVEN(prober.counting,
			   answer_from_errno(bench_watch(
				   bench, trial_errno(&bench->attr, bench->whole_cpu, -1)))));
	ret->max_group_size = MEASURE_GIVEN(prober.counting, probe_group_size(bench));
	probe_precision(&prober, arrives);
	probe_groups_and_modes(&prober, per_task);
	probe_aux_features(&prober);
	probe_exclusions(&prober);
	probe_sample_types(&prober);
	probe_register_masks(&prober);
	probe_user_page(&prober);
	TRY_ALLOC(!prober.failed);
	return NULL;
}
