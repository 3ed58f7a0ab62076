#include "report/symbolize/symbolizer.h"

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/binary/demangle/demangle.h"
#include "report/symbolize/function_index.h"
#include "report/symbolize/local_module.h"

/* A frame on its way to a name. */
struct request {
	uint32_t frame;
	struct symbol symbol;
	/* No name was embedded. */
	bool wants_local_name;
	struct source_chain chain;
};

struct module_batch {
	uint32_t module;
	VECTOR(struct request) requests;
	bool needs_files;
	/* Holds the chains that were made from embedded lines. */
	struct arena storage;
};

struct batch {
	struct symbolizer *symbolizer;
	enum name_detail detail;
	VECTOR(struct module_batch) modules;
	/* One more than a module's index in `modules`. */
	struct map positions;
	size_t request_count;
};

struct error *symbolizer_create(const struct trace *trace, const struct locator *locator,
				struct symbolizer **ret)
{
	AUTO_DESTROY(symbolizer) struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));
	TRY_ALLOC(symbolizer);
	symbolizer->trace = trace;
	symbolizer->locator = locator;
	symbolizer->index = calloc(1, sizeof(*symbolizer->index));
	TRY_ALLOC(symbolizer->index);
	symbolizer->index->trace = trace;
	symbolizer->index->functions = &symbolizer->functions;
	/* The unknown frame comes first, so that its function has the id 0. */
	TRY(symbolizer_resolve(symbolizer, (uint32_t[]){ 0 }, 1, NAME_INLINES));
	*ret = take_ptr(&symbolizer);
	return NULL;
}

void symbolizer_keep_mangled_names(struct symbolizer *symbolizer)
{
	symbolizer->index->keeps_mangled = true;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	vector_for_each(local, &symbolizer->modules)
		local_module_deinit(local);
	if (symbolizer->index)
		function_index_deinit(symbolizer->index);
	free(symbolizer->index);
	vector_deinit(&symbolizer->modules);
	vector_deinit(&symbolizer->accesses);
	vector_deinit(&symbolizer->calls);
	vector_deinit(&symbolizer->frames);
	vector_deinit(&symbolizer->functions);
	free(symbolizer);
}

static void batch_deinit(struct batch *batch)
{
	vector_for_each(module, &batch->modules) {
		vector_deinit(&module->requests);
		arena_deinit(&module->storage);
	}
	vector_deinit(&batch->modules);
	map_deinit(&batch->positions);
}

static struct error *follow_trace(struct symbolizer *symbolizer)
{
	const struct trace *trace = symbolizer->trace;
	/* In a growing trace, a symbol can arrive after the frames that it names. */
	if (symbolizer->index->embedded_symbols != trace->symbols.count) {
		symbolizer->index->embedded_symbols = trace->symbols.count;
		for (size_t id = 1; id < symbolizer->frames.count; id++) {
			if (!(symbolizer_function(symbolizer, id)->flags & FUNCTION_UNNAMED))
				continue;
			const struct trace_symbol *symbol =
				trace_find_symbol(trace, &trace->frames.items[id]);
			if (symbol && *symbol->name)
				symbolizer->frames.items[id].detail = NAME_NOTHING;
		}
	}
	TRY_ALLOC(vector_resize(&symbolizer->frames, trace->frames.count));
	TRY_ALLOC(vector_resize(&symbolizer->modules, trace->modules.count));
	return NULL;
}

static struct error *use_embedded_lines(const struct trace *trace, struct module_batch *module,
					struct request *request)
{
	const struct trace_line *lines;
	size_t count = trace_find_lines(
		trace, trace_place_of(trace, &trace->frames.items[request->frame]), &lines);
	if (!count)
		return NULL;
	struct source_frame *frames = arena_alloc(&module->storage, count * sizeof(*frames));
	TRY_ALLOC(frames);
	for (size_t i = 0; i < count; i++)
		frames[i] = (struct source_frame){ lines[i].function, lines[i].file, lines[i].line,
						   lines[i].first_line };
	request->chain = (struct source_chain){ frames, count };
	return NULL;
}

