/* What the terms between slashes do to an event. */
#pragma once

#include "record/grammar/resolver.h"

/* Whether every PMU takes a term of this name, as with `period`. */
bool term_is_common(const char *key);

/* The PMU's field that a term of this name sets, or NULL. */
const struct pmu_format *term_format(struct pmu *pmu, const char *key);

/* Reads a term's number. A term without a value means 1. */
MUST_CHECK struct error *term_number(const char *source, const struct term *term, uint64_t *ret);

/*
 * Applies the spelling's terms, except `skipped`, which names the event. `pmu` gives the format
 * terms; without it only the common ones are allowed.
 */
MUST_CHECK struct error *terms_apply(const struct lookup *lookup, struct pmu *pmu,
				     const struct term *skipped, struct event *event);

/* Applies a named event's own terms and units. The spelling must supply its `?` parameters. */
MUST_CHECK struct error *terms_apply_alias(const struct lookup *lookup, struct pmu *pmu,
					   const struct pmu_alias *alias, struct event *event);

/* Checks that a named event can be encoded, once its parameters are given. */
MUST_CHECK struct error *terms_check_alias(struct pmu *pmu, const struct pmu_alias *alias);

/* Sets what a PMU needs unless the user says otherwise. Only tracers have such defaults. */
void terms_apply_defaults(struct pmu *pmu, struct perf_attr *attr);

/* Adds a line that lists a PMU's terms, and offers them as corrections. */
MUST_CHECK struct error *terms_advise(struct pmu *pmu, struct suggestion *suggestion,
				      struct error *err);
