/* The vendor's metrics in `pmrec list`. */
#pragma once

#include "common/cli/json.h"
#include "common/cli/terminal.h"
#include "record/stat/metric_group.h"
#include "record/stat/metric_library.h"

struct listed_metric {
	const struct core_metrics *core;
	const struct vendor_metric *metric;
	/* As stat would plan it. */
	const struct recipe *recipe;
	const struct recipe_metric *planned;
	/* This machine knows the names of all its events. */
	bool is_available;
};

/* A zeroed listing is empty. It must not move. */
struct metric_listing {
	VECTOR(struct listed_metric) items;
	struct count_source source;
	struct metric_library library;
	struct metric_group group;
};

/* Keeps the metrics whose name or group matches, as in patterns_match(). */
MUST_CHECK struct error *metric_listing_load(struct metric_listing *listing, char *const *patterns);
void metric_listing_deinit(struct metric_listing *listing);
#define AUTO_METRIC_LISTING AUTO(metric_listing_deinit)

MUST_CHECK struct error *metric_listing_print(const struct metric_listing *listing,
					      const struct terminal *terminal);
/* Adds an object for each metric to an array. */
void metric_listing_put_json(const struct metric_listing *listing, struct json_writer *json);
/* Names the files that were skipped, unless `said` has them. */
void metric_listing_print_problems(const struct metric_listing *listing, const string_vector *said);
