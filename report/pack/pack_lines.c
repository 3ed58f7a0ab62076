/* Packs the lines of one module's code, and the source text that they refer to. */
#include "report/pack/packer.h"

/* How many offsets are looked up at once, which bounds the memory for their answers. */
#define BATCH_OFFSETS (512 * KIB)

/* Code whose lines are wanted. */
struct stretch {
	uint64_t offset;
	uint64_t size;
	/* A sampled function, as opposed to one call in a stack: its source is wanted too. */
	bool sampled;
};

typedef VECTOR(struct stretch) stretch_vector;

struct batch {
	u64_vector offsets;
	bool_vector sampled;
	VECTOR(struct source_chain) chains;
};

static void batch_deinit(struct batch *batch)
{
	vector_deinit(&batch->offsets);
	vector_deinit(&batch->sampled);
	vector_deinit(&batch->chains);
}

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(b->sampled, a->sampled);
}

static struct error *find_stretches(const struct module_packer *packer, stretch_vector *ret)
{
	const struct trace *trace = packer->reader.input->trace;
	vector_for_each(range, packer->ranges) {
		if (range->size <= MAX_CODE_SIZE)
			TRY_ALLOC(vector_push(
				ret, (struct stretch){ range->offset, range->size, true }));
	}
	vector_for_each(id, packer->frames) {
		const struct trace_frame *frame = &trace->frames.items[*id];
		if (!(frame->flags & FRAME_DATA))
			TRY_ALLOC(vector_push(
				ret, (struct stretch){ frame_lookup_offset(frame), 1, false }));
	}
	vector_sort(ret, compare_stretches);
	return NULL;
}

static bool chains_equal(const struct source_chain *a, const struct source_chain *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++) {
		if (!source_frame_equal(&a->frames[i], &b->frames[i]))
			return false;
	}
	return a->count == b->count;
}

static struct error *write_chain(struct module_packer *packer, struct stretch stretch,
				 const struct source_chain *chain)
{
	for (uint32_t depth = 0; depth < chain->count; depth++) {
		const struct source_frame *frame = &chain->frames[depth];
		struct trace_line row = { packer->written_id, stretch.offset,
					  stretch.size,	      depth,
					  frame->function,    frame->file,
					  frame->line,	      .first_line = frame->first_line };
		TRY(trace_writer_add(packer->writer, TRACE_LINES, &row, NULL));
		uint32_t file;
		if (stretch.sampled && frame->file && frame->line)
			TRY_ALLOC(intern(&packer->files, span_of_string(frame->file), &file) &&
				  vector_push(&packer->lines, map_pair(file, frame->line)));
	}
	return NULL;
}

/* Writes one set of rows for each run of offsets with the same chain, and empties the batch. */
static struct error *write_batch(struct module_packer *packer, struct batch *batch,
				 struct error **ret_missing)
{
	size_t count = batch->offsets.count;
	TRY_ALLOC(vector_resize(&batch->chains, count));
	const struct source_chain *chains = batch->chains.items;
	const uint64_t *offsets = batch->offsets.items;
	*ret_missing = code_reader_lines(&packer->reader, &batch->offsets, batch->chains.items);
	for (size_t start = 0, end; start < count && !*ret_missing; start = end) {
		struct stretch run = { offsets[start], 0, false };
		for (end = start; end < count && offsets[end] == run.offset + run.size &&
				  chains_equal(&chains[start], &chains[end]);
		     end++) {
			run.size++;
			run.sampled |= batch->sampled.items[end];
		}
		TRY(write_chain(packer, run, &chains[start]));
	}
	batch->offsets.count = batch->sampled.count = 0;
	return NULL;
}

struct error *pack_lines(struct module_packer *packer, struct error **ret_missing)
{
	AUTO_VECTOR stretch_vector stretches = { 0 };
	AUTO(batch_deinit) struct batch batch = { 0 };
	TRY(find_stretches(packer, &stretches));
	uint64_t covered_until = 0;
	vector_for_each(stretch, &stretches) {
		uint64_t end = stretch->offset + stretch->size;
		for (uint64_t offset = MAX(stretch->offset, covered_until); offset < end; offset++)
			TRY_ALLOC(vector_push(&batch.offsets, offset) &&
				  vector_push(&batch.sampled, stretch->sampled));
		covered_until = MAX(covered_until, end);
		if (batch.offsets.count >= BATCH_OFFSETS)
			TRY(write_batch(packer, &batch, ret_missing));
		if (*ret_missing)
			return NULL;
	}
	return batch.offsets.count ? write_batch(packer, &batch, ret_missing) : NULL;
}

/* Only the lines that code comes from are stored: comments and declarations stay at home. */
struct error *pack_sources(struct module_packer *packer, struct sources *sources,
			   struct pack_summary *summary)
{
	const struct binary *binary = code_reader_binary(&packer->reader);
	const struct source_file *last_written = NULL;
	vector_sort(&packer->lines, compare_u64);
	vector_for_each(pair, &packer->lines) {
		if (pair > packer->lines.items && pair[-1] == *pair)
			continue;
		const struct source_file *file;
		TRY(sources_find(sources, packer->reader.module, binary,
				 intern_text(&packer->files, *pair >> 32), &file));
		const char *line = source_file_line(file, (uint32_t)*pair);
		if (!line)
			continue;
		struct trace_source row = { file->path, (uint32_t)*pair,
					    file->state == SOURCE_FILE_NEWER ? SOURCE_NEWER : 0,
					    line };
		TRY(trace_writer_add(packer->writer, TRACE_SOURCES, &row, NULL));
		summary->source_lines++;
		summary->source_files += file != last_written;
		last_written = file;
	}
	return NULL;
}
