#include "format/ingest/state.h"

static int compare_hits(const void *left, const void *right)
{
	const struct module_hit *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->slot, b->slot);
}

static struct error *embed_symbol(struct ingest *ingest, struct module *module,
				  const struct symbol *symbol)
{
	uint64_t *written = map_slot(&module->embedded, symbol->offset);
	TRY_ALLOC(written);
	if ((*written)++)
		return NULL;
	struct trace_symbol row = { module->id, 0, symbol->offset, symbol->size, symbol->name };
	return trace_writer_add(ingest->dictionary.writer, TRACE_SYMBOLS, &row, NULL);
}

static struct error *embed_module(struct ingest *ingest, struct module *module)
{
	const struct symtab *symtab = module_symbols(&ingest->modules, module);
	bool in_kernel =
		module->row.kind == MODULE_KERNEL || module->row.kind == MODULE_KERNEL_EXTENSION;
	TRY(dictionary_module(&ingest->dictionary, module));
	/* In order, the offsets and the names of neighbours compress better. */
	vector_sort(&module->hits, compare_hits);
	vector_for_each(hit, &module->hits) {
		const struct symbol *symbol = symtab ? symtab_find(symtab, hit->offset) : NULL;
		struct kallsyms_symbol found;
		if (!symbol && in_kernel) {
			TRY(kernel_space_symbol(&ingest->kernel, hit->offset, &found));
			symbol = found.symbol.name ? &found.symbol : NULL;
		}
		if (symbol)
			TRY(embed_symbol(ingest, module, symbol));
	}
	vector_deinit(&module->hits);
	return NULL;
}

struct error *naming_embed(struct ingest *ingest)
{
	vector_for_each(module, &ingest->modules.all) {
		if ((*module)->jit)
			TRY(jit_embed(&ingest->dictionary, *module,
				      ingest->finished || !(*module)->references));
		else if ((*module)->hits.count)
			TRY(embed_module(ingest, *module));
	}
	return NULL;
}
