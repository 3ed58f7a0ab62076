/*
 * CoreSight's ETMv4 and ETE as a decoder. libopencsd reads the packets and walks the code, and
 * etm_flow.h makes steps of what it finds. It is loaded only then, so it slows no command's start.
 */
#include "config.h"
#include "format/aux/coresight_info.h"
#include "format/aux/coresight_sinks.h"

#if HAVE_OPENCSD
#include <errno.h>

#include "common/base/library.h"
#include "format/aux/etm_check.h"
#include "format/aux/etm_flow.h"

#define SYNC_PACKET "\0\0\0\0\0\0\0\0\0\0\0\x80"
#define SYNC_SIZE (sizeof(SYNC_PACKET) - 1)
/* A machine has few types of core. */
#define MOST_UNIT_TYPES 16
/* The streams have been separated, so that any id will do. */
#define ANY_TRACE_ID 0x10
/* The minor version in TRCIDR1. From 4.4 on, code can authenticate pointers. */
#define MINOR_VERSION(idr1) ((idr1) >> 4 & 15)
#define IDR1_OF_ETE(devarch) (((devarch) >> 12 & 15) << 8 | ((devarch) >> 16 & 15) << 4)
#define FIRST_VERSION_WITH_AUTHENTICATION 4
/* If it does not halt at a bad packet, it goes on with elements that it has freed. */
#define WHOLE_DECODER (OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS)

#define OPENCSD_FUNCTIONS(X)              \
	X(ocsd_def_errlog_init)           \
	X(ocsd_create_dcd_tree)           \
	X(ocsd_destroy_dcd_tree)          \
	X(ocsd_dt_create_decoder)         \
	X(ocsd_dt_set_gen_elem_outfn)     \
	X(ocsd_dt_add_callback_mem_acc)   \
	X(ocsd_dt_attach_packet_callback) \
	X(ocsd_dt_process_data)

/* The library's parser and decoder for all units that are alike. */
struct unit_type {
	const struct trace_unit *unit;
	dcd_tree_handle_t parser;
	dcd_tree_handle_t tree;
};

struct coresight {
	OPENCSD_FUNCTIONS(LIBRARY_POINTER)
	struct coresight_info info;
	struct time_conversion clock;
	struct unit_type types[MOST_UNIT_TYPES];
	size_t type_count;
	struct etm_check check;
	struct etm_flow flow;
	struct code_line code[CODE_LINE_COUNT];
	bool lacked_memory;
};

static struct error *load_library(struct coresight *decoder)
{
#define FIND(name) { #name, &decoder->name },
	TRY(LIBRARY_LOAD("libopencsd_c_api.so.1", "libopencsd1", OPENCSD_FUNCTIONS(FIND)));
	/* Its log of errors is shared by all threads, without a lock. */
	decoder->ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false);
	return NULL;
}

static ocsd_datapath_resp_t check_packet(const void *check, const ocsd_datapath_op_t operation,
					 const ocsd_trc_index_t position, const void *packet)
{
	bool is_sound = operation != OCSD_OP_DATA ||
			etm_check_packet((struct etm_check *)check, position, packet);
	return is_sound ? OCSD_RESP_CONT : OCSD_RESP_FATAL_INVALID_DATA;
}

static ocsd_datapath_resp_t take_element(const void *flow, const ocsd_trc_index_t position,
					 UNUSED const uint8_t trace_id,
					 const ocsd_generic_trace_elem *element)
{
	bool can_go_on = etm_flow_take((struct etm_flow *)flow, position, element);
	return can_go_on ? OCSD_RESP_CONT : OCSD_RESP_FATAL_INVALID_DATA;
}

static uint32_t read_code(const void *flow, const ocsd_vaddr_t address,
			  UNUSED const ocsd_mem_space_acc_t space, const uint32_t size,
			  uint8_t *ret)
{
	return etm_flow_read_code((struct etm_flow *)flow, address, ret, size);
}

