/*
 * libopencsd trusts the order of packets, and crashes on some that no trace unit would write. So
 * its parser goes over each segment first, and its decoder gets only what passes this check.
 */
#pragma once

#include "format/aux/coresight_info.h"
#include "format/aux/opencsd.h"

struct etm_check {
	const struct trace_unit *unit;
	size_t segment_size;
	/* The Trace Info packet from which the next segment is decoded, or SIZE_MAX. */
	size_t next_start;
	/* The last packet was an exception, at `position`, whose address must follow. */
	bool needs_address;
	/* After a failure, where the packets end that can be decoded. */
	size_t position;
};

bool etm_check_packet(struct etm_check *check, size_t position, const ocsd_etmv4_i_pkt *packet);
