/*
 * Measures skid. A loop of no-ops with a single branch is sampled on the branch event, so the place
 * of each sample in the loop says how many instructions late it came.
 */
#include "record/sysinfo/bench.h"

#define ITERATIONS 200
/* A prime, so that samples do not keep step with the calls of the loop. */
#define SKID_PERIOD 1009
#define SKID_SAMPLES 256
#define SKID_PATIENCE_NS (2 * NS_PER_SECOND)

/* Longer than any reorder buffer, so that no sample wraps around. */
#define NO_OPS ".rept 2000\n nop\n .endr\n"

static __attribute__((noinline)) struct skid_loop run_loop(void)
{
	struct skid_loop loop = { 0 };
	UNUSED uint64_t count = ITERATIONS;
#if defined(__x86_64__)
	/* The last no-op keeps the CPU from fusing the branch with the instruction before it. */
	__asm__ volatile("lea 1f(%%rip), %0\n lea 2f(%%rip), %1\n"
			 "1: " NO_OPS "dec %2\n nop\n"
			 "2: jnz 1b"
			 : "=&r"(loop.top), "=&r"(loop.branch), "+r"(count)
			 :
			 : "cc");
	loop.instruction_size = 1;
#elif defined(__aarch64__)
	__asm__ volatile("adr %0, 1f\n adr %1, 2f\n"
			 "1: " NO_OPS "sub %2, %2, #1\n nop\n"
			 "2: cbnz %2, 1b"
			 : "=&r"(loop.top), "=&r"(loop.branch), "+r"(count));
	loop.instruction_size = 4;
#endif
	return loop;
}

static void work(void)
{
	run_loop();
}

struct skid skid_from_samples(const struct trial_samples *samples, const struct skid_loop *loop)
{
	uint64_t distances[TRIAL_SAMPLE_LIMIT];
	struct skid skid = { .answer = ANSWER_YES };
	for (size_t i = 0; i < samples->count; i++) {
		uint64_t address = samples->addresses[i];
		if (address < loop->top || address > loop->branch)
			continue;
		skid.on_the_branch += address == loop->branch;
		distances[skid.samples++] =
			address == loop->branch
				? 0
				: 1 + (address - loop->top) / loop->instruction_size;
	}
	if (skid.samples == 0)
		return (struct skid){ .answer = ANSWER_UNTESTED("no sample fell in the loop") };
	qsort(distances, skid.samples, sizeof(distances[0]), compare_u64);
	skid.median = distances[skid.samples / 2];
	skid.percentile_90 = distances[skid.samples * 9 / 10];
	return skid;
}

static struct skid measure_level(const struct bench *bench, unsigned int level)
{
	struct perf_attr attr = bench_precise_sampler(bench, level);
	attr.config |= PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	attr.sample_period = SKID_PERIOD;
	attr.exclude_kernel = 1;

	const struct trial_run run = { SKID_SAMPLES, SKID_PATIENCE_NS, work, bench->scope };
	struct trial_samples samples;
	struct answer answer =
		answer_from_errno(bench_watch(bench, trial_sample(&attr, &run, &samples)));
	if (answer.support == SUPPORT_NO)
		answer = ANSWER_UNTESTED("the PMU cannot sample branches at this level");
	if (answer.support != SUPPORT_YES)
		return (struct skid){ .answer = answer };
	const struct skid_loop loop = run_loop();
	return skid_from_samples(&samples, &loop);
}

void bench_measure_skid(const struct bench *bench, struct pmu_survey *survey)
{
	if (pmu_survey_answer(survey, "sample").support != SUPPORT_YES ||
	    bench->attr.type != PERF_TYPE_HARDWARE)
		return;
	for (unsigned int level = 0; level <= survey->max_precise.value; level++)
		survey->skids[survey->skid_count++] = measure_level(bench, level);
}
