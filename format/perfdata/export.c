#include "format/perfdata/export.h"

#include <fcntl.h>

#include "format/perfdata/export_features.h"

#define LAST_WRITTEN_FEATURE FEATURE_CLOCK_DATA
#define IDS_PER_INDEX_RECORD 1024

struct exporter {
	struct replay replay;
	FILE *out;
	uint64_t position;
	struct perfdata_header header;
	/* Where each AUXTRACE record lies, and its size. */
	struct buffer aux_index;
	struct buffer scratch;
};

static void exporter_deinit(struct exporter *exporter)
{
	replay_deinit(&exporter->replay);
	buffer_deinit(&exporter->aux_index);
	buffer_deinit(&exporter->scratch);
}

static void write_bytes(struct exporter *exporter, struct span bytes)
{
	if (bytes.size)
		fwrite(bytes.data, 1, bytes.size, exporter->out);
	exporter->position += bytes.size;
}

static void write_aligned(struct exporter *exporter, struct span bytes)
{
	static const uint8_t zeros[8];
	write_bytes(exporter, bytes);
	write_bytes(exporter, span_of(zeros, -bytes.size % sizeof(zeros)));
}

static struct error *write_record(struct exporter *exporter, uint32_t type, struct span body)
{
	struct perf_event_header header = { .type = type };
	if (body.size > UINT16_MAX - 2 * sizeof(header))
		return error_new("the trace's description is too long for a record of perf's");
	header.size = sizeof(header) + align_up(body.size, 8);
	write_bytes(exporter, span_of(&header, sizeof(header)));
	write_aligned(exporter, body);
	return NULL;
}

static struct error *write_scratch(struct exporter *exporter, uint32_t type)
{
	TRY(buffer_check(&exporter->scratch));
	TRY(write_record(exporter, type, buffer_span(&exporter->scratch)));
	buffer_clear(&exporter->scratch);
	return NULL;
}

static struct error *write_replayed(void *exporter, struct span bytes)
{
	write_bytes(exporter, bytes);
	return NULL;
}

/* Tells perf which CPU's AUX stream each id belongs to. */
static struct error *write_id_index(struct exporter *exporter, uint32_t event)
{
	const struct replay *replay = &exporter->replay;
	uint32_t cpus = replay->ids_per_event - 1;
	for (uint32_t first = 0; first < cpus; first += IDS_PER_INDEX_RECORD) {
		uint32_t count = MIN(cpus - first, IDS_PER_INDEX_RECORD);
		buffer_put_u64(&exporter->scratch, count);
		for (uint32_t cpu = first; cpu < first + count; cpu++) {
			struct perfdata_id_entry entry = { replay_id(replay, event, cpu), cpu, cpu,
							   UINT64_MAX };
			buffer_put(&exporter->scratch, &entry, sizeof(entry));
		}
		TRY(write_scratch(exporter, PERFDATA_ID_INDEX));
	}
	return NULL;
}

static struct error *write_aux_piece(struct exporter *exporter, struct perfdata_auxtrace *piece,
				     struct buffer *data)
{
	TRY(buffer_check(data));
	if (!data->size)
		return NULL;
	piece->size = align_up(data->size, 8);
	buffer_put_u64(&exporter->aux_index, exporter->position);
	buffer_put_u64(&exporter->aux_index, sizeof(struct perf_event_header) + sizeof(*piece));
	TRY(write_record(exporter, PERFDATA_AUXTRACE, span_of(piece, sizeof(*piece))));
	write_aligned(exporter, buffer_span(data));
	buffer_clear(data);
	return NULL;
}

static struct error *write_aux(struct exporter *exporter)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, exporter->replay.trace, TRACE_AUX);
	AUTO_BUFFER struct buffer data = { 0 };
	struct perfdata_auxtrace piece = { 0 };
	struct trace_aux row;
	while (trace_scan_next(&scan, &row)) {
		if (!(row.flags & AUX_CONTINUED) || row.stream != piece.index || !data.size) {
			TRY(write_aux_piece(exporter, &piece, &data));
			piece = (struct perfdata_auxtrace){ .offset = row.offset,
							    .reference = row.reference,
							    .index = row.stream,
							    .tid = row.tid,
							    .cpu = row.cpu };
		}
		buffer_put_span(&data, row.data);
	}
	TRY(trace_scan_check(&scan));
	return write_aux_piece(exporter, &piece, &data);
}

static struct error *write_losses(struct exporter *exporter, uint32_t event)
{
	const uint64_t *totals = exporter->replay.trace->totals.items[event].of;
	struct kernel_record record = { .type = PERF_RECORD_LOST };
	record.lost.id = replay_id(&exporter->replay, MAX(event, 1), TRACE_NONE);
	record.lost.count = totals[TALLY_LOST_RING] + totals[TALLY_LOST_SIDE_BAND];
	if (record.lost.count)
		TRY(replay_emit(&exporter->replay, event, &record));
	record.type = PERF_RECORD_LOST_SAMPLES;
	record.lost.count = totals[TALLY_LOST_DRIVER] + totals[TALLY_LOST_RECORDER];
	return record.lost.count ? replay_emit(&exporter->replay, event, &record) : NULL;
}

