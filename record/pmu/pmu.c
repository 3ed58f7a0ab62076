/* Finding the PMUs. What each one offers is read in pmu_entries.c. */
#include "record/pmu/pmu.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <strings.h>

#include "common/base/arch.h"
#include "common/base/text.h"
#include "record/pmu/attr_kinds.h"

#define DEVICES_FOLDER "bus/event_source/devices"

const char *sysfs_root(void)
{
	const char *root = secure_getenv("PMREC_SYSFS");
	return root && *root ? root : "/sys";
}

void pmu_set_note_problem(struct pmu_set *set, struct error *err)
{
	const char *note = arena_strdup(&set->storage, err->message);
	error_keep_shortage(&set->shortage, err);
	if (!note || !vector_push(&set->problems, note))
		error_keep_shortage(&set->shortage, error_no_memory());
}

struct error *pmu_set_check(const struct pmu_set *set, struct error *result)
{
	return set->shortage ? error_first(error_copy(set->shortage), result) : result;
}

const char *pmu_read_file(struct pmu *pmu, const char *relative_path)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" DEVICES_FOLDER "/%s/%s", sysfs_root(), pmu->name,
		 relative_path);
	AUTO_FREE char *text = NULL;
	if (pmu->absent || error_keep_shortage(&pmu->set->shortage, file_read_text(path, &text)))
		return NULL;
	const char *copy = arena_strdup(&pmu->set->storage, text);
	error_keep_shortage(&pmu->set->shortage, copy ? NULL : error_no_memory());
	return copy;
}

uint64_t pmu_read_number(struct pmu *pmu, const char *relative_path, int base, uint64_t fallback)
{
	const char *text = pmu_read_file(pmu, relative_path);
	if (!text || !isxdigit((unsigned char)*text))
		return fallback;
	char *end;
	uint64_t value = strtoull(text, &end, base);
	return *end ? fallback : value;
}

static struct error *list_if_present(struct pmu_set *set, const char *path, string_vector *ret)
{
	error_keep_shortage(&set->shortage, file_list(path, &set->storage, ret));
	return pmu_set_check(set, NULL);
}

struct error *pmu_list_folder(struct pmu *pmu, const char *folder, string_vector *ret)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" DEVICES_FOLDER "/%s/%s", sysfs_root(), pmu->name,
		 folder);
	return pmu->absent ? NULL : list_if_present(pmu->set, path, ret);
}

bool pmu_is_known_tracer(const struct pmu *pmu)
{
	static const char *const families[] = { "intel_pt", "intel_bts", "arm_spe", "cs_etm" };
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (strcmp(pmu->family, families[i]) == 0)
			return true;
	}
	return false;
}

/* An instance ends in a decimal number or, on Arm, in an address of three hex digits or more. */
static size_t family_length(const char *name)
{
	const char *suffix = strrchr(name, '_');
	size_t length = suffix && suffix > name ? strlen(suffix + 1) : 0;
	if (length == 0 || !strpbrk(suffix, "0123456789"))
		return strlen(name);
	const char *digits = length >= 3 ? "0123456789abcdef" : "0123456789";
	return strspn(suffix + 1, digits) == length ? (size_t)(suffix - name) : strlen(name);
}

static struct error *read_cpus(struct pmu *pmu, bool *ret_usable)
{
	const char *cpus = pmu_read_file(pmu, "cpus");
	const char *mask = cpus ? NULL : pmu_read_file(pmu, "cpumask");
	pmu->is_core = cpus || strcmp(pmu->name, "cpu") == 0;
	/* The cpumask of SPE and IBS lists the CPUs that have them. They still follow tasks. */
	pmu->system_wide = mask && !pmu->is_core && !pmu_is_known_tracer(pmu) &&
			   !text_starts_with(pmu->name, "ibs_");
	if (cpus || mask)
		TRY(cpu_list_parse(cpus ? cpus : mask, &pmu->set->storage, &pmu->cpus));
	/* A core type whose CPUs are all offline keeps its folder. */
	*ret_usable = !(cpus || mask) || pmu->cpus.count > 0;
	return NULL;
}

static struct error *create_pmu(struct pmu_set *set, const char *name, struct pmu **ret)
{
	struct pmu *pmu = arena_alloc(&set->storage, sizeof(*pmu));
	TRY_ALLOC(pmu);
	*pmu = (struct pmu){ .name = name, .set = set };
	TRY_ALLOC(pmu->family = arena_copy(&set->storage, span_of(name, family_length(name))));
	*ret = pmu;
	return NULL;
}

static struct error *add_pmu(struct pmu_set *set, const char *name)
{
	struct pmu *pmu;
	TRY(create_pmu(set, name, &pmu));
	uint64_t type = pmu_read_number(pmu, "type", 10, UINT64_MAX);
	bool usable = false;
	struct error *err = type > UINT32_MAX ? error_new("its type file is missing or malformed")
					      : read_cpus(pmu, &usable);
	if (err)
		pmu_set_note_problem(set, error_wrap(err, "skipped the PMU %s", name));
	if (!usable)
		return NULL;
	pmu->type = (uint32_t)type;
	TRY_ALLOC(vector_push(&set->pmus, pmu));
	set->core_count += pmu->is_core;
	return NULL;
}

