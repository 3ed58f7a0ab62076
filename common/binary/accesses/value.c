#include "common/binary/accesses/value.h"

/* A larger number is no address or distance. The kernel's addresses count as small and negative. */
#define LARGEST_OFFSET ((int64_t)BIT(47))

static bool is_in_range(int64_t offset)
{
	return offset < LARGEST_OFFSET && offset > -LARGEST_OFFSET;
}

/* A stride that does not fit is replaced with one of its divisors. */
static uint32_t fit_stride(uint64_t stride)
{
	return stride > UINT32_MAX ? greatest_common_divisor(stride, BIT(31)) : stride;
}

static int64_t signed_stride(struct value value)
{
	return value.is_negated ? -(int64_t)value.stride : value.stride;
}

struct value value_add(struct value a, struct value b)
{
	if ((a.root != ROOT_NUMBER && b.root != ROOT_NUMBER) || !is_in_range(a.offset) ||
	    !is_in_range(b.offset) || !is_in_range(a.offset + b.offset))
		return UNKNOWN_VALUE;
	struct value sum = a.root == ROOT_NUMBER ? b : a;
	sum.offset = a.offset + b.offset;
	int64_t factor = signed_stride(a) + signed_stride(b);
	bool is_one_multiple = (!a.stride || !b.stride || (a.label && a.label == b.label)) &&
			       llabs(factor) <= UINT32_MAX;
	sum.stride = is_one_multiple ? (uint64_t)llabs(factor)
				     : greatest_common_divisor(a.stride, b.stride);
	sum.label = !is_one_multiple ? 0 : a.stride ? a.label : b.label;
	sum.is_negated = factor < 0;
	return sum;
}

struct value value_scale(struct value value, int64_t factor)
{
	if (factor == 1)
		return value;
	if (factor > INT32_MAX || factor < -INT32_MAX)
		return UNKNOWN_VALUE;
	if (value.root != ROOT_NUMBER ||
	    __builtin_mul_overflow(value.offset, factor, &value.offset) ||
	    !is_in_range(value.offset))
		value = UNKNOWN_VALUE;
	uint64_t stride = value.stride * (uint64_t)llabs(factor);
	value.stride = fit_stride(stride);
	value.label = value.stride == stride ? value.label : 0;
	value.is_negated ^= factor < 0;
	return value;
}

struct value value_widen(struct value first, struct value second)
{
	uint64_t distance = llabs(first.offset - second.offset);
	first.stride = fit_stride(greatest_common_divisor(
		greatest_common_divisor(first.stride, second.stride), distance));
	first.label = 0;
	return first;
}

bool place_encloses(struct type_table *types, struct type_place outer, struct type_place inner)
{
	outer.offset -= inner.offset;
	return layout_holds(types, outer, inner.type);
}
