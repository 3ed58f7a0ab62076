/* Finding the files that describe this CPU. */
#include "record/names/vendor.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <regex.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "record/names/builtin_models.h"
#include "record/pmu/machine.h"

/* A mapfile may lie this many folders down, as arch/x86/mapfile.csv does in pmu-events. */
#define MAPFILE_DEPTH 3
/* Where the files are in a checkout of Linux. */
#define FOLDER_IN_LINUX "tools/perf/pmu-events"
/* A MIDR's variant and revision. */
#define MIDR_VERSION UINT64_C(0x00f0000f)

enum mapfile_column {
	COLUMN_CPUID,
	COLUMN_PATH = 2,
	COLUMN_KIND,
	COLUMN_CORE_ROLE = 6,
	COLUMN_COUNT,
};

void vendor_table_deinit(struct vendor_table *table)
{
	vector_deinit(&table->events);
	vector_deinit(&table->standard_events);
	vector_deinit(&table->metrics.all);
	vector_deinit(&table->metrics.standard);
	vector_deinit(&table->problems);
	arena_deinit(&table->storage);
}

struct error *vendor_table_note(struct vendor_table *table, struct error *err)
{
	if (!err || error_is_shortage(err))
		return err;
	const char *note = arena_strdup(&table->storage, err->message);
	error_destroy(err);
	TRY_ALLOC(note && vector_push(&table->problems, note));
	return NULL;
}

/* HiSilicon's units have several numbered parts: "hisi_sccl,ddrc" is for hisi_sccl3_ddrc0. */
static bool has_numbered_parts(const char *name, const char *unit)
{
	while (*unit) {
		size_t length = strcspn(unit, ",");
		if (strncmp(name, unit, length) != 0)
			return false;
		name += length + strspn(name + length, "0123456789_");
		unit += length + (unit[length] == ',');
	}
	return !*name;
}

static bool is_unit(const char *name, const char *unit)
{
	return strcmp(name, unit) == 0 ||
	       (text_starts_with(name, "uncore_") && strcmp(name + strlen("uncore_"), unit) == 0);
}

struct core_type core_type_of_pmu(const struct pmu *pmu)
{
	if (pmu->set->core_count <= 1 && !text_starts_with(pmu->name, "cpu_"))
		return (struct core_type){ NULL, true };
	return (struct core_type){ pmu->name,
				   pmu->set->core_count == 1 || cpu_list_has(pmu->cpus, 0) };
}

bool vendor_unit_is_for(const char *unit, struct core_type core)
{
	/* The table was chosen by CPU 0's model, and other core types give codes other meanings. */
	if (strcmp(unit, "cpu") == 0)
		return core.has_first_cpu;
	/* With its small cores switched off, a hybrid CPU has one PMU, named cpu. */
	return strcmp(unit, core.pmu ?: "cpu_core") == 0;
}

bool vendor_event_is_for(const struct vendor_event *event, const struct pmu *pmu)
{
	if (pmu->is_core)
		return (vendor_unit_is_for(event->unit, core_type_of_pmu(pmu)) ||
			strcmp(event->unit, pmu->name) == 0) &&
		       !(event->is_builtin && pmu->absent);
	if (strchr(event->unit, ','))
		return has_numbered_parts(pmu->name, event->unit);
	return is_unit(pmu->family, event->unit) || is_unit(pmu->name, event->unit);
}

static bool matches_whole(const regex_t *expression, const char *text)
{
	regmatch_t match;
	return regexec(expression, text, 1, &match, 0) == 0 && match.rm_so == 0 &&
	       text[match.rm_eo] == 0;
}

static bool matches_pattern(const char *pattern, const char *cpuid)
{
	uint64_t wanted, midr;
	if (text_to_u64(pattern, &wanted) && text_to_u64(cpuid, &midr))
		return (wanted & ~MIDR_VERSION) == (midr & ~MIDR_VERSION) && midr >= wanted;
	if (strcasecmp(pattern, cpuid) == 0)
		return true;
	/* Counted repeats and back-references can take regcomp minutes. No mapfile has them. */
	regex_t expression;
	if (strlen(pattern) > 200 || strpbrk(pattern, "{\\") ||
	    regcomp(&expression, pattern, REG_EXTENDED | REG_ICASE) != 0)
		return false;

	/* Most rows leave out the stepping, which is the fourth field. */
	char model[64];
	snprintf(model, sizeof(model), "%s", cpuid);
	char *dash = model;
	for (int i = 0; i < 3 && dash; i++)
		dash = *dash ? strchr(dash + 1, '-') : NULL;
	if (dash)
		*dash = 0;
	bool matches = matches_whole(&expression, cpuid) || matches_whole(&expression, model);
	regfree(&expression);
	return matches;
}

