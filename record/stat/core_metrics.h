/*
 * The vendor's metrics for one type of core, and the top-down tree among them. The tree splits the
 * pipeline's slots by what became of them, and each level splits the one above further.
 */
#pragma once

#include "record/names/vendor.h"

#define TOPDOWN_LEVEL_LIMIT 9

struct core_metrics {
	struct core_type core;
	const char *cpuid;
	vendor_metric_vector all;
	/* The built-in model that gave the tree, or NULL. */
	const char *builtin_title;
	/* It was chosen for saved counts that neither name their CPU nor prove it. */
	bool is_model_assumed;
	/* What gets the vendor's files, or NULL if they are there. */
	const char *download_command;
};

/* Whether it is on level 1 of the tree. */
bool core_metrics_is_root(const struct core_metrics *metrics, const struct vendor_metric *metric);
bool core_metrics_have_tree(const struct core_metrics *metrics);

/* NULL for none. */
const struct vendor_metric *core_metrics_parent(const struct core_metrics *metrics,
						const struct vendor_metric *metric);
/* 0 outside the tree. */
unsigned int core_metrics_level(const struct core_metrics *metrics,
				const struct vendor_metric *metric);

/* Whether a user's word is its name or one of its groups. TopdownL2 is a group everywhere. */
bool core_metrics_match(const struct core_metrics *metrics, const struct vendor_metric *metric,
			const char *word);

/* Without the "tma_" that Linux puts before Intel's names. */
const char *metric_plain_name(const char *name);