/* Queues a frame, with what the trace itself knows about it. */
static struct error *batch_add(struct batch *batch, uint32_t id)
{
	const struct trace *trace = batch->symbolizer->trace;
	const struct trace_frame *frame = &trace->frames.items[id];
	uint64_t *position = map_slot(&batch->positions, frame->module);
	TRY_ALLOC(position);
	if (!*position) {
		TRY_ALLOC(vector_push(&batch->modules,
				      (struct module_batch){ .module = frame->module }));
		*position = batch->modules.count;
	}
	struct module_batch *module = &batch->modules.items[*position - 1];

	struct request request = { .frame = id, .symbol = { frame->offset, 0, "" } };
	const struct trace_symbol *embedded = trace_find_symbol(trace, frame);
	if (embedded)
		request.symbol =
			(struct symbol){ embedded->offset, MAX(embedded->size, 1), embedded->name };
	request.wants_local_name = !*request.symbol.name;
	if (batch->detail >= NAME_LINES)
		TRY(use_embedded_lines(trace, module, &request));
	if (module_has_file_offsets(&trace->modules.items[frame->module]))
		module->needs_files |= request.wants_local_name ||
				       (batch->detail >= NAME_LINES && !request.chain.count);
	TRY_ALLOC(vector_push(&module->requests, request));
	batch->request_count++;
	return NULL;
}

static void find_local_names(struct symbolizer *symbolizer, struct module_batch *module)
{
	const struct trace *trace = symbolizer->trace;
	vector_for_each(request, &module->requests) {
		if (!request->wants_local_name)
			continue;
		/* If the recorder embedded a range, it had every name that a stripped file has. */
		const struct symtab *symtab =
			local_module_symtab(&symbolizer->modules.items[module->module],
					    &trace->modules.items[module->module],
					    symbolizer->locator, request->symbol.size != 0);
		uint64_t offset = frame_lookup_offset(&trace->frames.items[request->frame]);
		const struct symbol *symbol = symtab ? symtab_find(symtab, offset) : NULL;
		if (symbol)
			request->symbol = *symbol;
	}
}

static bool wants_local_lines(const struct trace *trace, const struct request *request)
{
	return !request->chain.count && !(trace->frames.items[request->frame].flags & FRAME_DATA);
}

static struct error *find_local_lines(const struct batch *batch, struct module_batch *module)
{
	struct symbolizer *symbolizer = batch->symbolizer;
	const struct trace *trace = symbolizer->trace;
	AUTO_VECTOR u64_vector offsets = { 0 };
	vector_for_each(request, &module->requests) {
		uint64_t offset = frame_lookup_offset(&trace->frames.items[request->frame]);
		if (wants_local_lines(trace, request))
			TRY_ALLOC(vector_push(&offsets, offset));
	}
	struct local_module *local = &symbolizer->modules.items[module->module];
	if (!offsets.count || !local_module_debug_info(local, &trace->modules.items[module->module],
						       symbolizer->locator))
		return NULL;

	AUTO_FREE struct source_chain *chains = calloc(offsets.count, sizeof(*chains));
	TRY_ALLOC(chains);
	/* Binaries already run side by side, so each gets its share of the threads. */
	unsigned int workers = (parallel_workers() * offsets.count + batch->request_count - 1) /
			       batch->request_count;
	struct error *err = debug_info_resolve(
		local->debug_info, offsets.items, offsets.count,
		batch->detail == NAME_INLINES ? SOURCE_INLINES : SOURCE_LINES, workers, chains);
	if (error_is_shortage(err))
		return err;
	if (err) {
		error_destroy(local->debug_info_error);
		local->debug_info_error = err;
		return NULL;
	}
	size_t next = 0;
	vector_for_each(request, &module->requests) {
		if (wants_local_lines(trace, request))
			request->chain = chains[next++];
	}
	return NULL;
}

static struct error *search_files(void *context, size_t index, UNUSED unsigned int worker)
{
	struct batch *batch = context;
	struct module_batch *module = &batch->modules.items[index];
	find_local_names(batch->symbolizer, module);
	if (batch->detail >= NAME_LINES)
		TRY(find_local_lines(batch, module));
	return local_module_check(&batch->symbolizer->modules.items[module->module]);
}

