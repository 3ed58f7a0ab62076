#include "format/kernel/record.h"

#include <sys/mman.h>

#include "format/kernel/counts.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define BUILD_ID_ROOM 20
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define HEAD_FIELDS_BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define HEAD_FIELDS_BEFORE_ID \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)

/*
 * Decoding and encoding share one description of each layout: moves between the struct and a wire,
 * which reads from `in` or, if `out` is set, writes there. kernel_record_id() and
 * kernel_record_time() decode nothing, and work out where one field lies from the masks above. A
 * change to the head of a sample or to the trailer must therefore be made in those masks too.
 */
struct wire {
	struct cursor in;
	struct buffer *out;
	/* Of the attr. */
	uint64_t sample_type;
};

static inline void move(struct wire *wire, void *value, size_t size)
{
	if (wire->out)
		buffer_put(wire->out, value, size);
	else
		cursor_copy(&wire->in, value, size);
}

#define MOVE(wire, value) move(wire, &(value), sizeof(value))

/* A word that is there if the sample type has one of `bits`. */
static inline void move_field(struct wire *wire, uint64_t bits, uint64_t *value)
{
	if (wire->sample_type & bits)
		MOVE(wire, *value);
}

/* When writing, the span is cut or filled with zeros to fit. */
static void move_array(struct wire *wire, struct span *bytes, uint64_t count, size_t item_size)
{
	if (!wire->out) {
		*bytes = cursor_array(&wire->in, count, item_size);
		return;
	}
	size_t size = count * item_size, held = MIN(size, bytes->size);
	buffer_put(wire->out, bytes->data, held);
	buffer_put_zeros(wire->out, size - held);
}

static void move_string(struct wire *wire, const char **text)
{
	if (!wire->out) {
		*text = cursor_string(&wire->in);
		return;
	}
	struct span bytes = span_of_string(*text);
	move_array(wire, &bytes, align_up(bytes.size + 1, 8), 1);
}

static void move_thread(struct wire *wire, struct record_origin *origin)
{
	if (wire->sample_type & PERF_SAMPLE_TID) {
		MOVE(wire, origin->pid);
		MOVE(wire, origin->tid);
	}
	move_field(wire, PERF_SAMPLE_TIME, &origin->time_ns);
}

static void move_ids(struct wire *wire, struct record_origin *origin)
{
	move_field(wire, PERF_SAMPLE_ID, &origin->id);
	move_field(wire, PERF_SAMPLE_STREAM_ID, &origin->stream_id);
	if (wire->sample_type & PERF_SAMPLE_CPU) {
		uint32_t reserved = 0;
		MOVE(wire, origin->cpu);
		MOVE(wire, reserved);
	}
}

static void move_trailer(struct wire *wire, struct record_origin *origin)
{
	move_thread(wire, origin);
	move_ids(wire, origin);
	move_field(wire, PERF_SAMPLE_IDENTIFIER, &origin->id);
}

static void move_counts(struct wire *wire, uint64_t read_format, struct span *counts)
{
	struct cursor ahead = wire->in;
	if (!wire->out)
		counts_decode(read_format, &ahead);
	wire->in.failed |= ahead.failed;
	move_array(wire, counts, wire->out ? counts->size : ahead.position - wire->in.position, 1);
}

/* A count of items, and the items. */
static void move_counted(struct wire *wire, struct span *bytes, size_t item_size, size_t alignment)
{
	uint64_t count = align_up(bytes->size / item_size, alignment);
	MOVE(wire, count);
	move_array(wire, bytes, count, item_size);
}

static void move_raw(struct wire *wire, struct span *raw)
{
	uint32_t size = align_up(raw->size + sizeof(size), 8) - sizeof(size);
	MOVE(wire, size);
	move_array(wire, raw, size, 1);
}

static void move_branches(struct wire *wire, uint64_t branch_type, struct kernel_sample *sample)
{
	uint64_t count = sample->branches.size / sizeof(struct perf_branch_entry);
	MOVE(wire, count);
	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		MOVE(wire, sample->branch_index);
	move_array(wire, &sample->branches, count, sizeof(struct perf_branch_entry));
	if (branch_type & ABI_SAMPLE_BRANCH_COUNTERS)
		move_array(wire, &sample->branch_counters, count, sizeof(uint64_t));
}

static void move_registers(struct wire *wire, uint64_t mask, struct span *registers)
{
	struct cursor ahead = wire->out ? cursor_of(*registers) : wire->in;
	bool has_registers = cursor_u64(&ahead) != PERF_SAMPLE_REGS_ABI_NONE;
	move_array(wire, registers, 1 + (has_registers ? __builtin_popcountll(mask) : 0),
		   sizeof(uint64_t));
	if (!has_registers)
		registers->size = 0;
}

