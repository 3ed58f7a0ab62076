/*
 * The rings of a recording. Each CPU has one for each role, so that a flood of one kind of record
 * cannot cost another, and every descriptor of that role and CPU writes to it.
 */
#pragma once

#include "common/base/map.h"
#include "record/ring/aux_buffer.h"
#include "record/target/event_set.h"

enum ring_role {
	RING_SAMPLES,
	/*
	 * The stacks at context switches and wake-ups. A wait that has lost its stack still counts.
	 */
	RING_WAIT_STACKS,
	/* Mappings and task changes. */
	RING_SIDE_BAND,
	/* Context switches and wake-ups. */
	RING_SWITCHES,
	/* The records of one event that has an AUX buffer. */
	RING_AUX,
	/* The samples that ask for a snapshot. */
	RING_TRIGGER,
	RING_ROLE_COUNT,
};

enum ring_role ring_role_of(const struct event *event);

/* A ring and what writes to it. */
struct channel {
	enum ring_role role;
	struct ring ring;
	struct aux_buffer aux;
	/* Counts the AUX buffers from 0. */
	uint32_t aux_stream;
	/* Never empty. The first one's descriptor is the one that is mapped. */
	VECTOR(const struct opened_event *) sources;

	/* The rest is the drain's, until that has stopped. */
	size_t polled_source;
	/* The sum of the ring's LOST records. */
	uint64_t reported_lost;
	/* It may have overflowed after its last record, and then no LOST record says so. */
	bool ended_full;
	size_t previous_fill;
	size_t largest_record;
	/* For switches: none is missing up to this time, on CLOCK_MONOTONIC. */
	uint64_t whole_ns;
	/* A full AUX buffer has stopped its event, and it was restarted in the last round. */
	bool stalled;
	bool restarted;
};

struct ring_sizes {
	size_t of[RING_ROLE_COUNT];
	size_t aux;
	bool aux_overwrites;
};

/* A zeroed set is empty. */
struct ring_set {
	VECTOR(struct channel) channels;
	/* From a kernel id to the `const struct opened_event *` that has it. */
	struct map sources_by_id;
	/* From a role, event and CPU to 1 + the index of their channel. */
	struct map channels_by_key;
	uint32_t aux_count;
};

/*
 * Maps rings for events that were opened on single CPUs, and that outlive the set. An error with
 * the code EPERM or ENOMEM means that smaller rings may do.
 */
MUST_CHECK struct error *ring_set_add(struct ring_set *set, const struct event_set *events,
				      const struct ring_sizes *sizes);
void ring_set_deinit(struct ring_set *set);

static inline const struct opened_event *ring_set_source(const struct ring_set *set, uint64_t id)
{
	return map_get_pointer(&set->sources_by_id, id);
}
