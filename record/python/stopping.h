/*
 * The recorder's side of reading Python frames by stopping threads. It starts the tracer, pushes
 * the samples that come from there, and tells which of the recording's own samples they replace.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/drain/ring_set.h"
#include "record/python/tracer.h"

/* Each is worded as an error, and belongs to the list. */
typedef VECTOR(struct error *) warning_list;

static inline MUST_CHECK struct error *warning_list_add(warning_list *list, struct error *warning)
{
	if (!error_is_shortage(warning) && vector_push(list, warning))
		return NULL;
	error_destroy(warning);
	return error_no_memory();
}

/* A time in which the tracer took a thread's samples. */
struct takeover {
	uint32_t tid;
	uint64_t since_ns;
	uint64_t until_ns;
};

/* A zeroed one does nothing. */
struct stopping {
	const struct target *target;
	companion_plans plans;
	struct mailbox *mailbox;
	struct tracer tracer;
	/* Set once the events are open. */
	const struct ring_set *rings;

	/* From a thread that is taken over to the time since when. */
	struct map taken_threads;
	/* Those that have ended, but whose samples may still come. */
	VECTOR(struct takeover) ended;
	/* When the tracer was last found alive, or 0 once it has died. */
	uint64_t alive_ns;
	uint64_t stop_count;
	uint64_t stopped_ns;
};

/*
 * Call it before starting any thread. `frequency` is the most samples a second for an event whose
 * rate nobody has chosen, or 0. Starts nothing if no event can have a companion.
 */
MUST_CHECK struct error *stopping_init(struct stopping *stopping, const struct event_list *events,
				       const struct target *target, uint64_t frequency,
				       bool paused);
void stopping_deinit(struct stopping *stopping);

/* Pushes what the tracer has sent. Its warnings are added to `warnings`. */
MUST_CHECK struct error *stopping_push(struct stopping *stopping, struct ingest *ingest,
				       warning_list *warnings);
/* Looks at one of the kernel's records, and says whether it is a sample that has been replaced. */
bool stopping_replaces(struct stopping *stopping, struct span record);
/* Promises that no more records from before this time will be looked at. */
void stopping_advance(struct stopping *stopping, uint64_t time_ns);
