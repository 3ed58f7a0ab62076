#include "format/aux/streams.h"

#include "format/trace/scan.h"

/* Long enough to be worth a thread's while, and short enough that its steps stay in a cache. */
#define SEGMENT_BYTES (8 * KIB)
/* More than any sync point takes, with the state that follows it. */
#define LOOKAHEAD_BYTES 256
/* Anything shorter has no timestamp, and could be in two snapshots by chance. */
#define SHORTEST_OVERLAP 24

/* Gives the next piece of either table in the form of TRACE_AUX. */
static bool next_row(struct trace_scan *scan, struct trace_aux *ret)
{
	if (scan->table == TRACE_AUX)
		return trace_scan_next(scan, ret);
	scan->wanted = BIT(COLUMN_EVENT) | BIT(COLUMN_CPU) | BIT(COLUMN_THREAD) | BIT(COLUMN_AUX);
	for (struct trace_sample sample; trace_scan_next(scan, &sample);) {
		uint32_t tid = scan->trace->threads.items[sample.thread].tid;
		*ret = (struct trace_aux){ .stream = sample.cpu == TRACE_NONE ? tid : sample.cpu,
					   .cpu = sample.cpu,
					   .tid = tid,
					   .flags = AUX_AFTER_GAP | AUX_SNAPSHOT,
					   .data = sample.aux };
		if (sample.aux.size)
			return true;
	}
	return false;
}

static const struct trace *source_of(const struct aux_streams *streams)
{
	return streams->setup->separated ?: streams->setup->trace;
}

static struct error *index_table(struct aux_streams *streams, enum trace_table table)
{
	const struct aux_decoder *decoder = streams->decoder;
	bool has_snapshots = decoder->has_snapshots && decoder->has_snapshots(streams->setup);
	AUTO_MAP struct map numbers = { 0 };
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, source_of(streams), table);
	for (struct trace_aux row; next_row(&scan, &row);) {
		if (scan.recording != streams->setup->recording && !streams->setup->separated)
			continue;
		uint64_t *number = map_slot(&numbers, row.stream);
		TRY_ALLOC(number);
		if (!*number) {
			bool is_excerpt = has_snapshots || row.flags & AUX_SNAPSHOT;
			struct aux_stream stream = { .table = table,
						     .number = row.stream,
						     .cpu = row.cpu,
						     .is_excerpt = is_excerpt };
			TRY_ALLOC(vector_push(&streams->all, stream));
			*number = streams->all.count;
		}
		u32_vector *blocks = &streams->all.items[*number - 1].blocks;
		if (!blocks->count || *vector_last(blocks) != scan.next_block - 1)
			TRY_ALLOC(vector_push(blocks, scan.next_block - 1));
		streams->bytes += row.data.size;
	}
	return trace_scan_check(&scan);
}

/* perf's offsets go on as if nothing had been lost. Only the kernel's records tell. */
static struct error *find_truncations(struct aux_streams *streams)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, streams->setup->trace, TRACE_RECORDS);
	for (struct trace_record record; trace_scan_next(&scan, &record);) {
		struct cursor body = cursor_of(record.body);
		uint64_t offset = cursor_u64(&body), size = cursor_u64(&body);
		if (record.type != PERF_RECORD_AUX || scan.recording != streams->setup->recording ||
		    !(cursor_u64(&body) & PERF_AUX_FLAG_TRUNCATED))
			continue;
		uint32_t owner = record.cpu == TRACE_NONE ? record.tid : record.cpu;
		TRY_ALLOC(map_put(&streams->truncations, map_pair(owner, offset + size), true));
	}
	return trace_scan_check(&scan);
}

struct error *aux_streams_init(struct aux_streams *streams, const struct aux_setup *setup,
			       const struct aux_decoder *decoder, bool with_samples)
{
	*streams = (struct aux_streams){ .setup = setup, .decoder = decoder };
	TRY(index_table(streams, TRACE_AUX));
	if (with_samples && !streams->all.count)
		TRY(index_table(streams, TRACE_SAMPLES));
	return setup->separated ? NULL : find_truncations(streams);
}

void aux_streams_deinit(struct aux_streams *streams)
{
	vector_for_each(stream, &streams->all) {
		vector_for_each(piece, &stream->waiting)
			buffer_deinit(&piece->data);
		vector_deinit(&stream->waiting);
		vector_deinit(&stream->blocks);
		buffer_deinit(&stream->current.data);
	}
	vector_deinit(&streams->all);
	map_deinit(&streams->truncations);
}

static enum step_kind gap_before(const struct aux_streams *streams, const struct aux_stream *stream,
				 const struct trace_aux *row)
{
	if (row->flags & AUX_CONTINUED)
		return STEP_ON;
	if (stream->is_excerpt)
		return row->flags & AUX_AFTER_GAP ? STEP_NOT_RECORDED : STEP_ON;
	uint32_t owner = row->cpu == TRACE_NONE ? row->tid : row->cpu;
	bool was_full = map_get(&streams->truncations, map_pair(owner, row->offset));
	return row->flags & AUX_AFTER_GAP || was_full ? STEP_LOST_DATA : STEP_ON;
}

