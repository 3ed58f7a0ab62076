#include "record/heap/source.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "format/trace/heap_events.h"
#include "record/heap/library.h"
#include "record/region/segment.h"

/* A process may be this many times as large as its heap, and this much more, without a warning. */
#define PLAUSIBLE_OVERHEAD 4
#define PLAUSIBLE_EXTRA (32 * MIB)

static struct error *add_setting(struct heap_source *source, const char *setting)
{
	TRY_ALLOC(setting && vector_push(&source->environment, setting));
	return NULL;
}

struct error *heap_source_init(struct heap_source *source, const struct heap_options *options)
{
	static const char *const links[HEAP_NAMESPACE_KINDS] = { HEAP_NAMESPACE_LINKS };
	source->options = *options;
	AUTO_BUFFER struct buffer library = { 0 };
	TRY(heap_library_install(&library));
	struct segment_name name;
	TRY(segment_create(sizeof(*source->channel), "--heap", &name, (void **)&source->channel));
	struct heap_channel *channel = source->channel;
	channel->cookie = name.cookie;
	channel->interval = options->interval;
	channel->recorder_pid = getpid();
	channel->wants_python_frames = options->wants_python_frames;
	for (size_t i = 0; i < HEAP_NAMESPACE_KINDS; i++) {
		if (readlink(links[i], channel->namespaces[i], HEAP_NAMESPACE_SIZE - 1) < 0)
			channel->namespaces[i][0] = '\0';
	}
	source->cookie = name.cookie;
	struct rusage usage = { 0 };
	getrusage(RUSAGE_SELF, &usage);
	source->inherited_bytes = usage.ru_maxrss * KIB;
	heap_source_pause(source, options->paused);

	/*
	 * The sampler goes first, and passes each call on to the libraries that the user preloads.
	 */
	const char *others = getenv("LD_PRELOAD") ?: "";
	TRY(buffer_check(&library));
	TRY(add_setting(source, arena_printf(&source->storage, "LD_PRELOAD=%s%s%s",
					     buffer_text(&library), *others ? ":" : "", others)));
	return add_setting(source,
			   arena_printf(&source->storage, HEAP_CHANNEL_VARIABLE "=%s", name.text));
}

void heap_source_deinit(struct heap_source *source)
{
	if (source->channel) {
		source->channel->state = HEAP_CHANNEL_CLOSED;
		shmdt(take_ptr(&source->channel));
	}
	heap_blocks_deinit(&source->blocks);
	vector_deinit(&source->environment);
	arena_deinit(&source->storage);
}

struct error *heap_source_define_events(struct heap_source *source, struct ingest *ingest)
{
	if (!source->channel)
		return NULL;
	source->blocks = (struct heap_blocks){ ingest, .interval = source->options.interval };
	for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++) {
		struct trace_event event = heap_event(measure, source->options.interval);
		uint32_t id;
		TRY(ingest_add_event(ingest, &event, &id));
		source->blocks.event = source->blocks.event ?: id;
	}
	return NULL;
}

void heap_source_pause(struct heap_source *source, bool paused)
{
	if (!source->channel)
		return;
	source->channel->state = paused ? HEAP_CHANNEL_PAUSED : HEAP_CHANNEL_OPEN;
	if (paused)
		source->was_paused = true;
}

void heap_source_stop(struct heap_source *source)
{
	source->has_stopped = true;
	if (source->channel)
		source->channel->state = HEAP_CHANNEL_PAUSED;
}

/* Gives false if the program has written over the lane. */
static bool read_header(const uint8_t *place, uint64_t available, uint64_t now_ns,
			struct heap_record_header *ret)
{
	*ret = (struct heap_record_header){ 0 };
	memcpy(ret, place, MIN(sizeof(*ret), available));
	if (!ret->size || ret->size > available || ret->size % sizeof(uint64_t))
		return false;
	return ret->kind == HEAP_RECORD_PADDING ||
	       (ret->size >= sizeof(*ret) && ret->time_ns <= now_ns);
}

