/* Where each CPU lies in the machine, from sysfs. */
#pragma once

#include "record/pmu/cpu_list.h"

struct cpu_place {
	int64_t socket;
	int64_t die;
	/* Tells a socket's cores apart: the kernel's core_id, unless that fails to. */
	int64_t core;
};

/* A zeroed topology is empty, and reads itself when first asked. */
struct topology {
	struct cpu_list cpus;
	/* One for each of `cpus`. */
	struct cpu_place *places;
	struct arena storage;
};

void topology_deinit(struct topology *topology);
#define AUTO_TOPOLOGY AUTO(topology_deinit)

MUST_CHECK struct error *topology_find(struct topology *topology, int cpu, struct cpu_place *ret);
