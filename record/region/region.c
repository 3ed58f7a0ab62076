/*
 * The pmrec_region_* functions. Each thread has a table of the regions it has named, and no
 * stack: a region remembers how deep it is and where its outermost call began. A call takes no
 * lock, except to place the descriptors when its thread opens counters.
 */
#include <errno.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "record/region/attachment.h"
#include "record/region/generation.h"
#include "record/region/pmrec.h"
#include "record/region/self_counters.h"

struct region {
	const char *name;
	size_t name_length;
	/* NULL until this process first uses the region, and if the slots have run out. */
	struct channel_slot *slot;
	size_t slot_index;
	uint64_t depth;
	/* Calls that were open at a fork. They are the parent's, but the child may end them. */
	uint64_t inherited_depth;
	/* The open call's begin reached the ring. */
	bool marked;
	uint64_t start_ns;
	/* The thread's `opening` when `start` was read, or 0 if it could not be. */
	uint64_t start_opening;
	struct reading start[];
};

struct region_thread {
	uint64_t generation;
	/* From a name's hash, or the next free key, to its region. */
	struct map regions;
	struct region *last_used;
	struct arena storage;
	struct self_counters counters;
	/* How often the counters have been opened. Readings of two openings are unrelated. */
	uint64_t opening;
	/* Why the counters last failed. */
	int errnum;
	/* See `foreign_threads` in the channel. */
	bool foreign;
	/* A call is under way, which the program's own allocator could otherwise re-enter. */
	bool busy;
	struct reading now[];
};

enum library_state {
	STATE_UNKNOWN,
	STATE_ALONE,
	STATE_ATTACHED,
};

/*
 * The region functions take no handle, so the library has global state: these, the fork counter in
 * generation.c and the lock in descriptors.c. attach() sets all three of these before any call uses
 * them, and only detach() changes `state` again.
 */
static _Atomic int state;
static struct attachment attachment;
static pthread_key_t thread_key;

static size_t readings_size(void)
{
	return attachment.list.events.count * sizeof(struct reading);
}

static void open_counters(struct region_thread *thread)
{
	self_counters_deinit(&thread->counters);
	thread->opening++;
	AUTO_DESTROY(error)
	struct error *err =
		self_counters_init(&thread->counters, &attachment.list, COUNTERS_OF_REGIONS);
	if (err) {
		thread->errnum = err->errnum;
	} else if (!self_counters_switch(&thread->counters, true)) {
		thread->errnum = errno;
		self_counters_deinit(&thread->counters);
	}
}

static bool read_counters(struct region_thread *thread, struct reading *ret)
{
	if (!thread->counters.items)
		return false;
	if (self_counters_read(&thread->counters, ret))
		return true;
	thread->errnum = errno;
	if (errno == EBUSY)
		return false;
	/* The program has closed them. */
	open_counters(thread);
	return thread->counters.items && self_counters_read(&thread->counters, ret);
}

/* For a new thread, and for the one thread of a forked child. */
static void thread_start(struct region_thread *thread)
{
	thread->generation = process_generation();
	const struct map_entry *entry;
	for (size_t position = 0; (entry = map_next(&thread->regions, &position));) {
		struct region *region = (struct region *)entry->value;
		region->inherited_depth += region->depth;
		region->depth = 0;
		region->slot = NULL;
	}
	if (attachment.mode == CHANNEL_COUNTS) {
		open_counters(thread);
		return;
	}
	uint64_t own = channel_namespaces(), pmrecs = attachment.channel->namespaces;
	thread->foreign = own && pmrecs && own != pmrecs;
	attachment.channel->foreign_threads += thread->foreign;
}

static void thread_destroy(void *pointer)
{
	struct region_thread *thread = pointer;
	self_counters_deinit(&thread->counters);
	map_deinit(&thread->regions);
	arena_deinit(&thread->storage);
	free(thread);
}

static struct region_thread *thread_create(void)
{
	static const struct region_thread under_construction = { .busy = true };
	if (pthread_setspecific(thread_key, &under_construction) != 0)
		return NULL;
	struct region_thread *thread = calloc(1, sizeof(*thread) + readings_size());
	pthread_setspecific(thread_key, thread);
	return thread;
}

static uint64_t hash_name(struct span name)
{
	uint64_t hash = name.size;
	for (size_t i = 0; i < name.size; i += sizeof(hash)) {
		uint64_t word = 0;
		memcpy(&word, name.data + i, MIN(sizeof(word), name.size - i));
		hash = hash_word(hash ^ word);
	}
	return hash;
}

static bool has_name(const struct region *region, struct span name)
{
	return span_equal(span_of(region->name, region->name_length), name);
}

