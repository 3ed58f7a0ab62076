/*
 * The formulas that `record -M` leaves in a trace, as the property "metrics", so that a report
 * needs neither the group's file nor the vendor's. The machine's constants have been put in.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

#define PROPERTY_METRICS "metrics"
#define METRIC_DEFINITION_LIMIT 1000
#define METRIC_FORMULA_SIZE_LIMIT (64 * KIB)

/* An event is known by its `requested` name, which the twins on a hybrid CPU share. */
struct metric_definition {
	const char *name;
	const char *unit;
	/* The event with whose samples the counts were read. */
	const char *sampler;
	/* For formula_parse_published(). Each word is an event, and stands for the sum of its
	 * periods. */
	const char *formula;
};

typedef VECTOR(struct metric_definition) metric_definition_vector;

void metric_definition_put(const struct metric_definition *definition, struct buffer *out);

/* The text stays in `property`. */
MUST_CHECK struct error *metric_definitions_read(struct span property,
						 metric_definition_vector *ret);
