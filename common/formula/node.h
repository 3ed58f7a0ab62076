/* A formula's tree, which the parser builds and the evaluator walks. Branches may be shared. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* These bound the time and the stack that a walk takes, with other metrics' formulas put in. */
#define FORMULA_SIZE_LIMIT 50000
#define FORMULA_HEIGHT_LIMIT 512

enum operation {
	OPERATION_NUMBER,
	OPERATION_NAME,
	/* A name that has not been bound yet. */
	OPERATION_WORD,
	OPERATION_IF,
	OPERATION_MIN,
	OPERATION_MAX,
	OPERATION_RATIO,
	OPERATION_OR,
	OPERATION_XOR,
	OPERATION_AND,
	OPERATION_LESS,
	OPERATION_GREATER,
	OPERATION_AT_MOST,
	OPERATION_AT_LEAST,
	OPERATION_EQUAL,
	OPERATION_UNEQUAL,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_REMAINDER,
};

struct formula {
	enum operation operation;
	double number;
	size_t name;
	const char *word;
	/* A leaf has none of these. OPERATION_IF gives `left` if its condition holds. */
	const struct formula *left, *right, *condition;
	/* The nodes below this one: in all, and on the longest path. */
	uint32_t size, height;
};

/* Stores a node, and works out its size and height. */
MUST_CHECK struct error *formula_make(struct formula node, struct arena *storage,
				      const struct formula **ret);
