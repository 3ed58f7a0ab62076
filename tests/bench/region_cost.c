/*
 * Prints what a pair of region calls costs, in nanoseconds, beside two bare reads of a group of
 * the same events. Run it alone for the cost without pmrec, and for the cost of counting as
 *
 *	pmrec stat --regions -e task-clock,page-faults region_cost
 *
 * The two loops take turns and the fastest round of each counts, which leaves out interruptions.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "common/base/clock.h"
#include "record/region/pmrec.h"

#define ROUNDS 100
#define PAIRS 2000

static int open_event(uint64_t config, int leader)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = config,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
	};
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static double time_regions(void)
{
	uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
	/* Two names, so that each call has to look its region up. */
	for (int i = 0; i < PAIRS; i++) {
		const char *name = i % 2 ? "multiply" : "transpose";
		pmrec_region_begin(name);
		pmrec_region_end(name);
	}
	return (double)(clock_now_ns(CLOCK_MONOTONIC) - start_ns) / PAIRS;
}

static double time_reads(int leader)
{
	uint64_t words[8], start_ns = clock_now_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < 2 * PAIRS; i++) {
		if (read(leader, words, sizeof(words)) < 0) {
			perror("read");
			exit(EXIT_FAILURE);
		}
	}
	return (double)(clock_now_ns(CLOCK_MONOTONIC) - start_ns) / PAIRS;
}

int main(void)
{
	int leader = open_event(PERF_COUNT_SW_TASK_CLOCK, -1);
	if (leader < 0 || open_event(PERF_COUNT_SW_PAGE_FAULTS, leader) < 0) {
		perror("perf_event_open");
		return EXIT_FAILURE;
	}
	double regions_ns = 1e9, reads_ns = 1e9;
	for (int round = 0; round < ROUNDS; round++) {
		double regions = time_regions(), reads = time_reads(leader);
		regions_ns = MIN(regions_ns, regions);
		reads_ns = MIN(reads_ns, reads);
	}
	printf("%s %.1f\n", getenv("PMREC_CHANNEL") ? "region_pair_ns" : "idle_pair_ns",
	       regions_ns);
	printf("two_reads_ns %.1f\nratio %.3f\n", reads_ns, regions_ns / reads_ns);
	return EXIT_SUCCESS;
}
