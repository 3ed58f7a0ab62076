#include "format/sources/spe_packets.h"

enum packet_kind {
	PACKET_PADDING,
	PACKET_END,
	PACKET_TIMESTAMP,
	PACKET_EVENTS,
	PACKET_SOURCE,
	PACKET_CONTEXT,
	PACKET_OPERATION,
	PACKET_ADDRESS,
	PACKET_COUNTER,
	PACKET_UNKNOWN,
};

#define HEADER_PADDING 0x00
#define HEADER_ADDRESS 0xb0
/* A first byte whose low bits extend the index of the address or counter that follows. */
#define HEADER_EXTENSION 0x20
#define EXTENSION_INDEX_MASK 0x03
#define SHORT_INDEX_BITS 3

/* A header has the `value` in the bits of `mask`. Its `index` bits tell variants apart. */
static const struct {
	uint8_t mask, value, index;
} headers[PACKET_UNKNOWN] = {
	[PACKET_PADDING] = { 0xff, HEADER_PADDING, 0 },
	[PACKET_END] = { 0xff, 0x01, 0 },
	[PACKET_TIMESTAMP] = { 0xff, 0x71, 0 },
	[PACKET_EVENTS] = { 0xcf, 0x42, 0 },
	[PACKET_SOURCE] = { 0xcf, 0x43, 0 },
	[PACKET_CONTEXT] = { 0xfc, 0x64, 0x03 },
	[PACKET_OPERATION] = { 0xfc, 0x48, 0x03 },
	[PACKET_ADDRESS] = { 0xf8, HEADER_ADDRESS, 0x07 },
	[PACKET_COUNTER] = { 0xf8, 0x98, 0x07 },
};

enum address_index {
	ADDRESS_OF_INSTRUCTION,
	ADDRESS_OF_TARGET,
	ADDRESS_OF_DATA,
	ADDRESS_PHYSICAL,
};

#define COUNTER_OF_TOTAL_LATENCY 0
/* The top byte of an address packet holds a tag or, for code, the exception level. */
#define ADDRESS_BITS 56
#define ADDRESS_MASK (BIT(ADDRESS_BITS) - 1)
#define EXCEPTION_LEVEL_MASK (BIT(61) | BIT(62))
/* Every record has these, and its instruction's address. */
#define REQUIRED_PACKETS (BIT(PACKET_EVENTS) | BIT(PACKET_OPERATION))

struct packet {
	enum packet_kind kind;
	unsigned int index;
	uint64_t payload;
};

static struct packet read_packet(struct cursor *cur)
{
	struct packet packet = { 0 };
	uint8_t header = cursor_u8(cur);
	bool is_extended = (header & ~EXTENSION_INDEX_MASK) == HEADER_EXTENSION;
	if (is_extended) {
		packet.index = (header & EXTENSION_INDEX_MASK) << SHORT_INDEX_BITS;
		packet.kind = PACKET_ADDRESS;
		header = cursor_u8(cur);
	}
	while (packet.kind != PACKET_UNKNOWN &&
	       (header & headers[packet.kind].mask) != headers[packet.kind].value)
		packet.kind++;
	if (packet.kind == PACKET_UNKNOWN || packet.kind <= PACKET_END)
		return packet;
	packet.index |= header & headers[packet.kind].index;
	/* Bits 4 and 5 give the payload's size, as a power of two. */
	cursor_copy(cur, &packet.payload, BIT(header >> 4 & 3));
	return packet;
}

/* The highest bit that a packet has of an address tells the kernel's half from the user's. */
static uint64_t virtual_address(uint64_t payload)
{
	return payload & BIT(ADDRESS_BITS - 1) ? payload | ~ADDRESS_MASK : payload & ADDRESS_MASK;
}

static void apply_address(const struct packet *packet, struct spe_record *record)
{
	if (packet->index == ADDRESS_OF_INSTRUCTION) {
		record->ip = virtual_address(packet->payload);
		record->is_in_kernel = packet->payload & EXCEPTION_LEVEL_MASK;
	} else if (packet->index == ADDRESS_OF_TARGET) {
		record->branch_target = virtual_address(packet->payload);
	} else if (packet->index == ADDRESS_OF_DATA) {
		record->data_addr = virtual_address(packet->payload);
	} else if (packet->index == ADDRESS_PHYSICAL) {
		record->physical_addr = packet->payload & ADDRESS_MASK;
	}
}

static void apply_packet(const struct packet *packet, struct spe_record *record)
{
	switch (packet->kind) {
	case PACKET_ADDRESS:
		apply_address(packet, record);
		break;
	case PACKET_COUNTER:
		if (packet->index == COUNTER_OF_TOTAL_LATENCY)
			record->latency = (uint32_t)packet->payload;
		break;
	case PACKET_EVENTS:
		record->events = packet->payload;
		break;
	case PACKET_OPERATION:
		record->class = packet->index <= SPE_BRANCH ? packet->index : SPE_OTHER;
		record->subclass = (uint8_t)packet->payload;
		break;
	case PACKET_SOURCE:
		record->has_source = true;
		record->source = packet->payload;
		break;
	case PACKET_CONTEXT:
		record->has_context = true;
		record->context = (uint32_t)packet->payload;
		break;
	case PACKET_TIMESTAMP:
		record->timestamp = packet->payload;
		break;
	default:
		break;
	}
}

static enum spe_result read_record(struct cursor *cur, struct spe_record *ret)
{
	*ret = (struct spe_record){ 0 };
	uint64_t seen = 0;
	bool has_ip = false;
	for (size_t start = cur->position; cur->position - start < SPE_MAX_RECORD_SIZE;) {
		struct packet packet = read_packet(cur);
		if (cur->failed)
			return SPE_FOUND_END;
		bool is_ip =
			packet.kind == PACKET_ADDRESS && packet.index == ADDRESS_OF_INSTRUCTION;
		/* A record that was cut short would otherwise lend its fields to the next one. */
		bool is_repeated = is_ip ? has_ip : seen & REQUIRED_PACKETS & BIT(packet.kind);
		if (packet.kind == PACKET_UNKNOWN || is_repeated)
			break;
		has_ip |= is_ip;
		seen |= BIT(packet.kind);
		apply_packet(&packet, ret);
		if (packet.kind == PACKET_END || packet.kind == PACKET_TIMESTAMP) {
			bool is_whole = has_ip && (seen & REQUIRED_PACKETS) == REQUIRED_PACKETS;
			return is_whole ? SPE_FOUND_RECORD : SPE_FOUND_DAMAGE;
		}
	}
	return SPE_FOUND_DAMAGE;
}

/* The next byte without taking it, or -1 at the end. */
static int peek(struct cursor cur)
{
	return cursor_remaining(&cur) ? cursor_u8(&cur) : -1;
}

/* CPUs begin each record with its instruction's address. */
void spe_skip_damage(struct cursor *cur)
{
	while (cursor_remaining(cur) && peek(*cur) != (HEADER_ADDRESS | ADDRESS_OF_INSTRUCTION))
		cursor_u8(cur);
}

enum spe_result spe_next_record(struct cursor *cur, struct spe_record *ret)
{
	while (peek(*cur) == HEADER_PADDING)
		cursor_u8(cur);
	struct cursor attempt = *cur;
	enum spe_result result = read_record(&attempt, ret);
	if (result == SPE_FOUND_RECORD)
		*cur = attempt;
	if (result != SPE_FOUND_DAMAGE)
		return result;
	cursor_u8(cur);
	spe_skip_damage(cur);
	return SPE_FOUND_DAMAGE;
}
