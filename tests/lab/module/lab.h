/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Virtual PMUs for the lab's x86-64 guest. Time stands in for silicon: each event counts at a fixed
 * rate, and a timer plays the overflow interrupt. Everything above the driver is the real kernel.
 * The module calls unexported functions by address, so never load it outside a throwaway guest.
 */
#pragma once

#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#define MAX_COUNTERS 16
#define MAX_BRANCHES 32
#define MAX_BATCH 2048

/* main.c: the module's parameters, which tests/lab/conftest.py describes. */
struct settings {
	bool core, hybrid, counting, sampling, interrupts, precise_interrupts, acr, topdown,
		load_aux;
	unsigned int counters, max_precise, exact_percent, branches, batch;
	bool contended;
	unsigned int contended_stride;
	unsigned long branch_from, branch_to, data_address, precise_address;
	char *aux_name;
	unsigned int aux_chunk, aux_flags;
	bool aux, aux_wrap_head, aux_sample, aux_pause, aux_output;
	unsigned long perf_event_overflow, perf_event_output, perf_output_copy_aux;
};
extern struct settings settings;

/* events.c */
enum event_kind {
	EVENT_PLAIN,
	EVENT_LOAD,
	EVENT_STORE,
	EVENT_LOAD_AUX,
	EVENT_SLOTS,
	EVENT_METRIC,
};

struct event_model {
	u16 code; /* umask and event select, as in rUUEE */
	unsigned int per_us;
	u64 config1_mask; /* the valid bits of its extra register, if it has one */
	enum event_kind kind;
};

/* NULL for a generic event that the PMU lacks. Every raw code counts. */
const struct event_model *event_model_find(const struct perf_event_attr *attr);

static inline const struct event_model *event_model_of(const struct perf_event *event)
{
	return event->pmu_private;
}

/* core_pmu.c, core_sysfs.c */
struct core_pmu {
	struct pmu pmu;
	struct cpumask cpus;
};

static inline struct core_pmu *core_pmu_of(struct pmu *pmu)
{
	return container_of(pmu, struct core_pmu, pmu);
}

/* Only the big cores of a hybrid CPU have slots, and need the auxiliary load event. */
static inline bool is_big_core(const struct pmu *pmu)
{
	return pmu->type == PERF_TYPE_RAW;
}

int core_pmus_register(void);
void core_pmus_unregister(void);
extern const struct attribute_group *core_groups[];

/* counter.c: the callbacks of a core PMU. */
void counters_init(void);
void counters_freeze(struct pmu *pmu);
void counters_thaw(struct pmu *pmu);
int counter_add(struct perf_event *event, int flags);
void counter_del(struct perf_event *event, int flags);
void counter_start(struct perf_event *event, int flags);
void counter_stop(struct perf_event *event, int flags);
void counter_read(struct perf_event *event);

/* sample.c: delivers the interrupted state. Returns true if the kernel throttles the event. */
bool sample_deliver(struct perf_event *event, u64 period);

/* batch.c: precise samples that wait in a buffer of the CPU's, as with Intel's large PEBS. */
int batches_create(void);
void batches_destroy(void);
bool batch_takes(const struct perf_event *event);
void batch_add(struct perf_event *event, const struct pt_regs *regs, u64 period);
/* Writes this CPU's waiting samples to their rings. */
void batch_drain(void);

/* aux_pmu.c */
int aux_pmu_register(void);
void aux_pmu_unregister(void);
int aux_pmu_owns(struct perf_event *event);
/* Adds to the trace that runs on this CPU, if any. */
void aux_pmu_write(size_t size);

/* journal.c: what the module saw and did, as JSON in /proc/lab. */
enum total {
	TOTAL_SAMPLES,
	TOTAL_THROTTLES,
	TOTAL_RELOADS,
	TOTAL_BATCHES,
	TOTAL_AUX_BYTES,
	TOTAL_AUX_OUTPUTS,
	TOTAL_AUX_TRUNCATIONS,
	TOTAL_AUX_PAUSES,
	TOTAL_AUX_RESUMES,
	TOTAL_COUNT,
};

int journal_create(void);
void journal_destroy(void);
void journal_add(enum total total, u64 amount);
/* Logs an attempt to open `event`, and returns `result`. */
int journal_attr(const struct perf_event *event, int result);

/* A sysfs file with a fixed line of text. */
#define TEXT_FILE(file, text)                                                                      \
	(&(struct perf_pmu_events_attr){                                                           \
		.attr = { .attr = { .name = file, .mode = 0444 }, .show = perf_event_sysfs_show }, \
		.event_str = text }                                                                \
		  .attr.attr)

/* Timers run in the interrupt itself, on the CPU that started them. */
static inline void interrupt_timer_init(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *))
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->function = function;
#endif
}

static inline void interrupt_timer_start(struct hrtimer *timer, u64 delay_ns)
{
	hrtimer_start(timer, ns_to_ktime(delay_ns), HRTIMER_MODE_REL_PINNED_HARD);
}
