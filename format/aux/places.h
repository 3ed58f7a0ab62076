/*
 * What the addresses of a path stand for: their functions, and their frames and stacks, which are
 * added to the loaded trace. A path passes the same few addresses millions of times, so each
 * answer is cached. One thread at a time may use it.
 */
#pragma once

#include "format/aux/code.h"
#include "format/aux/machine.h"

struct function_range {
	/* A runtime address. The size is 0 if no function is known there. */
	uint64_t start;
	uint32_t size;
	uint32_t module;
	/* The same for a function and the parts that the compiler moved out of it. 0 if unknown. */
	uint32_t family;
	/* It is such a part, so a jump to its start is no call. */
	bool is_cold;
	/* It passes an exception on, so its caller's frame will not run again. */
	bool resumes_unwinding;
};

static inline bool function_range_holds(const struct function_range *range, uint64_t runtime_addr)
{
	return runtime_addr - range->start < range->size;
}

struct place {
	uint64_t runtime_addr;
	uint64_t space_id;
	struct function_range function;
	/* Without and with FRAME_RETURN; 0 until it is asked for. */
	uint32_t frames[2];
	/* NULL where nothing is mapped. */
	const struct trace_mapping *mapping;
};

struct places {
	struct trace *trace;
	const struct machine *machine;
	const struct code_source *code;
	struct place *cache;
	struct intern_table frames;
	u32_vector frame_ids;
	/* From map_pair(caller, frame) to a stack. */
	struct map stacks;
	struct intern_table names;
	struct intern_table families;
	/* Sticky. After a failure, answers are those of an unknown address. */
	struct error *err;
};

MUST_CHECK struct error *places_init(struct places *places, struct trace *trace,
				     const struct machine *machine, const struct code_source *code);
void places_deinit(struct places *places);

/* It lasts until the next call. */
struct place *places_find(struct places *places, const struct space_view *view,
			  uint64_t runtime_addr);
uint32_t places_frame(struct places *places, const struct space_view *view, uint64_t runtime_addr,
		      bool is_return);
uint32_t places_stack(struct places *places, uint32_t caller, uint32_t frame);

/* Keeps "out of memory" unless `succeeded`, which it returns. */
bool places_check(struct places *places, bool succeeded);
