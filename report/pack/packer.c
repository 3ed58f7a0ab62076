#include "report/pack/packer.h"

/* These are written afresh, so packing twice adds nothing. */
#define PACKED_TABLES                                                                   \
	(BIT(TRACE_SYMBOLS) | BIT(TRACE_LINES) | BIT(TRACE_CODE) | BIT(TRACE_SOURCES) | \
	 BIT(TRACE_ACCESSES))

struct module_work {
	u32_vector frames;
	code_range_vector ranges;
	uint64_t samples;
};

struct trace_packer {
	struct input *input;
	const struct pack_options *options;
	struct trace_writer *writer;
	struct warnings *warnings;
	struct pack_summary *summary;
	struct sources sources;
	/* By module id. */
	VECTOR(struct module_work) modules;
	uint64_t samples;
};

static void packer_deinit(struct trace_packer *packer)
{
	vector_for_each(module, &packer->modules) {
		vector_deinit(&module->frames);
		vector_deinit(&module->ranges);
	}
	vector_deinit(&packer->modules);
	sources_deinit(&packer->sources);
}

static void module_packer_deinit(struct module_packer *packer)
{
	code_reader_deinit(&packer->reader);
	intern_table_deinit(&packer->symbols);
	intern_table_deinit(&packer->files);
	vector_deinit(&packer->lines);
}

static struct error *divide_work(struct trace_packer *packer)
{
	const struct trace *trace = packer->input->trace;
	AUTO_SUMS struct sums sums = { 0 };
	AUTO_VECTOR code_range_vector ranges = { 0 };
	TRY(sums_add(&sums, packer->input));
	TRY(symbolizer_resolve_all(packer->input->symbolizer, NAME_FUNCTIONS));
	TRY(code_ranges_find(packer->input, &sums, NULL, &ranges));
	TRY_ALLOC(vector_resize(&packer->modules, trace->modules.count));
	for (uint32_t id = 1; id < trace->frames.count; id++)
		TRY_ALLOC(vector_push(&packer->modules.items[trace->frames.items[id].module].frames,
				      id));
	vector_for_each(range, &ranges) {
		struct module_work *module = &packer->modules.items[range->module];
		module->samples += range->samples;
		packer->samples += range->samples;
		if (range->size)
			TRY_ALLOC(vector_push(&module->ranges, *range));
	}
	return NULL;
}

/* Carries over code that no sampled function holds, such as what a hardware trace ran through. */
static struct error *pack_other_code(struct module_packer *packer)
{
	AUTO_MAP struct map sizes = { 0 };
	vector_for_each(range, packer->ranges)
		TRY_ALLOC(map_put(&sizes, range->offset, range->size));
	vector_for_each(code, &packer->reader.input->trace->code) {
		if (code->module != packer->reader.module ||
		    map_get(&sizes, code->offset) >= code->bytes.size)
			continue;
		struct trace_code row = *code;
		row.module = packer->written_id;
		TRY(trace_writer_add(packer->writer, TRACE_CODE, &row, NULL));
	}
	return NULL;
}

static struct error *pack_code(struct module_packer *packer, struct pack_summary *summary,
			       struct error **ret_missing)
{
	vector_for_each(range, packer->ranges) {
		struct machine_code code;
		struct error *err = code_reader_read(&packer->reader, range, &code);
		if (error_is_shortage(err))
			return err;
		if (err) {
			*ret_missing = error_first(*ret_missing, err);
			continue;
		}
		struct trace_code row = { packer->written_id, range->offset, code.elf_vaddr,
					  code.bytes, .arch = code.arch };
		TRY(trace_writer_add(packer->writer, TRACE_CODE, &row, NULL));
		TRY(pack_call_targets(packer, range->offset, &code));
		summary->functions++;
	}
	return NULL;
}

