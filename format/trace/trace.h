/*
 * One or more traces, opened for reading as a whole. The definitions are loaded into arrays that
 * are indexed by id, where item 0 stands for "unknown"; every id in every row is valid, whatever
 * the file holds.
 *
 * Memory follows what is distinct, not the number of files and epochs: events that count the same,
 * modules that are the same code, and equal frames, stacks, regions and symbols are loaded once.
 * Processes and threads are merged only on request, so two of them can be equal. Samples and the
 * other tables that grow with time stay compressed until they are read through scan.h.
 *
 * A loaded trace may be read by many threads.
 */
#pragma once

#include "common/base/arch.h"
#include "common/base/file.h"
#include "common/base/intern.h"
#include "format/trace/rows.h"

/* One input file. */
struct trace_recording {
	const char *path;
	/* The whole trace; empty for a stream. */
	struct span bytes;
	uint32_t version;
	/* It has its end mark, and nothing is damaged or missing. */
	bool complete;
	bool has_end;
	/* Places where bytes were damaged, or chunks are missing. */
	uint64_t damaged_parts;
	/* It was converted from a perf.data file when it was opened. */
	bool imported;
	/* It came from a store, and each of its samples is a sum: see enum summed_column. */
	bool summed;
	/* Compressed bytes, by table. */
	uint64_t table_bytes[TRACE_TABLE_COUNT];
};

/* What the rows of a summed recording have in columns that a sum has no use for. */
enum summed_column {
	SUMMED_SAMPLES = COLUMN_COUNT,
	/* For the heap: how many blocks they stand for, and the bits of a double. */
	SUMMED_BLOCKS = COLUMN_WEIGHT,
	SUMMED_VARIANCE = COLUMN_TRANSACTION,
};

/* Consecutive intact chunks of one epoch, as many as make a piece of work for one thread. */
struct trace_block {
	/* The BIT() of each table that has a chunk here. */
	uint64_t tables;
	uint32_t recording;
	uint32_t epoch;
	struct span chunks;
	/* By trace_add_samples(). */
	bool is_added;
};

/* What a view can do without, or wants combined. Zeroed options load everything as it is. */
struct load_options {
	/*
	 * A stack is only its sampled frame. If it had callers, its caller is a stack with the
	 * unknown frame. The callers can still be loaded later.
	 */
	bool leaves_only;
	/*
	 * Only the first mapping of each module's code is kept, so no runtime address is known.
	 * That also lets recordings of one boot or process share their kernel and their JIT code.
	 */
	bool few_mappings;
	/*
	 * Processes of one host, labels and pid are one, whose `recording` is the first that has
	 * it, and so are their equal threads. It needs `few_mappings`.
	 */
	bool join_processes;
	/* The two above do not apply to this many files or fewer, whose memory is of no concern. */
	size_t most_whole_files;
	/* The events that a hybrid CPU has for one spelling, one for each type of core, are one. */
	bool join_twins;
	/* Events that differ in how they were sampled stay apart. */
	bool keep_sampling_apart;
	/* Nothing that has to do with code is loaded: enough to tell whose trace it is, and of
	 * when. */
	bool outline_only;
	/* The caller will rewrite loaded stacks, so no row can be found again by its contents. */
	bool rewrites_stacks;
};

struct trace_totals {
	uint64_t of[TALLY_KIND_COUNT];
	/* Some of the merged recordings took stacks with this event, and some did not. */
	bool has_mixed_stacks;
};

struct trace {
	VECTOR(struct trace_recording) recordings;

	/* Indexed by id. */
	VECTOR(struct trace_event) events;
	/* By event id. */
	VECTOR(struct trace_totals) totals;
	VECTOR(struct trace_module) modules;
	VECTOR(struct trace_process) processes;
	VECTOR(struct trace_thread) threads;
	VECTOR(struct trace_function) functions;
	VECTOR(struct trace_frame) frames;
	VECTOR(struct trace_stack) stacks;
	VECTOR(struct trace_region) regions;

	/* Plain lists, in the order of the file. */
	VECTOR(struct trace_property) properties;
	VECTOR(struct trace_notice) notices;
	VECTOR(struct trace_mapping) mappings;
	VECTOR(struct trace_arguments) arguments;
	VECTOR(struct trace_source) sources;
	VECTOR(struct trace_block) blocks;

	/* Sorted by module, then slot, offset and depth, without repeats. */
	VECTOR(struct trace_symbol) symbols;
	VECTOR(struct trace_line) lines;
	VECTOR(struct trace_code) code;
	VECTOR(struct trace_access) accesses;

