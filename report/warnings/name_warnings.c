#include "report/warnings/name_warnings.h"
#include "format/aux/sample_flags.h"
#include "report/aggregate/sum_names.h"

#include "common/base/text.h"
#include "report/warnings/runtime_advice.h"

/* For each kind of warning. Further binaries are summed up in one line. */
#define MOST_BINARIES_LISTED 4

enum fault {
	FAULT_UNNAMED,
	FAULT_GUESSED,
	FAULT_UNVERIFIED,
	FAULT_NO_LINES,
	FAULT_COUNT,
};

static const struct {
	const char *kind;
	/* Completes "12% of the samples, in libc.so.6, ...". */
	const char *predicate;
} faults[FAULT_COUNT] = {
	[FAULT_UNNAMED] = { "unresolved", "have no function name" },
	[FAULT_GUESSED] = { "guessed", "have guessed names" },
	[FAULT_UNVERIFIED] = { "unverified", "have names that may be from another build" },
	[FAULT_NO_LINES] = { "no-debug-info", "have no source lines or inlined calls" },
};

/* The samples whose own frame is in one module. */
struct module_count {
	uint32_t module;
	uint64_t samples;
	uint64_t faulty[FAULT_COUNT];
};

typedef VECTOR(struct module_count) module_counts;

static void count_sum(const struct symbolizer *symbolizer, const struct sum *sum, uint32_t stack,
		      module_counts *counts)
{
	const struct trace *trace = symbolizer->trace;
	uint32_t frame = trace->stacks.items[stack].frame;
	uint32_t module = trace->frames.items[frame].module;
	uint32_t flags = symbolizer_function(symbolizer, frame)->flags;
	const bool has[FAULT_COUNT] = {
		[FAULT_UNNAMED] = flags & FUNCTION_UNNAMED,
		[FAULT_GUESSED] = flags & FUNCTION_GUESSED,
		[FAULT_UNVERIFIED] = !(flags & FUNCTION_UNNAMED) &&
				     (trace->modules.items[module].flags & MODULE_UNVERIFIED ||
				      symbolizer_problems(symbolizer, module).unverified),
		[FAULT_NO_LINES] = !(flags & FUNCTION_UNNAMED) &&
				   symbolizer->frames.items[frame].detail >= NAME_LINES &&
				   !symbolizer_innermost(symbolizer, frame)->file &&
				   trace->modules.items[module].kind == MODULE_FILE,
	};
	struct module_count *count = &counts->items[module];
	count->module = module;
	count->samples += sum->samples;
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		count->faulty[fault] += has[fault] ? sum->samples : 0;
}

static const char *advice_for_unnamed(const struct symbolizer *symbolizer, uint32_t module)
{
	const struct trace_module *row = &symbolizer->trace->modules.items[module];
	if (!module)
		return "they lie outside every mapping that the trace knows";
	if (module_is_kernel(row) && !recorded_by_pmrec(symbolizer->trace, row->recording))
		return "a perf.data file lacks the kernel's symbols: read it on the machine that "
		       "recorded it, or with --kallsyms";
	if (module_is_kernel(row))
		return "the recorder could not see the kernel's symbols: record with "
		       "kernel.kptr_restrict=0, or as root with 1";
	if (row->kind == MODULE_ANONYMOUS)
		return runtime_advice_on_names(symbolizer->trace);
	return symbolizer_problems(symbolizer, module).names
		       ?: "no symbol of the binary covers those addresses";
}

static const char *advice_for(enum fault fault, const struct symbolizer *symbolizer,
			      uint32_t module)
{
	switch (fault) {
	case FAULT_UNNAMED:
		return advice_for_unnamed(symbolizer, module);
	case FAULT_GUESSED:
		return "the code ran from anonymous memory where this file was mapped before";
	case FAULT_UNVERIFIED:
		return "the recording has no build-id to check the file against";
	default:
		return symbolizer_problems(symbolizer, module).lines
			       ?: "its debug information does not cover that code: build it with "
				  "-g";
	}
}

