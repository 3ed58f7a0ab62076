#include "record/region/collector.h"

#include <errno.h>
#include <sys/shm.h>

#include "common/base/clock.h"
#include "common/base/intern.h"
#include "common/base/text.h"
#include "record/region/segment.h"

/* More unbalanced regions than this are counted instead of named. */
#define NAMED_REGION_LIMIT 20

struct error *collector_init(struct collector *collector, enum channel_mode mode,
			     const char *events, size_t event_count)
{
	*collector = (struct collector){ .event_count = event_count };
	size_t length = strlen(events);
	if (length >= sizeof(collector->channel->events))
		return error_usage("the events' names are too long for regions");
	struct segment_name name;
	TRY(segment_create(CHANNEL_SIZE, "regions", &name, (void **)&collector->channel));
	struct region_channel *channel = collector->channel;
	channel->greeting.cookie = name.cookie;
	channel->greeting.version = CHANNEL_VERSION;
	channel->mode = mode;
	channel->namespaces = channel_namespaces();
	memcpy(channel->events, events, length + 1);
	TRY_ALLOC(setenv(CHANNEL_VARIABLE, name.text, 1) == 0);
	return NULL;
}

void collector_deinit(struct collector *collector)
{
	if (collector->channel)
		shmdt(take_ptr(&collector->channel));
}

size_t collector_slot_count(const struct collector *collector)
{
	uint64_t taken = collector->channel ? collector->channel->slots_taken : 0;
	return MIN(taken, channel_slot_limit(collector->event_count));
}

bool collector_read_slot(const struct collector *collector, size_t index, struct channel_slot *ret,
			 struct reading *ret_totals)
{
	if (index >= channel_slot_limit(collector->event_count))
		return false;
	struct channel_slot *slot =
		channel_slot_at(collector->channel, collector->event_count, index);
	if (!atomic_load_explicit(&slot->ready, memory_order_acquire))
		return false;
	memcpy(ret, slot, sizeof(*ret));
	ret->comm[sizeof(ret->comm) - 1] = 0;
	ret->name[sizeof(ret->name) - 1] = 0;
	if (ret_totals)
		memcpy(ret_totals, slot->totals, collector->event_count * sizeof(*ret_totals));
	return true;
}

bool collector_next_mark(struct collector *collector, struct region_mark *ret)
{
	struct region_channel *channel = collector->channel;
	if (!channel)
		return false;
	_Atomic uint64_t *cell = &channel->ring[collector->ring_tail % CHANNEL_RING_CELLS];
	uint64_t mark = atomic_load_explicit(cell, memory_order_acquire);
	if (!(mark & MARK_SLOT_MASK))
		return false;
	atomic_store_explicit(cell, mark_free_cell(collector->ring_tail + CHANNEL_RING_CELLS),
			      memory_order_relaxed);
	atomic_store_explicit(&channel->ring_tail, ++collector->ring_tail, memory_order_release);

	struct channel_slot slot;
	if (!collector_read_slot(collector, (mark & MARK_SLOT_MASK) / 2 - 1, &slot, NULL)) {
		channel->lost_calls++;
		return false;
	}
	/* The mark's bits reach back nearly five hours. */
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	ret->time_ns = growth(now_ns, (now_ns - (mark >> MARK_TIME_SHIFT)) & MARK_TIME_MASK);
	ret->pid = slot.pid;
	ret->tid = slot.tid;
	ret->is_end = mark & MARK_END;
	memcpy(ret->name, slot.name, sizeof(ret->name));
	return true;
}

struct warnings {
	struct arena *storage;
	string_vector *messages;
};

static PRINTF_LIKE(2) struct error *warn(struct warnings warnings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *message = arena_vprintf(warnings.storage, format, arguments);
	va_end(arguments);
	TRY_ALLOC(message && vector_push(warnings.messages, message));
	return NULL;
}

/* What is wrong with one region, over all threads. */
struct region_faults {
	uint64_t unended;
	uint64_t stray_ends;
	uint64_t uncounted_calls;
	int errnum;
	bool name_was_cut;
};