static ocsd_err_t create_tree(const struct coresight *decoder, const struct trace_unit *unit,
			      int stages, dcd_tree_handle_t *ret)
{
	const uint64_t *registers = unit->registers;
	bool is_recent = MINOR_VERSION(registers[TRCIDR1]) >= FIRST_VERSION_WITH_AUTHENTICATION;
#define COMMON_REGISTERS                                                    \
	.reg_idr0 = registers[TRCIDR0], .reg_idr1 = registers[TRCIDR1],     \
	.reg_idr2 = registers[TRCIDR2], .reg_idr8 = registers[TRCIDR8],     \
	.reg_configr = registers[TRCCONFIGR], .reg_traceidr = ANY_TRACE_ID, \
	.core_prof = profile_CortexA
	ocsd_etmv4_cfg etm = { COMMON_REGISTERS, .arch_ver = is_recent ? ARCH_AA64 : ARCH_V8 };
	ocsd_ete_cfg ete = { COMMON_REGISTERS, .reg_devarch = registers[TRCDEVARCH],
			     .arch_ver = ARCH_AA64 };
#undef COMMON_REGISTERS
	/* Version 1.3 shows no packets of an ETE, but one parser reads both if told the version. */
	bool is_ete = unit->is_ete && stages == WHOLE_DECODER;
	if (unit->is_ete)
		etm.reg_idr1 = IDR1_OF_ETE(registers[TRCDEVARCH]);
	*ret = decoder->ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!*ret)
		return OCSD_ERR_MEM;
	unsigned char trace_id;
	return decoder->ocsd_dt_create_decoder(
		*ret, is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I, stages,
		is_ete ? (void *)&ete : (void *)&etm, &trace_id);
}

static ocsd_err_t create_trees(struct coresight *decoder, struct unit_type *type)
{
	ocsd_err_t status =
		create_tree(decoder, type->unit, OCSD_CREATE_FLG_PACKET_PROC, &type->parser);
	status = status ?: create_tree(decoder, type->unit, WHOLE_DECODER, &type->tree);
	status = status
			 ?: decoder->ocsd_dt_attach_packet_callback(type->parser, 0,
								    OCSD_C_API_CB_PKT_SINK,
								    check_packet, &decoder->check);
	status = status
			 ?: KNOWN_TO_LEAK(decoder->ocsd_dt_set_gen_elem_outfn(
				    type->tree, take_element, &decoder->flow));
	return status
		       ?: decoder->ocsd_dt_add_callback_mem_acc(type->tree, 0, UINT64_MAX,
								OCSD_MEM_SPACE_ANY, read_code,
								&decoder->flow);
}

static const struct unit_type *find_type(const struct coresight *decoder,
					 const struct trace_unit *unit)
{
	for (size_t i = 0; i < decoder->type_count; i++) {
		const struct trace_unit *other = decoder->types[i].unit;
		bool is_alike = other->is_ete == unit->is_ete;
		for (enum unit_register which = 0; which < UNIT_REGISTER_COUNT; which++)
			is_alike &= which == TRCTRACEIDR ||
				    other->registers[which] == unit->registers[which];
		if (is_alike)
			return &decoder->types[i];
	}
	return NULL;
}

/* The library keeps a list of its decoders without a lock, so they are all made beforehand. */
static struct error *add_type(struct coresight *decoder, const struct trace_unit *unit)
{
	if (decoder->type_count == MOST_UNIT_TYPES)
		return error_new("it describes more than %d types of CoreSight unit",
				 MOST_UNIT_TYPES);
	struct unit_type *type = &decoder->types[decoder->type_count++];
	type->unit = unit;
	ocsd_err_t status = create_trees(decoder, type);
	TRY_ALLOC(status != OCSD_ERR_MEM);
	if (status)
		return error_new("libopencsd cannot decode the unit of CPU %u as it was set up "
				 "(error %d)",
				 unit->cpu, status);
	return NULL;
}

static struct error *create(const struct aux_setup *setup, void **ret)
{
	struct coresight *decoder = *ret = calloc(1, sizeof(*decoder));
	TRY_ALLOC(decoder);
	TRY(coresight_info_read(setup->info, &decoder->info));
	TRY(load_library(decoder));
	decoder->clock = time_conversion_read(
		trace_property_bytes(setup->trace, setup->recording, PROPERTY_TIME_CONV));
	vector_for_each(unit, &decoder->info.units) {
		if (!find_type(decoder, unit))
			TRY(add_type(decoder, unit));
	}
	return NULL;
}

