#include "record/stat/saved_counts.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"
#include "record/stat/constants.h"
#include "record/stat/saved_rows.h"

/* Two full counts of one event that differ by more than this share are not of the same run. */
#define AGREEMENT 0.05

/* Names of one count, each of which can stand in for the others in its row. */
static const char *const synonyms[][7] = {
	{ "cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE",
	  "ls_not_halted_cyc", "cpu_cycles" },
	{ "instructions", "INST_RETIRED.ANY", "ex_ret_instr", "inst_retired" },
	{ "branches", "branch-instructions" },
	{ "page-faults", "faults" },
	{ "context-switches", "cs" },
	{ "cpu-migrations", "migrations" },
	{ "topdown-fe-bound", "TOPDOWN_FE_BOUND.ALL", "TOPDOWN_FE_BOUND.ALL_P" },
	{ "topdown-be-bound", "TOPDOWN_BE_BOUND.ALL", "TOPDOWN_BE_BOUND.ALL_P" },
	{ "topdown-bad-spec", "TOPDOWN_BAD_SPECULATION.ALL", "TOPDOWN_BAD_SPECULATION.ALL_P" },
	{ "topdown-retiring", "TOPDOWN_RETIRING.ALL", "TOPDOWN_RETIRING.ALL_P" },
};

const char *const saved_core_types[] = { "cpu_core", "cpu_atom", "cpu_lowpower", NULL };

/* The readings of one event at one place and time. */
struct part {
	uint32_t event;
	/* The sums of each value times its running share, and of those shares. */
	double weighted_values;
	double weights;
	double best_running;
	bool starved;
};

struct loader {
	struct saved_counts *counts;
	VECTOR(struct part) parts;
	struct intern_table part_keys;
	/* The region or cgroup of the first row. */
	const char *scope;
	double last_time;
	const char *disagreeing_event;
};

static void loader_deinit(struct loader *loader)
{
	vector_deinit(&loader->parts);
	intern_table_deinit(&loader->part_keys);
}

void saved_counts_deinit(struct saved_counts *counts)
{
	vector_deinit(&counts->events);
	vector_deinit(&counts->warnings);
	vector_deinit(&counts->events_by_key);
	intern_table_deinit(&counts->names);
	intern_table_deinit(&counts->keys);
	arena_deinit(&counts->storage);
}

/* NULL when memory runs out. */
static const char *lower_name(const char *spelling, struct arena *storage)
{
	char *name = arena_strdup(storage, constant_canonical_name(spelling) ?: spelling);
	for (char *letter = name; letter && *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return name;
}

static struct error *find_event(struct saved_counts *counts, const char *spelling, const char *unit,
				uint32_t *ret)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const char *lower = lower_name(spelling, &scratch);
	TRY_ALLOC(lower && intern(&counts->names, span_of_string(lower), ret));
	if (*ret < counts->events.count)
		return NULL;
	if (*ret == SAVED_EVENT_LIMIT)
		return error_new("there are more than %d events", SAVED_EVENT_LIMIT);
	struct event_name name;
	TRY(event_name_parse(spelling, &scratch, &name));
	const char *key = event_name_key(name, &scratch);
	uint32_t id;
	TRY_ALLOC(key && intern(&counts->keys, span_of_string(key), &id));
	TRY_ALLOC(id < counts->events_by_key.count || vector_push(&counts->events_by_key, *ret));
	struct saved_event event = { arena_strdup(&counts->storage, spelling),
				     arena_strdup(&counts->storage, unit), .value = NAN };
	TRY_ALLOC(event.name && event.unit && vector_push(&counts->events, event));
	return NULL;
}

/* A constant holds for the whole file, and a duration for all places. */
static struct error *find_part(struct loader *loader, const struct saved_row *row, const char *name,
			       const char *unit, struct part **ret)
{
	uint32_t event, id;
	TRY(find_event(loader->counts, name, unit, &event));
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, event);
	bool is_constant = is_constant_name(name);
	if (!is_constant)
		buffer_put_text(&key, row->fields[SAVED_TIME]);
	for (int i = SAVED_CPU;
	     i < SAVED_FIELD_COUNT && !is_constant && strcmp(name, DURATION_EVENT) != 0; i++) {
		buffer_printf(&key, "\n%s", row->fields[i]);
	}
	TRY_ALLOC(!key.failed && intern(&loader->part_keys, buffer_span(&key), &id));
	if (id == loader->parts.count)
		TRY_ALLOC(vector_push(&loader->parts, (struct part){ .event = event }));
	*ret = &loader->parts.items[id];
	return NULL;
}

static void part_add(struct part *part, double value, double running)
{
	/* perf rounds a tiny share down to 0. */
	double weight = MAX(running, 1e-6);
	part->weighted_values += value * weight;
	part->weights += weight;
	part->best_running = MAX(part->best_running, running);
}

