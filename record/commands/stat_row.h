/* The lines of the results, and what each format shows of them. A number that is missing is NaN. */
#pragma once

#include "common/base/text.h"
#include "record/stat/results.h"

struct stat_row {
	/* When the interval ended, in seconds from the start. */
	double time;
	const struct count_place *place;
	const struct series *series;
};

typedef VECTOR(struct stat_row) row_vector;

typedef VECTOR(const struct count_place *) place_vector;

MUST_CHECK struct error *places_in_order(const struct results *results, place_vector *ret);

/* Appends the rows that have something to say, in order of place. */
MUST_CHECK struct error *rows_make(const struct results *results, double time, row_vector *ret);

/* The value per second. */
double row_rate(const struct stat_row *row);

struct note_text {
	char text[256];
};

/* What a reader must know about the value, or why there is none. */
struct note_text series_note_text(const struct series *series);
bool series_is_percentage(const struct series *series);

/* Whether it is a number of things: an event without a unit, or a timer's nanoseconds. */
bool series_is_count(const struct series *series);

/* Means over the runs. */
double place_seconds(const struct count_place *place);
double place_calls(const struct count_place *place);
double series_value(const struct series *series);
double series_running_percent(const struct series *series);

/* "not counted", and the same in angle brackets, to stand in the value's place. */
const char *series_status_name(const struct series *series);
struct short_text series_missing_text(const struct series *series);
