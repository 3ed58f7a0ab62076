#include "report/itrace/code_finder.h"

#include <pthread.h>

#include "format/trace/places.h"
#include "report/itrace/kernel_code.h"
#include "report/symbolize/local_module.h"

/* Of a larger function, only the parts that ran are embedded. */
#define MAX_WHOLE_FUNCTION MIB

struct found_module {
	struct local_module local;
	/* Only for the kernel proper. Its extensions use it too. */
	struct kernel_code *kernel;
};

struct code_finder {
	struct trace *trace;
	const struct locator *locator;
	const char *vmlinux_path;
	/* Answers are cached by those who ask, so one lock for everything is enough. */
	pthread_mutex_t lock;
	/* By module id. */
	VECTOR(struct found_module) modules;
	VECTOR(struct trace_symbol) kernel_symbols;
	struct intern_table known_symbols;
};

struct error *code_finder_create(struct trace *trace, const struct locator *locator,
				 const char *vmlinux_path, struct code_finder **ret)
{
	struct code_finder *finder = *ret = malloc(sizeof(*finder));
	TRY_ALLOC(finder);
	*finder = (struct code_finder){ .trace = trace,
					.locator = locator,
					.vmlinux_path = vmlinux_path,
					.lock = PTHREAD_MUTEX_INITIALIZER };
	TRY_ALLOC(vector_resize(&finder->modules, trace->modules.count));
	return NULL;
}

void code_finder_destroy(struct code_finder *finder)
{
	if (!finder)
		return;
	vector_for_each(module, &finder->modules) {
		local_module_deinit(&module->local);
		kernel_code_destroy(module->kernel);
	}
	vector_deinit(&finder->modules);
	vector_deinit(&finder->kernel_symbols);
	intern_table_deinit(&finder->known_symbols);
	free(finder);
}

/* The kernel proper that a module belongs to, or 0. */
static uint32_t kernel_of(const struct trace *trace, uint32_t module)
{
	const struct trace_module *own = &trace->modules.items[module];
	if (own->kind != MODULE_KERNEL_EXTENSION)
		return own->kind == MODULE_KERNEL ? module : 0;
	for (uint32_t id = 1; id < trace->modules.count; id++) {
		const struct trace_module *other = &trace->modules.items[id];
		if (other->kind == MODULE_KERNEL && other->recording == own->recording)
			return id;
	}
	return 0;
}

/* Gives NULL for a module of user space. */
static struct error *find_kernel(struct code_finder *finder, uint32_t module,
				 struct kernel_code **ret)
{
	uint32_t id = kernel_of(finder->trace, module);
	struct kernel_code **kernel = &finder->modules.items[id].kernel;
	if (id && !*kernel)
		TRY(kernel_code_create(finder->trace, finder->locator, id, finder->vmlinux_path,
				       kernel));
	*ret = *kernel;
	return NULL;
}

static const struct trace_code *find_packed(const struct trace *trace, uint32_t module,
					    uint64_t offset)
{
	return trace_find_code(trace, (struct code_place){ .module = module, .offset = offset });
}

static size_t read_packed(const struct trace *trace, uint32_t module, uint64_t offset, uint8_t *ret,
			  size_t size)
{
	size_t done = 0;
	for (const struct trace_code *code;
	     done < size && (code = find_packed(trace, module, offset + done));) {
		size_t skipped = offset + done - code->offset;
		size_t count = MIN(size - done, code->bytes.size - skipped);
		memcpy(ret + done, code->bytes.data + skipped, count);
		done += count;
	}
	return done;
}

static struct error *read_unlocked(struct code_finder *finder, uint32_t module, uint64_t offset,
				   uint8_t *ret, size_t *size)
{
	size_t packed = read_packed(finder->trace, module, offset, ret, *size);
	if (packed) {
		*size = packed;
		return NULL;
	}
	struct kernel_code *kernel;
	TRY(find_kernel(finder, module, &kernel));
	if (kernel)
		return kernel_code_read(kernel, offset, ret, size);
	struct local_module *local = &finder->modules.items[module].local;
	const struct binary *binary =
		local_module_binary(local, &finder->trace->modules.items[module], finder->locator);
	if (binary)
		return read_available(binary, offset, ret, size);
	*size = 0;
	return local_module_check(local);
}

static struct error *read_code(void *context, uint32_t module, uint64_t offset, uint8_t *ret,
			       size_t *size)
{
	struct code_finder *finder = context;
	pthread_mutex_lock(&finder->lock);
	struct error *err = read_unlocked(finder, module, offset, ret, size);
	pthread_mutex_unlock(&finder->lock);
	return err;
}

static struct error *find_kernel_function(struct code_finder *finder, struct kernel_code *kernel,
					  uint32_t module, uint64_t offset,
					  struct code_function *ret)
{
	struct symbol symbol;
	TRY(kernel_code_symbol(kernel, offset, &symbol));
	if (!symbol.size)
		return NULL;
	*ret = (struct code_function){ symbol.offset, symbol.size, symbol.name };
	const uint64_t key[] = { module, symbol.offset };
	struct trace_symbol row = {
		.module = module, .offset = symbol.offset, .size = symbol.size, .name = symbol.name
	};
	uint32_t index;
	TRY_ALLOC(intern(&finder->known_symbols, span_of(key, sizeof(key)), &index));
	TRY_ALLOC(index < finder->kernel_symbols.count ||
		  vector_push(&finder->kernel_symbols, row));
	return NULL;
}

