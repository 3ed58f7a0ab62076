#include "format/perfdata/import.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "format/ingest/mapped_file.h"
#include "format/kernel/batches.h"
#include "format/perfdata/deferred.h"
#include "format/perfdata/events.h"
#include "format/perfdata/kernel_names.h"
#include "format/perfdata/off_cpu.h"
#include "format/perfdata/properties.h"
#include "format/perfdata/simpleperf.h"
#include "format/perfdata/spe_times.h"
#include "format/sources/kernel_records.h"
#include "format/sources/spe.h"

/* Records copied out of compressed data wait for the end of a round, but only up to this much. */
#define MAX_QUEUED_BYTES (1024 * MIB)
/* Each advance ends with the workers running dry, so several short rounds are taken as one. */
#define RECORDS_PER_ADVANCE 4096
#define COPIES_PER_ADVANCE (32 * MIB)

struct importer {
	const struct perfdata_input *input;
	const struct import_options *options;
	struct trace_writer *writer;
	struct ingest *ingest;
	struct perfdata_file file;
	struct simpleperf_symbols symbols;
	struct deferred_chains deferred;
	struct recorded_kernel kernel;
	bool has_kernel_names;
	uint32_t sampling_event;
	uint32_t aux_event;
	bool has_off_cpu;
	/* Where each AUX stream should go on, by its index. */
	struct map aux_ends;
	/* NULL unless the AUX data is Arm SPE's. */
	struct spe_source *spe;
	/* See spe_times.h; and how many pieces have been read. */
	u64_vector spe_times;
	size_t piece_count;

	/* Rounds order one stream of records, and not the several of the directory format. */
	bool follows_rounds;
	/* The latest time before the last round. */
	uint64_t watermark_ns;
	uint64_t copied_bytes;
	bool order_forced;

	uint64_t ring_losses;
	uint64_t total_losses;
	bool lost_aux;
	bool lacks_mappings;
	bool incomplete;
	bool has_counts;
	uint32_t unknown_type;
};

static void importer_deinit(struct importer *importer)
{
	ingest_destroy(importer->ingest);
	simpleperf_symbols_deinit(&importer->symbols);
	perfdata_file_deinit(&importer->file);
	map_deinit(&importer->aux_ends);
	spe_source_destroy(importer->spe);
	vector_deinit(&importer->spe_times);
	deferred_chains_deinit(&importer->deferred);
}

static struct error *add_events(struct importer *importer)
{
	vector_for_each(event, &importer->file.events) {
		struct trace_event row = perfdata_event_row(&importer->file, event);
		if (importer->spe && row.flags & EVENT_AUX && !importer->aux_event)
			spe_announce_fields(&row);
		uint32_t id;
		TRY(ingest_add_event(importer->ingest, &row, &id));
		for (size_t i = 0; i < event->ids.size / sizeof(uint64_t); i++)
			TRY(ingest_add_kernel_id(importer->ingest, span_u64_at(event->ids, i), id));
		if (!row.flags && !importer->sampling_event)
			importer->sampling_event = id;
		if (row.flags & EVENT_AUX && !importer->aux_event)
			importer->aux_event = id;
		importer->has_off_cpu |= row.flags & EVENT_OFF_CPU;
	}
	return NULL;
}

static struct error *add_build_ids(struct importer *importer)
{
	struct recorded_kernel *kernel = &importer->kernel;
	kernel->host = perfdata_feature_text(&importer->file, FEATURE_HOSTNAME);
	kernel->release = perfdata_feature_text(&importer->file, FEATURE_OSRELEASE);
	vector_for_each(entry, &importer->file.build_ids) {
		if (strcmp(entry->path, PERFDATA_KERNEL_NAME) == 0)
			kernel->build_id = entry->identity;
	}
	struct identity vdso;
	TRY(recorded_kernel_vdso(kernel, &vdso));
	TRY(ingest_expect_build_id(importer->ingest, VDSO_PATH, &vdso));
	vector_for_each(entry, &importer->file.build_ids)
		TRY(ingest_expect_build_id(importer->ingest, entry->path, &entry->identity));
	return NULL;
}

