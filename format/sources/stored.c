#include "format/sources/stored.h"

#include "common/base/intern.h"

static int compare_wider_first(const void *a, const void *b)
{
	return COMPARE(((const struct trace_mapping *)b)->size,
		       ((const struct trace_mapping *)a)->size);
}

/* A live recording names kernel modules without mappings. These ones just cover their frames. */
static struct error *infer_extensions(const struct trace *trace, mapping_vector *ret)
{
	TRY_ALLOC(vector_resize(ret, trace->modules.count));
	vector_for_each(frame, &trace->frames) {
		if (trace->modules.items[frame->module].kind != MODULE_KERNEL_EXTENSION)
			continue;
		struct trace_mapping *mapping = &ret->items[frame->module];
		uint64_t address = frame_lookup_offset(frame);
		uint64_t end = MAX(mapping->start + mapping->size, address + 2);
		mapping->start = mapping->module ? MIN(mapping->start, address) : address;
		mapping->size = end - mapping->start;
		mapping->module = frame->module;
	}
	vector_for_each(mapping, &trace->mappings)
		ret->items[mapping->module] = (struct trace_mapping){ 0 };
	vector_sort(ret, compare_wider_first);
	return NULL;
}

/* A live recording's kernel reaches to the end of memory, but perf's maps must not overlap. */
static void end_before_extensions(struct trace_mapping *kernel, const mapping_vector *extensions)
{
	vector_for_each(extension, extensions)
		if (extension->module && extension->start > kernel->start && kernel->offset)
			kernel->size = MIN(kernel->size, extension->start - kernel->start);
}

struct error *stored_mappings(const struct trace *trace, mapping_vector *ret)
{
	AUTO_VECTOR mapping_vector extensions = { 0 };
	TRY(infer_extensions(trace, &extensions));
	AUTO_INTERN_TABLE struct intern_table seen = { 0 };
	vector_for_each(mapping, &trace->mappings) {
		uint32_t pid = mapping->process ? trace->processes.items[mapping->process].pid
						: TRACE_NONE;
		uint64_t key[] = { map_pair(pid, mapping->module), mapping->time_ns, mapping->start,
				   mapping->size, mapping->offset };
		size_t known = seen.keys.count;
		uint32_t id;
		TRY_ALLOC(intern(&seen, span_of(key, sizeof(key)), &id));
		const struct trace_module *module = &trace->modules.items[mapping->module];
		/* Code that a KSYMBOL record announced comes back with that record. */
		bool is_announced =
			module->kind == MODULE_KERNEL_EXTENSION && !strpbrk(module->path, "/[");
		if (id < known || !mapping->module || is_announced)
			continue;
		TRY_ALLOC(vector_push(ret, *mapping));
		if (module->kind == MODULE_KERNEL)
			end_before_extensions(vector_last(ret), &extensions);
	}
	vector_for_each(mapping, &extensions)
		TRY_ALLOC(!mapping->module || vector_push(ret, *mapping));
	return NULL;
}

static uint64_t frame_address(const struct trace *trace, uint32_t thread, uint32_t frame)
{
	return trace_runtime_addr(trace, thread, &trace->frames.items[frame]);
}

/* A stack without the managed frames at its leaf. */
static uint32_t skip_managed(const struct trace *trace, uint32_t stack)
{
	while (frame_is_managed(&trace->frames.items[trace->stacks.items[stack].frame]))
		stack = trace->stacks.items[stack].caller;
	return stack;
}

uint64_t stored_ip(const struct trace *trace, const struct trace_sample *sample)
{
	uint32_t leaf = trace->stacks.items[skip_managed(trace, sample->stack)].frame;
	return frame_address(trace, sample->thread, leaf);
}

void stored_chain(const struct trace *trace, const struct trace_sample *sample, size_t limit,
		  bool kernel_only, struct buffer *out)
{
	uint16_t mode = sample->flags & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	buffer_clear(out);
	uint32_t leaf = skip_managed(trace, sample->stack);
	for (uint32_t id = leaf; id && limit--;
	     id = skip_managed(trace, trace->stacks.items[id].caller)) {
		uint32_t frame_id = trace->stacks.items[id].frame;
		const struct trace_frame *frame = &trace->frames.items[frame_id];
		bool was_in_kernel = in_kernel;
		/* The user's part starts with the one frame that is not a return address. */
		if (frame->module)
			in_kernel = module_is_kernel(&trace->modules.items[frame->module]);
		else if (id != leaf && !(frame->flags & FRAME_RETURN))
			in_kernel = false;
		if (kernel_only && !in_kernel)
			break;
		if (id == leaf || in_kernel != was_in_kernel)
			buffer_put_u64(out, in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
		buffer_put_u64(out, frame_address(trace, sample->thread, frame_id));
	}
}

void stored_branches(const struct trace *trace, const struct trace_sample *sample,
		     struct buffer *out, struct span *counters)
{
	buffer_clear(out);
	size_t count = sample_branch_count(sample->branch_frames);
	for (size_t i = 0; i < count; i++) {
		struct sample_branch branch =
			sample_branch(sample->branch_frames, sample->branch_flags, i);
		buffer_put_u64(out, frame_address(trace, sample->thread, branch.from_frame));
		buffer_put_u64(out, frame_address(trace, sample->thread, branch.to_frame));
		buffer_put_u64(out, branch.flags);
	}
	size_t size = count * sizeof(uint64_t);
	if (count && sample->branch_flags.size == 2 * size)
		*counters = span_of(sample->branch_flags.data + size, size);
}