static struct error *warn_of_fault(struct warnings *warnings, const struct symbolizer *symbolizer,
				   module_counts *counts, enum fault fault, uint64_t total)
{
	/* A name that may be wrong, unlike one that is missing, does not show in its row. */
	double threshold = fault == FAULT_UNVERIFIED ? 0 : NOTABLE_PERCENT;
	size_t listed = 0;
	for (; listed < MOST_BINARIES_LISTED; listed++) {
		struct module_count *worst = counts->items;
		vector_for_each(count, counts)
			worst = count->faulty[fault] > worst->faulty[fault] ? count : worst;
		double share = percent_of(worst->faulty[fault], total);
		if (!worst->faulty[fault] || share < threshold)
			break;
		TRY(warnings_add(
			warnings, faults[fault].kind, "%.1f%% of the samples, in %s, %s\n%s", share,
			module_name(symbolizer->trace, worst->module), faults[fault].predicate,
			advice_for(fault, symbolizer, worst->module)));
		worst->faulty[fault] = 0;
	}
	uint64_t rest = 0, binaries = 0;
	vector_for_each(count, counts) {
		rest += count->faulty[fault];
		binaries += count->faulty[fault] != 0;
	}
	if (!rest || percent_of(rest, total) < threshold)
		return NULL;
	return warnings_add(warnings, faults[fault].kind, "%.1f%% of the samples, in %s %s%s, %s",
			    percent_of(rest, total), text_of_count(binaries).text,
			    listed ? "more " : "", binaries == 1 ? "binary" : "binaries",
			    faults[fault].predicate);
}

static struct error *warn_of_namesakes(struct warnings *warnings, const struct trace *trace,
				       const module_counts *counts)
{
	AUTO_INTERN_TABLE struct intern_table names = { 0 };
	vector_for_each(count, counts) {
		const struct trace_module *module = &trace->modules.items[count->module];
		if (!count->samples || module->kind != MODULE_FILE ||
		    module->identity.kind == IDENTITY_NONE)
			continue;
		size_t known = names.keys.count;
		uint32_t id;
		TRY_ALLOC(intern(&names, span_of_string(module->name), &id));
		if (id < known)
			TRY(warnings_add(warnings, "same-name",
					 "different binaries are called %s; their functions of one "
					 "name are counted together",
					 module->name));
	}
	return NULL;
}

struct error *warnings_collect_names(struct warnings *warnings, struct input *input,
				     const struct sums *sums)
{
	const struct symbolizer *symbolizer = input->symbolizer;
	TRY(sums_resolve(sums, input, false, NAME_FUNCTIONS));
	AUTO_VECTOR module_counts counts = { 0 };
	TRY_ALLOC(vector_resize(&counts, input->trace->modules.count));
	uint64_t total = 0;
	vector_for_each(sum, &sums->all) {
		/* In a hardware trace, the branch that begins tracing comes from nowhere. */
		bool is_decoded = input->trace->events.items[sum->key.event].flags & EVENT_DECODED;
		if (sample_stack_end(sum->key.flags) == STACK_MISSING ||
		    (is_decoded && !sum->key.stack))
			continue;
		/* No table of the heap shows the sampled function, which is mostly operator new. */
		bool is_heaps = input->trace->events.items[sum->key.event].flags & EVENT_HEAP;
		count_sum(symbolizer, sum,
			  is_heaps ? sum_charged_stack(input, &sum->key) : sum->key.stack, &counts);
		total += sum->samples;
	}
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		TRY(warn_of_fault(warnings, symbolizer, &counts, fault, total));
	for (uint32_t module = 1; module < counts.count; module++) {
		const char *problem = symbolizer_problems(symbolizer, module).partial_lines;
		if (problem)
			TRY(warnings_add(warnings, "no-debug-info",
					 "the debug information of %s is incomplete\n%s",
					 module_name(input->trace, module), problem));
	}
	TRY(warn_of_interpreted_javascript(warnings, symbolizer, sums));
	return warn_of_namesakes(warnings, input->trace, &counts);
}
