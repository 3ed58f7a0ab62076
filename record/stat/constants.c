#include "record/stat/constants.h"

#include <math.h>
#include <strings.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "record/pmu/machine.h"
#include "record/stat/topology.h"

#define TSC_MEASURING_NS (20 * NS_PER_MS)

enum constant {
	SMT_ON,
	THREADS_PER_CORE,
	CPUS,
	CPUS_ONLINE,
	CORES,
	DIES,
	PACKAGES,
	CORES_PER_PACKAGE,
	CHAS_PER_PACKAGE,
	TSC_FREQUENCY,
	SLOTS,
	HAS_PMEM,
	CORE_WIDE,
	TARGET_CPU,
	CONSTANT_COUNT,
};

/* The canonical name, and Intel's if it is another. */
static const char *const names[CONSTANT_COUNT][2] = {
	[SMT_ON] = { "#smt_on", "HYPERTHREADING_ON" },
	[THREADS_PER_CORE] = { "#threads_per_core", "THREADS_PER_CORE" },
	[CPUS] = { "#num_cpus" },
	[CPUS_ONLINE] = { "#num_cpus_online",
			  "system.sockets[0].cpus.count * system.socket_count" },
	[CORES] = { "#num_cores" },
	[DIES] = { "#num_dies" },
	[PACKAGES] = { "#num_packages", "SOCKET_COUNT" },
	[CORES_PER_PACKAGE] = { "#cores_per_socket", "CORES_PER_SOCKET" },
	[CHAS_PER_PACKAGE] = { "#chas_per_socket", "CHAS_PER_SOCKET" },
	[TSC_FREQUENCY] = { "#system_tsc_freq", "SYSTEM_TSC_FREQ" },
	[SLOTS] = { CONSTANT_SLOTS },
	[HAS_PMEM] = { "#has_pmem" },
	[CORE_WIDE] = { "#core_wide" },
	[TARGET_CPU] = { "#target_cpu" },
};

static enum constant constant_named(const char *name)
{
	enum constant constant = 0;
	while (constant < CONSTANT_COUNT && strcasecmp(name, names[constant][0]) != 0 &&
	       strcasecmp(name, names[constant][1] ?: names[constant][0]) != 0)
		constant++;
	return constant;
}

const char *constant_canonical_name(const char *name)
{
	enum constant constant = constant_named(name);
	return constant < CONSTANT_COUNT ? names[constant][0] : NULL;
}

bool is_constant_name(const char *name)
{
	return *name == '#' || constant_canonical_name(name) ||
	       text_starts_with(name, SOURCE_COUNT);
}

double duration_unit(const char *name)
{
	if (strcasecmp(name, "DURATIONTIMEINMILLISECONDS") == 0)
		return 1e-3;
	return strcasecmp(name, "duration_time") == 0 ||
	       strcasecmp(name, "DURATIONTIMEINSECONDS") == 0;
}

static struct error *read_topology(double values[CONSTANT_COUNT])
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_TOPOLOGY struct topology topology = { 0 };
	AUTO_MAP struct map seen = { 0 };
	struct cpu_list cpus;
	TRY(machine_online_cpus(&storage, &cpus));
	for (size_t i = 0; i < cpus.count; i++) {
		struct cpu_place place;
		TRY(topology_find(&topology, (int)cpus.items[i], &place));
		const int64_t ids[] = { [CORES] = place.core, [DIES] = place.die, [PACKAGES] = 0 };
		for (uint32_t kind = CORES; kind <= PACKAGES; kind++) {
			uint64_t *count = map_slot(
				&seen, map_pair((uint32_t)place.socket * CONSTANT_COUNT + kind,
						(uint32_t)ids[kind]));
			TRY_ALLOC(count);
			values[kind] += (*count)++ == 0;
		}
	}
	values[CPUS_ONLINE] = (double)cpus.count;
	values[THREADS_PER_CORE] = ceil(values[CPUS_ONLINE] / values[CORES]);
	values[SMT_ON] = values[THREADS_PER_CORE] > 1;
	values[CORES_PER_PACKAGE] = values[CORES] / values[PACKAGES];
	return NULL;
}

/* The kernel does not publish the rate, and CPUID gives it on some models only. */
static double measure_tsc_frequency(void)
{
#ifdef __x86_64__
	uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC), start = __builtin_ia32_rdtsc();
	nanosleep(&(struct timespec){ .tv_nsec = TSC_MEASURING_NS }, NULL);
	uint64_t end_ns = clock_now_ns(CLOCK_MONOTONIC), end = __builtin_ia32_rdtsc();
	return round((double)(end - start) / (double)(end_ns - start_ns) * 1e3) * 1e6;
#else
	return NAN;
#endif
}

static struct error *read_from_pmus(enum constant constant, const char *core_pmu, double *ret)
{
	AUTO_PMU_SET struct pmu_set pmus = { 0 };
	TRY(pmu_set_load(&pmus));
	struct pmu *core = core_pmu ? pmu_set_find(&pmus, core_pmu) : pmu_set_first_core(&pmus);
	uint64_t count = constant == SLOTS && core ? pmu_read_number(core, "caps/slots", 16, 0) : 0;
	vector_for_each(pmu, &pmus.pmus)
		count += constant == CHAS_PER_PACKAGE && strcmp((*pmu)->family, "uncore_cha") == 0;
	*ret = count ? (double)count : NAN;
	return pmu_set_check(&pmus, NULL);
}

struct error *constant_read(const char *canonical_name, const char *core_pmu, bool whole_cpus,
			    double *ret)
{
	enum constant constant = constant_named(canonical_name);
	double values[CONSTANT_COUNT + 1] = {
		[CPUS] = (double)sysconf(_SC_NPROCESSORS_CONF),
		[HAS_PMEM] = access("/sys/firmware/acpi/tables/NFIT", F_OK) == 0,
		[CORE_WIDE] = whole_cpus,
		[TARGET_CPU] = whole_cpus,
		[CONSTANT_COUNT] = NAN,
	};
	if (constant == SLOTS || constant == CHAS_PER_PACKAGE)
		return read_from_pmus(constant, core_pmu, ret);
	if (constant <= CORES_PER_PACKAGE)
		TRY(read_topology(values));
	*ret = constant == TSC_FREQUENCY ? measure_tsc_frequency() : values[constant];
	return NULL;
}
