#include "format/sources/spe.h"

#include "format/kernel/time_conversion.h"
#include "format/sources/spe_meaning.h"

/* perf pads a piece to a multiple of this, and counts the padding in its size. */
#define PIECE_ALIGNMENT 8

#define TIMES_WARNING                                                                        \
	"Arm SPE's samples have no usable timestamps, so each has the time at which it was " \
	"collected, and may have the wrong thread or binary\nrecord with ts_enable=1"
#define GAPS_WARNING                                                                         \
	"an unknown number of Arm SPE's samples is missing, where its AUX buffer was full\n" \
	"record with a larger -c, or a larger second size in -m"

struct spe_stream {
	/* The offset after its last piece, and the part of a record that the piece ended with. */
	uint64_t end;
	struct buffer rest;
	/* Bad bytes are being skipped, and have been counted. */
	bool is_in_damage;
};

struct spe_source {
	struct time_conversion clock;
	bool knows_sources;
	bool has_warned_of_times;
	bool has_warned_of_gaps;
	VECTOR(struct spe_stream) streams;
	/* Maps a stream's number to its index above, plus 1. */
	struct map stream_indexes;
};

/* A sample that waits for its turn, when its thread will be known. */
struct waiting_sample {
	uint64_t ip, data_addr, physical_addr, data_source;
	uint32_t latency, flags, cpu;
	/* The thread by the record and by its buffer. Each may be TRACE_NONE. */
	uint32_t context, buffer_tid;
	/* If the operation is a branch, a struct perf_branch_entry follows. */
};

bool spe_is_described_by(struct span auxtrace_info)
{
	return (uint32_t)span_u64_at(auxtrace_info, 0) == AUXTRACE_KIND_ARM_SPE;
}

void spe_announce_fields(struct trace_event *event)
{
	uint64_t *type = &event->attr.sample_type;
	/* These two come before a plain id, which is looked for in one place in every sample. */
	if (!(*type & PERF_SAMPLE_ID) || *type & PERF_SAMPLE_IDENTIFIER)
		*type |= PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
	*type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
		 PERF_SAMPLE_BRANCH_STACK;
	event->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
}

struct error *spe_source_create(struct span time_conv, const char *cpuid, struct spe_source **ret)
{
	struct spe_source *source = *ret = calloc(1, sizeof(*source));
	TRY_ALLOC(source);
	source->clock = time_conversion_read(time_conv);
	source->knows_sources = spe_knows_sources_of(cpuid);
	return NULL;
}

void spe_source_destroy(struct spe_source *source)
{
	if (!source)
		return;
	vector_for_each(stream, &source->streams)
		buffer_deinit(&stream->rest);
	vector_deinit(&source->streams);
	map_deinit(&source->stream_indexes);
	free(source);
}

/* The context register has ids of the outermost PID namespace, so switches are trusted first. */
static struct task_name find_task(const struct ingest *ingest, const struct waiting_sample *waiting,
				  uint64_t time_ns)
{
	struct cpu_task running = ingest_task_on_cpu(ingest, waiting->cpu, time_ns);
	uint32_t tid = waiting->cpu == TRACE_NONE ? waiting->buffer_tid : waiting->context;
	if (running.is_known && (running.is_from_switch || tid == TRACE_NONE))
		return (struct task_name){ .pid = running.pid, .tid = running.tid };
	tid = tid != TRACE_NONE ? tid : waiting->context;
	return (struct task_name){ .pid = ingest_pid_of(ingest, tid), .tid = tid };
}

static struct error *handle_sample(void *ingest, const struct queued_record *queued)
{
	struct cursor cur = cursor_of(queued->bytes);
	struct waiting_sample waiting = CURSOR_READ(&cur, struct waiting_sample);
	const struct perf_attr *attr = &event_table_row(ingest_events(ingest), queued->event)->attr;
	struct task_name task = find_task(ingest, &waiting, queued->time_ns);
	struct sample sample = {
		.pid = task.pid,
		.tid = task.tid,
		.row = { .event = queued->event,
			 .cpu = waiting.cpu,
			 .flags = waiting.flags,
			 .time_ns = queued->time_ns,
			 .period = attr->freq ? 1 : MAX(attr->sample_period, 1),
			 .data_addr = waiting.data_addr,
			 .weight = waiting.latency,
			 .data_source = waiting.data_source,
			 .physical_addr = waiting.physical_addr },
		.has_ip = true,
		.ip = waiting.ip,
		.branches = cursor_rest(&cur),
	};
	return ingest_apply_sample(ingest, &sample);
}