static struct error *name_kernel(struct importer *importer, const struct kernel_mmap *mapping)
{
	importer->has_kernel_names = true;
	struct recorded_kernel kernel = importer->kernel;
	kernel.reference = mapping->path + strlen(PERFDATA_KERNEL_NAME);
	kernel.reference_addr = *kernel.reference ? mapping->offset : 0;
	if (mapping->build_id.kind != IDENTITY_NONE)
		kernel.build_id = mapping->build_id;
	struct kallsyms *kallsyms;
	const char *given = locator_kallsyms(importer->options->locator);
	TRY(kernel_names_find(&kernel, given ?: importer->input->kallsyms, &kallsyms));
	if (kallsyms)
		ingest_provide_kallsyms(importer->ingest, kallsyms);
	return NULL;
}

static struct error *limit_copies(struct importer *importer, const struct perfdata_record *copied)
{
	importer->copied_bytes += copied->bytes.size + copied->payload.size;
	if (importer->copied_bytes < MAX_QUEUED_BYTES / 8)
		return NULL;
	importer->copied_bytes = 0;
	struct ingest_progress progress = ingest_progress(importer->ingest);
	if (progress.queued_bytes < MAX_QUEUED_BYTES)
		return NULL;
	importer->order_forced = true;
	return ingest_advance(importer->ingest, progress.latest_time_ns);
}

static struct error *push(struct importer *importer, const struct perfdata_record *record)
{
	if (record->in_place)
		return kernel_records_push_in_place(importer->ingest, record->bytes, NULL);
	TRY(kernel_records_push(importer->ingest, record->bytes));
	return limit_copies(importer, record);
}

static uint32_t id_of(const struct importer *importer, const struct perfdata_event *event)
{
	return event - importer->file.events.items + 1;
}

static struct error *import_sample(struct importer *importer, const struct perfdata_record *record)
{
	if (!importer->deferred.by_cookie.count && !importer->has_off_cpu)
		return push(importer, record);
	struct kernel_record decoded;
	const struct perfdata_event *event =
		perfdata_file_decode(&importer->file, record->bytes, &decoded);
	if (!event)
		return ingest_tally(importer->ingest, TALLY_MALFORMED, 0, 1);
	struct perf_attr attr = event->attr;
	if (perfdata_is_off_cpu(event)) {
		attr = perfdata_off_cpu_attr(event);
		uint64_t end_time_ns = ingest_progress(importer->ingest).latest_time_ns;
		if (!perfdata_off_cpu_unwrap(&decoded, end_time_ns))
			return ingest_tally(importer->ingest, TALLY_MALFORMED, 0, 1);
		decoded.sample.raw = span_of("", 0);
	} else if (!deferred_chains_complete(&importer->deferred, &decoded)) {
		return push(importer, record);
	}
	TRY(kernel_records_push_decoded(importer->ingest, id_of(importer, event), &attr, &decoded));
	return limit_copies(importer, record);
}

static struct error *import_loss(struct importer *importer, const struct perfdata_record *record)
{
	struct kernel_record decoded;
	const struct perfdata_event *event =
		perfdata_file_decode(&importer->file, record->bytes, &decoded);
	if (!event)
		return push(importer, record);
	if (record->type == PERF_RECORD_LOST) {
		/* perf's events share a ring, and this is of whichever one wrote to it next. */
		importer->ring_losses += decoded.lost.count;
		uint32_t id = id_of(importer, event);
		bool has_samples =
			!(perfdata_event_row(&importer->file, event).flags & EVENT_SIDE_BAND);
		return ingest_tally(importer->ingest, TALLY_LOST_RING,
				    has_samples ? id : importer->sampling_event,
				    decoded.lost.count);
	}
	if (record->misc & LOST_BY_BPF_FILTER)
		return NULL;
	if (decoded.origin.time_ns || !(event->attr.read_format & ABI_FORMAT_LOST))
		return push(importer, record);
	/* At the end perf writes down the kernel's totals, which include the losses above. */
	importer->total_losses += decoded.lost.count;
	return NULL;
}

