#include "record/names/catalog.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

#include "record/grammar/terms.h"
#include "record/names/pfm.h"
#include "record/names/tracepoint.h"
#include "record/opening/refusal.h"
#include "record/pmu/generic.h"

/* One section while it is being filled. */
struct cataloguer {
	struct catalog *catalog;
	char *const *patterns;
	struct catalog_section *section;
	struct pfm *pfm;
};

bool patterns_match(char *const *patterns, const char *text)
{
	for (char *const *pattern = patterns; text && *pattern; pattern++) {
		if (strpbrk(*pattern, "*?[") ? fnmatch(*pattern, text, FNM_CASEFOLD) == 0
					     : strcasestr(text, *pattern) != NULL)
			return true;
	}
	return !*patterns;
}

static bool patterns_include(char *const *patterns, const char *word)
{
	while (*patterns && fnmatch(*patterns, word, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns != NULL;
}

/* Also by the word that perf list has for it. */
static bool patterns_name_kind(char *const *patterns, const char *kind)
{
	static const char *const short_names[][2] = {
		{ "hardware", "hw" },
		{ "software", "sw" },
		{ "cache", "hwcache" },
		{ "sysfs", "pmu" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(short_names); i++) {
		if (strcmp(kind, short_names[i][0]) == 0 &&
		    patterns_include(patterns, short_names[i][1]))
			return true;
	}
	return patterns_include(patterns, kind);
}

static bool is_wanted(const struct cataloguer *collector, const char *name, const char *kind)
{
	char *const *patterns = collector->patterns;
	if (collector->section->wanted_whole || patterns_name_kind(patterns, kind) ||
	    patterns_match(patterns, name))
		return true;
	char slashed[2 * NAME_MAX], dotted[2 * NAME_MAX];
	snprintf(slashed, sizeof(slashed), "%s/%s/", collector->section->title, name);
	snprintf(dotted, sizeof(dotted), "%s.%s", collector->section->title, name);
	return patterns_include(patterns, slashed) || patterns_include(patterns, dotted);
}

/* The strings must last as long as the catalog. A NULL one is a failed allocation. */
static struct error *add(const struct cataloguer *collector, struct catalog_event event)
{
	event.unit = event.unit ? event.unit : "";
	event.scale = event.scale ? event.scale : 1;
	TRY_ALLOC(event.name && event.encoding && event.description &&
		  vector_push(&collector->section->events, event));
	return NULL;
}

static struct error *add_note(struct catalog *catalog, const char *note)
{
	TRY_ALLOC(note && vector_push(&catalog->notes, note));
	return NULL;
}

static struct error *add_generic(const struct cataloguer *collector, bool software)
{
	struct arena *storage = &collector->catalog->storage;
	struct generic_event generic;
	for (size_t position = 0; generic_event_next(&position, &generic);) {
		const char *kind = generic.type == PERF_TYPE_HW_CACHE ? "cache"
				   : software			      ? "software"
								      : "hardware";
		if ((generic.type == PERF_TYPE_SOFTWARE) != software ||
		    !(is_wanted(collector, generic.name, kind) ||
		      patterns_match(collector->patterns, generic.synonym)))
			continue;
		const struct perf_attr attr = { .type = generic.type, .config = generic.config };
		const struct catalog_event event = {
			.name = arena_strdup(storage, generic.name),
			.synonym = generic.synonym,
			.kind = kind,
			.encoding = arena_printf(storage, "type=%u,config=0x%" PRIx64, attr.type,
						 attr.config),
			.description = generic.description,
			.unit = attr_is_clock(&attr) ? "ns" : "",
		};
		TRY(add(collector, event));
	}
	return NULL;
}

static struct error *add_alias(const struct cataloguer *collector, const struct pmu_alias *alias,
			       const char *kind, const char *description)
{
	return add(collector, (struct catalog_event){ alias->name, NULL, kind, alias->terms,
						      description, alias->unit, alias->scale });
}

static struct error *add_sysfs(const struct cataloguer *collector)
{
	struct pmu *pmu = collector->section->pmu;
	TRY(pmu_load_event_names(pmu));
	vector_for_each(name, &pmu->event_names) {
		if (!is_wanted(collector, *name, "sysfs"))
			continue;
		struct pmu_alias alias;
		struct error *err = pmu_read_alias(pmu, *name, &alias);
		if (!err)
			err = terms_check_alias(pmu, &alias);
		struct generic_event generic = { .description = "" };
		if (!pmu->is_core || !generic_event_find(*name, &generic))
			generic.description = "";
		if (err)
			pmu_set_note_problem(pmu->set, error_wrap(err, "skipped an event"));
		else
			TRY(add_alias(collector, &alias, "sysfs", generic.description));
	}
	return NULL;
}

static struct error *add_vendor(const struct cataloguer *collector)
{
	vector_for_each(event, &collector->catalog->vendor.events) {
		if (vendor_event_is_for(event, collector->section->pmu) &&
		    is_wanted(collector, event->alias.name, "vendor"))
			TRY(add_alias(collector, &event->alias, "vendor", event->description));
	}
	return NULL;
}

static struct error *add_pfm_event(void *context, const char *name, const char *description)
{
	const struct cataloguer *collector = context;
	struct arena *storage = &collector->catalog->storage;
	struct pfm_encoding code;
	if (!is_wanted(collector, name, "libpfm4") ||
	    !TRY_OPTIONAL(pfm_encode(collector->pfm, name, &code)))
		return NULL;
	const struct catalog_event event = {
		.name = arena_strdup(storage, name),
		.kind = "libpfm4",
		.encoding = code.config1
				    ? arena_printf(storage, "config=%#" PRIx64 ",config1=%#" PRIx64,
						   code.config, code.config1)
				    : arena_printf(storage, "config=%#" PRIx64, code.config),
		.description = arena_strdup(storage, description ? description : ""),
	};
	return add(collector, event);
}

static struct error *add_tracepoints(const struct cataloguer *collector)
{
	struct catalog *catalog = collector->catalog;
	const char *folder;
	AUTO_DESTROY(error) struct error *obstacle = tracefs_find(&catalog->storage, &folder);
	if (error_is_shortage(obstacle))
		return take_ptr(&obstacle);
	if (obstacle)
		return add_note(catalog,
				arena_printf(&catalog->storage, "tracepoints are not listed: %s",
					     obstacle->message));
	AUTO_VECTOR tracepoint_vector all = { 0 };
	TRY(tracepoints_match(folder, "*:*", &catalog->storage, &all));
	vector_for_each(tracepoint, &all) {
		uint64_t id;
		if (!is_wanted(collector, tracepoint->name, "tracepoint") ||
		    !TRY_OPTIONAL(tracepoint_read_id(tracepoint, &id)))
			continue;
		const char *encoding = arena_printf(&catalog->storage, "config=%#" PRIx64, id);
		TRY(add(collector, (struct catalog_event){ .name = tracepoint->name,
							   .kind = "tracepoint",
							   .encoding = encoding,
							   .description = "" }));
	}
	return NULL;
}

static struct error *fill_section(struct cataloguer *collector)
{
	struct pmu *pmu = collector->section->pmu;
	TRY(pmu_load_formats(pmu));
	if (strcmp(pmu->name, "software") == 0)
		return add_generic(collector, true);
	if (strcmp(pmu->name, "tracepoint") == 0)
		return add_tracepoints(collector);
	/* Without a core PMU, its events appear only for those who ask about them. */
	if (pmu->is_core && (!pmu->absent || *collector->patterns))
		TRY(add_generic(collector, false));
	TRY(add_sysfs(collector));
	TRY(add_vendor(collector));
	/* The vendor's own list is the better one, and libpfm4 would repeat most of it. */
	if (pmu != pmu_set_first_core(pmu->set) || collector->catalog->vendor.events_from_files)
		return NULL;
	AUTO_DESTROY(pfm) struct pfm *pfm = NULL;
	TRY(pfm_create(&pfm));
	collector->pfm = pfm;
	return pfm ? pfm_for_each(pfm, add_pfm_event, collector) : NULL;
}

static struct error *add_pmu(struct catalog *catalog, struct pmu *pmu, char *const *patterns)
{
	struct catalog_section *section =
		catalog->sections.count ? vector_last(&catalog->sections) : NULL;
	if (section && !pmu->is_core && strcmp(section->pmu->family, pmu->family) == 0) {
		section->instances++;
		section->title = pmu->family;
	} else {
		TRY_ALLOC(section = vector_add(&catalog->sections));
		*section =
			(struct catalog_section){ .pmu = pmu, .title = pmu->name, .instances = 1 };
	}
	section->wanted_whole |= !*patterns || patterns_include(patterns, pmu->name) ||
				 patterns_include(patterns, pmu->family) ||
				 (!pmu->is_core && patterns_match(patterns, pmu->name));
	return NULL;
}

static struct error *add_sections(struct catalog *catalog, char *const *patterns)
{
	AUTO_VECTOR pmu_vector first = { 0 };
	TRY(pmu_set_select(&catalog->pmus, "cpu", &first));
	TRY(pmu_set_select(&catalog->pmus, "software", &first));
	vector_for_each(pmu, &first)
		TRY(add_pmu(catalog, *pmu, patterns));
	/* Tracepoints are many, and come last. */
	struct pmu *tracepoint = pmu_set_find(&catalog->pmus, "tracepoint");
	vector_for_each(pmu, &catalog->pmus.pmus) {
		if (!(*pmu)->is_core && *pmu != *vector_last(&first) && *pmu != tracepoint)
			TRY(add_pmu(catalog, *pmu, patterns));
	}
	return tracepoint ? add_pmu(catalog, tracepoint, patterns) : NULL;
}

struct error *catalog_init(struct catalog *catalog, char *const *patterns)
{
	*catalog = (struct catalog){ 0 };
	TRY(add_sections(catalog, patterns));
	TRY(vendor_table_load(&catalog->vendor));
	if (catalog->pmus.core_count == 0) {
		struct missing_pmu missing = missing_pmu_explain();
		TRY(add_note(catalog, arena_printf(&catalog->storage, "%s\n%s", missing.cause,
						   missing.remedy)));
	}
	vector_for_each(section, &catalog->sections)
		TRY(fill_section(&(struct cataloguer){ catalog, patterns, section, NULL }));
	vector_for_each(problem, &catalog->pmus.problems)
		TRY(add_note(catalog, *problem));
	vector_for_each(problem, &catalog->vendor.problems)
		TRY(add_note(catalog, *problem));
	return pmu_set_check(&catalog->pmus, NULL);
}

void catalog_deinit(struct catalog *catalog)
{
	vector_for_each(section, &catalog->sections)
		vector_deinit(&section->events);
	vector_deinit(&catalog->sections);
	vector_deinit(&catalog->notes);
	vendor_table_deinit(&catalog->vendor);
	pmu_set_deinit(&catalog->pmus);
	arena_deinit(&catalog->storage);
}
