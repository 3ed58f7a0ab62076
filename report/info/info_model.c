#include "report/info/info.h"

#include "report/warnings/choice_warnings.h"

void trace_info_deinit(struct trace_info *info)
{
	sums_deinit(&info->sums);
	vector_deinit(&info->spans);
	vector_for_each(stream, &info->aux_streams)
		vector_deinit(&stream->gaps);
	vector_deinit(&info->aux_streams);
	vector_deinit(&info->module_samples);
	intern_table_deinit(&info->thread_labels);
	warnings_deinit(&info->warnings);
	error_destroy(info->failure);
}

static const struct {
	enum sample_column column;
	enum holding_kind kind;
} sample_contents[] = {
	{ COLUMN_USER_STACK, HOLDS_STACK_SNAPSHOTS },  { COLUMN_USER_REGS, HOLDS_REGISTERS },
	{ COLUMN_INTERRUPT_REGS, HOLDS_REGISTERS },    { COLUMN_RAW, HOLDS_RAW_DATA },
	{ COLUMN_BRANCH_FRAMES, HOLDS_BRANCH_STACKS }, { COLUMN_AUX, HOLDS_AUX_SAMPLES },
};

static void count_sample_contents(struct trace_info *info, const struct columns *columns)
{
	for (size_t i = 0; i < ARRAY_SIZE(sample_contents); i++) {
		const uint64_t *ends = columns->values[sample_contents[i].column];
		if (!columns->count || !ends[columns->count - 1])
			continue;
		for (size_t row = 0; row < columns->count; row++)
			info->holdings[sample_contents[i].kind].count +=
				ends[row] != (row ? ends[row - 1] : 0);
	}
}

static struct error *read_blocks(struct trace_info *info, bool verify)
{
	uint64_t wanted = verify ? ALL_COLUMNS : 0;
	for (size_t i = 0; i < ARRAY_SIZE(sample_contents); i++)
		wanted |= BIT(sample_contents[i].column);
	AUTO_DESTROY(block_reader) struct block_reader *reader = NULL;
	TRY(block_reader_create(info->trace, &reader));
	vector_for_each(block, &info->trace->blocks) {
		block_reader_start(reader, block, TRACE_SAMPLES, wanted);
		while (!block_reader_is_done(reader)) {
			const struct columns *columns;
			struct error *err = block_reader_next(reader, &columns);
			if (!err)
				count_sample_contents(info, columns);
			info->failure = error_first(info->failure, err);
		}
	}
	return NULL;
}

static void read_records(struct trace_info *info)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, info->trace, TRACE_RECORDS);
	for (struct trace_record record; trace_scan_next(&scan, &record);)
		info->holdings[HOLDS_SWITCHES].count += record.type == PERF_RECORD_SWITCH ||
							record.type == PERF_RECORD_SWITCH_CPU_WIDE;
	info->failure = error_first(info->failure, trace_scan_check(&scan));
}

static struct error *read_aux(struct trace_info *info)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, info->trace, TRACE_AUX);
	AUTO_MAP struct map positions = { 0 };
	for (struct trace_aux piece; trace_scan_next(&scan, &piece);) {
		uint64_t *position = map_slot(&positions, map_pair(scan.recording, piece.stream));
		TRY_ALLOC(position);
		if (!*position) {
			TRY_ALLOC(vector_add(&info->aux_streams));
			vector_last(&info->aux_streams)->first_piece = piece;
			vector_last(&info->aux_streams)->first_piece.data = (struct span){ 0 };
			*position = info->aux_streams.count;
		}
		struct aux_stream *stream = &info->aux_streams.items[*position - 1];
		if (piece.flags & AUX_AFTER_GAP)
			TRY_ALLOC(vector_push(&stream->gaps,
					      (struct aux_gap){ stream->bytes, piece.time_ns }));
		stream->snapshots += (piece.flags & (AUX_SNAPSHOT | AUX_CONTINUED)) == AUX_SNAPSHOT;
		stream->bytes += piece.data.size;
	}
	info->failure = error_first(info->failure, trace_scan_check(&scan));
	return NULL;
}

