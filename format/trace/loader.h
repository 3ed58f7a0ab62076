/* What the files that load and read a trace share: how stored ids map to the trace's arrays. */
#pragma once

#include "format/trace/chunk.h"
#include "format/trace/decoder.h"
#include "format/trace/trace.h"

/* For each table, the index of each stored id. A definition that was lost has index 0. */
struct epoch {
	u32_vector ids[TRACE_TABLE_COUNT];
	/* The recording's first epoch, which keeps the ids that outlive epochs. */
	uint32_t first_epoch;
};

struct placement_key {
	uint32_t process;
	uint32_t module;
	uint32_t slot;
};

struct trace_loader {
	VECTOR(struct epoch) epochs;
	VECTOR(struct file_view) views;
	struct arena storage;
	struct table_decoder decoder;

	/* The keys by which events and modules are merged. A key's id plus 1 is the row's index. */
	struct intern_table event_keys;
	struct intern_table module_keys;
	/* For each event's name, how often the present recording has used it. */
	struct intern_table event_names;
	u32_vector event_name_uses;
	/* For each placement_key, the runtime address of offset 0. */
	struct intern_table placements;
	u64_vector biases;
	bool needs_sorting;

	/* What the input has decoded to so far, which its size limits. */
	uint64_t input_bytes;
	uint64_t definition_bytes;
	uint64_t block_rows;

	/* The recording being loaded. */
	struct chunk_scanner scanner;
	uint32_t stored_epoch;
	/* A stream's bytes that are not loaded yet, and the copies that its blocks point to. */
	struct buffer pending;
	struct arena block_storage;
};

static inline const u32_vector *loader_ids(const struct trace_loader *loader, uint32_t epoch,
					   enum trace_table table)
{
	if (schema_of(table)->flags & TABLE_OUTLIVES_EPOCHS)
		epoch = loader->epochs.items[epoch].first_epoch;
	return &loader->epochs.items[epoch].ids[table];
}

static inline uint32_t ids_translate(const u32_vector *ids, uint64_t stored_id)
{
	return stored_id < ids->count ? ids->items[stored_id] : 0;
}

/* Puts item 0 into each array that ids index. */
MUST_CHECK struct error *definitions_add_unknown(struct trace *trace);
/* Adds a row whose ids are translated already. `ret` receives its index, if rows have ids. */
MUST_CHECK struct error *definitions_add(struct trace *trace, enum trace_table table,
					 const void *row, uint32_t *ret);
/* Frees the arrays. */
void definitions_free(struct trace *trace);
/* Sorts the tables that are searched by offset, and drops their repeats. */
void lookup_prepare(struct trace *trace);

/* Call it after reading a block, so that memory does not grow with the number of samples. */
void loader_release_block(const struct trace_loader *loader, const struct trace_block *block);
