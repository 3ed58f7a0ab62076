#include "record/pmu/generic.h"

#include <strings.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event named_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses, usually at the last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses, usually at the last level" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed reference frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which no instruction was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which execution held up retirement" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds, by each CPU's timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds that the task spent running" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches between cgroups" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel repaired" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Records that BPF programs write" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "Counts nothing" },
};

#define SPELLINGS 4
#define LOAD BIT(PERF_COUNT_HW_CACHE_OP_READ)
#define STORE BIT(PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCH BIT(PERF_COUNT_HW_CACHE_OP_PREFETCH)

/* The next three tables are indexed by the kernel's numbers. */
static const struct cache {
	const char *names[SPELLINGS];
	uint64_t operations;
	const char *description;
} caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" },
	  LOAD | STORE | PREFETCH,
	  "Level 1 data cache" },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	  LOAD | PREFETCH,
	  "Level 1 instruction cache" },
	{ { "LLC" }, LOAD | STORE | PREFETCH, "Last-level cache" },
	{ { "dTLB", "d-tlb", "Data-TLB" }, LOAD | STORE | PREFETCH, "Data TLB" },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, LOAD, "Instruction TLB" },
	{ { "branch", "bpu", "btb", "bpc" }, LOAD, "Branch predictor" },
	{ { "node" }, LOAD | STORE | PREFETCH, "Memory of the local NUMA node" },
};

/* The plural comes first, then the singular. */
static const char *const operations[][SPELLINGS] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};

static const char *const results[][SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

static bool make_cache_event(size_t cache, size_t operation, size_t result,
			     struct generic_event *ret)
{
	*ret = (struct generic_event){
		.type = PERF_TYPE_HW_CACHE,
		.config = cache | operation << 8 | result << 16,
		.description = caches[cache].description,
	};
	bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
	snprintf(ret->name, sizeof(ret->name), "%s-%s%s", caches[cache].names[0],
		 operations[operation][misses], misses ? "-misses" : "");
	return caches[cache].operations & BIT(operation);
}

bool generic_event_next(size_t *position, struct generic_event *ret)
{
	if (*position < ARRAY_SIZE(named_events)) {
		*ret = named_events[(*position)++];
		return true;
	}
	const size_t per_cache = ARRAY_SIZE(operations) * ARRAY_SIZE(results);
	while (*position < ARRAY_SIZE(named_events) + ARRAY_SIZE(caches) * per_cache) {
		size_t index = (*position)++ - ARRAY_SIZE(named_events);
		if (make_cache_event(index / per_cache, index % per_cache / ARRAY_SIZE(results),
				     index % ARRAY_SIZE(results), ret))
			return true;
	}
	return false;
}

/* Steps over one of the words, and over the hyphen after it if more follows. */
static bool take_word(const char **text, const char *const words[SPELLINGS])
{
	for (size_t i = 0; i < SPELLINGS && words[i]; i++) {
		size_t length = strlen(words[i]);
		if (strncasecmp(*text, words[i], length) != 0)
			continue;
		const char *rest = *text + length;
		if (!rest[0] || (rest[0] == '-' && rest[1])) {
			*text = rest + (rest[0] == '-');
			return true;
		}
	}
	return false;
}

/* The index of the row whose word was taken. A part that is left out means the first. */
static size_t take_part(const char **text, const char *const (*rows)[SPELLINGS], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (take_word(text, rows[i]))
			return i;
	}
	return 0;
}

static bool find_cache_event(const char *name, struct generic_event *ret)
{
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		if (!take_word(&name, caches[cache].names))
			continue;
		/* A cache's name alone is more likely a slip, as `branch` for `branches`. */
		if (!*name)
			return false;
		size_t operation = take_part(&name, operations, ARRAY_SIZE(operations));
		size_t result = take_part(&name, results, ARRAY_SIZE(results));
		return !*name && make_cache_event(cache, operation, result, ret);
	}
	return false;
}

bool generic_event_find(const char *name, struct generic_event *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
		const struct generic_event *event = &named_events[i];
		if (strcasecmp(name, event->name) == 0 ||
		    (event->synonym && strcasecmp(name, event->synonym) == 0)) {
			*ret = *event;
			return true;
		}
	}
	return find_cache_event(name, ret);
}

const char *generic_event_sysfs_name(uint32_t type, uint64_t config, struct pmu *pmu)
{
	static const char *const arm_names[PERF_COUNT_HW_MAX] = {
		[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
		[PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
		[PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
		[PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
		[PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
		[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
	};
	uint32_t id = (uint32_t)config;
	for (size_t i = 0; type == PERF_TYPE_HARDWARE && i < ARRAY_SIZE(named_events); i++) {
		const struct generic_event *event = &named_events[i];
		if (event->type != type || event->config != id)
			continue;
		const char *names[] = { event->name, event->synonym, arm_names[id] };
		for (size_t k = 0; k < ARRAY_SIZE(names); k++) {
			const char *found = names[k] ? pmu_find_event_name(pmu, names[k]) : NULL;
			if (found)
				return found;
		}
	}
	return NULL;
}

bool raw_code_parse(const char *name, uint64_t *ret)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;
	const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
	size_t length = strlen(digits);
	if (length == 0 || strspn(digits, "0123456789abcdefABCDEF") != length ||
	    length - strspn(digits, "0") > 16)
		return false;
	*ret = strtoull(digits, NULL, 16);
	return true;
}
