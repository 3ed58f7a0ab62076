/*
 * The things that an attr can ask for, each as the bits that ask for it. Adding one at a time to
 * an attr that works shows what a PMU can do, and which of them a refusal was about.
 */
#pragma once

#include "record/opening/trial.h"

struct attr_feature {
	/* Its name in `pmrec sysinfo`. */
	const char *key;
	/* Completes "the PMU works, but not with ...". */
	const char *phrase;
	struct perf_attr bits;
};

/* Ends with a NULL key. A feature comes after those that it needs. */
extern const struct attr_feature attr_features[];

/* The key must exist. */
const struct attr_feature *attr_feature_find(const char *key);

bool attr_has_any(const struct perf_attr *attr, const struct perf_attr *bits);
void attr_add(struct perf_attr *attr, const struct perf_attr *bits);
void attr_remove(struct perf_attr *attr, const struct perf_attr *bits);

/* Removes every feature except the exclusions, which can decide whether it may open at all. */
struct perf_attr attr_without_features(const struct perf_attr *attr);

enum fault_kind {
	/* The attr opened after all, or no trial made a difference. */
	FAULT_UNKNOWN,
	/* Even with no feature it opens neither for counting nor for sampling. */
	FAULT_EVENT,
	FAULT_EXCLUSIONS,
	FAULT_COUNTING,
	FAULT_SAMPLING,
	FAULT_PRECISION,
	FAULT_FEATURE,
	/* It opens alone. */
	FAULT_GROUP,
};

struct fault {
	enum fault_kind kind;
	/* For FAULT_FEATURE. */
	const struct attr_feature *feature;
	/* For FAULT_PRECISION: the highest level that works. */
	unsigned int precise_level;
};

/* Finds the one thing for which the kernel refuses an attr. `leader` is NULL for a leader. */
struct fault attr_find_fault(const struct perf_attr *attr, const struct perf_attr *leader,
			     struct event_scope scope);
