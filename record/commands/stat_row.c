#include "record/commands/stat_row.h"

#include <math.h>

static const char *const status_names[] = {
	[VALUE_COUNTED] = "counted",
	[VALUE_UNDEFINED] = "undefined",
	[VALUE_NOT_COUNTED] = "not counted",
	[VALUE_NOT_SUPPORTED] = "not supported",
};

const char *series_status_name(const struct series *series)
{
	return status_names[series->status];
}

static void add_note(struct note_text *notes, const char *prefix, const char *text)
{
	size_t length = strlen(notes->text);
	snprintf(notes->text + length, sizeof(notes->text) - length, "%s%s%s", length ? "; " : "",
		 prefix, text);
}

struct note_text series_note_text(const struct series *series)
{
	/* In the order of the bits. */
	static const char *const texts[] = {
		"user mode only",  "happens only in kernel mode",
		"from getrusage",  "whole machine",
		"incomplete",	   "not on every core type",
		"not in the file", "with this machine's constants",
	};
	struct note_text result = { "" };
	unsigned int notes = series->notes;
	if (series->metric && series->metric->refusal)
		add_note(&result, "", series->metric->refusal);
	if (series->lacking && series->status != VALUE_COUNTED &&
	    (notes & NOTE_NOT_SAVED || recipe_is_vendors(series->recipe))) {
		add_note(&result, "needs ", series->lacking);
		notes &= ~NOTE_NOT_SAVED;
	}
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (notes & BIT(i))
			add_note(&result, "", texts[i]);
	}
	return result;
}

bool series_is_percentage(const struct series *series)
{
	return text_starts_with(series->unit, "%") || text_starts_with(series->unit, "percent");
}

double place_seconds(const struct count_place *place)
{
	return place->seconds / (double)place->runs;
}

double place_calls(const struct count_place *place)
{
	return (double)place->calls / (double)place->runs;
}

bool series_is_count(const struct series *series)
{
	return series->measure && (!*series->unit || series->measure->timer);
}

/* Scaling leaves fractions, which a large number of things does without. */
static bool is_whole_count(const struct series *series)
{
	return series_is_count(series) && series->mean >= 100;
}

double series_value(const struct series *series)
{
	if (series->status != VALUE_COUNTED)
		return NAN;
	return is_whole_count(series) ? round(series->mean) : series->mean;
}

double series_running_percent(const struct series *series)
{
	if (series->status == VALUE_NOT_SUPPORTED || series->status == VALUE_UNDEFINED)
		return NAN;
	/* Rounded down, so that 100 means all the time. */
	return floor(series->running * 10000) / 100;
}

double row_rate(const struct stat_row *row)
{
	const struct measure *measure = row->series->measure;
	return measure && !measure->snapshot ? series_value(row->series) / place_seconds(row->place)
					     : NAN;
}

struct short_text series_missing_text(const struct series *series)
{
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "<%s>", status_names[series->status]);
	return result;
}

static int compare_places(const void *left, const void *right)
{
	const struct place_key *a = &(*(struct count_place *const *)left)->key;
	const struct place_key *b = &(*(struct count_place *const *)right)->key;
	return strcmp(a->cgroup ?: "", b->cgroup ?: "") ?:
	       strverscmp(a->region ?: "", b->region ?: "") ?:
	       COMPARE(a->socket, b->socket) ?: COMPARE(a->core, b->core) ?:
	       COMPARE(a->cpu, b->cpu) ?: COMPARE(a->tid, b->tid);
}

static bool uses_an_event(const struct recipe_metric *metric)
{
	return metric->inputs.count > 1 ||
	       (metric->inputs.count && metric->inputs.items[0] != NAME_OF_SECONDS);
}

static bool is_shown(const struct series *series)
{
	bool is_hidden = series->measure ? series->measure->is_hidden : series->metric->is_hidden;
	/* Among all that saved counts allow, what needs no count at all is of no interest. */
	is_hidden |= series->by_default && !uses_an_event(series->metric);
	return !is_hidden && series->status != VALUE_ELSEWHERE &&
	       !(series->by_default && series->status != VALUE_COUNTED);
}

/* Groups overlap, as default and os do in cpus-utilized. */
static bool repeats_a_metric(const struct series *all, size_t index)
{
	const struct series *series = &all[index];
	for (const struct series *earlier = all; !series->measure && earlier < series; earlier++) {
		if (!earlier->measure && is_shown(earlier) && earlier->status == series->status &&
		    earlier->mean == series->mean &&
		    earlier->recipe->core_type == series->recipe->core_type &&
		    strcmp(earlier->name, series->name) == 0)
			return true;
	}
	return false;
}

struct error *places_in_order(const struct results *results, place_vector *ret)
{
	vector_for_each(place, &results->places)
		TRY_ALLOC(vector_push(ret, *place));
	vector_sort(ret, compare_places);
	return NULL;
}

struct error *rows_make(const struct results *results, double time, row_vector *ret)
{
	AUTO_VECTOR place_vector places = { 0 };
	TRY(places_in_order(results, &places));
	vector_for_each(place, &places) {
		for (size_t i = 0; i < results->series_count; i++) {
			const struct series *series = &(*place)->series[i];
			if (is_shown(series) && !repeats_a_metric((*place)->series, i))
				TRY_ALLOC(vector_push(ret,
						      (struct stat_row){ time, *place, series }));
		}
	}
	return NULL;
}
