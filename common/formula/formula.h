/*
 * Arithmetic on named values: numbers, + - * /, brackets, min(a, b) and max(a, b). Names match in
 * any letter case and the longest wins, so `page-faults` is a name if one is declared, and a
 * subtraction if not.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"

#define FORMULA_DEPTH_LIMIT 32
#define FORMULA_NODE_LIMIT 512

struct formula;

/* The result lives in `storage`. */
MUST_CHECK struct error *formula_parse(const char *text, const string_vector *names,
				       struct arena *storage, const struct formula **ret);

/* `values` has an item for each name. NaN after a division by zero. */
double formula_evaluate(const struct formula *formula, const double *values);

/* Whether the formula refers to the name with this index. */
bool formula_uses(const struct formula *formula, size_t name);
