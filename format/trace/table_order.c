#include "format/trace/table_order.h"

static void find_reached(const struct schema *schemas, size_t count, uint64_t *ret)
{
	for (size_t table = 0; table < count; table++) {
		ret[table] = BIT(table);
		for (size_t i = 0; i < schemas[table].field_count; i++) {
			enum trace_table target = schemas[table].fields[i].target;
			ret[table] |= target ? BIT(target) : 0;
		}
	}
	for (size_t via = 0; via < count; via++) {
		for (size_t table = 0; table < count; table++)
			ret[table] |= ret[table] & BIT(via) ? ret[via] : 0;
	}
}

void table_order_init(struct table_order *order, const struct schema *schemas, size_t count)
{
	*order = (struct table_order){ 0 };
	find_reached(schemas, count, order->reached);
	const uint64_t *reached = order->reached;
	for (size_t table = 0; table < count; table++) {
		for (size_t other = 0; other < count; other++) {
			if (other != table && reached[table] & BIT(other) &&
			    reached[other] & BIT(table))
				order->circles[table] |= BIT(other);
		}
	}
	uint64_t placed = 0;
	for (size_t position = 0; position < count; position++) {
		/* Of the tables that wait for no other, the one with the lowest number. */
		size_t table = 0;
		while ((reached[table] & ~(placed | order->circles[table])) != BIT(table))
			table++;
		order->tables[position] = table;
		placed |= BIT(table);
	}
}
