/*
 * Turns the elements that libopencsd makes of one segment into steps. An element is a range of
 * instructions or an exception, and only the next one tells where control went from it. So one step
 * is always held back, and the last is completed from the first bytes of the next segment.
 */
#pragma once

#include "format/aux/coresight_info.h"
#include "format/aux/decoder.h"
#include "format/aux/opencsd.h"
#include "format/kernel/time_conversion.h"

#define CODE_LINE_SIZE 256
#define CODE_LINE_COUNT 4096

/* libopencsd forgets all code at each system call, so it is cached here. */
struct code_line {
	uint64_t space_id;
	/* The bytes that are known, which lie within one aligned line. */
	uint64_t start;
	size_t size;
	uint8_t bytes[CODE_LINE_SIZE];
};

/* Zero it for each segment, and set the first group of members. */
struct etm_flow {
	const struct trace_unit *unit;
	const struct time_conversion *clock;
	const struct aux_segment *segment;
	struct path *path;
	/* CODE_LINE_COUNT of them, which outlast the segment. */
	struct code_line *code;

	/* That of the last element's packet in the segment. */
	size_t position;
	/* As in struct etm_check. Other packets may lie between it and its sync packet. */
	size_t next_start;
	struct step held;
	bool is_running;
	/* A gap has been added, and nothing since. */
	bool is_lost;
	bool has_context;
	bool has_timestamp;
	/* The next segment has all that it needs to begin, with the next instruction. */
	bool is_handing_over;
	bool has_ended;
	/* By the context register, or TRACE_NONE. */
	uint32_t tid;
	ocsd_ex_level level;
	/* The code that libopencsd has read in a row, since the last element. */
	uint64_t walk_start;
	size_t walked;
};

void etm_flow_begin(struct etm_flow *flow);
void etm_flow_end(struct etm_flow *flow);

/* Gives false if what follows cannot be trusted, or is not needed. */
bool etm_flow_take(struct etm_flow *flow, size_t position, const ocsd_generic_trace_elem *element);
/* The packets cannot be read until the next sync point. */
void etm_flow_reject(struct etm_flow *flow);

/* Copies up to `size` bytes of the present thread's code, and gives how many there were. */
size_t etm_flow_read_code(struct etm_flow *flow, uint64_t runtime_addr, uint8_t *ret, size_t size);