static struct error *count_definitions(struct trace_info *info)
{
	static const struct holding holdings[HOLDING_COUNT] = {
		[HOLDS_SYMBOLS] = { "symbols", "symbol", 0 },
		[HOLDS_LINES] = { "lines", "line record", 0 },
		[HOLDS_CODE] = { "code_bytes", "machine code byte", 0 },
		[HOLDS_SOURCE] = { "source_files", "source file", 0 },
		[HOLDS_STACK_SNAPSHOTS] = { "stack_snapshots", "stack memory snapshot", 0 },
		[HOLDS_REGISTERS] = { "register_sets", "register set", 0 },
		[HOLDS_BRANCH_STACKS] = { "branch_stacks", "branch stack", 0 },
		[HOLDS_RAW_DATA] = { "raw_records", "raw data record", 0 },
		[HOLDS_AUX_SAMPLES] = { "aux_samples", "AUX sample", 0 },
		[HOLDS_SWITCHES] = { "switch_records", "context switch record", 0 },
		[HOLDS_REGIONS] = { "regions", "region", 0 },
	};
	const struct trace *trace = info->trace;
	memcpy(info->holdings, holdings, sizeof(holdings));
	info->holdings[HOLDS_SYMBOLS].count = trace->symbols.count;
	info->holdings[HOLDS_LINES].count = trace->lines.count;
	info->holdings[HOLDS_REGIONS].count = trace->regions.count - 1;
	vector_for_each(code, &trace->code)
		info->holdings[HOLDS_CODE].count += code->bytes.size;
	AUTO_INTERN_TABLE struct intern_table files = { 0 };
	vector_for_each(source, &trace->sources) {
		uint32_t id;
		TRY_ALLOC(intern(&files, span_of_string(source->file), &id));
	}
	info->holdings[HOLDS_SOURCE].count = files.keys.count;
	return NULL;
}

static struct error *list_thread_labels(struct trace_info *info)
{
	vector_for_each(thread, &info->trace->threads) {
		struct cursor labels = cursor_of(thread->labels);
		uint32_t id;
		for (const char *label; (label = labels_next(&labels));)
			TRY_ALLOC(intern(&info->thread_labels, span_of_string(label), &id));
	}
	return NULL;
}

struct error *trace_info_init(struct trace_info *info, const struct input *input, bool verify)
{
	const struct trace *trace = input->trace;
	*info = (struct trace_info){ .trace = trace, .complete = true };
	TRY(sums_add(&info->sums, input));
	TRY_ALLOC(vector_resize(&info->module_samples, trace->modules.count));
	vector_for_each(sum, &info->sums.all) {
		uint64_t samples = sum->key.flags & SAMPLE_MEMBER ? 0 : sum->samples;
		uint32_t frame = trace->stacks.items[sum->key.stack].frame;
		info->module_samples.items[trace->frames.items[frame].module] += samples;
		info->samples += samples;
	}
	TRY_ALLOC(vector_resize(&info->spans, trace->recordings.count));
	for (size_t i = 0; i < trace->recordings.count; i++) {
		TRY(recording_span(trace, i, &info->spans.items[i]));
		info->complete &= trace->recordings.items[i].complete;
	}
	TRY(count_definitions(info));
	TRY(list_thread_labels(info));
	TRY(read_blocks(info, verify));
	read_records(info);
	TRY(read_aux(info));
	if (error_is_shortage(info->failure))
		return take_ptr(&info->failure);
	TRY(warnings_collect_recorded(&info->warnings, trace));
	TRY(warn_of_choice(&info->warnings, input));
	info->complete &= !info->failure && !info->sums.unreadable_blocks;
	if (info->failure)
		return warnings_add(&info->warnings, "damaged", "a part could not be decoded: %s",
				    info->failure->message);
	return NULL;
}