static struct error *add_function(struct symbolizer *symbolizer, uint32_t frame_id,
				  const struct symbol *symbol, uint32_t *ret)
{
	const struct trace_frame *frame = &symbolizer->trace->frames.items[frame_id];
	/* The addresses of generated code say nothing, and would each be a row of their own. */
	static const struct symbol all_generated_code = { .name = "" };
	if (!*symbol->name &&
	    symbolizer->trace->modules.items[frame->module].kind == MODULE_ANONYMOUS &&
	    frame->module && !(frame->flags & FRAME_DATA))
		symbol = &all_generated_code;
	return function_index_add(symbolizer->index, frame->module, symbol,
				  frame->flags & FRAME_GUESSED ? FUNCTION_GUESSED : 0, ret);
}

static struct error *store_function(struct symbolizer *symbolizer, const struct request *request)
{
	struct resolved_frame *resolved = &symbolizer->frames.items[request->frame];
	resolved->function_offset = request->symbol.offset;
	resolved->function_size = request->symbol.size;
	return add_function(symbolizer, request->frame, &request->symbol, &resolved->function);
}

static struct error *store_calls(struct symbolizer *symbolizer, const struct request *request)
{
	struct resolved_frame *resolved = &symbolizer->frames.items[request->frame];
	resolved->first_call = symbolizer->calls.count;
	resolved->call_count = MAX(request->chain.count, 1);

	for (size_t i = 0; i < resolved->call_count; i++) {
		struct call call = { .frame = request->frame,
				     .function = resolved->function,
				     .inlined = i + 1 < resolved->call_count };
		if (request->chain.count) {
			const struct source_frame *source = &request->chain.frames[i];
			TRY(function_index_file(symbolizer->index, source->file, &call.file));
			call.line = source->line;
			call.first_line = source->first_line;
			bool named = source->function && *source->function;
			struct symbol inlined = { .name = named ? source->function : "[inlined]" };
			if (call.inlined)
				TRY(add_function(symbolizer, request->frame, &inlined,
						 &call.function));
		}
		TRY_ALLOC(vector_push(&symbolizer->calls, call));
	}
	return NULL;
}

/* The trace says all there is to know about a managed frame, so it needs no batch. */
static struct error *resolve_managed(struct symbolizer *symbolizer, uint32_t id)
{
	const struct trace_frame *frame = &symbolizer->trace->frames.items[id];
	struct call call = { .frame = id, .line = (uint32_t)MIN(frame->offset, UINT32_MAX) };
	TRY(function_index_add_managed(symbolizer->index, frame, &call.function));
	call.file = symbolizer->functions.items[call.function].file;
	symbolizer->frames.items[id] =
		(struct resolved_frame){ .function = call.function,
					 .first_call = symbolizer->calls.count,
					 .call_count = 1,
					 .detail = NAME_INLINES };
	TRY_ALLOC(vector_push(&symbolizer->calls, call));
	return NULL;
}

/* Those that need files come first, and the largest first, since it takes longest. */
static int compare_module_batches(const void *left, const void *right)
{
	const struct module_batch *a = left, *b = right;
	return COMPARE(b->needs_files, a->needs_files) ?:
		       COMPARE(b->requests.count, a->requests.count) ?:
								       COMPARE(a->module, b->module);
}

struct error *symbolizer_resolve(struct symbolizer *symbolizer, const uint32_t *frames,
				 size_t count, enum name_detail detail)
{
	TRY(follow_trace(symbolizer));
	AUTO(batch_deinit) struct batch batch = { .symbolizer = symbolizer, .detail = detail };
	for (size_t i = 0; i < count; i++) {
		struct resolved_frame *resolved = &symbolizer->frames.items[frames[i]];
		if (resolved->detail >= detail)
			continue;
		resolved->detail = detail;
		if (frame_is_managed(&symbolizer->trace->frames.items[frames[i]]))
			TRY(resolve_managed(symbolizer, frames[i]));
		else
			TRY(batch_add(&batch, frames[i]));
	}
	TRY_ALLOC(
		vector_reserve(&symbolizer->calls, symbolizer->calls.count + batch.request_count));
	vector_sort(&batch.modules, compare_module_batches);
	size_t needy = 0;
	vector_for_each(module, &batch.modules)
		needy += module->needs_files;
	TRY(parallel_for(needy, parallel_workers(), search_files, &batch));
	vector_for_each(module, &batch.modules) {
		/* Which function an inlined call stands for depends on the real ones. */
		vector_for_each(request, &module->requests)
			TRY(store_function(symbolizer, request));
		vector_for_each(request, &module->requests)
			TRY(store_calls(symbolizer, request));
	}
	return NULL;
}