static struct error *read_block(const struct aux_streams *streams, struct aux_stream *stream)
{
	struct trace one_block = *source_of(streams);
	one_block.blocks.items += stream->blocks.items[stream->blocks_read++];
	one_block.blocks.count = 1;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, &one_block, stream->table);
	for (struct trace_aux row; next_row(&scan, &row);) {
		if (row.stream != stream->number)
			continue;
		struct aux_piece piece = { .gap = gap_before(streams, stream, &row),
					   .stands_alone = streams->setup->separated &&
							   !(row.flags & AUX_CONTINUED),
					   .tid = row.tid,
					   .reference = row.reference };
		/* A snapshot must be whole to find its overlap; a full trace's piece need not. */
		if (!(row.flags & AUX_CONTINUED && stream->is_excerpt && stream->waiting.count))
			TRY_ALLOC(vector_push(&stream->waiting, piece));
		buffer_put_span(&vector_last(&stream->waiting)->data, row.data);
		TRY(buffer_check(&vector_last(&stream->waiting)->data));
	}
	return trace_scan_check(&scan);
}

/* The offset in the current bytes of the first sync point at or after `from`. */
static size_t find_sync_from(const struct aux_streams *streams, const struct aux_stream *stream,
			     size_t from)
{
	const struct buffer *data = &stream->current.data;
	if (from >= data->size)
		return NO_SYNC_POINT;
	size_t found = streams->decoder->find_sync(span_of(data->data + from, data->size - from));
	return found == NO_SYNC_POINT ? found : from + found;
}

/* If a snapshot holds the end of the one before, it becomes that one's continuation. */
static void remove_overlap(const struct aux_streams *streams, struct aux_stream *stream,
			   struct aux_piece *next)
{
	struct buffer *data = &stream->current.data;
	size_t last = NO_SYNC_POINT, end = data->size;
	for (size_t at = stream->used; (at = find_sync_from(streams, stream, at)) != NO_SYNC_POINT;
	     at += SHORTEST_OVERLAP) {
		if (data->size - at >= SHORTEST_OVERLAP + sizeof(uint64_t))
			last = at;
	}
	if (last == NO_SYNC_POINT || !next->data.size)
		return;
	/* perf pads a piece to whole words. */
	while (end > data->size - (sizeof(uint64_t) - 1) && !data->data[end - 1])
		end--;
	const uint8_t *found =
		memmem(next->data.data, next->data.size, data->data + last, end - last);
	if (!found)
		return;
	buffer_consume(&next->data, found - next->data.data + (end - last));
	data->size = end;
	next->gap = STEP_ON;
}

/* Appends the next piece, unless there is none or it must wait for the current bytes to go. */
static struct error *take_piece(const struct aux_streams *streams, struct aux_stream *stream,
				bool *ret)
{
	while (stream->waiting.count < 2 && stream->blocks_read < stream->blocks.count)
		TRY(read_block(streams, stream));
	*ret = false;
	if (!stream->waiting.count)
		return NULL;
	struct aux_piece *current = &stream->current, *next = stream->waiting.items;
	bool can_cut = streams->decoder->find_sync;
	if (next->gap == STEP_NOT_RECORDED && stream->is_in_sync && can_cut && !next->stands_alone)
		remove_overlap(streams, stream, next);
	bool is_apart = next->gap || next->stands_alone;
	if (stream->is_in_sync && stream->used < current->data.size && (is_apart || !can_cut))
		return NULL;
	if (is_apart) {
		current->gap = next->gap ?: current->gap;
		stream->used = current->data.size;
		stream->is_in_sync = false;
	}
	if (stream->used)
		buffer_consume(&current->data, stream->used);
	stream->searched -= MIN(stream->searched, stream->used);
	stream->used = 0;
	buffer_put_span(&current->data, buffer_span(&next->data));
	current->tid = next->tid;
	current->reference = next->reference;
	buffer_deinit(&next->data);
	memmove(next, next + 1, --stream->waiting.count * sizeof(*next));
	*ret = true;
	return buffer_check(&current->data);
}

/* Where the next segment ends, or NO_SYNC_POINT if that takes more data. */
static size_t find_cut(const struct aux_streams *streams, struct aux_stream *stream)
{
	size_t size = stream->current.data.size, settled = size - MIN(size, LOOKAHEAD_BYTES);
	if (!streams->decoder->find_sync) {
		stream->is_in_sync = true;
		return NO_SYNC_POINT;
	}
	if (!stream->is_in_sync) {
		size_t first = find_sync_from(streams, stream, stream->used);
		stream->is_in_sync = first != NO_SYNC_POINT;
		stream->used = stream->is_in_sync ? first : MAX(stream->used, settled);
		if (!stream->is_in_sync)
			return NO_SYNC_POINT;
	}
	size_t cut = find_sync_from(streams, stream,
				    MAX(stream->searched, stream->used + SEGMENT_BYTES));
	if (cut <= settled)
		return cut;
	stream->searched = settled;
	return NO_SYNC_POINT;
}

struct error *aux_streams_next(const struct aux_streams *streams, struct aux_stream *stream,
			       struct aux_piece *ret, size_t *ret_size)
{
	struct aux_piece *current = &stream->current;
	size_t cut;
	for (bool has_more = true; (cut = find_cut(streams, stream)) == NO_SYNC_POINT && has_more;)
		TRY(take_piece(streams, stream, &has_more));
	size_t end = current->data.size;
	if (cut == NO_SYNC_POINT)
		cut = stream->is_in_sync ? end : stream->used;
	*ret_size = cut - stream->used;
	buffer_clear(&ret->data);
	if (*ret_size)
		buffer_put(&ret->data, current->data.data + stream->used,
			   MIN(end, cut + LOOKAHEAD_BYTES) - stream->used);
	ret->gap = current->gap;
	ret->tid = current->tid;
	ret->reference = current->reference;
	current->gap = STEP_ON;
	stream->used = cut;
	return buffer_check(&ret->data);
}