static const char *uncounted_reason(int errnum)
{
	if (errnum == EBADF)
		return "the program closed the counters' descriptors";
	if (errnum == EBUSY)
		return "a pinned event found no free counter";
	if (errnum == EMFILE)
		return "each thread needs a descriptor for each event, and the rest are left to "
		       "the "
		       "program; raise 'ulimit -n'";
	return strerror(errnum);
}

static struct error *warn_of_region(struct warnings warnings, const char *name,
				    const struct region_faults *faults)
{
	if (faults->unended)
		TRY(warn(warnings, "region '%s' is unbalanced: begun but never ended (calls: %s)",
			 name, text_of_count(faults->unended).text));
	if (faults->stray_ends)
		TRY(warn(warnings,
			 "region '%s' is unbalanced: ended on a thread that had not begun it "
			 "(calls: %s)",
			 name, text_of_count(faults->stray_ends).text));
	if (faults->uncounted_calls)
		TRY(warn(warnings, "region '%s' lacks the counts of some calls (%s): %s", name,
			 text_of_count(faults->uncounted_calls).text,
			 uncounted_reason(faults->errnum)));
	if (faults->name_was_cut)
		TRY(warn(warnings, "region '%s' stands for all longer names that start so", name));
	return NULL;
}

static struct error *warn_of_regions(const struct collector *collector, bool all_should_end,
				     struct warnings warnings)
{
	AUTO_INTERN_TABLE struct intern_table names = { 0 };
	AUTO_VECTOR VECTOR(struct region_faults) regions = { 0 };
	size_t slot_count = collector_slot_count(collector);
	for (size_t i = 0; i < slot_count; i++) {
		struct channel_slot slot;
		if (!collector_read_slot(collector, i, &slot, NULL))
			continue;
		slot.depth = all_should_end ? slot.depth : 0;
		if (!(slot.depth || slot.stray_ends || slot.uncounted_calls || slot.name_was_cut))
			continue;
		uint32_t id;
		TRY_ALLOC(intern(&names, span_of_string(slot.name), &id) &&
			  vector_resize(&regions, names.keys.count));
		struct region_faults *faults = &regions.items[id];
		faults->unended += slot.depth;
		faults->stray_ends += slot.stray_ends;
		faults->uncounted_calls += slot.uncounted_calls;
		faults->errnum = (int)slot.errnum ?: faults->errnum;
		faults->name_was_cut |= slot.name_was_cut != 0;
	}
	for (size_t id = 0; id < MIN(regions.count, NAMED_REGION_LIMIT); id++)
		TRY(warn_of_region(warnings, intern_text(&names, id), &regions.items[id]));
	if (regions.count > NAMED_REGION_LIMIT)
		TRY(warn(warnings, "further regions with such faults: %zu",
			 regions.count - NAMED_REGION_LIMIT));
	return NULL;
}

struct error *collector_warnings(const struct collector *collector, bool all_should_end,
				 struct arena *storage, string_vector *ret)
{
	struct region_channel *channel = collector->channel;
	if (!channel)
		return NULL;
	struct warnings warnings = { storage, ret };
	if (channel->greeting.refused_by_version)
		TRY(warn(
			warnings,
			"a program's regions are missing: its libpmrec (channel version %u) does "
			"not understand this pmrec (version %d)\nlink it with this pmrec's library",
			channel->greeting.refused_by_version, CHANNEL_VERSION));
	size_t limit = channel_slot_limit(collector->event_count);
	if (channel->slots_taken > limit)
		TRY(warn(warnings, "there is room for only %s pairs of a thread and a region",
			 text_of_count(limit).text));
	if (channel->lost_calls)
		TRY(warn(warnings,
			 "%s region calls were lost, so the regions are incomplete\n"
			 "mark fewer and longer stretches of code",
			 text_of_count(channel->lost_calls).text));
	if (channel->foreign_threads)
		TRY(warn(warnings,
			 "the regions of threads in another pid or time namespace are missing\n"
			 "run pmrec inside the container"));
	return warn_of_regions(collector, all_should_end, warnings);
}