static struct error *write_records(struct exporter *exporter)
{
	const struct trace *trace = exporter->replay.trace;
	struct span time_conv = trace_property_bytes(trace, 0, PROPERTY_TIME_CONV);
	if (time_conv.size)
		TRY(write_record(exporter, PERFDATA_TIME_CONV, time_conv));
	for (uint32_t event = 1; event < trace->events.count; event++)
		TRY(write_id_index(exporter, event));
	struct span aux_info = replay_aux_info(trace);
	if (aux_info.size) {
		TRY(write_record(exporter, PERFDATA_AUXTRACE_INFO, aux_info));
		TRY(write_aux(exporter));
	}
	TRY(replay_run(&exporter->replay, write_replayed, exporter));
	for (uint32_t event = 0; event < trace->totals.count; event++)
		TRY(write_losses(exporter, event));
	return write_record(exporter, PERFDATA_FINISHED_ROUND, span_of("", 0));
}

static struct error *write_piped_feature(struct exporter *exporter, enum perfdata_feature feature)
{
	AUTO_BUFFER struct buffer content = { 0 };
	TRY(features_put(&exporter->replay, feature, &content));
	TRY(buffer_check(&content));
	if (!content.size && !features_is_flagged(&exporter->replay, feature))
		return NULL;
	if (feature == FEATURE_BUILD_ID) {
		write_bytes(exporter, buffer_span(&content));
		return NULL;
	}
	if (feature == FEATURE_TRACING_DATA) {
		buffer_put_u64(&exporter->scratch, align_up(content.size, 8));
		TRY(write_scratch(exporter, PERFDATA_TRACING_DATA));
		write_aligned(exporter, buffer_span(&content));
		return NULL;
	}
	buffer_put_u64(&exporter->scratch, feature);
	buffer_put_span(&exporter->scratch, buffer_span(&content));
	return write_scratch(exporter, PERFDATA_FEATURE);
}

static struct error *write_pipe(struct exporter *exporter)
{
	exporter->header.size = PERFDATA_PIPE_HEADER_SIZE;
	write_bytes(exporter, span_of(&exporter->header, PERFDATA_PIPE_HEADER_SIZE));
	for (uint32_t event = 1; event < exporter->replay.attrs.count; event++) {
		features_put_attr(&exporter->replay, event, &exporter->scratch);
		features_put_ids(&exporter->replay, event, &exporter->scratch);
		TRY(write_scratch(exporter, PERFDATA_ATTR));
	}
	for (int feature = 1; feature <= LAST_WRITTEN_FEATURE; feature++)
		TRY(write_piped_feature(exporter, feature));
	return write_records(exporter);
}

static struct error *write_attrs(struct exporter *exporter)
{
	const struct replay *replay = &exporter->replay;
	AUTO_BUFFER struct buffer ids = { 0 }, attrs = { 0 };
	for (uint32_t event = 1; event < replay->attrs.count; event++) {
		features_put_attr(replay, event, &attrs);
		buffer_put_u64(&attrs, exporter->position + ids.size);
		buffer_put_u64(&attrs, replay->ids_per_event * sizeof(uint64_t));
		features_put_ids(replay, event, &ids);
	}
	write_bytes(exporter, buffer_span(&ids));
	exporter->header.attr_size = WRITTEN_ATTR_SIZE + sizeof(struct perfdata_section);
	exporter->header.attrs = (struct perfdata_section){ exporter->position, attrs.size };
	write_bytes(exporter, buffer_span(&attrs));
	return error_first(buffer_check(&ids), buffer_check(&attrs));
}

static struct error *write_features(struct exporter *exporter)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	struct perfdata_section sections[LAST_WRITTEN_FEATURE];
	size_t count = 0;
	bool has_aux = replay_aux_info(exporter->replay.trace).size;
	for (int feature = 1; feature <= LAST_WRITTEN_FEATURE; feature++) {
		size_t start = contents.size;
		TRY(features_put(&exporter->replay, feature, &contents));
		if (feature == FEATURE_AUXTRACE && has_aux) {
			buffer_put_u64(&contents, exporter->aux_index.size / sizeof(*sections));
			buffer_put_span(&contents, buffer_span(&exporter->aux_index));
		}
		if (contents.size == start && !features_is_flagged(&exporter->replay, feature))
			continue;
		exporter->header.features[0] |= BIT(feature);
		sections[count++] = (struct perfdata_section){ start, contents.size - start };
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset += exporter->position + count * sizeof(*sections);
	write_bytes(exporter, span_of(sections, count * sizeof(*sections)));
	write_bytes(exporter, buffer_span(&contents));
	return error_first(buffer_check(&contents), buffer_check(&exporter->aux_index));
}

static struct error *write_file(struct exporter *exporter)
{
	struct perfdata_header *header = &exporter->header;
	header->size = sizeof(*header);
	write_bytes(exporter, span_of(header, sizeof(*header)));
	TRY(write_attrs(exporter));
	header->data.offset = exporter->position;
	TRY(write_records(exporter));
	header->data.size = exporter->position - header->data.offset;
	TRY(write_features(exporter));
	if (fseeko(exporter->out, 0, SEEK_SET) != 0)
		return error_from_errno("cannot write the perf.data file");
	write_bytes(exporter, span_of(header, sizeof(*header)));
	return NULL;
}

struct error *perfdata_export(const struct trace *trace, const struct replay_options *options,
			      FILE *out)
{
	AUTO(exporter_deinit) struct exporter exporter = { .out = out };
	memcpy(exporter.header.magic, PERFDATA_MAGIC, sizeof(exporter.header.magic));
	TRY(replay_init(&exporter.replay, trace, options));
	bool can_rewrite = ftello(out) == 0 && !(fcntl(fileno(out), F_GETFL) & O_APPEND);
	return can_rewrite ? write_file(&exporter) : write_pipe(&exporter);
}
