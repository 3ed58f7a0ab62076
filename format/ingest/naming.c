#include "format/ingest/naming.h"

#include "common/binary/elf/kcore.h"

#include "format/ingest/jit.h"
#include "format/trace/trace.h"

static int compare_hits(const void *left, const void *right)
{
	const struct module_hit *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->slot, b->slot);
}

static struct error *embed_symbol(struct dictionary *dictionary, struct module *module,
				  const struct symbol *symbol)
{
	uint64_t *written = map_slot(&module->embedded, symbol->offset);
	TRY_ALLOC(written);
	if ((*written)++)
		return NULL;
	struct trace_symbol row = { module->id, 0, symbol->offset, symbol->size, symbol->name };
	return trace_writer_add(dictionary->writer, TRACE_SYMBOLS, &row, NULL);
}

struct error *naming_find_symbol(struct module_table *modules, struct kernel_space *kernel,
				 struct module *module, uint64_t offset, struct symbol *ret)
{
	const struct symtab *symtab = module_symbols(modules, module);
	const struct symbol *symbol = symtab ? symtab_find(symtab, offset) : NULL;
	struct kallsyms_symbol found = { 0 };
	if (!symbol && module_is_kernel(&module->row))
		TRY(kernel_space_symbol(kernel, offset, &found));
	*ret = symbol ? *symbol : found.symbol;
	return NULL;
}

static void announce(const struct ingest_options *options, struct module *module)
{
	if (options->on_sampled && module->binary && !module->announced)
		options->on_sampled(options->on_sampled_context, module->binary);
	module->announced = true;
}

void naming_announce_all(struct module_table *modules)
{
	vector_for_each(module, &modules->all)
		announce(modules->options, *module);
}

static struct error *embed_module(struct module_table *modules, struct kernel_space *kernel,
				  struct dictionary *dictionary, struct module *module)
{
	/* This comes first, since it may find that the module cannot be read. */
	module_symbols(modules, module);
	TRY(dictionary_module(dictionary, module));
	announce(modules->options, module);
	/* In order, the offsets and the names of neighbours compress better. */
	vector_sort(&module->hits, compare_hits);
	vector_for_each(hit, &module->hits) {
		struct symbol symbol;
		TRY(naming_find_symbol(modules, kernel, module, hit->offset, &symbol));
		if (symbol.name)
			TRY(embed_symbol(dictionary, module, &symbol));
	}
	vector_deinit(&module->hits);
	return NULL;
}

static struct error *embed_kernel_function(struct kernel_space *kernel, const struct kcore *kcore,
					   uint64_t runtime_addr, struct buffer *code)
{
	struct kallsyms_symbol found;
	TRY(kernel_space_symbol(kernel, runtime_addr, &found));
	if (!found.symbol.name)
		return NULL;
	/* A decoder goes by the mappings, where what is not in a module is in the kernel proper. */
	struct module *module = kernel->live_kernel.module;
	vector_for_each(mapping, &kernel->listed) {
		if (runtime_addr - mapping->row.start < mapping->row.size)
			module = mapping->module;
	}
	TRY(dictionary_module(kernel->dictionary, module));
	TRY(embed_symbol(kernel->dictionary, module, &found.symbol));
	size_t size = found.symbol.size;
	buffer_clear(code);
	TRY_ALLOC(buffer_extend(code, size));
	TRY(kcore_read(kcore, runtime_addr, code->data, &size));
	struct trace_code row = { .module = module->id,
				  .offset = runtime_addr,
				  .elf_vaddr = runtime_addr,
				  .bytes = span_of(code->data, size) };
	return size ? trace_writer_add(kernel->dictionary->writer, TRACE_CODE, &row, NULL) : NULL;
}

struct error *naming_embed_kernel(struct kernel_space *kernel)
{
	AUTO_DESTROY(kcore) struct kcore *kcore = NULL;
	TRY(kcore_open(KCORE_PATH, &kcore));
	TRY(kernel_space_map_running(kernel));
	if (!kernel->kallsyms)
		return error_new("the kernel hides the addresses of its functions");
	AUTO_VECTOR u64_vector functions = { 0 };
	TRY(kallsyms_list_functions(kernel->kallsyms, &functions));
	AUTO_BUFFER struct buffer code = { 0 };
	vector_for_each(runtime_addr, &functions)
		TRY(embed_kernel_function(kernel, kcore, *runtime_addr, &code));
	return NULL;
}

static struct error *embed_jit(struct dictionary *dictionary, struct module *module, bool last)
{
	if (!module->id && !jit_has_waiting_frames(module->jit))
		return NULL;
	TRY(jit_catch_up(module->jit, last));
	if (jit_is_unverified(module->jit))
		module->row.flags |= MODULE_UNVERIFIED;
	TRY(dictionary_module(dictionary, module));
	struct jit_output output = { dictionary->writer, module->id, &module->embedded };
	vector_for_each(hit, &module->hits)
		TRY(jit_embed_slot(module->jit, &output, hit->slot));
	vector_deinit(&module->hits);
	return jit_embed_waiting(module->jit, &output);
}

struct error *naming_embed(struct module_table *modules, struct kernel_space *kernel,
			   struct dictionary *dictionary, bool last)
{
	vector_for_each(module, &modules->all) {
		if ((*module)->jit) {
			TRY(embed_jit(dictionary, *module, last || !(*module)->references));
			error_keep_shortage(&modules->shortage, jit_take_shortage((*module)->jit));
		} else if ((*module)->hits.count) {
			TRY(embed_module(modules, kernel, dictionary, *module));
		}
	}
	return NULL;
}