/* It is mapped under the name of the 64-bit one, whose symbols would be wrong for it. */
static bool is_narrow_vdso(const struct perfdata_file *file, const struct kernel_mmap *mapping)
{
	return strcmp(mapping->path, VDSO_PATH) == 0 && mapping->start <= UINT32_MAX &&
	       !file->from_simpleperf && strstr(perfdata_arch_name(file), "64");
}

static struct error *import_mapping(struct importer *importer, const struct perfdata_record *record)
{
	struct kernel_record decoded;
	const struct perfdata_event *event =
		perfdata_file_decode(&importer->file, record->bytes, &decoded);
	if (!event)
		return push(importer, record);

	struct kernel_mmap *mapping = &decoded.mmap;
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    !importer->has_kernel_names && text_starts_with(mapping->path, PERFDATA_KERNEL_NAME))
		TRY(name_kernel(importer, mapping));
	importer->lacks_mappings |= record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT;
	if (is_narrow_vdso(&importer->file, mapping))
		mapping->path = "[vdso32]";
	TRY(simpleperf_symbols_provide(&importer->symbols, mapping, importer->ingest));
	return kernel_records_push_decoded(importer->ingest, id_of(importer, event), &event->attr,
					   &decoded);
}

static bool may_hold_batches(const struct perfdata_file *file)
{
	vector_for_each(event, &file->events) {
		if (attr_allows_batches(&event->attr) && !event->attr.use_clockid)
			return true;
	}
	return false;
}

/*
 * A round ends when perf has drained every ring once. A record can be older than one of the round
 * before, but not than any of the round before that, unless the hardware has held it back.
 */
static struct error *finish_round(struct importer *importer)
{
	if (!importer->follows_rounds || may_hold_batches(&importer->file))
		return NULL;
	if (importer->piece_count < importer->spe_times.count)
		importer->watermark_ns = MIN(importer->watermark_ns,
					     importer->spe_times.items[importer->piece_count]);
	struct ingest_progress progress = ingest_progress(importer->ingest);
	if (importer->watermark_ns && (progress.queued_records >= RECORDS_PER_ADVANCE ||
				       importer->copied_bytes >= COPIES_PER_ADVANCE)) {
		importer->copied_bytes = 0;
		TRY(ingest_advance(importer->ingest, importer->watermark_ns));
	}
	importer->watermark_ns = progress.latest_time_ns;
	return NULL;
}

static struct error *import_aux(struct importer *importer, const struct perfdata_record *record)
{
	struct cursor body = cursor_of(record->body);
	struct perfdata_auxtrace piece = CURSOR_READ(&body, struct perfdata_auxtrace);
	importer->piece_count++;
	if (body.failed)
		return ingest_tally(importer->ingest, TALLY_MALFORMED, 0, 1);
	uint64_t *end = map_slot(&importer->aux_ends, piece.index);
	TRY_ALLOC(end);
	/* The size includes padding to eight bytes, which the stream did not have. */
	bool after_gap = *end && (piece.offset > *end || piece.offset + 8 <= *end);
	*end = piece.offset + piece.size;
	struct trace_aux row = {
		.event = importer->aux_event,
		.stream = piece.index,
		.cpu = piece.cpu,
		.tid = piece.tid,
		.flags = after_gap ? AUX_AFTER_GAP : 0,
		.time_ns = ingest_progress(importer->ingest).latest_time_ns,
		.offset = piece.offset,
		.reference = piece.reference,
		.data = record->payload,
	};
	TRY(trace_writer_aux(importer->writer, &row));
	if (importer->spe)
		TRY(spe_source_push(importer->spe, &row, importer->ingest, importer->writer));
	if (importer->input->view)
		file_view_release(importer->input->view, record->payload);
	return importer->spe ? limit_copies(importer, record) : NULL;
}

