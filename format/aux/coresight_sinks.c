#include "format/aux/coresight_sinks.h"

#include "format/aux/coresight_info.h"
#include "format/trace/scan.h"

#define FRAME_SIZE 16
/* The kernel writes this frame where a sink's buffer went round and lost data. */
#define BARRIER_WORD "\xff\xff\xff\x7f"
#define BARRIER_FRAME BARRIER_WORD BARRIER_WORD BARRIER_WORD BARRIER_WORD
/* Ids have 7 bits. 0 is for padding, and those from 0x70 on are reserved. */
#define TRACE_ID_MASK 0x7f
#define TRACE_ID_COUNT 0x70
/* In RECORD_AUX_OUTPUT_HW_ID, the trace id is followed by a number for the sink, within which it is
 * unique. */
#define HW_ID_SINK_SHIFT 8
/* perf pads a piece to a multiple of this. */
#define PIECE_ALIGNMENT 8

struct fragment {
	/* The offset after it. */
	uint64_t end;
	uint64_t time_ns;
	uint64_t flags;
	uint32_t cpu;
};

struct aux_buffer {
	VECTOR(struct fragment) fragments;
	/* The offset after its last piece. */
	uint64_t end;
	/* How often data was lost so far. */
	uint64_t losses;
	/* How many of the fragments have had their losses counted. */
	size_t passed;
	/* Whose bytes the next frame begins with. */
	uint8_t trace_id;
};

/* One CPU's data in one buffer. Its index is its number. */
struct separated_stream {
	uint64_t losses;
};

struct separator {
	const struct aux_setup *setup;
	struct trace_writer *writer;
	struct coresight_info info;
	/* From a CPU to its sink, and from map_pair(sink, trace id) to the CPU plus 1. */
	struct map sinks;
	struct map cpus;
	/* By map_pair(CPU, tid), of which one is TRACE_NONE, a buffer's index plus 1. */
	struct map buffer_numbers;
	VECTOR(struct aux_buffer) buffers;
	/* By map_pair(buffer, trace id), a stream's index plus 1. */
	struct map stream_numbers;
	VECTOR(struct separated_stream) streams;
	/* By trace id, what has been taken from frames and is yet to be written. */
	struct buffer unpacked[TRACE_ID_COUNT];
};

/* The part of a fragment that one row holds. */
struct part {
	const struct trace_aux *row;
	struct aux_buffer *buffer;
	struct fragment fragment;
	struct span data;
	bool continues;
};

static void separator_deinit(struct separator *separator)
{
	coresight_info_deinit(&separator->info);
	map_deinit(&separator->sinks);
	map_deinit(&separator->cpus);
	map_deinit(&separator->buffer_numbers);
	map_deinit(&separator->stream_numbers);
	vector_for_each(buffer, &separator->buffers)
		vector_deinit(&buffer->fragments);
	vector_deinit(&separator->buffers);
	vector_deinit(&separator->streams);
	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		buffer_deinit(&separator->unpacked[id]);
}

/* A buffer is a CPU's or, with `cpu` TRACE_NONE, a thread's. */
static uint64_t buffer_key(uint32_t cpu, uint32_t tid)
{
	return map_pair(cpu, cpu == TRACE_NONE ? tid : TRACE_NONE);
}

static struct aux_buffer *find_buffer(const struct separator *separator, uint32_t cpu, uint32_t tid)
{
	uint64_t number = map_get(&separator->buffer_numbers, buffer_key(cpu, tid));
	return number ? &separator->buffers.items[number - 1] : NULL;
}

static struct error *list_buffers(struct separator *separator)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, separator->setup->trace, TRACE_AUX);
	for (struct trace_aux row; trace_scan_next(&scan, &row);) {
		if (scan.recording == separator->setup->recording &&
		    !find_buffer(separator, row.cpu, row.tid))
			TRY_ALLOC(vector_add(&separator->buffers) &&
				  map_put(&separator->buffer_numbers, buffer_key(row.cpu, row.tid),
					  separator->buffers.count));
	}
	return trace_scan_check(&scan);
}

static struct error *add_fragment(struct separator *separator, const struct trace_record *record)
{
	struct aux_buffer *buffer = find_buffer(separator, record->cpu, record->tid)
					    ?: find_buffer(separator, TRACE_NONE, record->tid);
	struct cursor body = cursor_of(record->body);
	uint64_t offset = cursor_u64(&body), size = cursor_u64(&body), flags = cursor_u64(&body);
	/* In a buffer that overwrites itself, the offset is that of the end. */
	struct fragment fragment = { .end = flags & PERF_AUX_FLAG_OVERWRITE ? offset
									    : offset + size,
				     .time_ns = record->time_ns,
				     .flags = flags,
				     .cpu = record->cpu };
	if (buffer &&
	    (!buffer->fragments.count || vector_last(&buffer->fragments)->end <= fragment.end))
		TRY_ALLOC(vector_push(&buffer->fragments, fragment));
	return NULL;
}

