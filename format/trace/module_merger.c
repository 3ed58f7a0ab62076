#include "format/trace/module_merger.h"

#include "format/trace/places.h"

/* How many earlier boots, or processes of one name, a module is compared with. */
#define MOST_CANDIDATES 8

typedef VECTOR(struct trace_symbol) symbol_vector;

static void module_set_deinit(struct module_set *set)
{
	intern_table_deinit(&set->keys);
	vector_deinit(&set->modules);
	*set = (struct module_set){ 0 };
}

void module_merger_deinit(struct module_merger *merger)
{
	module_set_deinit(&merger->shared);
	module_set_deinit(&merger->own);
	module_set_deinit(&merger->newest);
	map_deinit(&merger->older);
	map_deinit(&merger->moved);
}

void module_merger_begin_recording(struct module_merger *merger, const struct trace *trace)
{
	module_set_deinit(&merger->own);
	map_clear(&merger->moved);
	merger->first_module = trace->modules.count;
}

/* Where the set keeps the module that is like this one and has the same `detail`; 0 at first. */
static struct error *find_entry(struct module_set *set, const struct trace_module *module,
				struct span detail, uint32_t **ret)
{
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, module->kind);
	buffer_put(&key, &module->identity, sizeof(module->identity));
	buffer_put_string(&key, module->path);
	buffer_put_span(&key, detail);
	uint32_t id;
	TRY_ALLOC(!key.failed && intern(&set->keys, buffer_span(&key), &id) &&
		  vector_resize(&set->modules, set->keys.keys.count));
	*ret = &set->modules.items[id];
	return NULL;
}

struct error *module_merger_add(struct module_merger *merger, struct trace *trace,
				const struct trace_module *row, uint32_t *ret)
{
	struct trace_module module = *row;
	module.identity =
		identity_of(row->identity.kind, span_of(row->identity.bytes, row->identity.size));
	bool is_shared = module.kind == MODULE_MANAGED || (module_has_file_offsets(&module) &&
							   module.identity.kind != IDENTITY_NONE);
	uint32_t *entry;
	TRY(find_entry(is_shared ? &merger->shared : &merger->own, &module,
		       span_of(&module.serial, is_shared ? 0 : sizeof(module.serial)), &entry));
	if (!*entry) {
		TRY_ALLOC(vector_push(&trace->modules, module));
		*entry = (uint32_t)trace->modules.count - 1;
	}
	*ret = *entry;
	trace->modules.items[*ret].flags |= module.flags;
	return NULL;
}

/* The part of sorted symbols that belongs to a module. It borrows their items. */
static symbol_vector symbols_of(const symbol_vector *symbols, uint32_t module)
{
	size_t start = vector_upper_bound(symbols, module, module - 1);
	size_t end = vector_upper_bound(symbols, module, module);
	return (symbol_vector){ .items = start < end ? symbols->items + start : NULL,
				.count = end - start };
}

static bool overlap(const struct trace_symbol *earlier, const struct trace_symbol *later)
{
	return earlier->slot == later->slot &&
	       later->offset - earlier->offset < MAX(earlier->size, 1);
}

static bool have_same_addresses(symbol_vector old, symbol_vector new)
{
	if (!old.count || !new.count)
		return old.count == new.count;
	bool share_one = false;
	vector_for_each(symbol, &new) {
		struct trace_symbol key = *symbol;
		key.module = old.items->module;
		const struct trace_symbol *before = FIND_FLOOR(&old, &key, compare_symbol_places);
		const struct trace_symbol *after = before ? before + 1 : old.items;
		if (before && compare_symbol_places(before, &key) == 0 &&
		    strcmp(before->name, key.name) == 0)
			share_one = true;
		else if (before && overlap(before, &key))
			return false;
		if (after < old.items + old.count && overlap(&key, after))
			return false;
	}
	return share_one;
}

/* `*ret` is the id that the module gets if it stays. It becomes that of an earlier one if not. */
static struct error *join_module(struct module_merger *merger, const struct trace *trace,
				 const struct trace_module *module, const symbol_vector *old,
				 symbol_vector own, uint32_t *ret)
{
	AUTO_BUFFER struct buffer detail = { 0 };
	buffer_printf(&detail, "%s\n%s", module->name,
		      trace_property(trace, module->recording, PROPERTY_HOST) ?: "");
	TRY(buffer_check(&detail));
	uint32_t *newest;
	TRY(find_entry(&merger->newest, module, buffer_span(&detail), &newest));
	uint32_t candidate = *newest;
	for (int i = 0; candidate && i < MOST_CANDIDATES; i++) {
		if (candidate < merger->first_module &&
		    trace->modules.items[candidate].flags == module->flags &&
		    have_same_addresses(symbols_of(old, candidate), own)) {
			*ret = candidate;
			return NULL;
		}
		candidate = (uint32_t)map_get(&merger->older, candidate);
	}
	TRY_ALLOC(!*newest || map_put(&merger->older, *ret, *newest));
	*newest = *ret;
	return NULL;
}

struct error *module_merger_join(struct module_merger *merger, struct trace *trace,
				 size_t first_symbol)
{
	symbol_vector old = { .items = trace->symbols.items, .count = first_symbol };
	AUTO_VECTOR symbol_vector new = { 0 };
	for (size_t i = first_symbol; i < trace->symbols.count; i++) {
		const struct trace_symbol *symbol = &trace->symbols.items[i];
		if (!module_has_file_offsets(&trace->modules.items[symbol->module]))
			TRY_ALLOC(vector_push(&new, *symbol));
	}
	vector_sort(&new, compare_symbol_places);
	uint32_t kept = merger->first_module;
	for (uint32_t id = kept; id < trace->modules.count; id++) {
		struct trace_module module = trace->modules.items[id];
		uint32_t new_id = kept;
		if (!module_has_file_offsets(&module) && module.kind != MODULE_MANAGED)
			TRY(join_module(merger, trace, &module, &old, symbols_of(&new, id),
					&new_id));
		if (new_id == kept)
			trace->modules.items[kept++] = module;
		TRY_ALLOC(new_id == id || map_put(&merger->moved, id, new_id));
	}
	trace->modules.count = kept;
	u32_vector *shared = &merger->shared.modules;
	for (size_t i = shared->count; i-- && shared->items[i] >= merger->first_module;)
		shared->items[i] = map_get(&merger->moved, shared->items[i]) ?: shared->items[i];
	return NULL;
}
