#include "format/sources/unwind_again.h"

#include "common/base/intern.h"
#include "format/sources/trace_rows.h"
#include "format/trace/scan.h"

#define AMBIGUOUS UINT64_MAX

/* What does not pass through the pipeline. */
static struct error *copy_rest(const struct trace *trace, struct trace_writer *writer)
{
	vector_for_each(property, &trace->properties)
		TRY(trace_writer_add(writer, TRACE_PROPERTIES, property, NULL));
	vector_for_each(notice, &trace->notices)
		TRY(trace_writer_add(writer, TRACE_NOTICES, notice, NULL));
	for (uint32_t event = 0; event < trace->totals.count; event++)
		for (enum tally_kind kind = 0; kind < TALLY_KIND_COUNT; kind++)
			TRY(trace_writer_tally(writer, kind, event,
					       trace->totals.items[event].of[kind]));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_AUX);
	struct trace_aux piece;
	while (trace_scan_next(&scan, &piece))
		TRY(trace_writer_add(writer, TRACE_AUX, &piece, NULL));
	return trace_scan_check(&scan);
}

static struct error *unwind(const struct trace *trace, const struct import_options *options,
			    struct buffer *ret)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create_in_memory(ret, &writer));
	struct ingest_options ingest_options = { .arch = trace_arch(trace, 0),
						 .keep_stacks = options->keep_stacks,
						 .waits.are_measured = true,
						 .jobs = options->jobs,
						 .locator = options->locator };
	AUTO_DESTROY(ingest) struct ingest *ingest = NULL;
	TRY(ingest_create(&ingest_options, writer, &ingest));
	uint64_t snapshots;
	TRY(trace_rows_push(trace, ingest, &snapshots));
	if (!snapshots)
		return error_new("it is a trace already, and has no stack snapshots to unwind\n"
				 "record with -g --keep-stacks to keep them");
	TRY(ingest_finish(ingest, 0));
	TRY(ingest_check(ingest));
	TRY(copy_rest(trace, writer));
	return trace_writer_finish(writer);
}

/* The old trace's symbols, by something that means the same in both traces. */
struct old_names {
	struct intern_table places;
	/* By the id of a place: the address of its symbol, or AMBIGUOUS. */
	u64_vector symbols;
	struct buffer key;
};

static void old_names_deinit(struct old_names *names)
{
	intern_table_deinit(&names->places);
	vector_deinit(&names->symbols);
	buffer_deinit(&names->key);
}

static struct span place_of(struct old_names *names, const struct trace *trace,
			    const struct trace_frame *frame)
{
	const struct trace_module *module = &trace->modules.items[frame->module];
	buffer_clear(&names->key);
	buffer_put_u64(&names->key, frame_lookup_offset(frame));
	buffer_put(&names->key, &module->identity, sizeof(module->identity));
	buffer_put_text(&names->key, module->identity.kind ? "" : module->name);
	return buffer_span(&names->key);
}

static struct error *collect_names(struct old_names *names, const struct trace *trace)
{
	vector_for_each(frame, &trace->frames) {
		const struct trace_symbol *symbol = trace_find_symbol(trace, frame);
		if (!symbol)
			continue;
		uint32_t id;
		TRY_ALLOC(intern(&names->places, place_of(names, trace, frame), &id));
		if (id == names->symbols.count)
			TRY_ALLOC(vector_push(&names->symbols, (uintptr_t)symbol));
		/* A JIT put other code at the same address. */
		else if (names->symbols.items[id] != (uintptr_t)symbol)
			names->symbols.items[id] = AMBIGUOUS;
	}
	return buffer_check(&names->key);
}

static struct error *carry_names(const struct trace *old, const struct trace *fresh,
				 struct trace_writer *writer)
{
	AUTO(old_names_deinit) struct old_names names = { 0 };
	TRY(collect_names(&names, old));
	AUTO_VECTOR u32_vector module_ids = { 0 };
	TRY_ALLOC(vector_resize(&module_ids, fresh->modules.count));
	vector_for_each(frame, &fresh->frames) {
		uint32_t id;
		if (!frame->module || trace_find_symbol(fresh, frame) ||
		    !intern_find(&names.places, place_of(&names, fresh, frame), &id) ||
		    names.symbols.items[id] == AMBIGUOUS)
			continue;
		const struct trace_module *module = &fresh->modules.items[frame->module];
		uint32_t *module_id = &module_ids.items[frame->module];
		if (!*module_id)
			TRY(trace_writer_add(writer, TRACE_MODULES, module, module_id));
		struct trace_symbol symbol =
			*(const struct trace_symbol *)(uintptr_t)names.symbols.items[id];
		symbol.module = *module_id;
		symbol.slot = module->kind == MODULE_ANONYMOUS ? frame->slot : 0;
		TRY(trace_writer_add(writer, TRACE_SYMBOLS, &symbol, NULL));
	}
	return buffer_check(&names.key);
}

struct error *unwind_again(const struct trace *trace, const struct import_options *options,
			   struct trace_writer *writer)
{
	if (trace->recordings.items[0].table_bytes[TRACE_ALLOCATIONS])
		return error_new("it has a heap profile, whose stacks cannot be unwound again");
	AUTO_BUFFER struct buffer bytes = { 0 };
	TRY(unwind(trace, options, &bytes));
	TRY(trace_writer_copy(writer, buffer_span(&bytes), 0, NULL));
	AUTO_DESTROY(trace) struct trace *fresh = NULL;
	TRY(trace_create(&fresh));
	TRY(trace_feed(fresh, buffer_span(&bytes)));
	TRY(trace_writer_new_epoch(writer));
	TRY(carry_names(trace, fresh, writer));
	return trace->recordings.items[0].complete ? trace_writer_finish(writer)
						   : trace_writer_flush(writer);
}
