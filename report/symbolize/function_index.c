#include "report/symbolize/function_index.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/binary/demangle/demangle.h"

struct sighting {
	const char *name;
	uint64_t offset;
	uint32_t module;
	uint32_t flags;
};

struct place {
	uint32_t module;
	uint32_t key;
	uint64_t offset;
};

/* For inlined calls that may be of any of several functions with one name. */
#define RANK_UNDECIDED UINT32_MAX

struct function_identity {
	uint32_t module_name;
	/* The text of name_key(). */
	uint32_t key;
	/* Tells apart static functions of one name, and the unnamed functions of two builds. */
	uint32_t rank;
	uint32_t flags;
	/* The text of a managed function's file, and its first line. */
	uint32_t file;
	uint32_t first_line;
};

void function_index_deinit(struct function_index *index)
{
	intern_table_deinit(&index->sightings);
	vector_deinit(&index->sighted_functions);
	intern_table_deinit(&index->texts);
	map_deinit(&index->files_by_address);
	file_labels_deinit(&index->file_labels);
	intern_table_deinit(&index->places);
	vector_deinit(&index->place_ranks);
	map_deinit(&index->place_counts);
	intern_table_deinit(&index->identities);
	map_deinit(&index->name_owners);
	arena_deinit(&index->storage);
}

static struct error *text_id(struct function_index *index, const char *text, uint32_t *ret)
{
	TRY_ALLOC(text && intern(&index->texts, span_of_string(text), ret));
	return NULL;
}

struct error *function_index_file(struct function_index *index, const char *path, const char **ret)
{
	*ret = NULL;
	if (!path || !*path)
		return NULL;
	uint64_t *known = map_slot(&index->files_by_address, (uintptr_t)path);
	TRY_ALLOC(known);
	if (!*known) {
		uint32_t id;
		TRY(text_id(index, path, &id));
		TRY(file_labels_add(&index->file_labels, intern_text(&index->texts, id)));
		*known = id + 1;
	}
	*ret = intern_text(&index->texts, *known - 1);
	return NULL;
}

static struct error *rank_of_place(struct function_index *index, struct place place, uint32_t *ret)
{
	uint32_t id;
	TRY_ALLOC(intern(&index->places, span_of(&place, sizeof(place)), &id));
	if (id == index->place_ranks.count) {
		uint64_t *count = map_slot(&index->place_counts, map_pair(place.module, place.key));
		TRY_ALLOC(count && vector_push(&index->place_ranks, (uint32_t)*count));
		++*count;
	}
	*ret = index->place_ranks.items[id];
	return NULL;
}

enum name_length {
	LENGTH_SHORT,
	LENGTH_WITH_PARAMETERS,
	LENGTH_WITH_OFFSET,
};

static const char *spell(struct function_index *index, const struct function *function,
			 enum name_length length)
{
	struct arena *storage = &index->storage;
	const char *name = index->keeps_mangled ? function->mangled : function->short_name;
	if (function->flags & FUNCTION_MANAGED && length != LENGTH_SHORT) {
		const char *path = function->file ?: "";
		return arena_printf(storage, "%s (%s:%" PRIu32 ")", name,
				    length == LENGTH_WITH_OFFSET ? path : text_base_name(path),
				    function->first_line);
	}
	if (length != LENGTH_SHORT && !index->keeps_mangled)
		name = demangle(storage, function->mangled, DEMANGLE_FULL);
	if (name && length == LENGTH_WITH_OFFSET && function->size)
		name = arena_printf(storage, "%s@0x%" PRIx64, name, function->offset);
	if (name && function->flags & FUNCTION_GUESSED)
		name = arena_printf(storage, "%s (guessed)", name);
	return name;
}

/* Lengthens a function's name, and that of whichever had it first, until the two differ. */
static struct error *claim_name(struct function_index *index, uint32_t module_name_id, uint32_t id,
				enum name_length length)
{
	struct function *function = &index->functions->items[id];
	const char *name = spell(index, function, length);
	TRY_ALLOC(name);
	function->name = name;
	if (length == LENGTH_WITH_OFFSET || function->flags & FUNCTION_UNNAMED)
		return NULL;

	uint32_t name_id;
	TRY(text_id(index, name, &name_id));
	uint64_t *slot =
		map_slot(&index->name_owners, map_pair(module_name_id, name_id * 2 + length));
	TRY_ALLOC(slot);
	const uint64_t contested = UINT64_MAX;
	uint64_t owner = *slot;
	*slot = owner ? contested : id;
	if (owner && owner != contested)
		TRY(claim_name(index, module_name_id, owner, length + 1));
	return owner ? claim_name(index, module_name_id, id, length + 1) : NULL;
}

