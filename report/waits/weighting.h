/*
 * Weights by the wall clock. Each replaces the samples of an open input with those of one new
 * event, so that every view and export shows the result without knowing of it.
 */
#pragma once

#include "report/input/input.h"

struct weighting_options {
	bool critical_path;
	bool latency;
};

/* For a struct weighting_options. */
extern const struct option_spec weighting_option_specs[];
// clang-format off
#define WEIGHTING_GROUP(options) { "Wall clock", weighting_option_specs, (options) }
// clang-format on

static inline bool weighting_is_given(const struct weighting_options *options)
{
	return options->critical_path || options->latency;
}

/* Does nothing if no weight is given. */
MUST_CHECK struct error *weighting_apply(struct input *input,
					 const struct weighting_options *options);
