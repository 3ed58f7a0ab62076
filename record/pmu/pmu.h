/*
 * The PMUs that the kernel describes in /sys/bus/event_source/devices (PMREC_SYSFS stands in for
 * /sys). Everything is read when first needed. A malformed entry is skipped and noted in the
 * set's `problems`, so that the rest still works. Needs libc only.
 */
#pragma once

#include "common/base/file.h"
#include "common/base/perf_abi.h"
#include "record/pmu/cpu_list.h"

/* config, config1, ... config4 */
#define CONFIG_WORDS 5

/* A term of format/: a value's bits fill the mask's, from the lowest upward. */
struct pmu_format {
	const char *name;
	unsigned int word;
	uint64_t mask;
};

/* A named event of events/, with its companion files. */
struct pmu_alias {
	const char *name;
	/* Such as "event=0xcd,umask=0x1,ldlat=3". */
	const char *terms;
	const char *unit;
	double scale;
	bool per_package;
	bool snapshot;
};

struct pmu {
	const char *name;
	/* The name without an instance's number: "uncore_imc" for uncore_imc_0. */
	const char *family;
	uint32_t type;
	/* It counts a CPU core's own events. A hybrid machine has several such PMUs. */
	bool is_core;
	/* It has a cpumask, so it counts for whole packages or the like, and never for a task. */
	bool system_wide;
	/* From `cpus` or `cpumask`. Empty means any. */
	struct cpu_list cpus;
	/* It is not in sysfs, and only lets spellings be encoded: see pmu_set_select(). */
	bool absent;

	/* Use pmu_load_formats() and pmu_load_event_names() first. */
	VECTOR(struct pmu_format) formats;
	string_vector event_names;
	bool formats_loaded;
	bool event_names_loaded;
	struct pmu_set *set;
};

typedef VECTOR(struct pmu *) pmu_vector;

/* A zeroed set is empty, and must not move once it is loaded. */
struct pmu_set {
	/* In order of name, with numbers compared by value. */
	pmu_vector pmus;
	size_t core_count;
	/* A message for each entry that was skipped so far. */
	string_vector problems;
	/* Why an entry that may well exist could not be read: see pmu_set_check(). */
	struct error *shortage;
	pmu_vector stand_ins;
	bool loaded;
	struct arena storage;
};

/* "/sys", or what stands in for it. */
const char *sysfs_root(void);

/* Does nothing the second time. A machine without the folder has no PMUs. */
MUST_CHECK struct error *pmu_set_load(struct pmu_set *set);
void pmu_set_deinit(struct pmu_set *set);
#define AUTO_PMU_SET AUTO(pmu_set_deinit)

/* Each gives NULL if the loaded set has none. Names match in any letter case. */
struct pmu *pmu_set_find(const struct pmu_set *set, const char *name);
struct pmu *pmu_set_find_type(const struct pmu_set *set, uint32_t type);
struct pmu *pmu_set_find_for_attr(const struct pmu_set *set, const struct perf_attr *attr);
struct pmu *pmu_set_first_core(const struct pmu_set *set);

/*
 * Appends the PMUs that a user means by a name, a family or a glob; "uncore_" is optional. "cpu"
 * means every core PMU. Where sysfs lacks "cpu" or "software", an absent PMU stands in.
 */
MUST_CHECK struct error *pmu_set_select(struct pmu_set *set, const char *name, pmu_vector *ret);

/*
 * Look-ups give NULL for an entry that could not be read. This takes the result of work that made
 * look-ups, and replaces it with the shortage of memory or descriptors that any of them met.
 */
MUST_CHECK struct error *pmu_set_check(const struct pmu_set *set, struct error *result);

/* Consumes an error about an entry that is being skipped. */
void pmu_set_note_problem(struct pmu_set *set, struct error *err);

/* Whether it is one of the hardware tracers that are known to write to an AUX buffer. */
bool pmu_is_known_tracer(const struct pmu *pmu);

MUST_CHECK struct error *pmu_load_formats(struct pmu *pmu);
MUST_CHECK struct error *pmu_load_event_names(struct pmu *pmu);

/* NULL if there is none. Loads the formats. */
const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name);
/* The name as sysfs spells it, or NULL. Loads the names. */
const char *pmu_find_event_name(struct pmu *pmu, const char *name);
/* Reads an event that pmu_find_event_name() has found. */
MUST_CHECK struct error *pmu_read_alias(struct pmu *pmu, const char *name, struct pmu_alias *ret);

/* The text of one of the PMU's files, such as "caps/max_precise", or NULL. */
const char *pmu_read_file(struct pmu *pmu, const char *relative_path);
/* The number in such a file, or `fallback`. Intel PT writes its masks in base 16. */
uint64_t pmu_read_number(struct pmu *pmu, const char *relative_path, int base, uint64_t fallback);
/* Appends the names in one of its folders, such as "caps". A missing folder is empty. */
MUST_CHECK struct error *pmu_list_folder(struct pmu *pmu, const char *folder, string_vector *ret);

/* From text such as "config:0-7,32-35". Leaves the name alone. */
MUST_CHECK struct error *pmu_format_parse(const char *text, struct pmu_format *ret);
/* The largest value that fits. */
uint64_t pmu_format_limit(const struct pmu_format *format);
/* Replaces the field's bits in an attr. False if the value does not fit. */
bool pmu_format_set(const struct pmu_format *format, uint64_t value, struct perf_attr *attr);
uint64_t pmu_format_get(const struct pmu_format *format, const struct perf_attr *attr);

/* The address of config (0) to config4 (4). */
uint64_t *attr_config_word(struct perf_attr *attr, unsigned int word);