/* simpleperf announces the ids of events that it opens later, for a CPU that has come online. */
static struct error *import_late_ids(struct importer *importer, struct span body)
{
	struct cursor cur = cursor_of(body);
	for (uint64_t count = cursor_u64(&cur); count && cursor_remaining(&cur) >= 16; count--) {
		uint64_t index = cursor_u64(&cur);
		uint64_t id = cursor_u64(&cur);
		if (index < importer->file.events.count)
			TRY(ingest_add_kernel_id(importer->ingest, id, index + 1));
	}
	return NULL;
}

static struct error *import_kernel_symbols(struct importer *importer, struct span body)
{
	struct cursor cur = cursor_of(body);
	struct kallsyms *kallsyms;
	if (importer->has_kernel_names ||
	    !TRY_OPTIONAL(kallsyms_parse(cursor_bytes(&cur, cursor_u32(&cur)), &kallsyms)))
		return NULL;
	importer->has_kernel_names = true;
	ingest_provide_kallsyms(importer->ingest, kallsyms);
	return NULL;
}

static struct error *import_record(struct importer *importer, const struct perfdata_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return import_sample(importer, record);
	case ABI_RECORD_CALLCHAIN_DEFERRED:
		return NULL;
	case PERF_RECORD_AUX:
		importer->lost_aux |= span_u64_at(record->body, 2) & PERF_AUX_FLAG_TRUNCATED;
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return import_mapping(importer, record);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return import_loss(importer, record);
	case PERFDATA_FINISHED_ROUND:
		return finish_round(importer);
	case PERFDATA_AUXTRACE:
		return import_aux(importer, record);
	case PERFDATA_STAT:
		importer->has_counts = true;
		return NULL;
	case SIMPLEPERF_EVENT_ID:
		return import_late_ids(importer, record->body);
	case SIMPLEPERF_KERNEL_SYMBOLS:
		return import_kernel_symbols(importer, record->body);
	default:
		break;
	}
	if (record->type < PERFDATA_FIRST_TOOL_RECORD)
		return push(importer, record);
	if (record->type > SIMPLEPERF_LAST_KNOWN_RECORD ||
	    (record->type > PERFDATA_LAST_KNOWN_RECORD && record->type < SIMPLEPERF_FIRST_RECORD))
		importer->unknown_type = record->type;
	return NULL;
}

static struct error *import_records(struct importer *importer, struct span records, uint64_t offset)
{
	AUTO_PERFDATA_STREAM struct perfdata_stream stream;
	perfdata_stream_init(&stream, records);
	struct perfdata_record record;
	while (perfdata_stream_next(&stream, &record))
		TRY(import_record(importer, &record));
	TRY(perfdata_stream_check(&stream));
	if (!stream.damage || importer->file.unfinished)
		return NULL;
	importer->incomplete = true;
	return trace_writer_notice(importer->writer, NOTICE_WARNING,
				   "the perf.data file is damaged near byte %" PRIu64
				   ", where %s; the %s after that could not be read",
				   offset + stream.file.position, stream.damage,
				   text_of_size(cursor_remaining(&stream.file)).text);
}

