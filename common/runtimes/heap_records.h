/*
 * What the heap sampler, which is preloaded into a program, tells the recorder. Each record begins
 * with a header, and its size is a multiple of eight. The sampler is a part of the pmrec that reads
 * its records, so this layout may change freely.
 */
#pragma once

#include <stdint.h>

/* Deeper stacks are cut. */
#define HEAP_STACK_LIMIT (128 * 1024UL)
#define HEAP_MAX_REGISTERS 14

enum heap_record_kind {
	/* Unused space. Only the size and the kind of its header exist. */
	HEAP_RECORD_PADDING,
	HEAP_RECORD_START,
	HEAP_RECORD_ALLOCATION,
	HEAP_RECORD_FREE,
	/* A record of python_records.h follows the header, for the allocation of the same time. */
	HEAP_RECORD_PYTHON,
};

struct heap_record_header {
	uint32_t size;
	uint32_t kind;
	uint32_t pid;
	uint32_t tid;
	/* On CLOCK_MONOTONIC. */
	uint64_t time_ns;
};

/* Ways in which a program gets memory past the sampler. */
enum heap_bypass {
	/* It defines malloc itself, which goes before a preloaded library's. */
	HEAP_BYPASS_OWN_MALLOC = 1,
	/* It calls functions that only its allocator has, such as mallocx. */
	HEAP_BYPASS_EXTENSIONS = 2,
	/* It is Python, which keeps small objects in arenas of its own. */
	HEAP_BYPASS_PYMALLOC = 4,
};

/* The sampler is in a program that has just been executed. */
struct heap_start_record {
	struct heap_record_header header;
	uint64_t bypasses;
	/* The size of the program and its libraries in memory. */
	uint64_t loaded_bytes;
};

/* The top of the thread's stack follows it. */
struct heap_allocation_record {
	struct heap_record_header header;
	uint64_t address;
	uint64_t size;
	/* The recorder was behind, so only one in this many such samples was sent. */
	uint64_t odds;
	/* The sampler's own code, whose frames are not the program's. */
	uint64_t sampler_start;
	uint64_t sampler_size;
	/* As in a struct stack_snapshot. */
	uint64_t register_mask;
	uint64_t registers[HEAP_MAX_REGISTERS];
};

struct heap_free_record {
	struct heap_record_header header;
	uint64_t address;
	/*
	 * The block was allocated by this time. A realloc is told of when it has succeeded, and by
	 * then another thread may have a newer block at the address.
	 */
	uint64_t allocated_by_ns;
};
