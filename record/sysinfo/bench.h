/*
 * A test bench for one PMU: an attr that works on it, where it works, and a way to make the event
 * happen. While it stands, the calling thread is bound to a CPU that the PMU serves.
 */
#pragma once

#include <sched.h>

#include "record/grammar/event.h"
#include "record/opening/trial.h"
#include "record/pmu/machine.h"
#include "record/sysinfo/findings.h"

struct bench {
	struct event_list *events;
	struct pmu *pmu;
	/* Whether any event opens. The next members are set only if one does. */
	struct answer opens;
	const char *event_name;
	/* It asks for nothing but counting, or a period if the PMU only samples. */
	struct perf_attr attr;
	/* The calling thread, if the PMU allows that. */
	struct event_scope scope;
	/* Whether an AUX buffer can be mapped. */
	struct answer aux;
	/* Each trial takes the kernel tens of milliseconds. */
	bool slow;

	struct event_scope whole_cpu;
	trial_work *work;
	uint64_t period;
	/* `work` is sure to cause the event. */
	bool causes_event;
	/* Keeps a tracepoint registered, which makes further trials quick. */
	int anchor_fd;
	cpu_set_t former_affinity;
	bool bound;
};

/* Deinitialize the bench even after an error. */
MUST_CHECK struct error *bench_init(struct bench *bench, struct event_list *events,
				    struct pmu *pmu);
void bench_deinit(struct bench *bench);

/* The bench's attr, made to sample. */
struct perf_attr bench_sampler(const struct bench *bench);

/* The same at a precise level, with whatever else the PMU needs for that. */
struct perf_attr bench_precise_sampler(const struct bench *bench, unsigned int level);

/*
 * Passes on the errno value of a trial. A lack of descriptors says nothing about the PMU, and other
 * findings would be built on it, so it is kept to fail the survey.
 */
int bench_watch(const struct bench *bench, int errnum);

struct answer bench_opens(const struct bench *bench, const struct perf_attr *attr);

struct group_trial {
	const struct perf_attr *leader;
	/* Each member is a copy of this. */
	const struct perf_attr *member;
	size_t member_count;
	/* Set by the trial: how many members opened, and the leader's count. */
	size_t opened;
	uint64_t value;
};

/* Returns 0 if the whole group opens, or else the errno. */
int bench_open_group(const struct bench *bench, struct group_trial *trial);
/* Also runs it, unless it needs an AUX buffer for that. EBUSY means that it never got to run. */
int bench_run_group(const struct bench *bench, struct group_trial *trial);

/* Fills in everything but the skids. Without `thorough`, a slow PMU gets only the main trials. */
MUST_CHECK struct error *bench_probe(const struct bench *bench, bool thorough,
				     struct pmu_survey *ret);

void bench_measure_skid(const struct bench *bench, struct pmu_survey *survey);

/* From samples of a loop whose only branch is at `branch` and jumps back to `top`. */
struct skid_loop {
	uint64_t top;
	uint64_t branch;
	uint64_t instruction_size;
};

struct skid skid_from_samples(const struct trial_samples *samples, const struct skid_loop *loop);
