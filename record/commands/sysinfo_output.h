/* The two forms of a survey. */
#pragma once

#include "record/sysinfo/survey.h"

MUST_CHECK struct error *survey_print_text(const struct survey *survey, FILE *out);
MUST_CHECK struct error *survey_print_json(const struct survey *survey, FILE *out);