static void destroy(void *state)
{
	struct coresight *decoder = state;
	if (!decoder)
		return;
	for (size_t i = 0; i < decoder->type_count; i++) {
		decoder->ocsd_destroy_dcd_tree(decoder->types[i].parser);
		decoder->ocsd_destroy_dcd_tree(decoder->types[i].tree);
	}
	coresight_info_deinit(&decoder->info);
	free(decoder);
}

static size_t find_sync(struct span bytes)
{
	const uint8_t *found = memmem(bytes.data, bytes.size, SYNC_PACKET, SYNC_SIZE);
	return found ? (size_t)(found - bytes.data) : NO_SYNC_POINT;
}

/* Starts a tree afresh on the bytes from `start` up to `end`, and says whether it took them all. */
static bool feed(struct coresight *decoder, dcd_tree_handle_t tree, size_t start, size_t end)
{
	uint32_t used;
	const uint8_t *bytes = decoder->flow.segment->bytes.data + start;
	decoder->ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	if (end == start)
		return true;
	errno = 0;
	ocsd_datapath_resp_t response = KNOWN_TO_LEAK(decoder->ocsd_dt_process_data(
		tree, OCSD_OP_DATA, start, end - start, bytes, &used));
	/* The library answers a failed allocation as it does a bad packet. */
	decoder->lacked_memory |= response > OCSD_RESP_WARN_CONT && errno == ENOMEM;
	return response <= OCSD_RESP_WARN_CONT;
}

/* Decodes from a sync point on, and gives where to look for the next if a bad packet stops it. */
static size_t decode_from(struct coresight *decoder, const struct unit_type *type, size_t start)
{
	struct etm_flow *flow = &decoder->flow;
	decoder->check = (struct etm_check){ .unit = type->unit,
					     .segment_size = flow->segment->size,
					     .next_start = SIZE_MAX,
					     .position = start };
	bool is_sound = feed(decoder, type->parser, start, flow->segment->bytes.size);
	size_t end = is_sound && !decoder->check.needs_address ? flow->segment->bytes.size
							       : decoder->check.position;
	flow->position = start;
	flow->next_start = decoder->check.next_start;
	if (!feed(decoder, type->tree, start, end)) {
		etm_flow_reject(flow);
		return MAX(start, flow->position) + 1;
	}
	decoder->ocsd_dt_process_data(type->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	if (is_sound)
		return flow->segment->size;
	etm_flow_reject(flow);
	return MAX(start + 1, end);
}

static struct error *decode(void *state, const struct aux_segment *segment, struct path *path)
{
	struct coresight *decoder = state;
	const struct trace_unit *unit = coresight_unit_of(&decoder->info, segment->cpu);
	struct etm_flow *flow = &decoder->flow;
	*flow = (struct etm_flow){ .unit = unit,
				   .clock = &decoder->clock,
				   .segment = segment,
				   .path = path,
				   .code = decoder->code };
	etm_flow_begin(flow);
	for (size_t at = 0; at < segment->size && !flow->has_ended;) {
		size_t found = find_sync(span_of(segment->bytes.data + at, segment->size - at));
		if (found == NO_SYNC_POINT)
			break;
		at = decode_from(decoder, find_type(decoder, unit), at + found);
	}
	etm_flow_end(flow);
	TRY_ALLOC(!decoder->lacked_memory);
	return NULL;
}
#else
static struct error *create(UNUSED const struct aux_setup *setup, UNUSED void **ret)
{
	return error_new("this pmrec was built without libopencsd, which decodes CoreSight\n"
			 "install libopencsd-dev, and build it again");
}

static void destroy(UNUSED void *state)
{
}
#endif

static bool has_snapshots(const struct aux_setup *setup)
{
	return coresight_info_has_snapshots(setup->info);
}

const struct aux_decoder coresight_decoder = {
	.name = "CoreSight",
	.kind = AUXTRACE_KIND_CORESIGHT,
	.create = create,
	.destroy = destroy,
	.has_snapshots = has_snapshots,
	.separate = coresight_separate,
#if HAVE_OPENCSD
	.find_sync = find_sync,
	.decode = decode,
#endif
};