static const char *name_of_address(struct function_index *index, uint32_t module, uint64_t offset)
{
	struct arena *storage = &index->storage;
	if (module && !offset && index->trace->modules.items[module].kind == MODULE_ANONYMOUS)
		return module_name(index->trace, module);
	if (module)
		return arena_printf(storage, "%s+0x%" PRIx64, module_name(index->trace, module),
				    offset);
	return offset ? arena_printf(storage, "0x%" PRIx64, offset) : "[unknown]";
}

/*
 * A constructor or destructor has several mangled names, which differ in a digit, and its symbol
 * and its inlined calls seldom have the same one. "D0", which also frees the object, stays apart.
 * The instances of a generic Rust function differ only in a hash, which is never shown.
 */
static const char *name_key(struct function_index *index, const char *mangled)
{
	if (index->keeps_mangled)
		return mangled;
	if (name_is_rust(mangled))
		return demangle(&index->storage, mangled, DEMANGLE_SHORT);
	for (const char *c = mangled; mangled[0] == '_' && (c = strpbrk(c + 1, "CD"));) {
		if (c[1] >= '1' && c[1] <= '4' && c[2] && strchr("EIB", c[2]))
			return demangle(&index->storage, mangled, DEMANGLE_FULL);
	}
	return mangled;
}

static struct error *identify(struct function_index *index, const struct function *function,
			      struct function_identity *ret)
{
	*ret = (struct function_identity){ .flags = function->flags };
	TRY(text_id(index, module_name(index->trace, function->module), &ret->module_name));
	TRY_ALLOC(function->mangled);
	if (function->flags & FUNCTION_MANAGED) {
		ret->first_line = function->first_line;
		TRY(text_id(index, function->file ?: "", &ret->file));
		return text_id(index, function->mangled, &ret->key);
	}
	TRY(text_id(index, name_key(index, function->mangled), &ret->key));
	if (function->flags & FUNCTION_UNNAMED) {
		ret->rank = function->module;
		return NULL;
	}
	/* A JIT compiles one function many times over, and rustc does that to a generic one. */
	bool generated = index->trace->modules.items[function->module].kind == MODULE_ANONYMOUS;
	if (generated || name_is_rust(function->mangled))
		return NULL;
	if (!function->size) {
		bool has_namesakes =
			map_get(&index->place_counts, map_pair(function->module, ret->key)) > 1;
		ret->rank = has_namesakes ? RANK_UNDECIDED : 0;
		return NULL;
	}
	struct place place = { function->module, ret->key, function->offset };
	return rank_of_place(index, place, &ret->rank);
}

static struct error *find_or_add(struct function_index *index, struct function function,
				 uint32_t *ret)
{
	struct function_identity identity;
	TRY(identify(index, &function, &identity));
	TRY_ALLOC(intern(&index->identities, span_of(&identity, sizeof(identity)), ret));
	if (*ret < index->functions->count) {
		struct function *known = &index->functions->items[*ret];
		if (!known->size && function.size) {
			known->module = function.module;
			known->offset = function.offset;
			known->size = function.size;
		}
		return NULL;
	}
	uint32_t mangled_id;
	TRY(text_id(index, function.mangled, &mangled_id));
	function.mangled = intern_text(&index->texts, mangled_id);
	function.short_name = function.flags & (FUNCTION_UNNAMED | FUNCTION_MANAGED)
				      ? function.mangled
				      : demangle(&index->storage, function.mangled, DEMANGLE_SHORT);
	TRY_ALLOC(function.short_name && vector_push(index->functions, function));
	return claim_name(index, identity.module_name, *ret, LENGTH_SHORT);
}

struct error *function_index_add(struct function_index *index, uint32_t module,
				 const struct symbol *symbol, uint32_t flags, uint32_t *ret)
{
	struct sighting sighting = { symbol->name, symbol->offset, module, flags };
	uint32_t id;
	TRY_ALLOC(intern(&index->sightings, span_of(&sighting, sizeof(sighting)), &id));
	if (id < index->sighted_functions.count) {
		*ret = index->sighted_functions.items[id];
		return NULL;
	}
	struct function function = { .mangled = symbol->name,
				     .module = module,
				     .offset = symbol->offset,
				     .size = symbol->size,
				     .flags = flags };
	if (!*symbol->name) {
		function.mangled = name_of_address(index, module, symbol->offset);
		function.flags |= FUNCTION_UNNAMED;
	}
	TRY(find_or_add(index, function, ret));
	TRY_ALLOC(vector_push(&index->sighted_functions, *ret));
	return NULL;
}

struct error *function_index_add_managed(struct function_index *index,
					 const struct trace_frame *frame, uint32_t *ret)
{
	const struct trace_function *row = &index->trace->functions.items[frame->function];
	struct function function = { .mangled = *row->name ? row->name : "[unknown]",
				     .module = frame->module,
				     .flags = FUNCTION_MANAGED,
				     .first_line = row->first_line };
	TRY(function_index_file(index, row->file, &function.file));
	return find_or_add(index, function, ret);
}