static struct error *add_trace_id(struct separator *separator, uint32_t cpu, uint64_t hardware_id)
{
	uint32_t sink = hardware_id >> HW_ID_SINK_SHIFT;
	TRY_ALLOC(
		map_put(&separator->sinks, cpu, sink) &&
		map_put(&separator->cpus, map_pair(sink, hardware_id & TRACE_ID_MASK), cpu + 1ULL));
	return NULL;
}

static struct error *read_records(struct separator *separator)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, separator->setup->trace, TRACE_RECORDS);
	for (struct trace_record record; trace_scan_next(&scan, &record);) {
		if (scan.recording != separator->setup->recording)
			continue;
		if (record.type == PERF_RECORD_AUX)
			TRY(add_fragment(separator, &record));
		else if (record.type == RECORD_AUX_OUTPUT_HW_ID)
			TRY(add_trace_id(separator, record.cpu, span_u64_at(record.body, 0)));
	}
	TRY(trace_scan_check(&scan));
	/* Before Linux 6.3, no record tells the ids, which are fixed. */
	if (separator->cpus.count)
		return NULL;
	vector_for_each(unit, &separator->info.units)
		TRY(add_trace_id(separator, unit->cpu,
				 unit->registers[TRCTRACEIDR] & TRACE_ID_MASK));
	return NULL;
}

/* Without timestamps or thread ids in the packets, a whole CPU's fragment has unknown threads. */
static uint64_t reference_of(const struct separator *separator, const struct part *part)
{
	const struct trace_unit *unit = separator->info.units.items;
	bool tells_thread = unit_tells_time(unit) || part->row->cpu == TRACE_NONE ||
			    unit->registers[TRCCONFIGR] & (TRACES_EL1_CONTEXT | TRACES_EL2_CONTEXT);
	return tells_thread ? part->fragment.time_ns : 0;
}

static struct error *write_piece(struct separator *separator, const struct part *part,
				 uint8_t trace_id, uint32_t cpu, struct span data)
{
	/* A thread is on one CPU at a time, and its order must be kept even without times. */
	bool is_of_thread = part->row->cpu == TRACE_NONE;
	cpu = is_of_thread ? TRACE_NONE : cpu;
	uint64_t *number = map_slot(
		&separator->stream_numbers,
		map_pair(part->buffer - separator->buffers.items, is_of_thread ? 0 : trace_id));
	TRY_ALLOC(number && (*number || vector_add(&separator->streams)));
	*number = *number ?: separator->streams.count;
	struct separated_stream *stream = &separator->streams.items[*number - 1];
	bool is_after_gap = stream->losses != part->buffer->losses;
	stream->losses = part->buffer->losses;
	struct trace_aux piece = {
		.stream = *number - 1,
		.cpu = cpu,
		.tid = is_of_thread ? part->row->tid : TRACE_NONE,
		.flags = (part->row->flags & AUX_SNAPSHOT) |
			 (is_after_gap ? AUX_AFTER_GAP : part->continues * AUX_CONTINUED),
		.reference = reference_of(separator, part),
		.data = data,
	};
	return trace_writer_aux(separator->writer, &piece);
}

static struct error *write_unpacked(struct separator *separator, const struct part *part)
{
	uint32_t sink = map_get(&separator->sinks, part->fragment.cpu);
	for (uint32_t id = 1; id < TRACE_ID_COUNT; id++) {
		struct buffer *bytes = &separator->unpacked[id];
		TRY(buffer_check(bytes));
		/* An id that nothing tells of gives TRACE_NONE. */
		if (bytes->size)
			TRY(write_piece(separator, part, id,
					map_get(&separator->cpus, map_pair(sink, id)) - 1,
					buffer_span(bytes)));
		buffer_clear(bytes);
	}
	return NULL;
}

static void put_unpacked(struct separator *separator, uint8_t trace_id, uint8_t byte)
{
	if (trace_id && trace_id < TRACE_ID_COUNT)
		buffer_put_u8(&separator->unpacked[trace_id], byte);
}

/*
 * An odd byte of a frame is data. An even one is a new id if its low bit is set, and else data. The
 * last byte has a bit for each even one: the data's low bit, or that the id applies a byte later.
 */
