#include "record/stat/topology.h"

#include <limits.h>

#include "common/base/map.h"
#include "record/pmu/machine.h"

void topology_deinit(struct topology *topology)
{
	arena_deinit(&topology->storage);
}

/* The number that a file starts with. Firmware that says nothing leaves -1, which becomes 0. */
static struct error *read_number(uint32_t cpu, const char *name, int64_t *ret)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/devices/system/cpu/cpu%u/topology/%s", sysfs_root(), cpu,
		 name);
	AUTO_FREE char *text = NULL;
	TRY(file_read_text(path, &text));
	int64_t number = strtoll(text, NULL, 10);
	*ret = MIN(MAX(number, 0), INT32_MAX);
	return NULL;
}

/* Ids start again in each die or cluster of some processors. Then a core goes by its first CPU. */
static struct error *number_cores(struct topology *topology)
{
	AUTO_MAP struct map first_cpus_by_id = { 0 };
	int64_t *first_cpus =
		arena_alloc(&topology->storage, topology->cpus.count * sizeof(int64_t));
	TRY_ALLOC(first_cpus);
	bool ids_repeat = false;
	for (size_t i = 0; i < topology->cpus.count; i++) {
		struct cpu_place *place = &topology->places[i];
		TRY(read_number(topology->cpus.items[i], "core_id", &place->core));
		TRY(error_only_shortage(read_number(topology->cpus.items[i], "thread_siblings_list",
						    &first_cpus[i])));
		uint64_t *seen = map_slot(&first_cpus_by_id, map_pair(place->socket, place->core));
		TRY_ALLOC(seen);
		ids_repeat |= *seen && *seen != (uint64_t)first_cpus[i] + 1;
		*seen = first_cpus[i] + 1;
	}
	for (size_t i = 0; ids_repeat && i < topology->cpus.count; i++)
		topology->places[i].core = first_cpus[i];
	return NULL;
}

static struct error *load(struct topology *topology)
{
	TRY(machine_online_cpus(&topology->storage, &topology->cpus));
	TRY_ALLOC(topology->places = arena_alloc(&topology->storage,
						 topology->cpus.count * sizeof(*topology->places)));
	for (size_t i = 0; i < topology->cpus.count; i++) {
		struct cpu_place *place = &topology->places[i];
		TRY(read_number(topology->cpus.items[i], "physical_package_id", &place->socket));
		/* Not every kernel knows of dies. */
		TRY(error_only_shortage(
			read_number(topology->cpus.items[i], "die_id", &place->die)));
	}
	return number_cores(topology);
}

struct error *topology_find(struct topology *topology, int cpu, struct cpu_place *ret)
{
	if (!topology->places)
		TRY(load(topology));
	for (size_t i = 0; i < topology->cpus.count; i++) {
		if (topology->cpus.items[i] == (uint32_t)cpu) {
			*ret = topology->places[i];
			return NULL;
		}
	}
	return error_new("CPU %d is offline", cpu);
}
