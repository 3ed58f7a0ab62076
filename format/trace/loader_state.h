/* The private part of a loaded trace, which the files that load and read it share. */
#pragma once

#include "common/base/row_index.h"
#include "format/trace/chunk.h"
#include "format/trace/epoch.h"
#include "format/trace/event_merger.h"
#include "format/trace/module_merger.h"
#include "format/trace/table_order.h"

struct placement_key {
	uint32_t process;
	uint32_t module;
	uint32_t slot;
};

struct trace_loader {
	struct load_options options;
	struct table_order order;
	VECTOR(struct epoch *) epochs;
	/* By recording. */
	VECTOR(struct file_view) views;
	/* Those of trace_add_samples(). */
	VECTOR(struct file_view) added_views;
	struct arena storage;
	/* The text and bytes of every row, so that equal rows hold equal pointers. */
	struct intern_table texts;
	struct table_decoder decoder;

	struct event_merger events;
	struct module_merger modules;
	/* For the tables with TABLE_MERGED. */
	struct row_index indexes[TRACE_TABLE_COUNT];
	/*
	 * How many ids the kept maps of those tables hold, and which have a map that is not kept.
	 */
	uint64_t kept_ids;
	uint64_t transient_tables;
	/* For the tables with TABLE_SORTED: how many of their rows are in order. */
	size_t sorted_counts[TRACE_TABLE_COUNT];
	/* For each placement_key, the runtime address of offset 0. */
	struct intern_table placements;
	u64_vector biases;
	/* With `few_mappings`, the modules that have their one mapping. */
	struct map mapped_modules;
	/*
	 * With `join_processes`, the process of each pid, by the pair of its host's text and that.
	 */
	struct map joined_processes;

	/* What the input has decoded to so far, which its size limits. */
	uint64_t input_bytes;
	uint64_t definition_bytes;
	uint64_t scanned_rows;

	/*
	 * The recording being loaded, the highest ids of its epoch, and the size of its last block.
	 */
	struct chunk_scanner scanner;
	uint32_t stored_epoch;
	uint32_t last_ids[TRACE_TABLE_COUNT];
	size_t block_rows;
	/* A stream's bytes that are not loaded yet, and the copies that its blocks point to. */
	struct buffer pending;
	struct arena block_storage;
};

/* The vector of a table's rows, whatever their type. */
typedef struct __attribute__((may_alias)) {
	uint8_t *items;
	size_t count;
	size_t capacity;
} row_vector;

static inline row_vector *trace_rows(const struct trace *trace, enum trace_table table)
{
	return (row_vector *)((uint8_t *)trace + schema_of(table)->vector_offset);
}

/* Call it after reading a block, so that the mapped input does not add up in memory. */
static inline void loader_release_block(const struct trace_loader *loader,
					const struct trace_block *block)
{
	/* For a single small file, it is not worth a system call. */
	const size_t small = 8 * MIB;
	if (block->recording < loader->views.count &&
	    (loader->views.count > 1 || loader->input_bytes > small))
		file_view_release(&loader->views.items[block->recording], block->chunks);
	vector_for_each(view, &loader->added_views)
		file_view_release(view, block->chunks);
}
