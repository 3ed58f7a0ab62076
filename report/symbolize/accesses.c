#include "report/symbolize/accesses.h"

#include <linux/hw_breakpoint.h>

#include "common/base/parallel.h"
#include "report/symbolize/local_module.h"
#include "report/symbolize/vmlinux.h"

/* The kernel's offsets are runtime addresses. */
static struct access_query place_in_vmlinux(const struct vmlinux *vmlinux,
					    struct access_query query)
{
	uint64_t position = query.offset - query.function_offset;
	if (!binary_vaddr_to_offset(vmlinux->binary, query.function_offset - vmlinux->slide,
				    &query.function_offset))
		query.function_size = 0;
	query.offset = query.function_offset + position;
	return query;
}

static struct error *resolve_in_kernel(const struct symbolizer *symbolizer, uint32_t module,
				       const char *vmlinux_path, struct access_batch batch)
{
	AUTO(vmlinux_deinit) struct vmlinux vmlinux = { 0 };
	TRY(vmlinux_init(&vmlinux, symbolizer->trace, symbolizer->locator, module, vmlinux_path));
	struct access_query *asked = batch.queries;
	AUTO_FREE struct access_query *placed = batch.queries =
		calloc(batch.count, sizeof(*placed));
	TRY_ALLOC(placed);
	for (size_t i = 0; i < batch.count; i++)
		placed[i] = place_in_vmlinux(&vmlinux, asked[i]);
	batch.binary = vmlinux.binary;
	struct error *err = access_names_resolve(&batch);
	for (size_t i = 0; i < batch.count; i++) {
		asked[i].own = placed[i].own;
		asked[i].charged = placed[i].charged;
	}
	return err;
}

/* An outcome from a later pmrec is taken for an access of an unknown type. */
static struct access_name packed_name(uint32_t outcome, const char *type, const char *field)
{
	if (outcome == ACCESS_TYPE_ONLY || outcome == ACCESS_NAMED)
		return (struct access_name){ type, field, outcome };
	return (struct access_name){ .outcome = outcome == ACCESS_NONE ? ACCESS_NONE
								       : ACCESS_UNTYPED };
}

struct error *accesses_resolve_in_module(struct symbolizer *symbolizer, uint32_t module,
					 const char *vmlinux_path, struct access_query *queries,
					 size_t count)
{
	bool needs_files = false;
	for (struct access_query *query = queries; count && query < queries + count; query++) {
		const struct trace_access *row =
			trace_find_access(symbolizer->trace, module, query->offset);
		needs_files |= !row;
		if (!row)
			continue;
		query->own = packed_name(row->outcome, row->type, row->field);
		query->charged =
			packed_name(row->charged_outcome, row->charged_type, row->charged_field);
	}
	if (!needs_files)
		return NULL;
	struct local_module *local = &symbolizer->modules.items[module];
	struct access_batch batch = { NULL, symbolizer->locator, queries, count,
				      &local->access_names };
	enum module_kind kind = symbolizer->trace->modules.items[module].kind;
	if (kind == MODULE_KERNEL)
		return resolve_in_kernel(symbolizer, module, vmlinux_path, batch);
	if (kind == MODULE_KERNEL_EXTENSION)
		return error_new("the code of kernel modules and BPF programs cannot be read");
	batch.binary = local_module_binary(local, &symbolizer->trace->modules.items[module],
					   symbolizer->locator);
	return batch.binary ? access_names_resolve(&batch) : error_copy(local->binary_error);
}

struct access_query accesses_query_for(const struct symbolizer *symbolizer, uint32_t frame)
{
	const struct resolved_frame *resolved = &symbolizer->frames.items[frame];
	return (struct access_query){ symbolizer->trace->frames.items[frame].offset,
				      resolved->function_offset,
				      .function_size = resolved->function_size };
}

struct frame_batch {
	struct symbolizer *symbolizer;
	/*
	 * Each is a module and a frame, in order; and where each module's begin, and the last end.
	 */
	u64_vector pairs, starts;
};

static void frame_batch_deinit(struct frame_batch *batch)
{
	vector_deinit(&batch->pairs);
	vector_deinit(&batch->starts);
}

