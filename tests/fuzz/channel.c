/*
 * The memory that a profiled program shares with pmrec, and may have scribbled on. The input is a
 * `struct scribbles`, then the first slots.
 */
#include "common/base/cursor.h"
#include "record/region/collector.h"
#include "tests/fuzz/target.h"

#define EVENT_COUNT 2

struct scribbles {
	uint64_t slots_taken;
	uint64_t lost_calls;
	uint64_t marks[8];
};

static void run_channel(struct span input)
{
	AUTO_COLLECTOR struct collector collector = { 0 };
	REQUIRE_OK(collector_init(&collector, CHANNEL_MARKS, "cs,faults", EVENT_COUNT));
	struct cursor cur = cursor_of(input);
	struct scribbles scribbles = CURSOR_READ(&cur, struct scribbles);
	collector.channel->slots_taken = scribbles.slots_taken;
	collector.channel->lost_calls = scribbles.lost_calls;
	for (size_t i = 0; i < ARRAY_SIZE(scribbles.marks); i++)
		collector.channel->ring[i] = scribbles.marks[i];
	cursor_copy(&cur, collector.channel->slots, MIN(cursor_remaining(&cur), MIB));

	for (size_t i = 0; i < ARRAY_SIZE(scribbles.marks); i++) {
		struct region_mark mark;
		if (collector_next_mark(&collector, &mark))
			REQUIRE(strlen(mark.name) < CHANNEL_NAME_SIZE);
	}
	struct channel_slot slot;
	struct reading totals[EVENT_COUNT];
	if (collector_read_slot(&collector, collector_slot_count(&collector) - 1, &slot, totals))
		REQUIRE(strlen(slot.comm) < sizeof(slot.comm));
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector warnings = { 0 };
	REQUIRE_OK(collector_warnings(&collector, true, &storage, &warnings));
}

static void make_channel_seeds(seed_vector *seeds)
{
	struct buffer *seed = seed_add(seeds);
	struct scribbles scribbles = { 2, 0, { mark_of(1, 0, false), mark_of(2, 1, true) } };
	buffer_put(seed, &scribbles, sizeof(scribbles));
	for (uint32_t i = 0; i < scribbles.slots_taken; i++) {
		struct channel_slot slot = {
			1, 10, 10 + i, .comm = "app", .name = "a", .depth = i
		};
		buffer_put(seed, &slot, sizeof(slot));
		buffer_put_zeros(seed, channel_slot_size(EVENT_COUNT) - sizeof(slot));
	}
}

const struct fuzz_target channel_target = { "channel", run_channel, make_channel_seeds };
