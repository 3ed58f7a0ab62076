#include "report/annotate/annotation.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/binary/demangle/demangle.h"
#include "format/aux/sample_flags.h"
#include "report/aggregate/sum_names.h"
#include "report/annotate/managed.h"
#include "report/annotate/sources.h"
#include "report/symbolize/accesses.h"

/* Deeper inlining is not indented further. */
#define MAX_INDENT 10
/* Most instructions are shorter, so that the members beside them line up. */
#define MEMBER_COLUMN 30

struct amount {
	uint64_t samples;
	uint64_t period;
};

struct annotator {
	struct annotation *annotation;
	const struct sampled_range *range;
	const struct annotation_options *options;
	struct code_reader reader;
	struct sources sources;
	struct machine_code code;
	struct listing listing;
	/* By instruction. */
	VECTOR(struct amount) amounts;
	VECTOR(struct source_chain) chains;
	VECTOR(size_t) instruction_rows;
	/* The source row that is open at each depth. */
	VECTOR(size_t) open_rows;
	/* Their ids are indices in hot_lines. */
	struct intern_table line_names;
};

static void annotator_deinit(struct annotator *annotator)
{
	code_reader_deinit(&annotator->reader);
	sources_deinit(&annotator->sources);
	listing_deinit(&annotator->listing);
	vector_deinit(&annotator->amounts);
	vector_deinit(&annotator->chains);
	vector_deinit(&annotator->instruction_rows);
	vector_deinit(&annotator->open_rows);
	intern_table_deinit(&annotator->line_names);
}

void annotation_deinit(struct annotation *annotation)
{
	vector_deinit(&annotation->rows);
	vector_deinit(&annotation->hot_lines);
	warnings_deinit(&annotation->warnings);
	arena_deinit(&annotation->storage);
	*annotation = (struct annotation){ 0 };
}

static uint64_t offset_of(const struct annotator *annotator, uint64_t elf_vaddr)
{
	return annotator->range->offset + (elf_vaddr - annotator->code.elf_vaddr);
}

/* The instruction that holds an address. */
static size_t instruction_at(const struct annotator *annotator, uint64_t elf_vaddr)
{
	size_t end = vector_upper_bound(&annotator->listing.instructions, elf_vaddr, elf_vaddr);
	return end ? end - 1 : 0;
}

static struct error *warn_of_precision(struct warnings *warnings, const struct trace_event *event,
				       uint64_t inexact, uint64_t samples)
{
	if (event->flags & (EVENT_OFF_CPU | EVENT_HEAP) || event->attr.type == PERF_TYPE_TRACEPOINT)
		return NULL;
	/* A tracer's samples have no skid. */
	if (event->flags & (EVENT_AUX | EVENT_DECODED))
		return NULL;
	if (event->attr.type == PERF_TYPE_SOFTWARE && !event_is_cpu_time(event))
		return NULL;
	if (!event->attr.precise_ip || event_is_cpu_time(event))
		return warnings_add(warnings, "imprecise",
				    "%s is not precise: a sample often lands after the instruction "
				    "that caused it",
				    event->name);
	if (!inexact)
		return NULL;
	return warnings_add(
		warnings, "imprecise",
		"%s of these %s samples are not marked as precise, and may have landed late",
		text_of_count(inexact).text, text_of_count(samples).text);
}

static struct error *count_samples(struct annotator *annotator, const struct sums *sums,
				   const struct selection *selection)
{
	const struct trace *trace = annotator->reader.input->trace;
	const struct symbolizer *symbolizer = annotator->reader.input->symbolizer;
	const struct sampled_range *range = annotator->range;
	struct annotation *annotation = annotator->annotation;
	uint64_t inexact = 0, misplaced = 0;
	TRY_ALLOC(vector_resize(&annotator->amounts, annotator->listing.instructions.count));
	vector_for_each(sum, &sums->all) {
		uint32_t id =
			trace->stacks.items[sum_charged_stack(annotator->reader.input, &sum->key)]
				.frame;
		const struct trace_frame *frame = &trace->frames.items[id];
		uint64_t distance = frame_lookup_offset(frame) - range->offset;
		if (!selection_keeps(selection, sum) || frame->module != range->module ||
		    trace_place_of(symbolizer->trace, frame).slot != range->slot ||
		    distance >= range->size ||
		    symbolizer->frames.items[id].function != range->function)
			continue;
		uint64_t elf_vaddr = annotator->code.elf_vaddr + distance;
		size_t index = instruction_at(annotator, elf_vaddr);
		annotator->amounts.items[index].samples += sum->samples;
		annotator->amounts.items[index].period += sum->period;
		annotation->samples += sum->samples;
		annotation->period += sum->period;
		if (!(sum->key.flags & PERF_RECORD_MISC_EXACT_IP))
			inexact += sum->samples;
		if (!(frame->flags & FRAME_RETURN) &&
		    annotator->listing.instructions.items[index].elf_vaddr != elf_vaddr)
			misplaced += sum->samples;
	}
	if (misplaced)
		TRY(warnings_add(
			&annotation->warnings, "misplaced",
			"%s samples lie inside an instruction: the code that ran differs from "
			"this listing there",
			text_of_count(misplaced).text));
	return warn_of_precision(&annotation->warnings, &trace->events.items[selection->event],
				 inexact, annotation->samples);
}

