/*
 * Gives names to a trace's frames. Each frame is resolved once, when it is first asked about:
 * resolve a batch, which spreads the binaries over threads, and then look the answers up.
 *
 * A name embedded in the trace comes first, then one from a local file of the same identity.
 * Without either, the function is called `binary+0xoffset`. Missing files are not errors: they
 * are kept for each module, and warnings.h reports them. A managed frame carries its function, file
 * and line with it, and comes out like a native frame that has debug information.
 *
 * The trace may grow between calls. Ids and strings last as long as the symbolizer.
 */
#pragma once

#include "common/binary/accesses/access_names.h"
#include "common/binary/elf/locator.h"
#include "report/symbolize/function.h"

/* Each includes the one before. */
enum name_detail {
	NAME_NOTHING,
	/* Needs no debug files. */
	NAME_FUNCTIONS,
	NAME_LINES,
	NAME_INLINES,
};

/* One level of a stack, once inlined calls are expanded. */
struct call {
	uint32_t frame;
	uint32_t function;
	/* The whole path as compiled, or NULL. Equal paths are the same pointer. */
	const char *file;
	/* 0 if unknown. */
	uint32_t line;
	bool inlined;
	/* The line at which a native function is defined. 0 if unknown, and below NAME_INLINES. */
	uint32_t first_line;
};

typedef VECTOR(struct call) call_vector;

struct resolved_frame {
	/* The real function, and its range in the frame's own module. */
	uint32_t function;
	uint64_t function_offset;
	uint64_t function_size;
	/*
	 * In the symbolizer's `calls`: the innermost inlined call first, the real function last.
	 * There is at least one, and the first has the line of the instruction.
	 */
	uint32_t first_call;
	uint32_t call_count;
	enum name_detail detail;
};

/* As in a struct access_query. */
struct frame_accesses {
	struct access_name own, charged;
	bool is_resolved;
};

struct symbolizer {
	const struct trace *trace;
	const struct locator *locator;
	/* The kernel's file, if the user named it. */
	const char *vmlinux_path;
	/* By function id. */
	function_vector functions;
	/* By frame id. */
	VECTOR(struct resolved_frame) frames;
	call_vector calls;
	/* By module id. */
	VECTOR(struct local_module) modules;
	struct function_index *index;
	/* By frame id, once accesses.h has been asked. */
	VECTOR(struct frame_accesses) accesses;
};

/* Borrows the trace and the locator. */
MUST_CHECK struct error *symbolizer_create(const struct trace *trace, const struct locator *locator,
					   struct symbolizer **ret);
void symbolizer_destroy(struct symbolizer *symbolizer);
/* Shows functions by their symbols' own names. Call it before resolving any frame. */
void symbolizer_keep_mangled_names(struct symbolizer *symbolizer);
DEFINE_AUTO_DESTROY(symbolizer)

/* Frames may repeat, and those that are already known in that detail cost nothing. */
MUST_CHECK struct error *symbolizer_resolve(struct symbolizer *symbolizer, const uint32_t *frames,
					    size_t count, enum name_detail detail);
MUST_CHECK struct error *symbolizer_resolve_all(struct symbolizer *symbolizer,
						enum name_detail detail);

/* These take a frame that has been resolved. */
static inline const struct function *symbolizer_function(const struct symbolizer *symbolizer,
							 uint32_t frame)
{
	return &symbolizer->functions.items[symbolizer->frames.items[frame].function];
}

static inline const struct call *symbolizer_innermost(const struct symbolizer *symbolizer,
						      uint32_t frame)
{
	return &symbolizer->calls.items[symbolizer->frames.items[frame].first_call];
}

/* Appends a frame's calls, innermost first; without `inlines`, just the real function. */
MUST_CHECK bool symbolizer_expand(const struct symbolizer *symbolizer, uint32_t frame, bool inlines,
				  call_vector *ret);

/* A call's file as shown: its base name, behind as many folders as tell it from the others. */
const char *symbolizer_file_label(const struct symbolizer *symbolizer, const char *file);

/* The length of a name without what the optimizer appends, which changes from build to build. */
size_t function_name_stem(const char *name);

/* Whether `name` is any of the function's spellings. */
bool function_has_name(const struct function *function, const char *name);

/*
 * The local file that matches a module, which the symbolizer owns. It may be `debug_only`. If
 * there is none, the error says what was rejected and what to try.
 */
MUST_CHECK struct error *symbolizer_binary(struct symbolizer *symbolizer, uint32_t module,
					   const struct binary **ret);

/* What has gone wrong for a module so far. Each text is NULL if nothing has. */
struct module_problems {
	const char *names;
	const char *lines;
	/* Lines were found, but a part of the debug information is missing. */
	const char *partial_lines;
	/* Names were taken from a local file that could not be checked. */
	bool unverified;
};

struct module_problems symbolizer_problems(const struct symbolizer *symbolizer, uint32_t module);
