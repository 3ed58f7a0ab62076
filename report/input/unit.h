/* How an amount is spelled in its event's unit, for every view and export. */
#pragma once

#include "common/base/text.h"
#include "format/trace/heap_events.h"
#include "report/input/sample_state.h"

struct unit_spelling {
	/* In JSON, on the page and in pprof. */
	const char *name;
	/* Of a column of amounts; NULL where a share says enough. */
	const char *title;
	struct short_text (*format)(uint64_t amount);
};

static inline const struct unit_spelling *unit_spelling(enum event_unit unit)
{
	static const struct unit_spelling spellings[] = {
		[UNIT_UNSTATED] = { "count", NULL, text_of_count },
		[UNIT_COUNT] = { "count", NULL, text_of_count },
		[UNIT_NANOSECONDS] = { "nanoseconds", "Time", text_of_duration },
		[UNIT_BYTES] = { "bytes", "Bytes", text_of_size },
	};
	return &spellings[unit];
}

/* A sum of periods: "1,234", "1.23 s" or "1.2 MiB". */
static inline struct short_text text_of_period(uint64_t period, enum event_unit unit)
{
	return unit_spelling(unit)->format(period);
}

/* Whether the event's periods are time on a CPU, as opposed to any other duration. */
static inline bool event_is_cpu_time(const struct trace_event *event)
{
	return event->unit == UNIT_UNSTATED && event_unit(event) == UNIT_NANOSECONDS &&
	       !(event->flags & (EVENT_OFF_CPU | EVENT_DERIVED));
}

/* What follows an event's total in a sentence, with its space: "1.2 s" " of CPU time". */
static inline const char *event_total_suffix(const struct trace_event *event)
{
	static const char *const of_heap[HEAP_MEASURES] = { " allocated", " calls",
							    " live at the end",
							    " live at the peak" };
	if (heap_measure_of(event) < HEAP_MEASURES)
		return of_heap[heap_measure_of(event)];
	if (event->flags & EVENT_OFF_CPU)
		return " blocked";
	if (event->flags & EVENT_DERIVED && event_unit(event) == UNIT_NANOSECONDS)
		return " of the wall clock";
	if (event_is_cpu_time(event))
		return " of CPU time";
	return event_unit(event) == UNIT_COUNT ? " events" : "";
}