static int compare_pmus(const void *a, const void *b)
{
	return strverscmp((*(struct pmu *const *)a)->name, (*(struct pmu *const *)b)->name);
}

struct error *pmu_set_load(struct pmu_set *set)
{
	if (set->loaded)
		return NULL;
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" DEVICES_FOLDER, sysfs_root());
	if (strcmp(sysfs_root(), "/sys") != 0 && access(path, R_OK) < 0)
		return error_from_errno("PMREC_SYSFS is set, but cannot read %s", path);
	set->loaded = true;
	AUTO_VECTOR string_vector names = { 0 };
	TRY(list_if_present(set, path, &names));
	vector_for_each(name, &names)
		TRY(add_pmu(set, *name));
	vector_sort(&set->pmus, compare_pmus);
	return pmu_set_check(set, NULL);
}

static void release_pmus(pmu_vector *pmus)
{
	vector_for_each(pmu, pmus) {
		vector_deinit(&(*pmu)->formats);
		vector_deinit(&(*pmu)->event_names);
	}
	vector_deinit(pmus);
}

void pmu_set_deinit(struct pmu_set *set)
{
	release_pmus(&set->pmus);
	release_pmus(&set->stand_ins);
	vector_deinit(&set->problems);
	error_destroy(set->shortage);
	arena_deinit(&set->storage);
	*set = (struct pmu_set){ 0 };
}

static struct pmu *find_in(const pmu_vector *pmus, const char *name)
{
	vector_for_each(pmu, pmus) {
		if (strcasecmp((*pmu)->name, name) == 0)
			return *pmu;
	}
	return NULL;
}

struct pmu *pmu_set_find(const struct pmu_set *set, const char *name)
{
	return find_in(&set->pmus, name);
}

struct pmu *pmu_set_find_type(const struct pmu_set *set, uint32_t type)
{
	vector_for_each(pmu, &set->pmus) {
		if ((*pmu)->type == type)
			return *pmu;
	}
	return NULL;
}

struct pmu *pmu_set_first_core(const struct pmu_set *set)
{
	vector_for_each(pmu, &set->pmus) {
		if ((*pmu)->is_core)
			return *pmu;
	}
	return NULL;
}

struct pmu *pmu_set_find_for_attr(const struct pmu_set *set, const struct perf_attr *attr)
{
	bool generic = attr_is_generic_hardware(attr);
	uint32_t type = generic ? (uint32_t)(attr->config >> 32) : attr->type;
	struct pmu *pmu = type ? pmu_set_find_type(set, type) : NULL;
	return !pmu && (generic || type == PERF_TYPE_RAW) ? pmu_set_first_core(set) : pmu;
}

static bool answers_to(const struct pmu *pmu, const char *pattern)
{
	if (pmu->is_core && strcasecmp(pattern, "cpu") == 0)
		return true;
	size_t prefix = text_starts_with(pmu->family, "uncore_") ? strlen("uncore_") : 0;
	const char *names[] = { pmu->name, pmu->family, pmu->name + prefix, pmu->family + prefix };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (fnmatch(pattern, names[i], FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

/* The fields that the architecture fixes, so that a cycles event is recognized without a PMU. */
static struct error *add_architectural_formats(struct pmu *pmu)
{
	static const struct pmu_format x86[] = {
		{ "any", 0, BIT(21) },	     { "cmask", 0, 0xff000000 }, { "edge", 0, BIT(18) },
		{ "event", 0, 0xf000000ff }, { "inv", 0, BIT(23) },	 { "umask", 0, 0xff00 },
	};
	if (!host_is(ARCH_X86_64)) {
		TRY_ALLOC(vector_push(&pmu->formats, (struct pmu_format){ "event", 0, 0xffff }));
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(x86); i++)
		TRY_ALLOC(vector_push(&pmu->formats, x86[i]));
	return NULL;
}

static struct error *select_stand_in(struct pmu_set *set, bool core, pmu_vector *ret)
{
	const char *name = core ? "cpu" : "software";
	struct pmu *pmu = find_in(&set->stand_ins, name);
	if (!pmu) {
		TRY(create_pmu(set, name, &pmu));
		TRY_ALLOC(vector_push(&set->stand_ins, pmu));
		pmu->absent = true;
		pmu->is_core = core;
		pmu->type = core ? PERF_TYPE_RAW : PERF_TYPE_SOFTWARE;
		if (core)
			TRY(add_architectural_formats(pmu));
	}
	TRY_ALLOC(vector_push(ret, pmu));
	return NULL;
}

struct error *pmu_set_select(struct pmu_set *set, const char *name, pmu_vector *ret)
{
	TRY(pmu_set_load(set));
	size_t before = ret->count;
	struct pmu *exact = pmu_set_find(set, name);
	vector_for_each(pmu, &set->pmus) {
		if (exact ? *pmu == exact : answers_to(*pmu, name))
			TRY_ALLOC(vector_push(ret, *pmu));
	}
	bool core = strcasecmp(name, "cpu") == 0;
	if (ret->count == before && (core || strcasecmp(name, "software") == 0))
		return select_stand_in(set, core, ret);
	return NULL;
}