static struct error *find_lines(struct annotator *annotator)
{
	struct warnings *warnings = &annotator->annotation->warnings;
	AUTO_VECTOR u64_vector offsets = { 0 };
	vector_for_each(instruction, &annotator->listing.instructions)
		TRY_ALLOC(vector_push(&offsets, offset_of(annotator, instruction->elf_vaddr)));
	TRY_ALLOC(vector_resize(&annotator->chains, offsets.count));
	if (annotator->options->no_source)
		return NULL;
	AUTO_DESTROY(error)
	struct error *err =
		code_reader_lines(&annotator->reader, &offsets, annotator->chains.items);
	if (error_is_shortage(err))
		return take_ptr(&err);
	if (err) {
		memset(annotator->chains.items, 0, offsets.count * sizeof(struct source_chain));
		return warnings_add(warnings, "no-lines", "there are no source lines: %s",
				    err->message);
	}
	const struct debug_info *info = annotator->reader.debug_info;
	const char *warning = info ? debug_info_warning(info) : NULL;
	return warning ? warnings_add(warnings, "partial-lines", "%s", warning) : NULL;
}

static struct error *add_row(struct annotator *annotator, enum annotation_kind kind, size_t depth,
			     const char *text)
{
	struct annotation_row row = {
		.kind = kind, .depth = depth, .text = text, .jump_row = NO_ROW
	};
	TRY_ALLOC(text && vector_push(&annotator->annotation->rows, row));
	return NULL;
}

static struct error *add_source_row(struct annotator *annotator, const struct source_frame *frame,
				    size_t depth)
{
	struct arena *storage = &annotator->annotation->storage;
	if (!frame->file || !frame->line)
		return add_row(annotator, ANNOTATION_SOURCE, depth, "(no line)");
	const struct source_file *file;
	TRY(sources_find(&annotator->sources, annotator->range->module,
			 code_reader_binary(&annotator->reader), frame->file, &file));
	const char *line = source_file_line(file, frame->line);
	return add_row(annotator, ANNOTATION_SOURCE, depth,
		       arena_printf(storage, "%s:%u%s%s", text_base_name(frame->file), frame->line,
				    line ? "  " : "", line ?: ""));
}

/* Depth 0 is the real function. */
static const struct source_frame *frame_at_depth(const struct source_chain *chain, size_t depth)
{
	return &chain->frames[chain->count - 1 - depth];
}

/* Adds a source row for each depth from the first at which a chain differs from the one before. */
static struct error *open_lines(struct annotator *annotator, const struct source_chain *before,
				const struct source_chain *chain)
{
	struct arena *storage = &annotator->annotation->storage;
	size_t shared = 0;
	while (shared < MIN(before->count, chain->count) &&
	       source_frame_equal(frame_at_depth(before, shared), frame_at_depth(chain, shared)))
		shared++;
	if (before->count && !chain->count)
		return add_row(annotator, ANNOTATION_SOURCE, 0, "(no line)");
	TRY_ALLOC(vector_resize(&annotator->open_rows, chain->count));
	for (size_t depth = shared; depth < chain->count; depth++) {
		const struct source_frame *frame = frame_at_depth(chain, depth);
		const char *name = frame->function ?: "?";
		bool continues = depth == shared && depth < before->count &&
				 strcmp(frame_at_depth(before, depth)->function ?: "?", name) == 0;
		if (depth && !continues) {
			TRY_ALLOC(name = demangle(storage, name, DEMANGLE_SHORT));
			TRY(add_row(annotator, ANNOTATION_INLINED, depth,
				    arena_printf(storage, "%s (inlined)", name)));
		}
		annotator->open_rows.items[depth] = annotator->annotation->rows.count;
		TRY(add_source_row(annotator, frame, depth));
	}
	return NULL;
}

