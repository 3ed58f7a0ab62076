/* Making, binding and evaluating a formula's tree. */
#include <math.h>

#include "common/formula/formula.h"
#include "common/formula/node.h"

struct error *formula_make(struct formula node, struct arena *storage, const struct formula **ret)
{
	const struct formula *branches[] = { node.left, node.right, node.condition };
	for (size_t i = 0; i < ARRAY_SIZE(branches) && branches[i]; i++) {
		node.size += branches[i]->size + 1;
		node.height = MAX(node.height, branches[i]->height + 1);
	}
	if (node.size > FORMULA_SIZE_LIMIT || node.height > FORMULA_HEIGHT_LIMIT)
		return error_new("the formula is too large");
	struct formula *copy = arena_alloc(storage, sizeof(*copy));
	TRY_ALLOC(copy);
	*copy = node;
	*ret = copy;
	return NULL;
}

struct error *formula_of_number(double number, struct arena *storage, const struct formula **ret)
{
	return formula_make((struct formula){ OPERATION_NUMBER, .number = number }, storage, ret);
}

struct error *formula_of_name(size_t name, struct arena *storage, const struct formula **ret)
{
	return formula_make((struct formula){ OPERATION_NAME, .name = name }, storage, ret);
}

struct error *formula_multiply(const struct formula **formula, double factor, struct arena *storage)
{
	struct formula node = { OPERATION_MULTIPLY, .left = *formula };
	TRY(formula_of_number(factor, storage, &node.right));
	return formula_make(node, storage, formula);
}

static bool is_true(double value)
{
	return value != 0 && !isnan(value);
}

static double apply(enum operation operation, double left, double right)
{
	if (operation == OPERATION_AND && (left == 0 || right == 0))
		return 0;
	if (operation == OPERATION_OR && (is_true(left) || is_true(right)))
		return 1;
	if (isnan(left) || isnan(right))
		return NAN;
	switch (operation) {
	case OPERATION_MIN:
		return MIN(left, right);
	case OPERATION_MAX:
		return MAX(left, right);
	case OPERATION_RATIO:
		return right != 0 ? left / right : 0;
	case OPERATION_OR:
		return 0;
	case OPERATION_XOR:
		return is_true(left) != is_true(right);
	case OPERATION_AND:
		return 1;
	case OPERATION_LESS:
		return left < right;
	case OPERATION_GREATER:
		return left > right;
	case OPERATION_AT_MOST:
		return left <= right;
	case OPERATION_AT_LEAST:
		return left >= right;
	case OPERATION_EQUAL:
		return left == right;
	case OPERATION_UNEQUAL:
		return left != right;
	case OPERATION_ADD:
		return left + right;
	case OPERATION_SUBTRACT:
		return left - right;
	case OPERATION_MULTIPLY:
		return left * right;
	case OPERATION_DIVIDE:
		return right != 0 ? left / right : NAN;
	case OPERATION_REMAINDER:
		return fmod(trunc(left), trunc(right));
	default:
		return NAN;
	}
}

static bool is_constant(const struct formula *formula)
{
	return formula->operation == OPERATION_NUMBER && !isnan(formula->number);
}

struct error *formula_bind(const struct formula *formula, const struct formula_binder *binder,
			   const struct formula **ret)
{
	*ret = formula;
	if (formula->operation == OPERATION_WORD)
		return binder->bind(binder->context, formula->word, ret);
	if (!formula->left)
		return NULL;
	struct formula node = { .operation = formula->operation };
	if (formula->condition) {
		TRY(formula_bind(formula->condition, binder, &node.condition));
		if (is_constant(node.condition))
			return formula_bind(is_true(node.condition->number) ? formula->left
									    : formula->right,
					    binder, ret);
	}
	TRY(formula_bind(formula->left, binder, &node.left));
	TRY(formula_bind(formula->right, binder, &node.right));
	if (!node.condition && is_constant(node.left) && is_constant(node.right))
		return formula_of_number(
			apply(node.operation, node.left->number, node.right->number),
			binder->storage, ret);
	return formula_make(node, binder->storage, ret);
}

double formula_evaluate(const struct formula *formula, const double *values)
{
	if (!formula->left)
		return formula->operation == OPERATION_NAME ? values[formula->name]
							    : formula->number;
	if (!formula->condition)
		return apply(formula->operation, formula_evaluate(formula->left, values),
			     formula_evaluate(formula->right, values));
	double condition = formula_evaluate(formula->condition, values);
	if (isnan(condition))
		return NAN;
	return formula_evaluate(is_true(condition) ? formula->left : formula->right, values);
}

struct error *formula_list_names(const struct formula *formula, u32_vector *ret)
{
	const struct formula *branches[] = { formula->left, formula->right, formula->condition };
	for (size_t i = 0; i < ARRAY_SIZE(branches) && branches[i]; i++)
		TRY(formula_list_names(branches[i], ret));
	if (formula->operation != OPERATION_NAME)
		return NULL;
	vector_for_each(name, ret) {
		if (*name == formula->name)
			return NULL;
	}
	TRY_ALLOC(vector_push(ret, (uint32_t)formula->name));
	return NULL;
}