static struct error *push_record(const struct spe_source *source, const struct trace_aux *piece,
				 const struct spe_record *record, uint64_t time_ns,
				 struct ingest *ingest)
{
	uint32_t mode = record->is_in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct {
		struct waiting_sample sample;
		struct perf_branch_entry branch;
	} entry = { .sample = { .ip = record->ip,
				.data_addr = record->data_addr,
				.physical_addr = record->physical_addr,
				.data_source = spe_data_source(record, source->knows_sources),
				.latency = record->latency,
				.flags = mode | PERF_RECORD_MISC_EXACT_IP,
				.cpu = piece->cpu,
				.context = record->has_context ? record->context : TRACE_NONE,
				.buffer_tid = piece->tid } };
	bool is_branch = record->class == SPE_BRANCH;
	if (is_branch)
		entry.branch = spe_branch(record);
	struct queued_record queued = {
		.time_ns = time_ns,
		.bytes = span_of(&entry, is_branch ? sizeof(entry) : sizeof(entry.sample)),
		.handler = handle_sample,
		.event = piece->event,
	};
	return ingest_push_record(ingest, queued, true);
}

static struct spe_stream *find_stream(struct spe_source *source, uint32_t number)
{
	uint64_t *index = map_slot(&source->stream_indexes, number);
	if (!index || (!*index && !vector_resize(&source->streams, source->streams.count + 1)))
		return NULL;
	*index = *index ?: source->streams.count;
	return &source->streams.items[*index - 1];
}

/* Leaves in the stream's `rest` all that is to be decoded: what is new, after what was left. */
static struct error *join_piece(struct spe_stream *stream, const struct trace_aux *piece,
				struct ingest *ingest)
{
	struct cursor cur = cursor_of(piece->data);
	uint64_t end = piece->offset + piece->data.size;
	/* Two of perf's snapshots can hold the same bytes. */
	bool overlaps = piece->offset + PIECE_ALIGNMENT <= stream->end && stream->end <= end;
	if (overlaps)
		cursor_bytes(&cur, stream->end - piece->offset);
	if (!overlaps && (piece->offset != stream->end || piece->flags & AUX_AFTER_GAP)) {
		if (stream->rest.size && !stream->is_in_damage)
			TRY(ingest_tally(ingest, TALLY_MALFORMED, piece->event, 1));
		buffer_clear(&stream->rest);
		/* What follows a gap may begin inside a record, which is no damage. */
		stream->is_in_damage = piece->offset > stream->end;
	}
	stream->end = end;
	buffer_put_span(&stream->rest, cursor_rest(&cur));
	return buffer_check(&stream->rest);
}

static struct error *warn_once(bool *has_warned, struct trace_writer *writer, const char *text)
{
	if (*has_warned)
		return NULL;
	*has_warned = true;
	return trace_writer_notice(writer, NOTICE_WARNING, "%s", text);
}

struct error *spe_source_push(struct spe_source *source, const struct trace_aux *piece,
			      struct ingest *ingest, struct trace_writer *writer)
{
	if (!event_table_has(ingest_events(ingest), piece->event))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	struct spe_stream *stream = find_stream(source, piece->stream);
	TRY_ALLOC(stream);
	if (piece->flags & AUX_AFTER_GAP && !(piece->flags & AUX_SNAPSHOT))
		TRY(warn_once(&source->has_warned_of_gaps, writer, GAPS_WARNING));
	TRY(join_piece(stream, piece, ingest));
	struct cursor cur = cursor_of(buffer_span(&stream->rest));
	if (stream->is_in_damage)
		spe_skip_damage(&cur);
	struct spe_record record;
	uint64_t damaged = 0;
	for (enum spe_result found; (found = spe_next_record(&cur, &record)) != SPE_FOUND_END;) {
		damaged += found == SPE_FOUND_DAMAGE && !stream->is_in_damage;
		stream->is_in_damage = found == SPE_FOUND_DAMAGE;
		if (stream->is_in_damage)
			continue;
		uint64_t time_ns = time_of_ticks(&source->clock, record.timestamp);
		if (!time_ns)
			TRY(warn_once(&source->has_warned_of_times, writer, TIMES_WARNING));
		/* With no time at all, it would overtake the mappings that are still queued. */
		TRY(push_record(source, piece, &record, time_ns ?: MAX(piece->time_ns, 1), ingest));
	}
	struct span rest = cursor_rest(&cur);
	if (rest.size)
		memmove(stream->rest.data, rest.data, rest.size);
	stream->rest.size = rest.size;
	return ingest_tally(ingest, TALLY_MALFORMED, piece->event, damaged);
}

uint64_t spe_source_first_time(const struct spe_source *source, struct span data)
{
	struct cursor cur = cursor_of(data);
	struct spe_record record;
	for (enum spe_result found; (found = spe_next_record(&cur, &record)) != SPE_FOUND_END;) {
		if (found == SPE_FOUND_RECORD)
			return time_of_ticks(&source->clock, record.timestamp);
	}
	return UINT64_MAX;
}