/* Counts an instruction's samples for the lines above it, and for its own line's total. */
static struct error *credit_lines(struct annotator *annotator, const struct source_chain *chain,
				  struct amount amount)
{
	struct annotation *annotation = annotator->annotation;
	const struct annotation_row *innermost = NULL;
	for (size_t depth = 0; depth < chain->count; depth++) {
		struct annotation_row *row =
			&annotation->rows.items[annotator->open_rows.items[depth]];
		row->samples += amount.samples;
		row->period += amount.period;
		innermost = row;
	}
	if (!innermost || !amount.samples)
		return NULL;
	uint32_t id;
	TRY_ALLOC(intern(&annotator->line_names, span_of_string(innermost->text), &id));
	if (id == annotation->hot_lines.count)
		TRY_ALLOC(vector_push(&annotation->hot_lines,
				      (struct annotation_row){ .kind = ANNOTATION_SOURCE,
							       .text = innermost->text }));
	annotation->hot_lines.items[id].samples += amount.samples;
	annotation->hot_lines.items[id].period += amount.period;
	return NULL;
}

static bool stays_inside(const struct annotator *annotator, const struct instruction *instruction)
{
	return instruction->branches &&
	       instruction->target_vaddr - annotator->code.elf_vaddr < annotator->range->size;
}

/* With the name of the function that it calls or jumps to. NULL when memory runs out. */
static const char *instruction_text(struct annotator *annotator,
				    const struct instruction *instruction)
{
	struct arena *storage = &annotator->annotation->storage;
	struct symbol target;
	if (!instruction->branches ||
	    !code_reader_symbol_at(&annotator->reader,
				   offset_of(annotator, instruction->target_vaddr), &target))
		return arena_strdup(storage, instruction->text);
	const char *name = demangle(storage, target.name, DEMANGLE_SHORT);
	return name ? arena_printf(storage, "%s <%s>", instruction->text, name) : NULL;
}

static struct error *add_rows(struct annotator *annotator)
{
	struct annotation *annotation = annotator->annotation;
	const struct source_chain *before = &(struct source_chain){ 0 };
	for (size_t i = 0; i < annotator->chains.count; i++) {
		const struct instruction *instruction = &annotator->listing.instructions.items[i];
		const struct source_chain *chain = &annotator->chains.items[i];
		struct amount amount = annotator->amounts.items[i];
		TRY(open_lines(annotator, before, chain));
		TRY(credit_lines(annotator, chain, amount));
		TRY_ALLOC(vector_push(&annotator->instruction_rows, annotation->rows.count));
		TRY(add_row(annotator, ANNOTATION_INSTRUCTION, chain->count ? chain->count - 1 : 0,
			    instruction_text(annotator, instruction)));
		struct annotation_row *row = vector_last(&annotation->rows);
		row->elf_vaddr = instruction->elf_vaddr;
		row->samples = amount.samples;
		row->period = amount.period;
		before = chain;
	}
	return NULL;
}

/* Where types cannot be had, the instructions simply go without. */
static struct error *name_members(struct annotator *annotator)
{
	const struct sampled_range *range = annotator->range;
	AUTO_VECTOR VECTOR(struct access_query) queries = { 0 };
	vector_for_each(instruction, &annotator->listing.instructions)
		TRY_ALLOC(vector_push(
			&queries,
			(struct access_query){ offset_of(annotator, instruction->elf_vaddr),
					       range->offset, .function_size = range->size }));
	TRY_OPTIONAL(accesses_resolve_in_module(annotator->reader.input->symbolizer, range->module,
						annotator->options->vmlinux_path, queries.items,
						queries.count));
	struct annotation *annotation = annotator->annotation;
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < queries.count; i++) {
		if (!queries.items[i].own.type)
			continue;
		buffer_clear(&text);
		access_name_put(&queries.items[i].own, &text);
		TRY_ALLOC(annotation->rows.items[annotator->instruction_rows.items[i]].member =
				  arena_copy(&annotation->storage, buffer_span(&text)));
	}
	return buffer_check(&text);
}

static void link_jumps(struct annotator *annotator)
{
	struct annotation_row *rows = annotator->annotation->rows.items;
	for (size_t i = 0; i < annotator->listing.instructions.count; i++) {
		const struct instruction *instruction = &annotator->listing.instructions.items[i];
		if (!stays_inside(annotator, instruction))
			continue;
		size_t target =
			annotator->instruction_rows
				.items[instruction_at(annotator, instruction->target_vaddr)];
		rows[annotator->instruction_rows.items[i]].jump_row = target;
		rows[target].is_jump_target = true;
	}
}

static struct error *warn_of_files(struct annotator *annotator)
{
	struct warnings *warnings = &annotator->annotation->warnings;
	const struct trace_module *module =
		&annotator->reader.input->trace->modules.items[annotator->range->module];
	TRY(sources_warn_of_missing(&annotator->sources, warnings));
	TRY(sources_warn_of_found(&annotator->sources, warnings));
	if (module->kind != MODULE_KERNEL)
		return NULL;
	return warnings_add(
		warnings, "patched",
		"this is the code in vmlinux; a running kernel patches some of its instructions");
}

