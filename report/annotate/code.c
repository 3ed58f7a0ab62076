#include "report/annotate/code.h"

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "report/aggregate/sum_names.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct sampled_range *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(a->module, b->module) ?: COMPARE(a->offset, b->offset);
}

struct error *code_ranges_find(struct input *input, const struct sums *sums,
			       const struct selection *selection, code_range_vector *ret)
{
	const struct trace *trace = input->trace;
	AUTO_INTERN_TABLE struct intern_table seen = { 0 };
	TRY(sums_resolve(sums, input, false, NAME_FUNCTIONS));
	vector_for_each(sum, &sums->all) {
		if (selection && !selection_keeps(selection, sum))
			continue;
		uint32_t frame = trace->stacks.items[sum_charged_stack(input, &sum->key)].frame;
		const struct resolved_frame *resolved = &input->symbolizer->frames.items[frame];
		struct sampled_range range = {
			.function = resolved->function,
			.module = trace->frames.items[frame].module,
			.slot = trace_place_of(trace, &trace->frames.items[frame]).slot,
			.offset = resolved->function_offset,
			.size = resolved->function_size,
		};
		uint32_t index;
		TRY_ALLOC(intern(&seen, span_of(&range, sizeof(range)), &index));
		if (index == ret->count)
			TRY_ALLOC(vector_push(ret, range));
		ret->items[index].samples += sum->samples;
		ret->items[index].period += sum->period;
	}
	vector_sort(ret, compare_ranges);
	return NULL;
}

void code_reader_deinit(struct code_reader *reader)
{
	debug_info_destroy(reader->debug_info);
	symtab_destroy(reader->symtab);
	vmlinux_deinit(&reader->vmlinux);
	error_destroy(reader->vmlinux_error);
	error_destroy(reader->shortage);
	buffer_deinit(&reader->bytes);
	vector_deinit(&reader->frames);
}

static const struct trace_module *reader_module(const struct code_reader *reader)
{
	return &reader->input->trace->modules.items[reader->module];
}

static struct error *find_binary(struct code_reader *reader, const struct binary **ret)
{
	enum module_kind kind = reader_module(reader)->kind;
	if (kind == MODULE_ANONYMOUS)
		return error_new("the code was made at run time, and the trace does not hold it");
	if (kind == MODULE_KERNEL_EXTENSION)
		return error_new("the code of kernel modules and BPF programs cannot be read");
	if (kind != MODULE_KERNEL)
		return symbolizer_binary(reader->input->symbolizer, reader->module, ret);
	if (!reader->vmlinux.binary && !reader->vmlinux_error)
		reader->vmlinux_error =
			vmlinux_init(&reader->vmlinux, reader->input->trace, reader->input->locator,
				     reader->module, reader->vmlinux_path);
	*ret = reader->vmlinux.binary;
	return reader->vmlinux_error ? error_copy(reader->vmlinux_error) : NULL;
}

const struct binary *code_reader_binary(struct code_reader *reader)
{
	const struct binary *binary = NULL;
	return error_keep_shortage(&reader->shortage, find_binary(reader, &binary)) ? NULL : binary;
}

/* From an offset in the module to one in its file. They differ for the kernel alone. */
static bool to_file_offset(const struct code_reader *reader, const struct binary *binary,
			   uint64_t offset, uint64_t *ret)
{
	*ret = offset;
	return !reader->vmlinux.binary ||
	       binary_vaddr_to_offset(binary, offset - reader->vmlinux.slide, ret);
}

static bool read_packed(const struct code_reader *reader, const struct sampled_range *range,
			struct machine_code *ret)
{
	const struct trace *trace = reader->input->trace;
	const struct trace_code *code = trace_find_code(
		trace, (struct code_place){ reader->module, range->slot, range->offset });
	if (!code)
		return false;
	struct cursor bytes = cursor_of(code->bytes);
	cursor_seek(&bytes, range->offset - code->offset);
	*ret = (struct machine_code){
		.arch = code->arch ?: trace_arch(trace, reader_module(reader)->recording),
		.elf_vaddr = code->elf_vaddr + bytes.position,
		.bytes = cursor_bytes(&bytes, range->size),
	};
	return !bytes.failed;
}

struct error *code_reader_read(struct code_reader *reader, const struct sampled_range *range,
			       struct machine_code *ret)
{
	if (!range->size)
		return error_new("no symbol says where its code starts and ends");
	if (range->size > MAX_CODE_SIZE)
		return error_new("its code is larger than %s", text_of_size(MAX_CODE_SIZE).text);
	if (read_packed(reader, range, ret))
		return NULL;

