#include "record/heap/sampler/sampler.h"

#include "common/base/map.h"
#include "record/heap/sampler/next.h"
#include "record/heap/sampler/python.h"
#include "record/heap/sampler/stack.h"
#include "record/heap/sampler/symbols.h"

/* Logarithms are fixed-point numbers, since floating point would touch the program's flags. */
#define FRACTION_BITS 24
#define LN_2 ((uint64_t)(0.6931471805599453 * BIT(FRACTION_BITS) + 0.5))

/* With this many lanes full, every second sample is left out, and twice as many with each step. */
#define THINNING_START (HEAP_LANES / 2)
#define THINNING_STEP 3

THREAD_LOCAL struct countdown countdown;
/* 0 until the thread has drawn its first count. */
static THREAD_LOCAL uint64_t random_state;

static atomic_bool has_started;
/* NULL if the process is not being recorded. */
static struct heap_channel *channel;

static uint64_t random_word(void)
{
	return hash_word(random_state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Of `word` / 2^64. Squaring a number doubles its logarithm, which brings out the next bit. */
static uint64_t negative_log2(uint64_t word)
{
	unsigned int zeros = __builtin_clzll(word | 1);
	/* From 1 to 2, with 31 bits behind the point. */
	uint64_t mantissa = (word | 1) << zeros >> 32, fraction = 0;
	for (int i = 0; i < FRACTION_BITS; i++) {
		mantissa = mantissa * mantissa >> 31;
		uint64_t bit = mantissa >> 32;
		fraction = fraction << 1 | bit;
		mantissa >>= bit;
	}
	return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

static uint64_t draw_count(void)
{
	if (channel->interval == 1)
		return 0;
	uint64_t exponential = negative_log2(random_word()) * LN_2 >> FRACTION_BITS;
	return exponential * channel->interval >> FRACTION_BITS;
}

static uint64_t find_bypasses(bool is_python)
{
	static const char *const extensions[] = { "mallocx",	       "rallocx",   "dallocx",
						  "sdallocx",	       "tc_malloc", "tc_free",
						  "mi_malloc",	       "mi_free",   "mi_zalloc",
						  "mi_malloc_aligned", NULL };
	const char *user = symbols_find_first("malloc").address;
	const char *python_allocator = system_variable("PYTHONMALLOC") ?: "";
	uint64_t bypasses = 0;
	if (user < __ehdr_start || user >= __etext)
		bypasses |= HEAP_BYPASS_OWN_MALLOC;
	if (next_allocator_file() && symbols_are_imported(extensions, next_allocator_file()))
		bypasses |= HEAP_BYPASS_EXTENSIONS;
	if (is_python && !texts_equal(python_allocator, "malloc") &&
	    !texts_equal(python_allocator, "malloc_debug"))
		bypasses |= HEAP_BYPASS_PYMALLOC;
	return bypasses;
}

/* The first call comes before the program has a second thread, since making one allocates. */
static void start(void)
{
	if (!environ || atomic_exchange(&has_started, true))
		return;
	struct heap_channel *attached = sender_attach();
	if (!attached)
		return;
	system_use_vdso_clock(symbols_find_first("__vdso_clock_gettime").address
				      ?: symbols_find_first("__kernel_clock_gettime").address);
	stack_note_main_thread();
	struct heap_start_record record = {
		.bypasses = find_bypasses(python_start(attached->wants_python_frames)),
		.loaded_bytes = symbols_loaded_bytes(),
	};
	struct sender sender;
	if (!sender_begin(&sender, attached, sizeof(record), NULL))
		return;
	memcpy(sender_place(&sender, sizeof(record)), &record, sizeof(record));
	sender_publish(&sender, HEAP_RECORD_START, sizeof(record));
	sender_end(&sender);
	channel = attached;
}

static void start_child(void)
{
	sender_note_fork();
	/* Otherwise all the children of a process would pick the same bytes. */
	countdown.bytes_left = random_state = 0;
}

/* A program that never allocates must be heard of too. */
static __attribute__((constructor)) void start_at_load(void)
{
	next_find_all();
	start();
	/* This is what glibc's pthread_atfork() calls. musl has that itself, without a handle. */
	typedef void handler(void);
	int (*at_fork)(handler *, handler *, handler *, void *handle) =
		symbols_find_next("__register_atfork").address
			?: symbols_find_next("pthread_atfork").address;
	if (channel && at_fork)
		at_fork(NULL, NULL, start_child, NULL);
}

/* One sample in so many is sent. A large block is thinned less, as a longer interval would do. */
static uint64_t odds_for(const struct sender *sender, size_t size)
{
	if (channel->interval == 1 || sender->full_lanes < THINNING_START)
		return 1;
	uint64_t odds = BIT(1 + (sender->full_lanes - THINNING_START) / THINNING_STEP);
	return MAX(odds * channel->interval / MAX(size, channel->interval), 1);
}

static OUT_OF_LINE void send_allocation(const void *block, size_t size)
{
	struct heap_allocation_record record = {
		.address = (uintptr_t)block,
		.size = size,
		.sampler_start = (uintptr_t)__ehdr_start,
		.sampler_size = (uintptr_t)__etext - (uintptr_t)__ehdr_start,
		.register_mask = SAVED_REGISTER_MASK,
	};
	save_registers(record.registers);
	uint64_t stack_pointer = record.registers[SAVED_STACK_POINTER];
	struct stack_extent stack = stack_measure(stack_pointer);
	size_t room = align_up(sizeof(record) + stack.size, sizeof(uint64_t));
	struct sender sender;
	if (!sender_begin(&sender, channel, room + python_room(), &channel->lost_allocations))
		return;
	record.odds = odds_for(&sender, size);
	bool is_kept = random_word() % record.odds == 0;
	if (is_kept && !mark_set(block)) {
		channel->lost_allocations++;
	} else if (is_kept) {
		python_send_frames(&sender, room);
		struct heap_allocation_record *place = sender_place(&sender, room);
		*place = record;
		if (stack.is_readable)
			memcpy(place + 1, (const void *)stack_pointer, stack.size);
		else
			stack.size = system_read_memory(sender.header.tid, stack_pointer,
							stack.size, place + 1);
		sender_publish(&sender, HEAP_RECORD_ALLOCATION, sizeof(record) + stack.size);
	}
	sender_end(&sender);
}

void *sampler_count_last(void *block, size_t size)
{
	countdown.expiries++;
	if (!has_started)
		start();
	if (!channel || channel->state == HEAP_CHANNEL_CLOSED) {
		countdown.bytes_left = has_started ? UINT64_MAX : 0;
		return block;
	}
	if (!random_state) {
		random_state = hash_word(system_time_ns()) + hash_word(SYSTEM_CALL(gettid, 0));
		countdown.bytes_left = draw_count();
		if (sampler_count(size))
			return block;
	}
	countdown.bytes_left = draw_count();
	if (block && channel->state == HEAP_CHANNEL_OPEN)
		send_allocation(block, size);
	return block;
}

void sampler_send_free(const void *block, uint64_t allocated_by_ns)
{
	struct sender sender;
	if (!sender_begin(&sender, channel, sizeof(struct heap_free_record), &channel->lost_frees))
		return;
	struct heap_free_record *record = sender_place(&sender, sizeof(*record));
	record->address = (uintptr_t)block;
	record->allocated_by_ns = allocated_by_ns ?: sender.header.time_ns;
	sender_publish(&sender, HEAP_RECORD_FREE, sizeof(*record));
	sender_end(&sender);
}
