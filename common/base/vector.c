#include "common/base/vector.h"

bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(*capacity * 2, 8);
	grown = MAX(grown, wanted);
	void *items;
	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}

bool vector_set_count(void *items_address, size_t *count, size_t *capacity, size_t wanted,
		      size_t item_size)
{
	if (wanted > *capacity && !vector_grow(items_address, capacity, wanted, item_size))
		return false;
	if (wanted > *count) {
		uint8_t *items;
		memcpy(&items, items_address, sizeof(items));
		memset(items + *count * item_size, 0, (wanted - *count) * item_size);
	}
	*count = wanted;
	return true;
}