	const struct binary *binary;
	TRY(find_binary(reader, &binary));
	if (binary->debug_only)
		return error_new("only the debug file %s was found, which holds no code",
				 binary->path);
	uint64_t file_offset;
	if (!to_file_offset(reader, binary, range->offset, &file_offset) ||
	    !binary_offset_to_vaddr(binary, file_offset, &ret->elf_vaddr))
		return error_new("its code is not in %s", binary->path);
	buffer_clear(&reader->bytes);
	TRY_ALLOC(buffer_extend(&reader->bytes, range->size));
	ret->arch = binary->arch;
	ret->bytes = buffer_span(&reader->bytes);
	return binary_read(binary, file_offset, range->size, reader->bytes.data);
}

static const char *text_or_null(const char *text)
{
	return *text ? text : NULL;
}

/* Leaves `frames` empty if the trace has no lines for these offsets. */
static struct error *find_packed_lines(struct code_reader *reader, const u64_vector *offsets,
				       struct source_chain *ret)
{
	reader->frames.count = 0;
	for (size_t i = 0; i < offsets->count; i++) {
		const struct trace_line *lines;
		ret[i].count = trace_find_lines(
			reader->input->trace,
			(struct code_place){ reader->module, reader->slot, offsets->items[i] },
			&lines);
		for (size_t depth = 0; depth < ret[i].count; depth++) {
			struct source_frame frame = { text_or_null(lines[depth].function),
						      text_or_null(lines[depth].file),
						      lines[depth].line, lines[depth].first_line };
			TRY_ALLOC(vector_push(&reader->frames, frame));
		}
	}
	for (size_t i = 0, first = 0; i < offsets->count; first += ret[i++].count)
		ret[i].frames = ret[i].count ? &reader->frames.items[first] : NULL;
	return NULL;
}

struct error *code_reader_lines(struct code_reader *reader, const u64_vector *offsets,
				struct source_chain *ret)
{
	TRY(find_packed_lines(reader, offsets, ret));
	if (reader->frames.count)
		return NULL;

	const struct binary *binary;
	TRY(find_binary(reader, &binary));
	/* A debug_info keeps every answer it has given, so each batch gets a new one. */
	debug_info_destroy(take_ptr(&reader->debug_info));
	TRY(debug_info_open(binary, reader->input->locator, &reader->debug_info));
	AUTO_VECTOR u64_vector file_offsets = { 0 };
	TRY_ALLOC(vector_resize(&file_offsets, offsets->count));
	for (size_t i = 0; i < offsets->count; i++) {
		if (!to_file_offset(reader, binary, offsets->items[i], &file_offsets.items[i]))
			file_offsets.items[i] = UINT64_MAX;
	}
	return debug_info_resolve(reader->debug_info, file_offsets.items, file_offsets.count,
				  SOURCE_INLINES, parallel_workers(), ret);
}

bool code_reader_symbol_at(struct code_reader *reader, uint64_t offset, struct symbol *ret)
{
	struct trace_frame frame = { .module = reader->module, .offset = offset };
	const struct trace_symbol *embedded = trace_find_symbol(reader->input->trace, &frame);
	if (embedded && *embedded->name) {
		*ret = (struct symbol){ embedded->offset, embedded->size, embedded->name };
		return embedded->offset == offset;
	}
	const struct binary *binary = code_reader_binary(reader);
	uint64_t file_offset;
	if (!binary || !to_file_offset(reader, binary, offset, &file_offset))
		return false;
	if (!reader->tried_symtab)
		error_keep_shortage(&reader->shortage,
				    symtab_load(binary, reader->input->locator, &reader->symtab));
	reader->tried_symtab = true;
	const struct symbol *symbol =
		reader->symtab ? symtab_find(reader->symtab, file_offset) : NULL;
	if (!symbol || symbol->offset != file_offset || !*symbol->name)
		return false;
	*ret = (struct symbol){ offset, symbol->size, symbol->name };
	return true;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || span_equal(span_of_string(a), span_of_string(b));
}

bool source_frame_equal(const struct source_frame *a, const struct source_frame *b)
{
	return a->line == b->line && a->first_line == b->first_line &&
	       same_text(a->file, b->file) && same_text(a->function, b->function);
}