static struct error *resolve_module(void *context, size_t index, UNUSED unsigned int worker)
{
	const struct frame_batch *batch = context;
	struct symbolizer *symbolizer = batch->symbolizer;
	const uint64_t *pairs = batch->pairs.items + batch->starts.items[index];
	size_t count = batch->starts.items[index + 1] - batch->starts.items[index];
	uint32_t module = pairs[0] >> 32;
	AUTO_FREE struct access_query *queries = calloc(count, sizeof(*queries));
	TRY_ALLOC(queries);
	for (size_t i = 0; i < count; i++)
		queries[i] = accesses_query_for(symbolizer, (uint32_t)pairs[i]);
	struct error *err = accesses_resolve_in_module(symbolizer, module, symbolizer->vmlinux_path,
						       queries, count);
	if (error_is_shortage(err))
		return err;
	struct local_module *local = &symbolizer->modules.items[module];
	local->types_error = error_first(local->types_error, err);
	for (size_t i = 0; i < count; i++) {
		struct frame_accesses *known = &symbolizer->accesses.items[(uint32_t)pairs[i]];
		known->own = queries[i].own;
		known->charged = queries[i].charged;
	}
	return NULL;
}

static int compare_pairs(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct error *accesses_resolve(struct symbolizer *symbolizer, const u32_vector *frames)
{
	const struct trace *trace = symbolizer->trace;
	TRY_ALLOC(vector_resize(&symbolizer->accesses, trace->frames.count));
	AUTO(frame_batch_deinit) struct frame_batch batch = { .symbolizer = symbolizer };
	vector_for_each(id, frames) {
		const struct trace_frame *frame = &trace->frames.items[*id];
		struct frame_accesses *known = &symbolizer->accesses.items[*id];
		/* A return address or a line of an interpreter stands for no one instruction. */
		if (frame->flags || frame_is_managed(frame))
			known->own.outcome = known->charged.outcome = ACCESS_UNTYPED;
		else if (!known->is_resolved && frame->module)
			TRY_ALLOC(vector_push(&batch.pairs, map_pair(frame->module, *id)));
		known->is_resolved = true;
	}
	vector_sort(&batch.pairs, compare_pairs);
	const uint64_t *pairs = batch.pairs.items;
	for (size_t i = 0; i <= batch.pairs.count; i++) {
		if (!i || i == batch.pairs.count || pairs[i] >> 32 != pairs[i - 1] >> 32)
			TRY_ALLOC(vector_push(&batch.starts, i));
	}
	return parallel_for(batch.starts.count - 1, parallel_workers(), resolve_module, &batch);
}

bool sample_is_at_its_cause(const struct trace *trace, uint32_t event, uint32_t flags)
{
	const struct trace_event *row = &trace->events.items[event];
	const struct perf_attr *attr = &row->attr;
	/* x86 reports a watched access once it is done. Other breakpoints stop before theirs. */
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return attr->bp_type == HW_BREAKPOINT_X || trace_arch(trace, 0) == ARCH_ARM64;
	bool is_fault = attr->type == PERF_TYPE_SOFTWARE && event_unit(row) == UNIT_COUNT;
	bool is_probe = attr->type == PERF_TYPE_TRACEPOINT || strcmp(row->pmu, "uprobe") == 0;
	return flags & PERF_RECORD_MISC_EXACT_IP || is_fault || is_probe || row->flags & EVENT_AUX;
}

struct access_name accesses_of_sample(const struct symbolizer *symbolizer, uint32_t frame,
				      uint32_t event, uint32_t flags)
{
	if (frame >= symbolizer->accesses.count ||
	    symbolizer->trace->events.items[event].flags & (EVENT_OFF_CPU | EVENT_HEAP))
		return (struct access_name){ .outcome = ACCESS_NONE };
	const struct frame_accesses *known = &symbolizer->accesses.items[frame];
	return sample_is_at_its_cause(symbolizer->trace, event, flags) ? known->own
								       : known->charged;
}

const char *accesses_problem(const struct symbolizer *symbolizer, uint32_t module)
{
	const struct error *err = symbolizer->modules.items[module].types_error;
	return err ? err->message : NULL;
}

void access_name_put(const struct access_name *name, struct buffer *out)
{
	buffer_put_text(out, name->type);
	if (*name->field)
		buffer_printf(out, ".%s", name->field);
}