/* Leaves `*ret` alone if the field is empty. */
static struct error *read_number(const char *text, const char *what, double *ret)
{
	if (*text && (!text_to_double(text, ret) || !isfinite(*ret) || *ret < 0))
		return error_new(
			"'%.40s' is not %s\nwrite numbers as 1234.5, without signs or commas", text,
			what);
	return NULL;
}

static struct error *check_scope(struct loader *loader, const struct saved_row *row)
{
	const char *scope = row->fields[*row->fields[SAVED_REGION] ? SAVED_REGION : SAVED_CGROUP];
	if (!loader->scope)
		TRY_ALLOC(loader->scope = arena_strdup(&loader->counts->storage, scope));
	if (strcmp(loader->scope, scope) != 0)
		return error_new("the counts of '%s' and '%s' may overlap, so they cannot be added "
				 "up\nkeep the rows of one region or cgroup",
				 loader->scope, scope);
	return NULL;
}

static struct error *add_duration(struct loader *loader, const struct saved_row *row,
				  double time_ns)
{
	struct part *part;
	TRY(find_part(loader, row, DURATION_EVENT, "ns", &part));
	if (!part->weights && time_ns > 0)
		part_add(part, time_ns, 1);
	return NULL;
}

static struct error *take_row(void *context, const struct saved_row *row)
{
	struct loader *loader = context;
	const char *name = row->fields[SAVED_EVENT], *text = row->fields[SAVED_VALUE];
	if (strcasecmp(row->fields[SAVED_KIND], "metric") == 0)
		return NULL;
	if (*row->fields[SAVED_CPUID] && !loader->counts->cpuid)
		TRY_ALLOC(loader->counts->cpuid =
				  arena_strdup(&loader->counts->storage, row->fields[SAVED_CPUID]));
	double value = NAN, percent = 100, seconds = 0;
	TRY(check_scope(loader, row));
	TRY(read_number(text_starts_with(text, "<not ") ? "" : text, "a count", &value));
	TRY(read_number(row->fields[SAVED_RUNNING], "a percentage", &percent));
	TRY(read_number(row->fields[SAVED_SECONDS], "a time", &seconds));
	TRY(read_number(row->fields[SAVED_TIME], "a time", &loader->last_time));
	double unit_seconds = duration_unit(name);
	if (unit_seconds) {
		bool is_perfs = strcasecmp(name, DURATION_EVENT) == 0;
		return add_duration(loader, row,
				    is_perfs ? value : value * unit_seconds * NS_PER_SECOND);
	}
	if (seconds > 0)
		TRY(add_duration(loader, row, seconds * NS_PER_SECOND));

	struct part *part;
	TRY(find_part(loader, row, name, row->fields[SAVED_UNIT], &part));
	struct saved_event *event = &loader->counts->events.items[part->event];
	event->unsupported |= strcmp(text, "<not supported>") == 0;
	event->user_only |= strstr(row->fields[SAVED_NOTE], "user mode only") != NULL;
	event->incomplete |= strstr(row->fields[SAVED_NOTE], "incomplete") != NULL;
	/* For a task that slept through an interval, perf says "not counted" and 100%. */
	part->starved |= isnan(value) && (percent < 100 || !*row->fields[SAVED_RUNNING]);
	if (isnan(value))
		return NULL;
	/* Formulas take clocks in milliseconds. */
	if (strcmp(row->fields[SAVED_UNIT], "ns") == 0 && strstr(name, "-clock")) {
		event->unit = "msec";
		value /= NS_PER_MS;
	}
	if (percent >= 100 && part->best_running == 1 &&
	    fabs(value - part->weighted_values / part->weights) > AGREEMENT * value)
		loader->disagreeing_event = event->name;
	part_add(part, value, MIN(percent, 100) / 100);
	return NULL;
}

static void add_up(struct loader *loader)
{
	vector_for_each(part, &loader->parts) {
		struct saved_event *event = &loader->counts->events.items[part->event];
		event->incomplete |= part->starved && !part->weights;
		if (!part->weights)
			continue;
		bool is_first = isnan(event->value);
		event->value =
			(is_first ? 0 : event->value) + part->weighted_values / part->weights;
		event->running =
			is_first ? part->best_running : MIN(event->running, part->best_running);
	}
}

static struct error *warn(struct saved_counts *counts, const char *text)
{
	TRY_ALLOC(text && vector_push(&counts->warnings, text));
	return NULL;
}

