#include "record/pmu/cpu_list.h"

#include "common/base/text.h"

bool cpu_list_has(struct cpu_list cpus, uint32_t cpu)
{
	return cpus.count && bsearch(&cpu, cpus.items, cpus.count, sizeof(cpu), compare_u32);
}

struct error *cpu_list_parse(const char *text, struct arena *storage, struct cpu_list *ret)
{
	AUTO_VECTOR u32_vector numbers = { 0 };
	TRY(text_to_ranges(text, CPU_NUMBER_LIMIT, &numbers));
	vector_sort(&numbers, compare_u32);

	uint32_t *items = arena_alloc(storage, (numbers.count + 1) * sizeof(*items));
	TRY_ALLOC(items);
	size_t count = 0;
	vector_for_each(cpu, &numbers) {
		if (count == 0 || items[count - 1] != *cpu)
			items[count++] = *cpu;
	}
	*ret = (struct cpu_list){ items, count };
	return NULL;
}

void cpu_list_spell(struct cpu_list cpus, struct buffer *out)
{
	for (size_t first = 0, last; first < cpus.count; first = last + 1) {
		last = first;
		while (last + 1 < cpus.count && cpus.items[last + 1] == cpus.items[last] + 1)
			last++;
		buffer_printf(out, "%s%u", first ? "," : "", cpus.items[first]);
		if (last > first)
			buffer_printf(out, "-%u", cpus.items[last]);
	}
}
