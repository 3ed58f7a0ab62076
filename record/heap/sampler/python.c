#include "record/heap/sampler/python.h"

#include "common/runtimes/python_walk.h"
#include "record/heap/sampler/symbols.h"

/* The first stacks of a program describe many functions at once. */
#define ROOM_FOR_FRAMES (96 * KIB)

struct walker {
	/* First, so that a pointer to it is one to the walker. */
	struct python_walk walk;
	const struct sender *sender;
	size_t reserved;
};

static struct python_process interpreter;
/* One for each lane, so whoever has borrowed that may use it. NULL if no frames are read. */
static struct walker *walkers;

bool python_start(bool wants_frames)
{
	const void *runtime = symbols_find_first(PYTHON_RUNTIME_SYMBOL).address;
	if (!runtime)
		return false;
	const uint32_t *version = symbols_find_first(PYTHON_VERSION_SYMBOL).address;
	struct python_signs signs = {
		.version = version ? *version : 0,
		.is_since_3_9 = symbols_find_first(PYTHON_SINCE_3_9_SYMBOL).address,
		.is_since_3_10 = symbols_find_first(PYTHON_SINCE_3_10_SYMBOL).address,
	};
	system_read_memory(SYSTEM_CALL(gettid, 0), (uintptr_t)runtime, sizeof(signs.runtime),
			   signs.runtime);
	interpreter.runtime_addr = (uintptr_t)runtime;
	if (wants_frames && python_layout_identify(&signs, &interpreter.layout))
		walkers = system_map(HEAP_LANES * sizeof(*walkers));
	return true;
}

size_t python_room(void)
{
	return walkers ? ROOM_FOR_FRAMES : 0;
}

/* The interpreter may allocate while a frame is half made, so no pointer is trusted. */
WALK_INLINE bool python_walk_read(struct python_walk *walk, uint64_t addr, uint32_t size, void *ret)
{
	return system_read_memory(walk->stack.header.tid, addr, size, ret) == size;
}

WALK_INLINE bool python_walk_emit(struct python_walk *walk, const void *record, uint32_t size)
{
	const struct walker *walker = (const struct walker *)walk;
	size_t whole = align_up(sizeof(struct heap_record_header) + size, sizeof(uint64_t));
	struct heap_record_header *place = sender_place(walker->sender, whole + walker->reserved);
	if (!place)
		return false;
	memcpy(place + 1, record, size);
	sender_publish(walker->sender, HEAP_RECORD_PYTHON, whole);
	return true;
}

void python_send_frames(const struct sender *sender, size_t reserved)
{
	if (!walkers)
		return;
	struct walker *walker = &walkers[sender->lane];
	struct python_walk *walk = &walker->walk;
	walker->sender = sender;
	walker->reserved = reserved;
	walk->process = interpreter;
	walk->pthread_addr = thread_pointer();
	/* The walkers' address tells apart the programs that one process executes. */
	walk->process_key = python_walk_mix((uintptr_t)walker, sender->header.pid);
	walk->stack.header = (struct python_record_header){ .time_ns = sender->header.time_ns,
							    .tid = sender->header.tid };
	python_walk_begin(walk);
	for (size_t steps = 0; steps < PYTHON_MAX_STEPS && python_walk_step(walk); steps++)
		continue;
	python_walk_finish(walk);
}