struct error *cpuid_match(const char *pattern, const char *cpuid, bool *ret)
{
	/* regexec() does not tell running out of memory from finding no match. */
	errno = 0;
	*ret = matches_pattern(pattern, cpuid);
	return errno == ENOMEM ? error_no_memory() : NULL;
}

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *load_file(struct vendor_table *table, const char *path, const char *unit)
{
	AUTO_BUFFER struct buffer json = { 0 };
	struct error *err = file_read(path, VENDOR_FILE_LIMIT, &json);
	if (!err)
		err = error_wrap(vendor_table_parse(table, buffer_span(&json), unit), "skipped %s",
				 path);
	return vendor_table_note(table, err);
}

static struct error *load_folder(struct vendor_table *table, const char *folder, const char *unit)
{
	AUTO_VECTOR string_vector names = { 0 };
	TRY(vendor_table_note(table, file_list(folder, &table->storage, &names)));
	vector_for_each(name, &names) {
		const char *path = arena_printf(&table->storage, "%s/%s", folder, *name);
		TRY_ALLOC(path);
		if (text_ends_with(*name, ".json") &&
		    (table->wants_metrics || !strstr(*name, "metric")))
			TRY(load_file(table, path, unit));
	}
	return NULL;
}

static const char *unit_of_role(const char *role)
{
	return strcmp(role, "Core") == 0   ? "cpu_core"
	       : strcmp(role, "Atom") == 0 ? "cpu_atom"
					   : "cpu_lowpower";
}

/* Intel's mapfile has a row for each file. */
static struct error *load_intel_row(struct vendor_table *table, const char *path, char **columns)
{
	const char *kind = columns[COLUMN_KIND], *role = columns[COLUMN_CORE_ROLE];
	if (strcmp(kind, "core") == 0)
		return load_file(table, path, "cpu");
	if (strcmp(kind, "hybridcore") == 0 && role)
		return load_file(table, path, unit_of_role(role));
	/* People often fetch only the core's file. */
	if (access(path, F_OK) != 0)
		return NULL;
	if (strcmp(kind, "metrics") == 0 && table->wants_metrics)
		return load_file(table, path, role && *role ? unit_of_role(role) : "cpu");
	return text_starts_with(kind, "uncore") ? load_file(table, path, "uncore") : NULL;
}

static struct error *load_mapfile(struct vendor_table *table, const char *folder, char *text,
				  bool *ret_matched)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		char *columns[COLUMN_COUNT];
		for (size_t i = 0; i < COLUMN_COUNT; i++)
			columns[i] = line ? text_trim(strsep(&line, ",")) : NULL;
		bool matches = false;
		if (columns[COLUMN_KIND])
			TRY(cpuid_match(columns[COLUMN_CPUID], table->cpuid, &matches));
		if (!matches)
			continue;
		*ret_matched = true;
		const char *relative = columns[COLUMN_PATH] + (columns[COLUMN_PATH][0] == '/');
		const char *path = arena_printf(&table->storage, "%s/%s", folder, relative);
		TRY_ALLOC(path);
		if (text_ends_with(path, ".json")) {
			TRY(load_intel_row(table, path, columns));
			continue;
		}
		/* Linux's has a folder for each model, and its first matching row decides. */
		TRY(load_folder(table, folder, NULL));
		return load_folder(table, path, "cpu");
	}
	return NULL;
}

struct vendor_search {
	bool saw_mapfile;
	bool matched;
	/* It has seen telemetry files of Arm's. Each says itself which core it describes. */
	size_t telemetry_files;
	const char *telemetry_path;
	uint64_t telemetry_midr;
};

/* Keeps the file of the latest revision that this CPU has reached. */
static struct error *offer_telemetry(struct vendor_table *table, const char *path,
				     struct vendor_search *search)
{
	const char *name = text_base_name(path);
	if (!text_ends_with(name, ".json") ||
	    !(text_starts_with(name, "neoverse") || text_starts_with(name, "cortex")))
		return NULL;
	AUTO_BUFFER struct buffer json = { 0 };
	uint64_t midr = 0;
	if (!TRY_OPTIONAL(file_read(path, VENDOR_FILE_LIMIT, &json)) ||
	    !TRY_OPTIONAL(vendor_file_midr(buffer_span(&json), &midr)) || !midr)
		return NULL;
	search->telemetry_files++;
	struct short_text pattern;
	snprintf(pattern.text, sizeof(pattern.text), "%#" PRIx64, midr);
	bool matches;
	TRY(cpuid_match(pattern.text, table->cpuid, &matches));
	if (matches && midr > search->telemetry_midr) {
		search->telemetry_path = path;
		search->telemetry_midr = midr;
	}
	return NULL;
}

