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

/* C++, Rust and Go compile their standard libraries' locks and containers into the program. */
static bool is_standard_library(const struct function *function)
{
	static const char *const prefixes[] = {
		"std::",	"__gthread_",	"__gnu_cxx::", "__libcpp_", "core::",
		"<std::",	"<core::",	"<&std::",     "runtime.",  "syscall.",
		"runtime/",	"operator new", "alloc::",     "<alloc::",  "hashbrown::",
		"<hashbrown::", "__rust_",	"__rustc::",   "__rdl_"
	};
	return text_starts_with_any(function->short_name, prefixes, ARRAY_SIZE(prefixes)) ||
	       (function->short_name[0] == '<' && strstr(function->short_name, " as alloc::"));
}

/* These put any task to sleep or wake it, and so tell nothing about why. */
static bool is_scheduler(const struct function *function)
{
	static const char *const parts[] = { "schedule", "wake_up", "wake_function",
					     "complete_signal", "send_signal" };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strstr(function->name, parts[i]))
			return true;
	}
	return false;
}

static enum rank rank_of(const struct symbolizer *symbolizer, uint32_t frame)
{
	static const char *const runtimes[] = { "libc.so",     "libc-2.",    "libpthread",
						"librt.so",    "librt-2.",   "ld-linux",
						"ld-2.",       "ld-musl",    "libgcc_s",
						"libstdc++",   "libc++",     "libjemalloc",
						"libtcmalloc", "libmimalloc" };
	const struct trace *trace = symbolizer->trace;
	const struct trace_module *module =
		&trace->modules.items[trace->frames.items[frame].module];
	if (module_is_kernel(module))
		return is_scheduler(symbolizer_function(symbolizer, frame)) ? RANK_SCHEDULER
									    : RANK_KERNEL;
	if (text_starts_with_any(module->name, runtimes, ARRAY_SIZE(runtimes)))
		return RANK_RUNTIME;
	if (module->kind == MODULE_VDSO)
		return RANK_RUNTIME;
	return is_standard_library(symbolizer_function(symbolizer, frame)) ? RANK_STANDARD_LIBRARY
									   : RANK_OWN;
}

static bool is_in_python_library(const char *path)
{
	return text_starts_with(path, "<frozen ") ||
	       (strstr(path, "/lib/python3.") && !strstr(path, "-packages/"));
}

/*
 * All the native code below an interpreter's frames is runtime to them. Gives the innermost such
 * frame outside the standard library, or else the innermost of all. False if there is none.
 */
static bool find_managed_origin(const struct trace *trace, uint32_t stack, struct origin *ret)
{
	const struct trace_stack *stacks = trace->stacks.items;
	bool found = false;
	for (uint32_t via = stacks[stack].frame; stack;
	     via = stacks[stack].frame, stack = stacks[stack].caller) {
		const struct trace_frame *frame = &trace->frames.items[stacks[stack].frame];
		if (!frame_is_managed(frame))
			continue;
		bool is_own = !is_in_python_library(trace->modules.items[frame->module].path);
		if (is_own || !found)
			*ret = (struct origin){ stacks[stack].frame, stack, via };
		found = true;
		if (is_own)
			break;
	}
	return found;
}

struct origin origin_of(const struct symbolizer *symbolizer, uint32_t stack)
{
	const struct trace_stack *stacks = symbolizer->trace->stacks.items;
	struct origin origin = { stacks[stack].frame, stack, stacks[stack].frame };
	bool may_be_managed = symbolizer->trace->functions.count > 1;
	if (may_be_managed && find_managed_origin(symbolizer->trace, stack, &origin))
		return origin;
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
