/* What trials have found out about one PMU. Each answer is yes, no, or untested with a reason. */
#pragma once

#include "record/pmu/pmu.h"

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