static struct error *write_warnings(struct importer *importer)
{
	const struct {
		bool applies;
		const char *text;
	} warnings[] = {
		{ importer->file.unfinished,
		  "the perf.data file is unfinished: its recorder was killed, or it was cut short\n"
		  "its samples were read, but it lacks the build-ids to check binaries against" },
		{ importer->file.damaged_features,
		  "the perf.data file's description of its machine and binaries is damaged" },
		{ importer->file.events.count > 1 &&
			  !(importer->file.events.items[0].attr.sample_type &
			    (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)),
		  "the perf.data file's samples do not say which of its events they belong to, so "
		  "all count for the first" },
		{ importer->order_forced,
		  "the perf.data file is too large to be put in order of time, so some samples "
		  "may have the wrong binary or command" },
		{ importer->lacks_mappings,
		  "perf gave up listing the mappings of a process, so some samples have no binary\n"
		  "record again with a larger --proc-map-timeout" },
		{ importer->lost_aux, "AUX data was lost to a full buffer while perf recorded" },
		{ importer->has_counts,
		  "the perf.data file holds the counts of 'perf stat record', which pmrec skips\n"
		  "read those with 'perf stat report'" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(warnings); i++)
		if (warnings[i].applies)
			TRY(trace_writer_notice(importer->writer, NOTICE_WARNING, "%s",
						warnings[i].text));
	if (!importer->unknown_type)
		return NULL;
	return trace_writer_notice(
		importer->writer, NOTICE_WARNING,
		"the perf.data file has records of a kind that pmrec does not know (%u) and skips",
		importer->unknown_type);
}

static struct error *check_supported(const struct perfdata_file *file,
				     const struct perfdata_input *input)
{
	if (file->features[FEATURE_DIR_FORMAT].size && !input->part_count)
		return error_new("it is one part of a recording that perf wrote as a folder\n"
				 "name the folder instead");
	/* A version, then the algorithm: none or zstd. */
	if (span_u64_at(file->features[FEATURE_COMPRESSED], 0) >> 32 > 1)
		return error_new("it is compressed by another method than zstd");
	return NULL;
}

static struct error *prepare_spe(struct importer *importer)
{
	const struct perfdata_file *file = &importer->file;
	if (!spe_is_described_by(file->auxtrace_info))
		return NULL;
	TRY(spe_source_create(file->time_conv, perfdata_feature_text(file, FEATURE_CPUID),
			      &importer->spe));
	return spe_times_collect(importer->spe, importer->input->view, file->records,
				 &importer->spe_times);
}

struct error *perfdata_import(const struct perfdata_input *input,
			      const struct import_options *options, struct trace_writer *writer)
{
	AUTO(importer_deinit)
	struct importer importer = { .input = input,
				     .options = options,
				     .writer = writer,
				     .follows_rounds = !input->part_count };
	struct perfdata_file *file = &importer.file;
	TRY(perfdata_file_init(file, input->bytes));
	TRY(check_supported(file, input));
	TRY(perfdata_describe_events(file));
	TRY(simpleperf_symbols_load(&importer.symbols, file));
	TRY(perfdata_write_properties(file, writer));

	struct ingest_options ingest_options = {
		.arch = arch_from_name(perfdata_arch_name(file)),
		.keep_stacks = options->keep_stacks,
		.locator = options->locator,
		.jobs = options->jobs,
	};
	TRY(ingest_create(&ingest_options, writer, &importer.ingest));
	TRY(prepare_spe(&importer));
	TRY(add_events(&importer));
	TRY(add_build_ids(&importer));
	TRY(deferred_chains_collect(&importer.deferred, file, file->records));
	for (size_t i = 0; i < input->part_count; i++)
		TRY(deferred_chains_collect(&importer.deferred, file, input->parts[i]));
	TRY(import_records(&importer, file->records, file->records_offset));
	for (size_t i = 0; i < input->part_count; i++)
		TRY(import_records(&importer, input->parts[i], 0));
	if (importer.total_losses > importer.ring_losses)
		TRY(ingest_tally(importer.ingest, TALLY_MISSED, importer.sampling_event,
				 importer.total_losses - importer.ring_losses));
	TRY(ingest_finish(importer.ingest, 0));
	TRY(ingest_check(importer.ingest));
	TRY(write_warnings(&importer));
	return importer.incomplete || file->unfinished ? trace_writer_flush(writer)
						       : trace_writer_finish(writer);
}