static struct error *push_lane(struct heap_source *source, size_t index, uint64_t clock_offset_ns)
{
	struct heap_lane *lane = &source->channel->lanes[index];
	uint64_t head = lane->head, *tail = &source->tails[index];
	if (head == *tail)
		return NULL;
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	for (struct heap_record_header header; *tail != head; *tail += header.size) {
		size_t position = *tail % HEAP_LANE_SIZE;
		const uint8_t *place = &source->channel->data[index][position];
		if (head - *tail > HEAP_LANE_SIZE ||
		    !read_header(place, MIN(head - *tail, HEAP_LANE_SIZE - position), now_ns,
				 &header)) {
			lane->tail = *tail = head;
			return blind_spots_warn(&source->blocks.blind_spots, HEAP_GAP_NOTICE
						" some allocations and frees: "
						"the program wrote over the sampler's memory");
		}
		if (header.kind != HEAP_RECORD_PADDING)
			TRY(heap_blocks_push(&source->blocks, span_of(place, header.size),
					     header.time_ns + clock_offset_ns));
	}
	lane->tail = head;
	return NULL;
}

/* A thread can be killed while it writes. */
static void reclaim(struct heap_lane *lane)
{
	uint32_t tid = lane->writer_tid;
	if (tid && kill((pid_t)tid, 0) < 0 && errno == ESRCH)
		atomic_compare_exchange_strong(&lane->writer_tid, &tid, 0);
}

struct error *heap_source_push(struct heap_source *source, uint64_t clock_offset_ns)
{
	struct heap_channel *channel = source->channel;
	if (!channel)
		return NULL;
	for (size_t i = 0; i < HEAP_LANES; i++) {
		TRY(push_lane(source, i, clock_offset_ns));
		reclaim(&channel->lanes[i]);
	}
	channel->is_stalled = false;
	struct heap_blocks *blocks = &source->blocks;
	uint64_t lost = atomic_exchange(&channel->lost_allocations, 0);
	lost += source->options.inherit ? blocks->strays : 0;
	blocks->strays = 0;
	TRY(ingest_tally(blocks->ingest, TALLY_LOST_ALLOCATIONS, 0, lost));
	return ingest_tally(blocks->ingest, TALLY_LOST_FREES, 0,
			    atomic_exchange(&channel->lost_frees, 0));
}

/* The last resort, for an allocator that nothing else gives away. */
static struct error *compare_with_size(struct heap_source *source, uint64_t largest_process)
{
	struct heap_blocks *blocks = &source->blocks;
	uint64_t explained = source->inherited_bytes + blocks->most_loaded_bytes + PLAUSIBLE_EXTRA +
			     PLAUSIBLE_OVERHEAD * (blocks->most_live_bytes + blocks->interval);
	for (size_t i = 0; i < HEAP_LANES; i++)
		explained += MIN(source->tails[i], HEAP_LANE_SIZE);
	if (largest_process <= explained || blocks->blind_spots.warnings.keys.count)
		return NULL;
	return blind_spots_warn(&blocks->blind_spots,
				"the heap is only a part of the memory: a process took %s, but no "
				"heap grew beyond %s\n"
				"the rest came from mmap, from a built-in allocator or garbage "
				"collector, or from mapped files",
				text_of_size(largest_process).text,
				text_of_size(blocks->most_live_bytes).text);
}

struct error *heap_source_audit(struct heap_source *source, uint64_t time_ns,
				uint64_t largest_process)
{
	if (!source->channel)
		return NULL;
	struct heap_blocks *blocks = &source->blocks;
	TRY(heap_blocks_audit(blocks, time_ns));
	if (source->channel->has_foreigners)
		TRY(blind_spots_warn(&blocks->blind_spots,
				     HEAP_GAP_NOTICE " the processes in another PID namespace\n"
						     "run pmrec inside the container"));
	if (source->was_paused)
		TRY(blind_spots_warn(&blocks->blind_spots,
				     HEAP_GAP_NOTICE " the blocks that were allocated while "
						     "recording was paused"));
	/*
	 * Each thread can be between a realloc and its record, and so seem to have missed a free.
	 */
	if (blocks->reused_addresses > (source->has_stopped ? 0 : HEAP_LANES))
		TRY(blind_spots_warn(&blocks->blind_spots,
				     "some frees were not seen, so leaks may be false: an address "
				     "was allocated again while its block seemed to be live"));
	return compare_with_size(source, largest_process);
}
