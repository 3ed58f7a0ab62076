/*
 * What this machine and each of its PMUs can do, found by trying. From an attr that works on a
 * PMU, one feature at a time is varied and opened, and enabled where opening proves too little.
 * Nothing is decided from a version number, and nothing on the machine is changed.
 */
#pragma once

#include <sys/utsname.h>

#include "record/grammar/event.h"
#include "record/pmu/machine.h"

enum support {
	SUPPORT_NO,
	SUPPORT_YES,
	SUPPORT_UNTESTED,
};

struct answer {
	enum support support;
	/* Why it could not be tested. */
	const char *reason;
};

#define ANSWER_YES ((struct answer){ SUPPORT_YES, NULL })
#define ANSWER_NO ((struct answer){ SUPPORT_NO, NULL })
#define ANSWER_UNTESTED(reason) ((struct answer){ SUPPORT_UNTESTED, reason })

/* Only a refusal that says something about the PMU is a no. */
struct answer answer_from_errno(int errnum);

/* A number, if the answer is yes. A no means 0. */
struct probed_number {
	struct answer answer;
	uint64_t value;
};

enum topic {
	TOPIC_FEATURES,
	TOPIC_EXCLUSIONS,
	TOPIC_SAMPLE_TYPES,
	TOPIC_BRANCH_FILTERS,
	TOPIC_USER_PAGE,
	TOPIC_COUNT,
};

struct finding {
	enum topic topic;
	const char *key;
	struct answer answer;
};

/* Groups are tried up to this size. */
#define GROUP_SIZE_LIMIT 64
#define PRECISE_LEVELS 4

/* How many instructions after a branch the samples of that branch land. */
struct skid {
	struct answer answer;
	uint64_t samples;
	uint64_t median;
	uint64_t percentile_90;
	uint64_t on_the_branch;
};

struct pmu_survey {
	struct pmu *pmu;
	/* The family's name if it stands for several instances with the same results. */
	const char *name;
	string_vector instances;
	/* The event that the trials were made with, or NULL if none opens. */
	const char *event_name;
	VECTOR(struct finding) findings;
	struct probed_number max_precise;
	struct probed_number max_group_size;
	struct probed_number user_registers;
	/* Those that any sample can have, and those that need a precise event. */
	struct probed_number interrupt_registers;
	struct probed_number precise_interrupt_registers;
	struct probed_number branch_depth;
	struct probed_number counter_width;
	/* By precise level. */
	struct skid skids[PRECISE_LEVELS];
	size_t skid_count;
};

/* The key must exist. */
struct answer pmu_survey_answer(const struct pmu_survey *survey, const char *key);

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
