/*
 * Arithmetic on named values, in the language that metric groups and CPU vendors' files share.
 * From the weakest binding to the strongest:
 *
 *	A if CONDITION else B     |     ^     &     < > <= >= == !=     + -     * / %
 *
 * with brackets, min(a, b), max(a, b) and d_ratio(a, b), which is 0 where b is. NaN stands for an
 * unknown value. It spreads, except that `false & unknown` is false and `true | unknown` is true.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"

/* For formulas that people write. */
#define FORMULA_DEPTH_LIMIT 32
#define FORMULA_NODE_LIMIT 512

/* Formulas never change, and live in the `storage` that they were made with. */
struct formula;

/*
 * Parses a formula whose names are declared. They match in any letter case and the longest wins,
 * so `page-faults` is a name if one is declared, and a subtraction if not.
 */
MUST_CHECK struct error *formula_parse(const char *text, const string_vector *names,
				       struct arena *storage, const struct formula **ret);

/*
 * Parses a vendor's formula, in which any word is a name: an event, a #constant, another metric,
 * or a question such as has_event(NAME). A backslash makes the next character part of the word,
 * and @ stands for a slash. The result must go through formula_bind() before it is evaluated.
 */
MUST_CHECK struct error *formula_parse_published(const char *text, struct arena *storage,
						 const struct formula **ret);

struct formula_binder {
	/* Gives the formula that a word stands for. */
	struct error *(*bind)(void *context, const char *word, const struct formula **ret);
	void *context;
	struct arena *storage;
};

/*
 * Replaces each word. Where constants decide a condition, the binder is not asked about the other
 * branch, so nothing is counted for it.
 */
MUST_CHECK struct error *formula_bind(const struct formula *formula,
				      const struct formula_binder *binder,
				      const struct formula **ret);

/* What binders make their answers from. `name` is an index into formula_evaluate()'s values. */
MUST_CHECK struct error *formula_of_number(double number, struct arena *storage,
					   const struct formula **ret);
MUST_CHECK struct error *formula_of_name(size_t name, struct arena *storage,
					 const struct formula **ret);
MUST_CHECK struct error *formula_multiply(const struct formula **formula, double factor,
					  struct arena *storage);

/* `values` has an item for each name. NaN after a division by zero. */
double formula_evaluate(const struct formula *formula, const double *values);

/* Appends the indices of the names that it refers to, unless they are there already. */
MUST_CHECK struct error *formula_list_names(const struct formula *formula, u32_vector *ret);

/*
 * Appends text that formula_parse_published() reads. `names` has the text for each name, which must
 * be one operand. It stops early once `out` holds more than `size_limit` bytes.
 */
void formula_spell(const struct formula *formula, const char *const *names, size_t size_limit,
		   struct buffer *out);
/* Appends any text as one word of such a formula. */
void formula_spell_word(const char *word, struct buffer *out);
