#include "record/stat/core_metrics.h"

#include <strings.h>

#include "common/base/text.h"

#define LEVEL_GROUP "TopdownL"

const char *metric_plain_name(const char *name)
{
	return strncasecmp(name, "tma_", strlen("tma_")) == 0 ? name + strlen("tma_") : name;
}

static bool is_named(const struct vendor_metric *metric, const char *name)
{
	return strcasecmp(metric_plain_name(metric->name), metric_plain_name(name)) == 0;
}

bool core_metrics_is_root(const struct core_metrics *metrics, const struct vendor_metric *metric)
{
	static const char *const roots[] = { "frontend_bound", "bad_speculation", "backend_bound",
					     "retiring", "smt_contention" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (is_named(metric, roots[i]))
			return true;
	}
	/* These stand in on a core that counts no slots. */
	if (!is_named(metric, "frontend_stalled_cycles") &&
	    !is_named(metric, "backend_stalled_cycles"))
		return false;
	vector_for_each(other, &metrics->all) {
		if (is_named(other, roots[0]))
			return false;
	}
	return true;
}

bool core_metrics_have_tree(const struct core_metrics *metrics)
{
	vector_for_each(metric, &metrics->all) {
		if (core_metrics_is_root(metrics, metric))
			return true;
	}
	return false;
}

const struct vendor_metric *core_metrics_parent(const struct core_metrics *metrics,
						const struct vendor_metric *metric)
{
	vector_for_each(other, &metrics->all) {
		if (other != metric && vendor_metric_is_part_of(metric, other->name))
			return other;
	}
	return NULL;
}

unsigned int core_metrics_level(const struct core_metrics *metrics,
				const struct vendor_metric *metric)
{
	for (unsigned int level = 1; metric && level <= TOPDOWN_LEVEL_LIMIT; level++) {
		if (core_metrics_is_root(metrics, metric))
			return level;
		metric = core_metrics_parent(metrics, metric);
	}
	return 0;
}

bool core_metrics_match(const struct core_metrics *metrics, const struct vendor_metric *metric,
			const char *word)
{
	if (metric->is_internal)
		return false;
	uint64_t level;
	return is_named(metric, word) || vendor_metric_is_in_group(metric, word) ||
	       (strncasecmp(word, LEVEL_GROUP, strlen(LEVEL_GROUP)) == 0 &&
		text_to_u64(word + strlen(LEVEL_GROUP), &level) && level &&
		core_metrics_level(metrics, metric) == level);
}
