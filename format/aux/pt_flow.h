/*
 * Follows the code from one sync point of Intel PT to the next. libipt's query decoder reads the
 * packets, keeps the time and works around errata; the walk through the code is done here. Its own
 * block decoder would give up until the next sync point wherever code is missing, while this goes
 * on at the next packet that holds an address.
 */
#pragma once

#include "format/aux/pt_setup.h"
#include "format/aux/x86_blocks.h"

/* The CPU's state, as the packets of a sync point give it. */
struct pt_sync_point {
	/* False where the data ends first, or is damaged. */
	bool is_whole;
	bool is_32_bit;
	bool is_in_guest;
	/* 0 if tracing was off. */
	uint64_t ip;
	/* 0 without timestamps. */
	uint64_t tsc;
};

struct pt_interval {
	/* From one sync point up to the next. */
	struct span packets;
	struct pt_sync_point start;
	struct pt_sync_point next;
	uint64_t reference;
};

MUST_CHECK struct error *pt_follow(const struct pt_setup *setup, struct x86_blocks *blocks,
				   const struct pt_interval *interval, struct path *path);
