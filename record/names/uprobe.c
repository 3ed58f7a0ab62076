#include "record/names/uprobe.h"

#include <inttypes.h>

#include "common/base/spawn.h"
#include "record/grammar/terms.h"
#include "record/names/named_symbols.h"

/* A name without a slash is a file here, or else a program in PATH. */
static struct error *find_file(const struct lookup *lookup, const char **ret)
{
	struct token file = lookup->spelling->name;
	AUTO_FREE char *path = realpath(file.text, NULL);
	if (!path && !strchr(file.text, '/'))
		path = spawn_find_in_path(file.text);
	if (!path)
		return syntax_error(lookup->source, file.at, "cannot find the file %s", file.text);
	TRY_ALLOC(*ret = arena_strdup(&lookup->list->storage, path));
	return NULL;
}

static struct error *add_offset(const struct lookup *lookup, const struct candidate *candidate,
				uint64_t displacement, u64_vector *offsets)
{
	const char *at = lookup->spelling->detail.at;
	const struct symbol *symbol = &candidate->symbol;
	if (candidate->indirect)
		return error_advise(syntax_error(lookup->source, at,
						 "%s is an ifunc: its address is that of a "
						 "resolver, which runs only once",
						 symbol->name),
				    "probe the variant that 'pmrec report' shows, or %s@plt in the "
				    "calling file",
				    symbol->name);
	if (displacement && displacement >= symbol->size)
		return syntax_error(lookup->source, at, "%s is only %" PRIu64 " bytes long",
				    symbol->name, symbol->size);
	TRY_ALLOC(vector_push(offsets, symbol->offset + displacement));
	return NULL;
}

static struct error *find_by_name(const struct lookup *lookup, const struct binary *binary,
				  const char *name, uint64_t displacement, u64_vector *ret)
{
	AUTO_NAMED_SYMBOLS struct named_symbols symbols = { 0 };
	TRY(named_symbols_init(&symbols, binary, name, true));
	vector_for_each(candidate, &symbols.found)
		TRY(add_offset(lookup, candidate, displacement, ret));
	if (ret->count)
		return NULL;
	struct error *err = syntax_error(lookup->source, lookup->spelling->detail.at,
					 "%s has no function '%s'", binary->path, name);
	if (symbols.suggestion.best)
		return suggestion_advise(&symbols.suggestion, err);
	return error_advise(
		err, symbols.symtab->stripped
			     ? "it is stripped: install its debug symbols, or give an address"
			     : "a function that is always inlined has no symbol");
}

static struct error *find_offsets(const struct lookup *lookup, const char *path, u64_vector *ret)
{
	struct token function = lookup->spelling->detail;
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	TRY(binary_open(path, &binary));

	uint64_t elf_vaddr, file_offset;
	if (text_to_u64(function.text, &elf_vaddr)) {
		if (!binary_vaddr_to_offset(binary, elf_vaddr, &file_offset) ||
		    !binary_has_code_at(binary, file_offset))
			return syntax_error(lookup->source, function.at, "%s has no code at %s",
					    path, function.text);
		TRY_ALLOC(vector_push(ret, file_offset));
		return NULL;
	}
	AUTO_FREE char *name = strdup(function.text);
	TRY_ALLOC(name);
	uint64_t displacement = name_take_displacement(name);
	return find_by_name(lookup, binary, name, displacement, ret);
}

struct error *lookup_uprobes(const struct lookup *lookup)
{
	const struct spelling *spelling = lookup->spelling;
	struct pmu *pmu = pmu_set_find(&lookup->list->pmus, "uprobe");
	const struct pmu_format *on_return = pmu ? pmu_find_format(pmu, "retprobe") : NULL;
	if (!on_return)
		return lookup_not_found(
			error_usage("%s: this kernel has no uprobe PMU\nit needs Linux "
				    "4.17 or later, with CONFIG_UPROBE_EVENTS",
				    spelling->whole.text));
	const char *path = NULL;
	TRY(find_file(lookup, &path));
	AUTO_VECTOR u64_vector offsets = { 0 };
	TRY(find_offsets(lookup, path, &offsets));

	vector_for_each(offset, &offsets) {
		struct event *event;
		TRY(lookup_add_event(lookup, pmu, &event));
		pmu_format_set(on_return, spelling->kind == SPELLING_URETPROBE, &event->attr);
		if (offsets.count > 1)
			TRY_ALLOC(event->stem = arena_printf(&lookup->list->storage, "%s@%#" PRIx64,
							     spelling->stem, *offset));
		TRY(terms_apply(lookup, pmu, NULL, event));
		event->probe_path = path;
		event->attr.config1 = (uintptr_t)path;
		event->attr.config2 = *offset;
	}
	return NULL;
}
