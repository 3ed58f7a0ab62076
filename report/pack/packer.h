/*
 * Makes a trace independent of the files that it was recorded from. The copy has every sample of
 * the original, and a last epoch with the lines and inlined calls of every frame, and the code
 * and source of every sampled function. What the original had packed already is carried over.
 */
#pragma once

#include "format/trace/writer.h"
#include "report/annotate/code.h"
#include "report/annotate/sources.h"

struct pack_options {
	const char *vmlinux_path;
	bool no_source;
};

struct pack_summary {
	uint64_t functions;
	uint64_t source_files;
	uint64_t source_lines;
};

/* The input must be one recording. What could not be packed is added to `warnings`. */
MUST_CHECK struct error *pack_trace(struct input *input, const struct pack_options *options,
				    struct trace_writer *writer, struct warnings *warnings,
				    struct pack_summary *ret);

/* The rest is for pack's own files, which work on one module at a time. */
struct module_packer {
	struct trace_writer *writer;
	struct code_reader reader;
	/* The module's id in the new epoch. */
	uint32_t written_id;
	/* The module's frames, and its functions that have samples. */
	const u32_vector *frames;
	const code_range_vector *ranges;
	/* The symbols written so far, by slot and offset. */
	struct intern_table symbols;
	/*
	 * The source files that its sampled functions name, and map_pair(file, line) for each use.
	 */
	struct intern_table files;
	u64_vector lines;
};

/* Writes the symbols that the trace has, and those that only local files could give its frames. */
MUST_CHECK struct error *pack_symbols(struct module_packer *packer);
/* Writes the symbols that some code seems to call, so that its listing can name them. */
MUST_CHECK struct error *pack_call_targets(struct module_packer *packer, uint64_t offset,
					   const struct machine_code *code);

/* Where there is no debug information, `ret_missing` receives the reason and nothing fails. */
MUST_CHECK struct error *pack_lines(struct module_packer *packer, struct error **ret_missing);
/* Types that cannot be had are left out, and nothing fails. */
MUST_CHECK struct error *pack_accesses(struct module_packer *packer);
/* Call it after pack_lines(). */
MUST_CHECK struct error *pack_sources(struct module_packer *packer, struct sources *sources,
				      struct pack_summary *summary);