static struct error *warn_of_module(struct trace_packer *packer, uint32_t id, const char *what,
				    const char *reason)
{
	double share = percent_of(packer->modules.items[id].samples, packer->samples);
	if (share < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(packer->warnings, "not-packed",
			    "%s of %s (%.1f%% of the samples) not packed: %s", what,
			    module_name(packer->input->trace, id), share, reason);
}

/* All that is known of a JIT's code is in the trace already, and is carried over. */
static struct error *pack_generated_code(struct trace_packer *packer,
					 const struct module_packer *module)
{
	const struct trace *trace = packer->input->trace;
	uint32_t id = module->reader.module;
	bool has_code = false;
	vector_for_each(code, &trace->code) {
		struct trace_code row = *code;
		row.module = module->written_id;
		has_code |= code->module == id;
		if (code->module == id)
			TRY(trace_writer_add(packer->writer, TRACE_CODE, &row, NULL));
	}
	vector_for_each(line, &trace->lines) {
		struct trace_line row = *line;
		row.module = module->written_id;
		if (line->module == id)
			TRY(trace_writer_add(packer->writer, TRACE_LINES, &row, NULL));
	}
	return has_code ? NULL
			: warn_of_module(
				  packer, id, "code",
				  "the code was made at run time, and the trace does not hold it");
}

static struct error *pack_module(struct trace_packer *packer, uint32_t id)
{
	struct input *input = packer->input;
	AUTO(module_packer_deinit)
	struct module_packer module = {
		.writer = packer->writer,
		.reader = { .input = input,
			    .module = id,
			    .vmlinux_path = packer->options->vmlinux_path },
		.frames = &packer->modules.items[id].frames,
		.ranges = &packer->modules.items[id].ranges,
	};
	struct trace_module row = input->trace->modules.items[id];
	/* Whatever is taken from a file without an identity stays doubtful in the copy. */
	if (row.identity.kind == IDENTITY_NONE && code_reader_binary(&module.reader))
		row.flags |= MODULE_UNVERIFIED;
	TRY(trace_writer_add(packer->writer, TRACE_MODULES, &row, &module.written_id));

	AUTO_DESTROY(error) struct error *no_code = NULL;
	AUTO_DESTROY(error) struct error *no_lines = NULL;
	TRY(pack_symbols(&module));
	if (row.kind == MODULE_ANONYMOUS)
		return pack_generated_code(packer, &module);
	TRY(pack_other_code(&module));
	TRY(pack_code(&module, packer->summary, &no_code));
	TRY(pack_lines(&module, &no_lines));
	TRY(pack_accesses(&module));
	if (!packer->options->no_source)
		TRY(pack_sources(&module, &packer->sources, packer->summary));

	TRY(take_ptr(&module.reader.shortage));
	if (error_is_shortage(no_lines))
		return take_ptr(&no_lines);
	if (no_code)
		return warn_of_module(packer, id, "code", no_code->message);
	if (no_lines)
		return warn_of_module(packer, id, "lines", no_lines->message);
	const char *partial =
		module.reader.debug_info ? debug_info_warning(module.reader.debug_info) : NULL;
	return partial ? warn_of_module(packer, id, "some lines", partial) : NULL;
}

struct error *pack_trace(struct input *input, const struct pack_options *options,
			 struct trace_writer *writer, struct warnings *warnings,
			 struct pack_summary *ret)
{
	*ret = (struct pack_summary){ 0 };
	AUTO(packer_deinit)
	struct trace_packer packer = {
		.input = input,
		.options = options,
		.writer = writer,
		.warnings = warnings,
		.summary = ret,
		.sources = { .input = input, .for_sharing = true },
	};
	TRY(divide_work(&packer));
	bool complete;
	TRY(trace_writer_copy(writer, input->trace->recordings.items[0].bytes, PACKED_TABLES,
			      &complete));
	TRY(trace_writer_new_epoch(writer));
	for (uint32_t id = 1; id < packer.modules.count; id++) {
		/* Managed frames have their names and lines in the trace already. */
		if (packer.modules.items[id].frames.count &&
		    input->trace->modules.items[id].kind != MODULE_MANAGED)
			TRY(pack_module(&packer, id));
	}
	TRY(sources_warn_of_missing(&packer.sources, warnings));
	TRY(sources_warn_of_found(&packer.sources, warnings));
	/* Packing must not make a trace that was cut short look whole. */
	return complete ? trace_writer_finish(writer) : trace_writer_flush(writer);
}