struct error *saved_counts_parse(struct saved_counts *counts, const char *path, struct span bytes)
{
	if (bytes.size && memchr(bytes.data, 0, bytes.size))
		return error_new("%s is not UTF-8 text", path);
	char *text = arena_copy(&counts->storage, bytes.size ? bytes : span_of_string(""));
	TRY_ALLOC(text);
	text_blank_out(text, BYTE_ORDER_MARK);
	AUTO(loader_deinit) struct loader loader = { .counts = counts };
	struct saved_row_reader reader = { .take = take_row, .context = &loader };
	TRY(error_wrap(saved_rows_read(&reader, text), "%s", path));
	if (!counts->events.count)
		return error_new(
			"%s holds no counts\nit needs the columns event and value, or what "
			"'perf stat -x,' or 'perf stat -j' wrote",
			path);
	uint32_t unused;
	if (loader.last_time > 0 &&
	    !intern_find(&counts->names, span_of_string(DURATION_EVENT), &unused)) {
		struct saved_row whole = { .fields[SAVED_TIME] = "" };
		TRY(add_duration(&loader, &whole, loader.last_time * NS_PER_SECOND));
	}
	add_up(&loader);
	if (reader.skipped_lines)
		TRY(warn(counts,
			 arena_printf(&counts->storage,
				      "%s: line %zu holds no count, and is skipped (%zu in all)",
				      path, reader.first_skipped_line, reader.skipped_lines)));
	if (loader.disagreeing_event)
		TRY(warn(counts,
			 arena_printf(&counts->storage,
				      "%s has different counts of %s, and their mean is used", path,
				      loader.disagreeing_event)));
	return NULL;
}

static const struct saved_event *event_with_key(const struct saved_counts *counts, const char *key)
{
	uint32_t id;
	return intern_find(&counts->keys, span_of_string(key), &id)
		       ? &counts->events.items[counts->events_by_key.items[id]]
		       : NULL;
}

/* Does nothing if `*ret` is set already. */
static struct error *look_up(const struct saved_counts *counts, struct event_name name,
			     struct arena *scratch, const struct saved_event **ret)
{
	const char *key = event_name_key(name, scratch);
	TRY_ALLOC(key);
	*ret = *ret ?: event_with_key(counts, key);
	return NULL;
}

static struct error *look_up_synonyms(const struct saved_counts *counts, struct event_name name,
				      struct arena *scratch, const struct saved_event **ret)
{
	TRY(look_up(counts, name, scratch, ret));
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		bool is_listed = false;
		for (const char *const *synonym = synonyms[i]; *synonym; synonym++)
			is_listed |= strcasecmp(*synonym, name.name) == 0;
		for (const char *const *synonym = synonyms[i]; is_listed && *synonym; synonym++) {
			name.name = *synonym;
			TRY(look_up(counts, name, scratch, ret));
		}
	}
	return NULL;
}

/* Leaves `*ret` alone if there is no such event. */
static struct error *look_up_modes(const struct saved_counts *counts, struct event_name name,
				   struct arena *scratch, struct saved_event *ret)
{
	const struct saved_event *whole = NULL, *user = NULL;
	TRY(look_up_synonyms(counts, name, scratch, &whole));
	if (!whole && !*name.modifiers) {
		/* Without privileges, perf adds this to every event. */
		name.modifiers = "u";
		TRY(look_up_synonyms(counts, name, scratch, &user));
	}
	*ret = *(whole ?: user ?: ret);
	ret->user_only |= user && !strstr(user->name, "-clock");
	return NULL;
}

static const struct saved_event no_event = { .unit = "", .value = NAN };

static struct error *add_core_types(const struct saved_counts *counts, const char *spelling,
				    struct event_name name, struct arena *scratch,
				    struct saved_event *ret)
{
	for (const char *const *type = saved_core_types; *type; type++) {
		struct saved_event part = no_event;
		name.pmu = *type;
		TRY(look_up_modes(counts, name, scratch, &part));
		ret->incomplete |= part.incomplete || ((!part.name || part.unsupported) &&
						       saved_counts_have_pmu(counts, *type));
		ret->user_only |= part.user_only;
		if (isnan(part.value))
			continue;
		/* perf scales each part up, as if a task's time on other types had lacked a
		 * counter. */
		ret->value = (ret->name ? ret->value : 0) + part.value * part.running;
		ret->running += part.running;
		ret->name = spelling;
	}
	ret->running = MIN(ret->running, 1);
	ret->value /= ret->running;
	return NULL;
}

struct error *saved_counts_find(const struct saved_counts *counts, const char *spelling,
				struct saved_event *ret)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const char *lower = lower_name(spelling, &scratch);
	TRY_ALLOC(lower);
	uint32_t id;
	*ret = intern_find(&counts->names, span_of_string(lower), &id) ? counts->events.items[id]
								       : no_event;
	if (ret->name)
		return NULL;
	struct event_name name;
	TRY(event_name_parse(spelling, &scratch, &name));
	TRY(look_up_modes(counts, name, &scratch, ret));
	return ret->name || *name.pmu ? NULL
				      : add_core_types(counts, spelling, name, &scratch, ret);
}

bool saved_counts_have_pmu(const struct saved_counts *counts, const char *pmu)
{
	for (uint32_t id = 0; id < counts->keys.keys.count; id++) {
		const char *key = intern_text(&counts->keys, id);
		if (text_starts_with(key, pmu) && key[strlen(pmu)] == '/')
			return true;
	}
	return false;
}

double saved_counts_seconds(const struct saved_counts *counts)
{
	const struct saved_event *duration = event_with_key(counts, DURATION_EVENT);
	return duration ? duration->value / NS_PER_SECOND : NAN;
}
