/*
 * Intel PT as a decoder: it divides a segment at its sync points, and pt_flow.h follows each part.
 */
#include "config.h"
#include "format/aux/decoder.h"
#include "format/aux/pt_info.h"

#if HAVE_LIBIPT
#include "format/aux/pt_flow.h"

#define PSB_PAIR "\x02\x82"
#define PSB_PACKET PSB_PAIR PSB_PAIR PSB_PAIR PSB_PAIR PSB_PAIR PSB_PAIR PSB_PAIR PSB_PAIR
#define PSB_SIZE (sizeof(PSB_PACKET) - 1)
#define ADDRESS_BITS 48

struct intel_pt {
	struct pt_setup setup;
	struct x86_blocks *blocks;
};

static struct error *create(const struct aux_setup *recorded, void **ret)
{
	struct intel_pt *decoder = *ret = calloc(1, sizeof(*decoder));
	TRY_ALLOC(decoder);
	TRY(pt_setup_init(&decoder->setup, recorded));
	return x86_blocks_create(&decoder->blocks);
}

static void destroy(void *state)
{
	struct intel_pt *decoder = state;
	if (decoder)
		x86_blocks_destroy(decoder->blocks);
	free(decoder);
}

static size_t find_sync(struct span bytes)
{
	const uint8_t *found = memmem(bytes.data, bytes.size, PSB_PACKET, PSB_SIZE);
	if (!found)
		return NO_SYNC_POINT;
	/* The packet before can end in the same bytes, but the one after cannot begin with them. */
	size_t at = found - bytes.data;
	while (bytes.size - at >= PSB_SIZE + 2 &&
	       memcmp(bytes.data + at + PSB_SIZE, PSB_PAIR, 2) == 0)
		at += 2;
	return at;
}

/* A sync point resets the address that later ones are relative to, so this one stands alone. */
static uint64_t expand_address(const struct pt_packet_ip *packet)
{
	bool is_negative = packet->ipc == pt_ipc_sext_48 && packet->ip & BIT(ADDRESS_BITS - 1);
	return is_negative ? packet->ip | ~(BIT(ADDRESS_BITS) - 1) : packet->ip;
}

static struct error *read_sync_point(const struct pt_setup *setup, struct span bytes,
				     struct pt_sync_point *ret)
{
	*ret = (struct pt_sync_point){ 0 };
	if (!bytes.size)
		return NULL;
	struct pt_config config = setup->config;
	config.begin = (uint8_t *)bytes.data;
	config.end = config.begin + bytes.size;
	struct pt_packet_decoder *packets = setup->pt_pkt_alloc_decoder(&config);
	TRY_ALLOC(packets);
	int status = setup->pt_pkt_sync_set(packets, 0);
	for (struct pt_packet packet; status >= 0 && !ret->is_whole;) {
		status = setup->pt_pkt_next(packets, &packet, sizeof(packet));
		if (status < 0)
			break;
		if (packet.type == ppt_fup && packet.payload.ip.ipc != pt_ipc_suppressed)
			ret->ip = expand_address(&packet.payload.ip);
		else if (packet.type == ppt_tsc)
			ret->tsc = packet.payload.tsc.tsc;
		else if (packet.type == ppt_pip)
			ret->is_in_guest = packet.payload.pip.nr;
		else if (packet.type == ppt_mode && packet.payload.mode.leaf == pt_mol_exec)
			ret->is_32_bit = !packet.payload.mode.bits.exec.csl;
		ret->is_whole = packet.type == ppt_psbend || packet.type == ppt_ovf;
	}
	setup->pt_pkt_free_decoder(packets);
	return NULL;
}

static struct error *decode(void *state, const struct aux_segment *segment, struct path *path)
{
	struct intel_pt *decoder = state;
	const uint8_t *data = segment->bytes.data;
	struct pt_interval interval = { .reference = segment->reference };
	TRY(read_sync_point(&decoder->setup, segment->bytes, &interval.next));
	for (size_t start = 0, end; start < segment->size && !path_is_over(path); start = end) {
		size_t from = MIN(start + PSB_SIZE, segment->size);
		size_t found = find_sync(span_of(data + from, segment->size - from));
		end = found == NO_SYNC_POINT ? segment->size : from + found;
		interval.packets = span_of(data + start, end - start);
		interval.start = interval.next;
		TRY(read_sync_point(&decoder->setup, span_of(data + end, segment->bytes.size - end),
				    &interval.next));
		TRY(pt_follow(&decoder->setup, decoder->blocks, &interval, path));
	}
	return NULL;
}
#else
static struct error *create(UNUSED const struct aux_setup *recorded, UNUSED void **ret)
{
	return error_new("this pmrec was built without libipt and Zydis, which decode Intel PT\n"
			 "install libipt-dev and libzydis-dev, and build it again");
}

static void destroy(UNUSED void *state)
{
}
#endif

static bool has_snapshots(const struct aux_setup *setup)
{
	return span_u64_at(setup->info, PT_INFO_HAS_SNAPSHOTS);
}

const struct aux_decoder intel_pt_decoder = {
	.name = "Intel PT",
	.kind = AUXTRACE_KIND_INTEL_PT,
	.create = create,
	.destroy = destroy,
	.has_snapshots = has_snapshots,
#if HAVE_LIBIPT
	.find_sync = find_sync,
	.decode = decode,
#endif
};