static void move_stack(struct wire *wire, struct span *stack)
{
	uint64_t filled = stack->size;
	move_counted(wire, stack, 1, 8);
	if (!stack->size)
		return;
	MOVE(wire, filled);
	wire->in.failed |= filled > stack->size;
	stack->size = MIN(filled, stack->size);
}

static void move_sample(struct wire *wire, const struct perf_attr *attr,
			struct kernel_record *record)
{
	struct kernel_sample *sample = &record->sample;
	uint64_t type = wire->sample_type;
	move_field(wire, PERF_SAMPLE_IDENTIFIER, &record->origin.id);
	move_field(wire, PERF_SAMPLE_IP, &sample->ip);
	move_thread(wire, &record->origin);
	move_field(wire, PERF_SAMPLE_ADDR, &sample->data_addr);
	move_ids(wire, &record->origin);
	if (!(type & PERF_SAMPLE_PERIOD))
		sample->period = attr->freq ? 1 : attr->sample_period;
	move_field(wire, PERF_SAMPLE_PERIOD, &sample->period);
	if (type & PERF_SAMPLE_READ)
		move_counts(wire, attr->read_format, &sample->counts);
	if (type & PERF_SAMPLE_CALLCHAIN)
		move_counted(wire, &sample->callchain, sizeof(uint64_t), 1);
	if (type & PERF_SAMPLE_RAW)
		move_raw(wire, &sample->raw);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		move_branches(wire, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		move_registers(wire, attr->sample_regs_user, &sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER)
		move_stack(wire, &sample->user_stack);
	move_field(wire, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, &sample->weight);
	move_field(wire, PERF_SAMPLE_DATA_SRC, &sample->data_source);
	move_field(wire, PERF_SAMPLE_TRANSACTION, &sample->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		move_registers(wire, attr->sample_regs_intr, &sample->interrupt_regs);
	move_field(wire, PERF_SAMPLE_PHYS_ADDR, &sample->physical_addr);
	move_field(wire, PERF_SAMPLE_CGROUP, &sample->cgroup);
	move_field(wire, PERF_SAMPLE_DATA_PAGE_SIZE, &sample->data_page_size);
	move_field(wire, PERF_SAMPLE_CODE_PAGE_SIZE, &sample->code_page_size);
	if (type & PERF_SAMPLE_AUX)
		move_counted(wire, &sample->aux, 1, 8);
}

static void move_build_id(struct wire *wire, struct identity *build_id)
{
	/* The length is the first byte of four. */
	uint32_t size = MIN(build_id->size, BUILD_ID_ROOM);
	MOVE(wire, size);
	move(wire, build_id->bytes, BUILD_ID_ROOM);
	*build_id = identity_of(IDENTITY_BUILD_ID,
				span_of(build_id->bytes, MIN(size & 0xff, BUILD_ID_ROOM)));
}

/* Before Linux 3.16, and in RHEL 7, the path comes at once. No protection looks like its start. */
static void move_protection(struct wire *wire, struct kernel_record *record)
{
	struct cursor ahead = wire->in;
	uint8_t first = cursor_u8(&ahead);
	if (first == '/' || first == '[') {
		bool is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA;
		record->mmap.protection = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC);
		return;
	}
	MOVE(wire, record->mmap.protection);
	MOVE(wire, record->mmap.flags);
}

static void move_mmap(struct wire *wire, struct kernel_record *record)
{
	struct kernel_mmap *mmap = &record->mmap;
	MOVE(wire, mmap->pid);
	MOVE(wire, mmap->tid);
	MOVE(wire, mmap->start);
	MOVE(wire, mmap->size);
	MOVE(wire, mmap->offset);
	if (record->type == PERF_RECORD_MMAP2) {
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			move_build_id(wire, &mmap->build_id);
		} else {
			MOVE(wire, mmap->major);
			MOVE(wire, mmap->minor);
			MOVE(wire, mmap->inode);
			MOVE(wire, mmap->inode_generation);
		}
		move_protection(wire, record);
	}
	move_string(wire, &mmap->path);
}

static void move_body(struct wire *wire, const struct perf_attr *attr, struct kernel_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		move_sample(wire, attr, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		move_mmap(wire, record);
		break;
	case PERF_RECORD_COMM:
		MOVE(wire, record->comm.pid);
		MOVE(wire, record->comm.tid);
		move_string(wire, &record->comm.name);
		break;
	/* These structs are laid out as the records are. */
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		MOVE(wire, record->task);
		break;
	case PERF_RECORD_LOST:
		MOVE(wire, record->lost);
		break;
	case PERF_RECORD_AUX:
		MOVE(wire, record->aux);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		MOVE(wire, record->lost.count);
		break;
	case PERF_RECORD_KSYMBOL:
		MOVE(wire, record->symbol.start);
		MOVE(wire, record->symbol.size);
		MOVE(wire, record->symbol.type);
		MOVE(wire, record->symbol.flags);
		move_string(wire, &record->symbol.name);
		break;
	default:
		break;
	}
}

