#include "format/aux/etm_check.h"

static bool is_between(ocsd_etmv4_i_pkt_type type, ocsd_etmv4_i_pkt_type first,
		       ocsd_etmv4_i_pkt_type last)
{
	return type >= first && type <= last;
}

static bool is_address(ocsd_etmv4_i_pkt_type type)
{
	return is_between(type, ETM4_PKT_I_ADDR_CTXT_L_32IS0, ETM4_PKT_I_ADDR_CTXT_L_64IS1) ||
	       is_between(type, ETM4_PKT_I_ADDR_MATCH, ETM4_PKT_I_ADDR_L_64IS1);
}

/* Linux never has a unit trace data or conditional instructions, or leave parts of the path out. */
static bool is_possible(const struct trace_unit *unit, const ocsd_etmv4_i_pkt *packet)
{
	ocsd_etmv4_i_pkt_type type = packet->type;
	uint64_t speculation_depth = unit->registers[TRCIDR8];
	if (is_between(type, ETM4_PKT_I_COMMIT, ETM4_PKT_I_CANCEL_F3))
		return speculation_depth;
	if (type == ETM4_PKT_I_TRACE_INFO)
		return packet->curr_spec_depth <= speculation_depth;
	return !is_between(type, ETM4_PKT_I_BAD_SEQUENCE, ETM4_PKT_I_RESERVED_CFG) &&
	       !is_between(type, ETM4_PKT_I_NUM_DS_MKR, ETM4_PKT_I_COND_I_F3) &&
	       type != ETM4_PKT_I_Q;
}

bool etm_check_packet(struct etm_check *check, size_t position, const ocsd_etmv4_i_pkt *packet)
{
	if (check->needs_address && !is_address(packet->type))
		return false;
	check->position = position;
	if (packet->type == ETM4_PKT_I_TRACE_INFO && position >= check->segment_size)
		check->next_start = MIN(check->next_start, position);
	check->needs_address = packet->type == ETM4_PKT_I_EXCEPT;
	return is_possible(check->unit, packet);
}