static bool is_midr(const char *cpuid)
{
	return text_starts_with(cpuid, "0x");
}

static struct error *search_folder(struct vendor_table *table, const char *folder, int depth,
				   struct vendor_search *search)
{
	const char *mapfile = arena_printf(&table->storage, "%s/mapfile.csv", folder);
	TRY_ALLOC(mapfile);
	if (access(mapfile, F_OK) == 0) {
		search->saw_mapfile = true;
		AUTO_FREE char *text = NULL;
		TRY(vendor_table_note(table, file_read_text(mapfile, &text)));
		return load_mapfile(table, folder, text, &search->matched);
	}
	AUTO_VECTOR string_vector names = { 0 };
	if (!TRY_OPTIONAL(file_list(folder, &table->storage, &names)))
		return NULL;
	vector_for_each(name, &names) {
		const char *path = arena_printf(&table->storage, "%s/%s", folder, *name);
		TRY_ALLOC(path);
		if (depth > 0 && !search->matched && is_folder(path))
			TRY(search_folder(table, path, depth - 1, search));
		else if (!search->matched && (is_midr(table->cpuid) || depth == MAPFILE_DEPTH))
			TRY(offer_telemetry(table, path, search));
	}
	if (search->matched || !search->telemetry_path)
		return NULL;
	search->matched = true;
	return load_file(table, search->telemetry_path, "cpu");
}

static const char *find_folder(struct arena *storage)
{
	const char *chosen = getenv("PMREC_EVENTS_DIR");
	if (chosen && *chosen)
		return chosen;
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
	const char *places[] = {
		data && *data
			? arena_printf(storage, "%s/pmrec/events", data)
			: arena_printf(storage, "%s/.local/share/pmrec/events", home ? home : ""),
		"/usr/local/share/pmrec/events",
		"/usr/share/pmrec/events",
	};
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i] && is_folder(places[i]))
			return places[i];
	}
	return NULL;
}

static struct error *load_files(struct vendor_table *table)
{
	const char *in_linux = arena_printf(&table->storage, "%s/" FOLDER_IN_LINUX, table->folder);
	TRY_ALLOC(in_linux);
	struct vendor_search search = { 0 };
	TRY(search_folder(table, is_folder(in_linux) ? in_linux : table->folder, MAPFILE_DEPTH,
			  &search));
	/* Without a mapfile, the folder is taken to hold this CPU's files, unless they say
	 * otherwise. */
	bool is_for_others = search.telemetry_files > (is_midr(table->cpuid) ? 0 : 1);
	if (!search.saw_mapfile && !search.matched && !is_for_others)
		TRY(load_folder(table, table->folder, "cpu"));
	table->is_chosen_by_cpuid = search.matched;
	table->events_from_files = table->events.count;
	if (table->events.count || table->metrics.all.count || table->problems.count)
		return NULL;
	return vendor_table_note(table, error_new("%s has no vendor events for the CPU %s "
						  "(PMREC_CPUID chooses another)",
						  table->folder, table->cpuid));
}

static struct error *add_builtin_event(struct vendor_table *table, const char *unit,
				       const struct builtin_event *builtin)
{
	for (size_t i = 0; i < table->events_from_files; i++) {
		if (strcasecmp(table->events.items[i].alias.name, builtin->name) == 0)
			return NULL;
	}
	struct pmu_alias alias = { builtin->name, builtin->terms, .unit = "", .scale = 1 };
	TRY_ALLOC(vector_push(&table->events,
			      (struct vendor_event){ alias, unit, builtin->description, true }));
	return NULL;
}

static struct error *add_builtin_events(struct vendor_table *table,
					const struct builtin_model *model)
{
	for (size_t i = 0; i < ARRAY_SIZE(model->events); i++) {
		for (const struct builtin_event *event = model->events[i]; event && event->name;
		     event++)
			TRY(add_builtin_event(table, model->unit, event));
	}
	return NULL;
}

struct error *vendor_table_load(struct vendor_table *table)
{
	const char *chosen = getenv("PMREC_CPUID");
	struct cpu_identity cpu;
	cpu_identity_read(&cpu);
	if (!table->cpuid)
		TRY_ALLOC(table->cpuid = arena_strdup(&table->storage,
						      chosen && *chosen ? chosen : cpu.cpuid));
	table->folder = find_folder(&table->storage);
	if (table->folder)
		TRY(load_files(table));
	for (const struct builtin_model *model = builtin_models; model->title; model++) {
		bool matches = false;
		if (model->cpuid)
			TRY(cpuid_match(model->cpuid, table->cpuid, &matches));
		if (matches)
			TRY(add_builtin_events(table, model));
	}
	return NULL;
}