	struct trace_loader *loader;
};

/* An empty trace. Commands open files through format/open.h. */
MUST_CHECK struct error *trace_create(struct trace **ret);
void trace_destroy(struct trace *trace);
DEFINE_AUTO_DESTROY(trace)

/* Call it before anything is loaded. A stream is always loaded with its callers. */
void trace_set_options(struct trace *trace, const struct load_options *options);

/* Loads a file as a further recording, and takes the view over. Damage is not an error. */
MUST_CHECK struct error *trace_add_file(struct trace *trace, const char *path,
					struct file_view *view);

/* The same for a trace in memory, whose bytes it takes over. */
MUST_CHECK struct error *trace_add_buffer(struct trace *trace, const char *name,
					  struct buffer *bytes);

/* Frees what is needed only to load further files. They can still be added, at some cost. */
void trace_trim(struct trace *trace);

/* Undoes `leaves_only`. Ids of stacks change. */
MUST_CHECK struct error *trace_load_callers(struct trace *trace);

/*
 * Replaces the samples with those of `derived`, a whole trace that is copied. Their ids are taken
 * as indices into this trace's arrays, to which the caller may have appended.
 */
MUST_CHECK struct error *trace_replace_samples(struct trace *trace, struct span derived);

/* The same, but adds them to a recording's own. The file is mapped, so its size does not matter. */
MUST_CHECK struct error *trace_add_samples(struct trace *trace, uint32_t recording, int fd);

/*
 * A copy with a NUL behind it that lasts as long as the trace, for rows that are appended. Or NULL.
 */
const char *trace_keep(struct trace *trace, struct span bytes);

/*
 * Loads the next bytes of one trace that is still being written. Ids stay valid, but the arrays
 * may move. Between calls, trace_drop_blocks() frees the blocks that have been read.
 */
MUST_CHECK struct error *trace_feed(struct trace *trace, struct span bytes);
void trace_drop_blocks(struct trace *trace);

/* A property as text, or NULL. */
const char *trace_property(const struct trace *trace, uint32_t recording, const char *key);
/* False if the property is missing or is no number. */
bool trace_property_number(const struct trace *trace, uint32_t recording, const char *key,
			   uint64_t *ret);
/* The same as bytes; empty if it is absent. */
struct span trace_property_bytes(const struct trace *trace, uint32_t recording, const char *key);
enum arch trace_arch(const struct trace *trace, uint32_t recording);

/* A tally summed over the events and the recordings. */
uint64_t trace_total(const struct trace *trace, enum tally_kind kind);
/* Samples lost in the ring, the driver or the recorder. */
uint64_t trace_lost_samples(const struct trace *trace);

/* What symbols, lines and code are looked up by. The slot is 0 except in anonymous memory. */
struct code_place {
	uint32_t module;
	uint32_t slot;
	uint64_t offset;
};

struct code_place trace_place_of(const struct trace *trace, const struct trace_frame *frame);

/* The embedded symbol that holds a frame, or NULL. */
const struct trace_symbol *trace_find_symbol(const struct trace *trace,
					     const struct trace_frame *frame);
/* The embedded lines of an offset, innermost first: returns how many, and the first in `ret`. */
size_t trace_find_lines(const struct trace *trace, struct code_place place,
			const struct trace_line **ret);
/* The embedded code that holds an offset, or NULL. */
const struct trace_code *trace_find_code(const struct trace *trace, struct code_place place);
/* The embedded access of the instruction at an offset, or NULL. */
const struct trace_access *trace_find_access(const struct trace *trace, uint32_t module,
					     uint64_t offset);

/*
 * Whether the caller of a stack's innermost frame of user code lies outside every mapping, as when
 * that code has no frame pointers. Only that caller tells, since a chain often ends in rubbish
 * beyond main(). It is known with `leaves_only` too.
 */
bool trace_has_unmapped_caller(const struct trace *trace, uint32_t stack);

/*
 * The address that a frame had in a thread. If its mapping was lost, this is its offset. The trace
 * must not have been loaded with `few_mappings`.
 */
uint64_t trace_runtime_addr(const struct trace *trace, uint32_t thread,
			    const struct trace_frame *frame);
/* Whether that can be asked: the trace was loaded without `few_mappings`. */
bool trace_has_all_mappings(const struct trace *trace);

static inline bool module_has_file_offsets(const struct trace_module *module)
{
	return module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
}

static inline bool module_is_kernel(const struct trace_module *module)
{
	return module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_EXTENSION;
}
