#include "common/binary/elf/symbol_list.h"

#include "common/base/text.h"
#include "common/binary/elf/section.h"

#define VERSION_HIDDEN 0x8000

Elf64_Sym symbol_entry_read(const struct binary *binary, struct cursor *cur)
{
	if (binary->is_64_bit)
		return CURSOR_READ(cur, Elf64_Sym);
	Elf32_Sym entry = CURSOR_READ(cur, Elf32_Sym);
	return (Elf64_Sym){ entry.st_name,  entry.st_info,  entry.st_other,
			    entry.st_shndx, entry.st_value, entry.st_size };
}

struct error *symbol_strings_load(const struct binary *binary, const struct section *table,
				  struct arena *storage, struct span *ret)
{
	if (table->link >= binary->sections.count)
		return error_new("the symbol table of %s is damaged", binary->path);
	return section_load(binary, &binary->sections.items[table->link], storage, ret);
}

/*
 * Prefers the name that a programmer would call: `write` to `__write` and `__GI___libc_write`.
 * A resolver's own name beats its ifunc's, since time spent there is not spent in the function.
 */
static uint32_t rank_of(const Elf64_Sym *entry, const char *name, bool old_version)
{
	uint32_t rank = 1;
	rank = rank << 1 | (ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC);
	rank = rank << 1 | (ELF64_ST_BIND(entry->st_info) == STB_LOCAL);
	rank = rank << 2 | MIN(strspn(name, "_"), 3);
	rank = rank << 1 | (old_version || strchr(name, '.'));
	return rank << 1 | (ELF64_ST_BIND(entry->st_info) == STB_WEAK);
}

int candidate_compare_names(const struct candidate *a, const struct candidate *b)
{
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	size_t a_length = strlen(a->symbol.name), b_length = strlen(b->symbol.name);
	/* `open` reads better than `open64`, but internal names are those that perf shows. */
	int order = a->local ? COMPARE(b_length, a_length) : COMPARE(a_length, b_length);
	return order ?: strcmp(a->symbol.name, b->symbol.name);
}

/* Assemblers and linkers leave marks that name no code. */
static bool is_marker(const char *name)
{
	return name[0] == '$' || text_starts_with(name, ".L") ||
	       text_starts_with(name, "__start_") || text_starts_with(name, "__stop_") ||
	       text_starts_with(name, ".annobin");
}

/* The bytes from a label to the end of its section, or 0 if it is not in code. */
static uint64_t room_after(const struct binary *file, const Elf64_Sym *entry)
{
	if (entry->st_shndx >= file->sections.count)
		return 0;
	const struct section *section = &file->sections.items[entry->st_shndx];
	uint64_t inside = entry->st_value - section->elf_vaddr;
	return section->flags & SHF_EXECINSTR && inside < section->size ? section->size - inside
									: 0;
}

/* Fills in all but the name and rank. False if the entry is no function or data object. */
static bool place(const struct binary *binary, const struct binary *file, const Elf64_Sym *entry,
		  struct candidate *ret)
{
	unsigned int type = ELF64_ST_TYPE(entry->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    !(function || type == STT_OBJECT || type == STT_NOTYPE))
		return false;

	/* The lowest bit of an Arm function's address says that it is Thumb code. */
	uint64_t elf_vaddr = entry->st_value & ~(uint64_t)(function && binary->arch == ARCH_ARM32);
	*ret = (struct candidate){ .symbol.size = entry->st_size,
				   .function = function,
				   .indirect = type == STT_GNU_IFUNC };
	if (!entry->st_size && (type == STT_OBJECT || !(ret->room = room_after(file, entry))))
		return false;
	return binary_vaddr_to_offset(binary, elf_vaddr, &ret->symbol.offset) &&
	       ret->symbol.offset + entry->st_size >= ret->symbol.offset;
}

struct error *symbol_list_add_table(candidate_vector *list, struct arena *names,
				    const struct binary *binary, const struct binary *file,
				    const struct section *table)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct span entries, strings, version_table;
	TRY(section_load(file, table, &scratch, &entries));
	TRY(symbol_strings_load(file, table, names, &strings));
	TRY(section_load(file,
			 table->type == SHT_DYNSYM ? binary_section(file, ".gnu.version") : NULL,
			 &scratch, &version_table));

	struct cursor versions = cursor_of(version_table);
	for (struct cursor cur = cursor_of(entries); cursor_remaining(&cur);) {
		Elf64_Sym entry = symbol_entry_read(file, &cur);
		bool old_version = cursor_u16(&versions) & VERSION_HIDDEN;
		const char *name = (const char *)strings.data + MIN(entry.st_name, strings.size);
		struct candidate candidate;
		if (!name[0] || !place(binary, file, &entry, &candidate) ||
		    (!entry.st_size && is_marker(name)))
			continue;

		/* .symtab spells the current version name@@V, and older ones name@V. */
		const char *version = strchr(name + 1, '@');
		if (version) {
			old_version = version[1] != '@';
			TRY_ALLOC(name = arena_copy(names, span_of(name, version - name)));
		}
		candidate.symbol.name = name;
		candidate.local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL;
		candidate.fallback = old_version || ELF64_ST_BIND(entry.st_info) == STB_WEAK;
		candidate.rank = rank_of(&entry, name, old_version);
		TRY_ALLOC(vector_push(list, candidate));
	}
	return NULL;
}

struct error *symbol_table_find(const struct binary *binary, const struct section *table,
				struct span strings, const char *const *names, size_t count,
				Elf64_Sym *ret)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct span entries;
	TRY(section_load(binary, table, &scratch, &entries));
	for (struct cursor cur = cursor_of(entries); cursor_remaining(&cur);) {
		Elf64_Sym entry = symbol_entry_read(binary, &cur);
		const char *name = (const char *)strings.data + MIN(entry.st_name, strings.size);
		for (size_t i = 0; i < count && entry.st_shndx != SHN_UNDEF; i++) {
			if (strcmp(name, names[i]) == 0)
				ret[i] = entry;
		}
	}
	return NULL;
}