static struct region *look_up(struct region_thread *thread, struct span name)
{
	uint64_t key = hash_name(name);
	struct region *region;
	for (; (region = (struct region *)map_get(&thread->regions, key)); key++) {
		if (has_name(region, name))
			return region;
	}
	/* A program that makes up names without end must not run out of memory here. */
	if (attachment.channel->slots_taken > channel_slot_limit(attachment.list.events.count))
		return NULL;
	region = arena_alloc(&thread->storage, sizeof(*region) + readings_size());
	if (!region || !(region->name = arena_copy(&thread->storage, name)))
		return NULL;
	region->name_length = name.size;
	return map_put(&thread->regions, key, (uintptr_t)region) ? region : NULL;
}

/* A region with a slot, or NULL. */
static struct region *find_region(struct region_thread *thread, const char *text)
{
	struct span name = span_of(text, strnlen(text, CHANNEL_NAME_SIZE - 1));
	if (!thread->last_used || !has_name(thread->last_used, name))
		thread->last_used = look_up(thread, name);
	struct region *region = thread->last_used;
	if (region && !region->slot)
		region->slot = attachment_take_slot(&attachment, text, &region->slot_index);
	return region && region->slot ? region : NULL;
}

static bool put_mark(const struct region *region, bool is_end)
{
	uint64_t mark = mark_of(clock_now_ns(CLOCK_MONOTONIC), region->slot_index, is_end);
	bool placed = channel_put_mark(attachment.channel, mark);
	if (!placed)
		attachment.channel->lost_calls++;
	return placed;
}

static void begin_call(struct region_thread *thread, struct region *region)
{
	region->slot->depth = ++region->depth;
	if (region->depth > 1)
		return;
	if (attachment.mode == CHANNEL_MARKS) {
		region->marked = !thread->foreign && put_mark(region, false);
		return;
	}
	region->start_ns = clock_now_ns(CLOCK_MONOTONIC);
	region->start_opening = read_counters(thread, region->start) ? thread->opening : 0;
}

static void measure_call(struct region_thread *thread, const struct region *region)
{
	struct channel_slot *slot = region->slot;
	bool counted =
		read_counters(thread, thread->now) && region->start_opening == thread->opening;
	slot->time_ns += clock_now_ns(CLOCK_MONOTONIC) - region->start_ns;
	if (!counted) {
		slot->uncounted_calls++;
		slot->errnum = thread->errnum;
		return;
	}
	slot->counted_calls++;
	for (size_t i = 0; i < thread->counters.count; i++)
		reading_add(&slot->totals[i], reading_since(thread->now[i], region->start[i]));
}

static void end_call(struct region_thread *thread, struct region *region)
{
	if (region->depth == 0) {
		if (region->inherited_depth)
			region->inherited_depth--;
		else
			region->slot->stray_ends++;
		return;
	}
	if (region->depth == 1 && attachment.mode == CHANNEL_COUNTS)
		measure_call(thread, region);
	else if (region->depth == 1 && region->marked)
		put_mark(region, true);
	region->slot->depth = --region->depth;
	region->slot->calls++;
}

/* Runs before main(), which may clear the environment or give up its privileges. */
__attribute__((constructor(101))) static void attach(void)
{
	int unknown = STATE_UNKNOWN, saved_errno = errno;
	if (atomic_compare_exchange_strong(&state, &unknown, STATE_ALONE) &&
	    attachment_init(&attachment) && pthread_key_create(&thread_key, thread_destroy) == 0)
		state = STATE_ATTACHED;
	errno = saved_errno;
}

/* A plug-in that holds the static library may be unloaded before its threads end. */
__attribute__((destructor(101))) static void detach(void)
{
	if (atomic_exchange(&state, STATE_ALONE) == STATE_ATTACHED)
		pthread_key_delete(thread_key);
}

static bool try_call(const char *name, bool is_end)
{
	struct region_thread *thread = pthread_getspecific(thread_key) ?: thread_create();
	if (!thread || thread->busy)
		return false;
	thread->busy = true;
	if (thread->generation != process_generation())
		thread_start(thread);
	struct region *region = find_region(thread, name ?: "(null)");
	if (region && is_end)
		end_call(thread, region);
	else if (region)
		begin_call(thread, region);
	thread->busy = false;
	return region != NULL;
}

/* Kept out of line, so that a program without pmrec pays for one comparison and no more. */
__attribute__((noinline)) static void call(const char *name, bool is_end)
{
	if (state == STATE_UNKNOWN)
		attach();
	if (state != STATE_ATTACHED)
		return;
	int saved_errno = errno;
	if (!try_call(name, is_end) && !is_end)
		attachment.channel->lost_calls++;
	errno = saved_errno;
}

void pmrec_region_begin(const char *name)
{
	if (atomic_load_explicit(&state, memory_order_relaxed) != STATE_ALONE)
		call(name, false);
}

void pmrec_region_end(const char *name)
{
	if (atomic_load_explicit(&state, memory_order_relaxed) != STATE_ALONE)
		call(name, true);
}
