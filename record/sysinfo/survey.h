/*
 * What this machine and each of its PMUs can do, found by trying. From an attr that works on a
 * PMU, one feature at a time is varied and opened, and enabled where opening proves too little.
 * Nothing is decided from a version number, and nothing on the machine is changed.
 */
#pragma once

#include <sys/utsname.h>

#include "record/grammar/event.h"
#include "record/pmu/machine.h"
#include "record/sysinfo/findings.h"

/* Something that a user wants to do. */
struct ability {
	const char *key;
	const char *description;
	struct answer answer;
	/* If it is not possible now: the cause, and then on further lines what would allow it. */
	const char *remedy;
};

struct machine_survey {
	struct cpu_identity cpu;
	struct cpu_list online_cpus;
	struct utsname system;
	struct privileges privileges;
	/* Each may be SETTING_UNKNOWN. */
	int64_t max_sample_rate;
	int64_t mlock_kb;
	int64_t kptr_restrict;
	int64_t nmi_watchdog;
	/* In bytes, or UINT64_MAX. */
	uint64_t memlock_limit;
	/* "readable", "forbidden" or "not mounted". */
	const char *tracefs;
	bool blocked_by_container;
	VECTOR(struct ability) abilities;
};

struct survey_options {
	/* Names of PMUs, ending with NULL. If there are none, all are surveyed. */
	char *const *names;
	bool skid;
};

struct survey {
	struct machine_survey machine;
	VECTOR(struct pmu_survey) pmus;
	/* Holds the PMUs, the events that were tried and all text. */
	struct event_list events;
};

/* Deinitialize the survey even after an error. */
MUST_CHECK struct error *survey_init(struct survey *survey, const struct survey_options *options);
void survey_deinit(struct survey *survey);
#define AUTO_SURVEY AUTO(survey_deinit)

/* The part of survey_init() that is about the machine. */
MUST_CHECK struct error *survey_machine(struct survey *survey);

/* Appends the names of the capabilities that matter here and that the process has. */
MUST_CHECK struct error *list_capabilities(const struct privileges *privileges, string_vector *ret);