static void unpack_frame(struct separator *separator, const uint8_t *frame, uint8_t *trace_id)
{
	for (size_t at = 0; at < FRAME_SIZE; at += 2) {
		bool bit = frame[FRAME_SIZE - 1] >> at / 2 & 1;
		uint8_t earlier_id = *trace_id;
		if (frame[at] & 1)
			*trace_id = frame[at] >> 1;
		else
			put_unpacked(separator, earlier_id, frame[at] | bit);
		if (at + 2 < FRAME_SIZE)
			put_unpacked(separator, bit ? earlier_id : *trace_id, frame[at + 1]);
	}
}

static struct error *unpack_part(struct separator *separator, struct part *part, uint64_t offset)
{
	struct aux_buffer *buffer = part->buffer;
	struct cursor cur = cursor_of(part->data);
	cursor_bytes(&cur, -offset % FRAME_SIZE);
	if (!part->continues)
		buffer->trace_id = 0;
	for (struct span frame; (frame = cursor_bytes(&cur, FRAME_SIZE)).size;) {
		if (memcmp(frame.data, BARRIER_FRAME, FRAME_SIZE) != 0) {
			unpack_frame(separator, frame.data, &buffer->trace_id);
			continue;
		}
		TRY(write_unpacked(separator, part));
		buffer->trace_id = 0;
		buffer->losses++;
	}
	return write_unpacked(separator, part);
}

/* Finds the fragment that holds an offset, and counts the losses up to there. */
static struct fragment enter_fragment(const struct separator *separator, struct part *part,
				      uint64_t offset)
{
	struct aux_buffer *buffer = part->buffer;
	size_t index = vector_upper_bound(&buffer->fragments, end, offset);
	/* A TRBE sets the second flag when it has filled its buffer and must be started again. */
	for (; buffer->passed < index; buffer->passed++)
		buffer->losses += !!(buffer->fragments.items[buffer->passed].flags &
				     (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION));
	if (index < buffer->fragments.count)
		return buffer->fragments.items[index];
	/* Its record is missing. */
	struct fragment guess = { .flags =
					  separator->info.units.items->is_ete * AUX_FLAG_RAW_FORMAT,
				  .time_ns = part->row->time_ns,
				  .cpu = part->row->cpu };
	if (index)
		guess.flags = vector_last(&buffer->fragments)->flags & AUX_FLAG_RAW_FORMAT;
	guess.end = UINT64_MAX;
	return guess;
}

static struct error *separate_row(struct separator *separator, const struct trace_aux *row)
{
	struct part part = { .row = row, .buffer = find_buffer(separator, row->cpu, row->tid) };
	struct aux_buffer *buffer = part.buffer;
	struct cursor cur = cursor_of(row->data);
	bool is_continued = row->flags & AUX_CONTINUED;
	/* Tracing stops for a snapshot, and two of perf's can hold the same bytes. */
	if (!is_continued && (separator->info.has_snapshots || row->flags & AUX_AFTER_GAP))
		buffer->losses++;
	if (row->offset + PIECE_ALIGNMENT <= buffer->end &&
	    buffer->end - row->offset <= cur.bytes.size)
		cursor_bytes(&cur, buffer->end - row->offset);
	buffer->end = row->offset + row->data.size;
	while (cursor_remaining(&cur)) {
		uint64_t offset = row->offset + cur.position;
		part.fragment = enter_fragment(separator, &part, offset);
		part.continues = is_continued && !cur.position &&
				 !(buffer->passed &&
				   buffer->fragments.items[buffer->passed - 1].end == offset);
		part.data = cursor_bytes(
			&cur, MIN(cursor_remaining(&cur), (part.fragment.end - offset) ?: 1));
		if (part.fragment.flags & AUX_FLAG_RAW_FORMAT) {
			TRY(write_piece(separator, &part, 0, part.fragment.cpu, part.data));
			continue;
		}
		/* A shared sink that was full has kept its newest data. */
		buffer->losses += !part.continues && part.fragment.flags & PERF_AUX_FLAG_TRUNCATED;
		TRY(unpack_part(separator, &part, offset));
	}
	return NULL;
}

struct error *coresight_separate(const struct aux_setup *setup, struct trace_writer *writer)
{
	AUTO(separator_deinit) struct separator separator = { .setup = setup, .writer = writer };
	TRY(coresight_info_read(setup->info, &separator.info));
	TRY(list_buffers(&separator));
	TRY(read_records(&separator));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, setup->trace, TRACE_AUX);
	for (struct trace_aux row; trace_scan_next(&scan, &row);) {
		if (scan.recording == setup->recording)
			TRY(separate_row(&separator, &row));
	}
	return trace_scan_check(&scan);
}
