/*
 * From readings to the values that are shown. Readings are added up by place (everything, a CPU,
 * a thread, a region...) and measure. Closing a run scales them, works out the metrics, and adds
 * both to a series, so that repeated runs give a mean and a spread.
 */
#pragma once

#include "common/base/intern.h"
#include "record/region/reading.h"
#include "record/stat/plan.h"

#define NO_NUMBER (-1)

/* What tells one place from another. What does not apply is NO_NUMBER or NULL. */
struct place_key {
	int64_t socket;
	int64_t core;
	int64_t cpu;
	int64_t tid;
	const char *cgroup;
	const char *region;
};

#define EVERYWHERE ((struct place_key){ NO_NUMBER, NO_NUMBER, NO_NUMBER, NO_NUMBER, NULL, NULL })

/* In rising order of gravity: a metric takes the gravest of its inputs'. */
enum value_status {
	VALUE_COUNTED,
	/* A formula divided by zero. */
	VALUE_UNDEFINED,
	VALUE_NOT_COUNTED,
	/* The event is not opened at this place, so it has no row there. */
	VALUE_ELSEWHERE,
	VALUE_NOT_SUPPORTED,
};

/* What a reader must know about a value. A metric has all of its inputs'. */
enum value_note {
	NOTE_USER_ONLY = 1 << 0,
	NOTE_BLIND = 1 << 1,
	NOTE_FROM_RUSAGE = 1 << 2,
	NOTE_SYSTEM_WIDE = 1 << 3,
	NOTE_INCOMPLETE = 1 << 4,
	NOTE_SOME_CORES = 1 << 5,
	NOTE_NOT_SAVED = 1 << 6,
	NOTE_OWN_CONSTANTS = 1 << 7,
};

/* One measure at one place, in the present run. */
struct count_sum {
	bool present;
	unsigned int notes;
	double estimate;
	double enabled_ns;
	double running_ns;
	/* The enabled time of the readings that did run. */
	double covered_ns;
};

/* One measure or metric at one place, over the runs so far. */
struct series {
	const char *name;
	const char *unit;
	/* NULL for a metric. */
	const struct measure *measure;
	/* NULL for a measure. */
	const struct recipe_metric *metric;
	const struct recipe *recipe;
	/* For a metric without a value, the name of an input that has none. May be NULL. */
	const char *lacking;
	bool is_above_threshold;
	/* It is one of the default group's metrics. */
	bool by_default;
	enum value_status status;
	unsigned int notes;
	/* The runs that gave a value. */
	uint64_t runs;
	double mean;
	double squared_deviations;
	/* The mean share of the time that it had a counter. */
	double running;
	/* The mean of that time itself, summed over threads or CPUs. */
	double running_ns;
};

struct count_place {
	struct place_key key;
	/* The thread's name, or "". */
	char comm[64];
	/* The runs in which it appeared, and over those a region's calls and the time measured. */
	uint64_t runs;
	uint64_t calls;
	double seconds;
	bool in_this_run;
	double seconds_in_this_run;
	/* One for each measure. */
	struct count_sum *sums;
	/* The measures, then the metrics. */
	struct series *series;
};

/* Start with `struct results results = { .plan = plan }`, after negotiating it. */
struct results {
	const struct plan *plan;
	/* In order of first appearance. */
	VECTOR(struct count_place *) places;
	size_t series_count;
	/* Room for working out the metrics of any one recipe. */
	double *numbers;
	struct value *values;
	struct intern_table keys;
	struct arena storage;
};

/* Forgets all places and runs. The results can be used again. */
void results_deinit(struct results *results);
#define AUTO_RESULTS AUTO(results_deinit)

/* Finds or adds a place, which then takes part in this run. The key's strings are copied. */
MUST_CHECK struct error *results_place(struct results *results, struct place_key key,
				       struct count_place **ret);

/* Adds a reading, times `scale`. */
void count_sum_add(struct count_sum *sum, struct reading reading, double scale);

/* What a timer has counted. */
struct count_sum count_sum_of_time(double seconds);

/* `seconds` is the run's length. A place may have set its own. */
void results_close_run(struct results *results, double seconds);

/* Whether some event waited for a counter in every run, and never got one. */
bool results_lack_counters(const struct results *results);

void series_add_number(struct series *series, double number);
/* The sample standard deviation. NaN after fewer than two runs. */
double series_deviation(const struct series *series);
