/*
 * The reader of an interpreter's memory, and all that its records pass through. The first byte
 * chooses a version of Python, and the whole input is the process's memory.
 */
#include "common/runtimes/python_reader.h"
#include "format/ingest/interleave.h"
#include "format/ingest/python_stacks.h"
#include "tests/fuzz/target.h"

#define BASE 0x10000
#define TID 7
#define TIME_NS 1000
#define PTHREAD_ADDR 0x7000
#define VERSIONS (PYTHON_NEWEST_MINOR - PYTHON_OLDEST_MINOR + 1)

struct process {
	struct span memory;
	struct managed_functions functions;
	struct python_stacks stacks;
};

static const struct python_layout *layout_of(uint8_t choice)
{
	return python_layout_find(PYTHON_OLDEST_MINOR + choice % VERSIONS, choice / VERSIONS % 2);
}

static bool read_memory(void *context, uint64_t addr, size_t size, void *ret)
{
	const struct process *process = context;
	if (addr - BASE > process->memory.size || size > process->memory.size - (addr - BASE))
		return false;
	memcpy(ret, process->memory.data + (addr - BASE), size);
	return true;
}

static bool take_record(void *context, struct span record)
{
	struct process *process = context;
	struct span copy = copy_exactly(record);
	REQUIRE_OK(python_stacks_add(&process->stacks, copy));
	free((void *)copy.data);
	return true;
}

/* Whatever the frames are, all of them are added or none, and the native ones keep their order. */
static void interleave(struct managed_stack managed, enum stack_end end)
{
	enum {
		NATIVE_COUNT = 4
	};
	AUTO(callers_deinit) struct callers callers = { .end = end };
	for (uint32_t i = 0; i < NATIVE_COUNT; i++) {
		struct address native = { .runtime_addr = i, .stack_pointer = BASE + i * KIB };
		REQUIRE(vector_push(&callers.addresses, native));
	}
	struct mapping_finder finder = { .space = &(struct address_space){ 0 } };
	REQUIRE_OK(interleave_managed_frames(&managed, &finder, &callers));
	size_t added = callers.addresses.count - NATIVE_COUNT, natives = 0;
	REQUIRE(!added || added == managed.frames.size / sizeof(struct managed_frame));
	REQUIRE(callers.addresses.items[0].mode != ADDRESS_MANAGED);
	vector_for_each(address, &callers.addresses)
		REQUIRE(address->mode == ADDRESS_MANAGED || address->runtime_addr == natives++);
	REQUIRE(natives == NATIVE_COUNT);
}

static size_t count_frames(struct span memory)
{
	const struct python_layout *layout = memory.size ? layout_of(memory.data[0]) : NULL;
	if (!layout)
		return 0;
	struct process process = { memory, .stacks.functions = &process.functions };
	struct python_request request = {
		.process = &(struct python_process){ BASE, *layout },
		.pthread_addr = PTHREAD_ADDR,
		.header = { .time_ns = TIME_NS, .slack_ns = 1, .tid = TID },
		.read = read_memory,
		.emit = take_record,
		.context = &process,
	};
	AUTO_DESTROY(python_reader) struct python_reader *reader = NULL;
	REQUIRE_OK(python_reader_create(&reader));
	python_reader_walk(reader, &request);
	struct managed_stack managed = python_stacks_take(&process.stacks, TID, TIME_NS + 1);
	interleave(managed, STACK_COMPLETE);
	interleave(managed, STACK_CUT_SNAPSHOT);
	/* No walk writes such a record, but it must do no harm either. */
	take_record(&process, memory);
	python_stacks_deinit(&process.stacks);
	managed_functions_deinit(&process.functions);
	return managed.frames.size / sizeof(struct managed_frame);
}

static void run_python(struct span input)
{
	REQUIRE(count_frames(input) <= PYTHON_MAX_FRAMES);
}

/* Where a seed keeps its objects. */
enum {
	INTERPRETER = BASE + 0x400,
	THREAD = BASE + 0x480,
	CFRAME = BASE + 0x580,
	INNER_FRAME = BASE + 0x600,
	OUTER_FRAME = BASE + 0x680,
	ENTRY_FRAME = BASE + 0x700,
	CODE = BASE + 0x780,
	CODE_TYPE = BASE + 0x880,
	COPIES = BASE + 0x8c0,
	NAME = BASE + 0x900,
	LINE_TABLE = BASE + 0x980,
	END = BASE + 0xa00,
};

static void store(struct buffer *memory, uint64_t addr, uint64_t value)
{
	memcpy(memory->data + (addr - BASE), &value, sizeof(uint32_t));
}

static void store_frame(struct buffer *memory, const struct python_layout *layout, uint64_t addr,
			uint64_t previous)
{
	store(memory, addr + layout->frame_previous, previous);
	store(memory, addr + layout->frame_code, CODE);
	store(memory, addr + layout->frame_instruction,
	      layout->minor <= 10 ? 2 : CODE + layout->code_size + 2);
}

static void store_code(struct buffer *memory, const struct python_layout *layout)
{
	store(memory, CODE + layout->object_type, CODE_TYPE);
	store(memory, CODE_TYPE + layout->type_basic_size, layout->code_size);
	store(memory, CODE + layout->code_name, NAME);
	store(memory, CODE + layout->code_file, NAME);
	store(memory, CODE + layout->code_line_table, LINE_TABLE);
	store(memory, CODE + layout->code_copies, COPIES);
	store(memory, COPIES + layout->copies_entries, CODE + layout->code_size);
	/* Two characters of two bytes each, in a compact string. */
	store(memory, NAME + layout->object_size, 2);
	store(memory, NAME + layout->string_state, (2 | 8) << layout->string_kind_bit);
	store(memory, NAME + layout->string_other_data, 0x03bb0066);
	store(memory, LINE_TABLE + layout->object_size, 4);
	store(memory, LINE_TABLE + layout->bytes_data, 0x02e902e8);
}

static void make_python_seeds(seed_vector *seeds)
{
	for (unsigned int choice = 0; choice < 2 * VERSIONS; choice++) {
		const struct python_layout *layout = layout_of(choice);
		if (!layout)
			continue;
		struct buffer *memory = seed_add(seeds);
		buffer_put_zeros(memory, END - BASE);
		REQUIRE_OK(buffer_check(memory));
		memory->data[0] = choice;
		/* Only the two fields that matter of the large interpreter state lie in the seed.
		 */
		store(memory, BASE + layout->runtime_interpreters,
		      INTERPRETER - layout->interpreter_next);
		store(memory, INTERPRETER - layout->interpreter_next + layout->interpreter_threads,
		      THREAD);
		store(memory, THREAD + layout->thread_id, PTHREAD_ADDR);
		store(memory, THREAD + layout->thread_frame,
		      layout->cframe_previous ? CFRAME : INNER_FRAME);
		store(memory, CFRAME + layout->cframe_frame, INNER_FRAME);
		store_frame(memory, layout, INNER_FRAME, OUTER_FRAME);
		store_frame(memory, layout, OUTER_FRAME, layout->minor >= 12 ? ENTRY_FRAME : 0);
		store(memory, ENTRY_FRAME + layout->frame_owner, layout->owner_last_real + 1);
		store_code(memory, layout);
		REQUIRE(count_frames(buffer_span(memory)) == 2);
	}
}

const struct fuzz_target python_target = { "python", run_python, make_python_seeds };