static struct error *find_unlocked(struct code_finder *finder, uint32_t module, uint64_t offset,
				   struct code_function *ret)
{
	*ret = (struct code_function){ .name = "" };
	struct trace_frame frame = { .module = module, .offset = offset };
	const struct trace_symbol *embedded = trace_find_symbol(finder->trace, &frame);
	if (embedded) {
		*ret = (struct code_function){ embedded->offset, embedded->size, embedded->name };
		return NULL;
	}
	struct kernel_code *kernel;
	TRY(find_kernel(finder, module, &kernel));
	if (kernel)
		return find_kernel_function(finder, kernel, module, offset, ret);
	struct local_module *local = &finder->modules.items[module].local;
	const struct symtab *symtab = local_module_symtab(
		local, &finder->trace->modules.items[module], finder->locator, false);
	const struct symbol *symbol = symtab ? symtab_find(symtab, offset) : NULL;
	if (symbol)
		*ret = (struct code_function){ symbol->offset, symbol->size, symbol->name };
	return local_module_check(local);
}

static struct error *find_function(void *context, uint32_t module, uint64_t offset,
				   struct code_function *ret)
{
	struct code_finder *finder = context;
	pthread_mutex_lock(&finder->lock);
	struct error *err = find_unlocked(finder, module, offset, ret);
	pthread_mutex_unlock(&finder->lock);
	return err;
}

struct code_source code_finder_source(struct code_finder *finder)
{
	return (struct code_source){ read_code, find_function, finder };
}

const char *code_finder_problem(const struct code_finder *finder, uint32_t module)
{
	const struct kernel_code *kernel =
		finder->modules.items[kernel_of(finder->trace, module)].kernel;
	const struct local_module *local = &finder->modules.items[module].local;
	const struct error *problem = kernel ? kernel->problem : local->binary_error;
	if (local->binary && local->binary->debug_only)
		return "only its debug file was found, which holds no code";
	return problem ? problem->message : NULL;
}

bool code_finder_has_guessed(const struct code_finder *finder, uint32_t module)
{
	return finder->modules.items[module].local.binary &&
	       finder->trace->modules.items[module].identity.kind == IDENTITY_NONE;
}

bool code_finder_has_unpatched_kernel(const struct code_finder *finder)
{
	vector_for_each(module, &finder->modules) {
		if (module->kernel && module->kernel->has_read_vmlinux)
			return true;
	}
	return false;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct covered_range *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->offset, b->offset);
}

/* Widens each range to its functions, so that it can be annotated, and joins those that overlap. */
static struct error *join_ranges(struct code_finder *finder, struct decoding_totals *totals)
{
	vector_for_each(range, &totals->covered) {
		struct code_function function;
		TRY(find_unlocked(finder, range->module, range->offset, &function));
		if (!function.size || function.size > MAX_WHOLE_FUNCTION)
			continue;
		range->size = MAX(function.size, range->offset - function.offset + range->size);
		range->offset = function.offset;
	}
	vector_sort(&totals->covered, compare_ranges);
	size_t count = 0;
	vector_for_each(range, &totals->covered) {
		struct covered_range *last = count ? &totals->covered.items[count - 1] : NULL;
		if (last && last->module == range->module &&
		    range->offset - last->offset < last->size)
			last->size = MAX(last->size, range->offset - last->offset + range->size);
		else
			totals->covered.items[count++] = *range;
	}
	totals->covered.count = count;
	return NULL;
}

static struct error *copy_range(struct code_finder *finder, const struct covered_range *range,
				struct trace_code *ret)
{
	size_t size = range->size;
	AUTO_FREE uint8_t *bytes = malloc(size);
	TRY_ALLOC(bytes);
	TRY(read_unlocked(finder, range->module, range->offset, bytes, &size));
	*ret = (struct trace_code){
		.module = range->module,
		.offset = range->offset,
		.elf_vaddr = range->offset,
		.bytes = span_of(trace_keep(finder->trace, span_of(bytes, size)), size)
	};
	TRY_ALLOC(ret->bytes.data);
	const struct binary *binary = finder->modules.items[range->module].local.binary;
	if (binary && binary_offset_to_vaddr(binary, range->offset, &ret->elf_vaddr))
		ret->arch = binary->arch;
	return NULL;
}

struct error *code_finder_embed(struct code_finder *finder, struct decoding_totals *totals)
{
	struct trace *trace = finder->trace;
	AUTO_VECTOR VECTOR(struct trace_code) rows = { 0 };
	TRY(join_ranges(finder, totals));
	vector_for_each(range, &totals->covered) {
		if (find_packed(trace, range->module, range->offset))
			continue;
		TRY_ALLOC(vector_add(&rows));
		TRY(copy_range(finder, range, vector_last(&rows)));
	}
	vector_for_each(row, &rows)
		TRY_ALLOC(!row->bytes.size || vector_push(&trace->code, *row));
	vector_sort(&trace->code, compare_code_places);
	vector_for_each(symbol, &finder->kernel_symbols) {
		symbol->name = trace_keep(trace, span_of_string(symbol->name));
		TRY_ALLOC(symbol->name && vector_push(&trace->symbols, *symbol));
	}
	vector_sort(&trace->symbols, compare_symbol_places);
	return NULL;
}
