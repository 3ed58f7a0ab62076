#include "report/symbolize/origin.h"

#include "common/base/text.h"

/* A stack that has none of the program's own code makes do with the highest rank that it has. */
enum rank {
	RANK_SCHEDULER,
	RANK_KERNEL,
	RANK_RUNTIME,
	RANK_STANDARD_LIBRARY,
	RANK_OWN,
};

/* C++, Rust and Go compile their standard libraries' locks and sleeps into the program. */
static bool is_standard_library(const struct function *function)
{
	static const char *const prefixes[] = {
		"std::",   "__gthread_", "__gnu_cxx::", "__libcpp_", "core::",	"<std::",
		"<core::", "<&std::",	 "runtime.",	"syscall.",  "runtime/"
	};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(function->short_name, prefixes[i]))
			return true;
	}
	return false;
}

static enum rank rank_of(const struct symbolizer *symbolizer, uint32_t frame)
{
	static const char *const runtimes[] = { "libc.so",  "libc-2.",	 "libpthread", "librt.so",
						"librt-2.", "ld-linux",	 "ld-2.",      "ld-musl",
						"libgcc_s", "libstdc++", "libc++" };
	const struct trace *trace = symbolizer->trace;
	const struct trace_module *module =
		&trace->modules.items[trace->frames.items[frame].module];
	if (module_is_kernel(module))
		return strstr(symbolizer_function(symbolizer, frame)->name, "schedule")
			       ? RANK_SCHEDULER
			       : RANK_KERNEL;
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (text_starts_with(module->name, runtimes[i]))
			return RANK_RUNTIME;
	}
	if (module->kind == MODULE_VDSO)
		return RANK_RUNTIME;
	return is_standard_library(symbolizer_function(symbolizer, frame)) ? RANK_STANDARD_LIBRARY
									   : RANK_OWN;
}

struct origin origin_of(const struct symbolizer *symbolizer, uint32_t stack)
{
	const struct trace_stack *stacks = symbolizer->trace->stacks.items;
	struct origin origin = { stacks[stack].frame, stack, stacks[stack].frame };
	enum rank best = rank_of(symbolizer, origin.own);
	for (; best < RANK_OWN && stacks[stack].caller; stack = stacks[stack].caller) {
		uint32_t frame = stacks[stacks[stack].caller].frame;
		enum rank rank = rank_of(symbolizer, frame);
		if (rank > best) {
			best = rank;
			origin =
				(struct origin){ frame, stacks[stack].caller, stacks[stack].frame };
		}
	}
	return origin;
}

const struct call *origin_call(const struct symbolizer *symbolizer, uint32_t frame)
{
	const struct call *calls = symbolizer_innermost(symbolizer, frame);
	for (uint32_t i = 0; i < symbolizer->frames.items[frame].call_count; i++) {
		if (!is_standard_library(&symbolizer->functions.items[calls[i].function]))
			return &calls[i];
	}
	return calls;
}
