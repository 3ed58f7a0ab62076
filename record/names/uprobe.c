#include "record/names/uprobe.h"

#include <inttypes.h>
#include <limits.h>

#include "common/binary/demangle/demangle.h"
#include "common/binary/elf/symtab.h"
#include "record/grammar/terms.h"

/* A name without a slash is a file here, or else a program in PATH. */
static struct error *find_file(const struct lookup *lookup, const char **ret)
{
	struct token file = lookup->spelling->name;
	AUTO_FREE char *path = realpath(file.text, NULL);
	const char *folders = strchr(file.text, '/') ? NULL : getenv("PATH");
	while (!path && folders && *folders) {
		size_t length = strcspn(folders, ":");
		char candidate[PATH_MAX];
		snprintf(candidate, sizeof(candidate), "%.*s/%s", (int)length, folders, file.text);
		path = realpath(candidate, NULL);
		folders += length + (folders[length] == ':');
	}
	if (!path)
		return syntax_error(lookup->source, file.at, "cannot find the file %s", file.text);
	TRY_ALLOC(*ret = arena_strdup(&lookup->list->storage, path));
	return NULL;
}

static bool is_code(const struct binary *binary, uint64_t file_offset)
{
	vector_for_each(segment, &binary->segments) {
		if (segment->executable && file_offset - segment->file_offset < segment->file_size)
			return true;
	}
	return false;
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
	vector_for_each(offset, offsets) {
		if (*offset == symbol->offset + displacement)
			return NULL;
	}
	TRY_ALLOC(vector_push(offsets, symbol->offset + displacement));
	return NULL;
}

static struct error *find_by_name(const struct lookup *lookup, const struct binary *binary,
				  const char *name, uint64_t displacement, u64_vector *ret)
{
	AUTO_DESTROY(symtab) struct symtab *symtab = calloc(1, sizeof(*symtab));
	TRY_ALLOC(symtab);
	AUTO_VECTOR candidate_vector candidates = { 0 };
	TRY(symtab_list_candidates(symtab, binary, NULL, &candidates));

	struct suggestion suggestion = { .word = name };
	vector_for_each(candidate, &candidates) {
		const struct symbol *symbol = &candidate->symbol;
		if (!is_code(binary, symbol->offset))
			continue;
		const char *readable = demangle(&symtab->names, symbol->name, DEMANGLE_SHORT);
		TRY_ALLOC(readable);
		suggestion_offer(&suggestion, readable);
		if (strcmp(symbol->name, name) == 0 || strcmp(readable, name) == 0)
			TRY(add_offset(lookup, candidate, displacement, ret));
	}
	if (ret->count)
		return NULL;
	struct error *err = syntax_error(lookup->source, lookup->spelling->detail.at,
					 "%s has no function '%s'", binary->path, name);
	if (suggestion.best)
		return suggestion_advise(&suggestion, err);
	return error_advise(
		err, symtab->stripped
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
		    !is_code(binary, file_offset))
			return syntax_error(lookup->source, function.at, "%s has no code at %s",
					    path, function.text);
		TRY_ALLOC(vector_push(ret, file_offset));
		return NULL;
	}
	AUTO_FREE char *name = strdup(function.text);
	TRY_ALLOC(name);
	char *plus = strrchr(name, '+');
	uint64_t displacement = 0;
	if (plus && text_to_u64(plus + 1, &displacement))
		*plus = 0;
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