static size_t field_bytes(uint64_t sample_type, uint64_t fields)
{
	return sizeof(uint64_t) * __builtin_popcountll(sample_type & fields);
}

static bool has_trailer(const struct perf_attr *attr, uint32_t type)
{
	return attr->sample_id_all && type != PERF_RECORD_SAMPLE;
}

static bool is_switch(uint32_t type)
{
	return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

bool kernel_record_decode(const struct perf_attr *attr, struct span bytes,
			  struct kernel_record *ret)
{
	ret->origin =
		(struct record_origin){ .pid = UINT32_MAX, .tid = UINT32_MAX, .cpu = UINT32_MAX };
	struct wire wire = { .in = cursor_of(bytes), .sample_type = attr->sample_type };
	ret->type = cursor_u32(&wire.in);
	/* Switches come by the hundred thousand, and use no member of the union. This is its
	 * largest. */
	if (!is_switch(ret->type))
		memset(&ret->sample, 0, sizeof(ret->sample));
	ret->misc = cursor_u16(&wire.in);
	cursor_u16(&wire.in);
	size_t trailer_size =
		has_trailer(attr, ret->type) ? field_bytes(attr->sample_type, TRAILER_FIELDS) : 0;
	ret->body = cursor_bytes(&wire.in, (uint64_t)cursor_remaining(&wire.in) - trailer_size);
	if (trailer_size)
		move_trailer(&wire, &ret->origin);
	if (wire.in.failed)
		return false;
	wire.in = cursor_of(ret->body);
	move_body(&wire, attr, ret);
	return !wire.in.failed;
}

bool kernel_record_decode_body(struct kernel_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return false;
	struct wire wire = { .in = cursor_of(record->body) };
	move_body(&wire, &(struct perf_attr){ 0 }, record);
	return !wire.in.failed;
}

bool kernel_record_encode(const struct perf_attr *attr, const struct kernel_record *record,
			  struct buffer *out)
{
	struct kernel_record copy = *record;
	struct wire wire = { .out = out, .sample_type = attr->sample_type };
	size_t start = out->size;
	buffer_put_zeros(out, HEADER_SIZE);
	if (copy.body.size)
		move_array(&wire, &copy.body, align_up(copy.body.size, 8), 1);
	else
		move_body(&wire, attr, &copy);
	if (has_trailer(attr, copy.type))
		move_trailer(&wire, &copy.origin);
	size_t size = out->size - start;
	if (size > UINT16_MAX) {
		out->size = start;
		return false;
	}
	struct perf_event_header header = { copy.type, copy.misc, (uint16_t)size };
	if (!out->failed)
		memcpy(out->data + start, &header, sizeof(header));
	return true;
}

uint64_t kernel_record_id(const struct perf_attr *attr, struct span bytes)
{
	uint64_t fields = attr->sample_type;
	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	/* An identifier comes first in a sample and last in a trailer. */
	if (fields & PERF_SAMPLE_IDENTIFIER)
		fields = 0;
	struct cursor cur = cursor_of(bytes);
	if (cursor_u32(&cur) == PERF_RECORD_SAMPLE)
		cursor_seek(&cur, HEADER_SIZE + field_bytes(fields, HEAD_FIELDS_BEFORE_ID));
	else if (attr->sample_id_all)
		cursor_seek(&cur,
			    bytes.size - sizeof(uint64_t) -
				    field_bytes(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	else
		return 0;
	return cursor_u64(&cur);
}

uint64_t kernel_record_time(const struct perf_attr *attr, struct span bytes)
{
	struct cursor cur = cursor_of(bytes);
	uint32_t type = attr->sample_type & PERF_SAMPLE_TIME ? cursor_u32(&cur) : 0;
	if (type == PERF_RECORD_SAMPLE)
		cursor_seek(&cur,
			    HEADER_SIZE + field_bytes(attr->sample_type, HEAD_FIELDS_BEFORE_TIME));
	else if (is_switch(type) && attr->sample_id_all)
		cursor_seek(&cur, bytes.size - field_bytes(attr->sample_type,
							   TRAILER_FIELDS & ~PERF_SAMPLE_TID));
	else
		return 0;
	return cursor_u64(&cur);
}

struct span kernel_record_next(struct cursor *cur)
{
	struct cursor ahead = *cur;
	struct perf_event_header header = CURSOR_READ(&ahead, struct perf_event_header);
	if (header.size < HEADER_SIZE || header.size > cursor_remaining(cur))
		return span_of("", 0);
	return cursor_bytes(cur, header.size);
}