static int compare_heat(const void *left, const void *right)
{
	const struct annotation_row *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: strcmp(a->text, b->text);
}

static struct error *add_managed_row(struct annotator *annotator, const char *file,
				     const struct managed_line *line)
{
	struct annotation *annotation = annotator->annotation;
	const char *text = annotator->options->no_source ? NULL : line->text;
	const char *place = line->number ? arena_printf(&annotation->storage, "%s:%u",
							text_base_name(file), line->number)
					 : "(no line)";
	TRY_ALLOC(place);
	int width = (int)strlen(text_base_name(file)) + (int)strlen(":1000");
	TRY(add_row(annotator, ANNOTATION_SOURCE, 0,
		    text && *text
			    ? arena_printf(&annotation->storage, "%-*s  %s", width, place, text)
			    : place));
	struct annotation_row *row = vector_last(&annotation->rows);
	annotation->samples += row->samples = line->samples;
	annotation->period += row->period = line->period;
	TRY_ALLOC(!row->samples || vector_push(&annotation->hot_lines, *row));
	return NULL;
}

static struct error *annotate_managed(struct annotator *annotator, const struct function *function,
				      const struct sums *sums, const struct selection *selection)
{
	struct annotation *annotation = annotator->annotation;
	annotation->counts_callees = true;
	AUTO_VECTOR managed_line_vector lines = { 0 };
	const char *file = function->file ?: "";
	TRY(managed_lines_find(&annotator->sources, sums, selection, annotator->range, &lines));
	vector_for_each(line, &lines)
		TRY(add_managed_row(annotator, file, line));
	vector_sort(&annotation->hot_lines, compare_heat);
	return annotator->options->no_source ? NULL : warn_of_files(annotator);
}

struct error *annotation_init(struct annotation *annotation, struct input *input,
			      const struct sums *sums, const struct selection *selection,
			      const struct sampled_range *range,
			      const struct annotation_options *options)
{
	AUTO(annotator_deinit)
	struct annotator annotator = {
		.annotation = annotation,
		.range = range,
		.options = options,
		.reader = { .input = input,
			    .module = range->module,
			    .slot = range->slot,
			    .vmlinux_path = options->vmlinux_path },
		.sources = { .input = input },
	};
	const struct function *function = &input->symbolizer->functions.items[range->function];
	if (function->flags & FUNCTION_MANAGED)
		return annotate_managed(&annotator, function, sums, selection);
	struct error *err = code_reader_read(&annotator.reader, range, &annotator.code);
	err = err ?: disassemble(&annotator.code, &options->disassembler, &annotator.listing);
	TRY(error_wrap(err, "cannot annotate %s",
		       input->symbolizer->functions.items[range->function].name));
	TRY(count_samples(&annotator, sums, selection));
	TRY(find_lines(&annotator));
	TRY(add_rows(&annotator));
	TRY(take_ptr(&annotator.reader.shortage));
	TRY(name_members(&annotator));
	link_jumps(&annotator);
	vector_sort(&annotation->hot_lines, compare_heat);
	annotation->address_width =
		snprintf(NULL, 0, "%" PRIx64, vector_last(&annotation->rows)->elf_vaddr);
	return warn_of_files(&annotator);
}

void annotation_put_row(const struct annotation *annotation, size_t index, bool utf8,
			struct buffer *out)
{
	const struct annotation_row *row = &annotation->rows.items[index];
	const char *target_mark = !row->is_jump_target ? " " : utf8 ? "→" : ">";
	if (row->kind == ANNOTATION_INSTRUCTION)
		buffer_printf(out, "%s %*" PRIx64 "  ", target_mark, annotation->address_width,
			      row->elf_vaddr);
	else if (!annotation->counts_callees)
		buffer_printf(out, "%*s", annotation->address_width + 4, "");
	for (uint32_t depth = 0; depth < MIN(row->depth, MAX_INDENT); depth++)
		buffer_put_text(out, utf8 ? "│ " : "| ");
	if (row->kind == ANNOTATION_INSTRUCTION) {
		const char *arrow =
			row->jump_row <= index ? (utf8 ? "↑" : "^") : (utf8 ? "↓" : "v");
		buffer_printf(out, "  %s ", row->jump_row == NO_ROW ? " " : arrow);
	}
	buffer_put_text(out, row->text);
	if (row->member)
		buffer_printf(out, "%*s  # %s", MAX(MEMBER_COLUMN - (int)strlen(row->text), 0), "",
			      row->member);
}
