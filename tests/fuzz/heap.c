/* A lane of the heap's channel, as a program may have left it, all the way to a trace. */
#include "common/base/clock.h"
#include "record/heap/source.h"
#include "tests/fuzz/trace.h"

#define PID 7

static void push_change(struct ingest *ingest, enum change_kind kind, uint64_t time_ns)
{
	struct task_change change = { kind, PID, PID, TRACE_NONE, time_ns, .name = "app" };
	REQUIRE_OK(ingest_push_change(ingest, &change));
}

static void run_heap(struct span input)
{
	static struct heap_channel channel;
	size_t size = MIN(input.size, HEAP_LANE_SIZE);
	if (size)
		memcpy(channel.data[0], input.data, size);
	channel.lanes[0].head = size;
	struct heap_source source = { .options.interval = size % 3 ? 4096 : 1,
				      .channel = &channel };

	AUTO_BUFFER struct buffer trace = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&trace, &writer));
	struct ingest_options options = { .arch = ARCH_X86_64,
					  .jobs = 1,
					  .on_change = heap_blocks_follow,
					  .on_change_context = &source.blocks,
					  .carries_blocks_over = true };
	AUTO_DESTROY(ingest) struct ingest *ingest = NULL;
	REQUIRE_OK(ingest_create(&options, writer, &ingest));
	REQUIRE_OK(heap_source_define_events(&source, ingest));
	push_change(ingest, CHANGE_EXEC, 1);
	REQUIRE_OK(heap_source_push(&source, 0));
	push_change(ingest, CHANGE_EXIT, clock_now_ns(CLOCK_MONOTONIC));
	REQUIRE_OK(ingest_finish(ingest, 0));
	REQUIRE(channel.lanes[0].tail == size || !size);
	REQUIRE(source.blocks.processes.count == 0);
	source.channel = NULL;
	heap_source_deinit(&source);
	REQUIRE_OK(trace_writer_finish(writer));
	check_trace(buffer_span(&trace), false);
}

static struct heap_record_header header_of(enum heap_record_kind kind, size_t size,
					   uint64_t time_ns)
{
	return (struct heap_record_header){ size, kind, PID, PID, time_ns };
}

/* Three blocks, of which the first is freed and the second allocated twice. */
static void make_heap_seeds(seed_vector *seeds)
{
	const size_t stack_size = 32;
	struct buffer *seed = seed_add(seeds);
	struct heap_start_record start = { header_of(HEAP_RECORD_START, sizeof(start), 2),
					   .bypasses = HEAP_BYPASS_PYMALLOC };
	buffer_put(seed, &start, sizeof(start));
	for (uint64_t i = 0; i < 3; i++) {
		struct heap_allocation_record block = {
			header_of(HEAP_RECORD_ALLOCATION, sizeof(block) + stack_size, 3 + i),
			.address = i ? 32 : 16,
			.size = 100,
			.odds = 1,
			.register_mask = 0x1c0,
			.registers = { 0x7000, 0x7000, 0x401000 },
		};
		buffer_put(seed, &block, sizeof(block));
		buffer_put_zeros(seed, stack_size);
	}
	struct heap_free_record freed = { header_of(HEAP_RECORD_FREE, sizeof(freed), 9), 16, 9 };
	buffer_put(seed, &freed, sizeof(freed));
}

const struct fuzz_target heap_target = { "heap", run_heap, make_heap_seeds };