struct error *symbolizer_resolve_all(struct symbolizer *symbolizer, enum name_detail detail)
{
	AUTO_VECTOR u32_vector frames = { 0 };
	TRY_ALLOC(vector_resize(&frames, symbolizer->trace->frames.count));
	for (size_t id = 0; id < frames.count; id++)
		frames.items[id] = id;
	return symbolizer_resolve(symbolizer, frames.items, frames.count, detail);
}

bool symbolizer_expand(const struct symbolizer *symbolizer, uint32_t frame, bool inlines,
		       call_vector *ret)
{
	const struct resolved_frame *resolved = &symbolizer->frames.items[frame];
	const struct call *calls = symbolizer_innermost(symbolizer, frame);
	if (!inlines) {
		struct call real = { frame, resolved->function, calls->file, .line = calls->line };
		return vector_push(ret, real);
	}
	if (!vector_reserve(ret, ret->count + resolved->call_count))
		return false;
	memcpy(ret->items + ret->count, calls, resolved->call_count * sizeof(*calls));
	ret->count += resolved->call_count;
	return true;
}

const char *symbolizer_file_label(const struct symbolizer *symbolizer, const char *file)
{
	return file_labels_get(&symbolizer->index->file_labels, file);
}

size_t function_name_stem(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".part.",  ".lto_priv.",
						".llvm.", ".cold",	 ".__uniq." };
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);
		if (found && strchr(".0123456789", found[strlen(suffixes[i])]))
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}

/* Newer versions of perf show every C++ function with its parameters. */
static bool has_full_name(const struct function *function, const char *name)
{
	if (!text_starts_with(name, function->short_name) ||
	    name[strlen(function->short_name)] != '(')
		return false;
	AUTO_ARENA struct arena storage = { 0 };
	return strcmp(name, demangle(&storage, function->mangled, DEMANGLE_FULL) ?: "") == 0;
}

bool function_has_name(const struct function *function, const char *name)
{
	return strcmp(name, function->name) == 0 || strcmp(name, function->short_name) == 0 ||
	       strcmp(name, function->mangled) == 0 || has_full_name(function, name) ||
	       shared_code_mentions(function->short_name, name);
}

struct error *symbolizer_binary(struct symbolizer *symbolizer, uint32_t module,
				const struct binary **ret)
{
	TRY(follow_trace(symbolizer));
	if (!module)
		return error_new("the address lies outside every known mapping");
	struct local_module *local = &symbolizer->modules.items[module];
	*ret = local_module_binary(local, &symbolizer->trace->modules.items[module],
				   symbolizer->locator);
	return *ret ? NULL : error_copy(local->binary_error);
}

static const char *message_of(const struct error *err)
{
	return err ? err->message : NULL;
}

struct module_problems symbolizer_problems(const struct symbolizer *symbolizer, uint32_t module)
{
	if (module >= symbolizer->modules.count)
		return (struct module_problems){ 0 };
	const struct local_module *local = &symbolizer->modules.items[module];
	bool has_identity = symbolizer->trace->modules.items[module].identity.kind != IDENTITY_NONE;
	return (struct module_problems){
		.names = message_of(local->binary_error ?:
					    local->symtab_error ?: local->stripped_error),
		.lines = message_of(local->binary_error ?: local->debug_info_error),
		.partial_lines = local->debug_info ? debug_info_warning(local->debug_info) : NULL,
		.unverified = !has_identity && (local->symtab || local->debug_info),
	};
}
