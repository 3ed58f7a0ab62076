#include "record/heap/sampler/symbols.h"

#include <link.h>
#include <sys/auxv.h>

/* The dynamic symbols of one file. It has either kind of hash table, or no symbols. */
struct symbol_table {
	const Elf64_Sym *symbols;
	const char *names;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

/* The words at the start of each hash table. */
enum {
	GNU_BUCKETS,
	GNU_FIRST_HASHED,
	GNU_FILTER_WORDS,
	GNU_HEADER_SIZE = 4,
	SYSV_SYMBOLS = 1,
};

/* Of a file that is loaded at `bias`, from its dynamic section. */
static struct symbol_table table_at(uint64_t bias, const Elf64_Dyn *entry)
{
	struct symbol_table table = { 0 };
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		/* glibc relocates these addresses, except the vdso's, and musl does not. */
		uint64_t addr = entry->d_un.d_ptr;
		const void *pointer = (const void *)(addr < bias ? addr + bias : addr);
		if (entry->d_tag == DT_SYMTAB)
			table.symbols = pointer;
		else if (entry->d_tag == DT_STRTAB)
			table.names = pointer;
		else if (entry->d_tag == DT_GNU_HASH)
			table.gnu_hash = pointer;
		else if (entry->d_tag == DT_HASH)
			table.sysv_hash = pointer;
	}
	return table.symbols && table.names ? table : (struct symbol_table){ 0 };
}

static struct symbol_table table_of(const struct dl_phdr_info *file)
{
	const Elf64_Dyn *entries = NULL;
	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entries = (const Elf64_Dyn *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
	}
	return table_at(file->dlpi_addr, entries);
}

static bool has_name(const struct symbol_table *table, uint32_t index, const char *name)
{
	return texts_equal(table->names + table->symbols[index].st_name, name);
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
	return table->symbols[index].st_shndx != SHN_UNDEF && has_name(table, index, name);
}

/* Each gives the symbol's index, or 0. */
static uint32_t search_gnu_hash(const struct symbol_table *table, const char *name)
{
	const uint32_t *header = table->gnu_hash;
	const uint32_t *buckets = header + GNU_HEADER_SIZE + (size_t)2 * header[GNU_FILTER_WORDS];
	const uint32_t *hashes = buckets + header[GNU_BUCKETS];
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	uint32_t index = header[GNU_BUCKETS] ? buckets[hash % header[GNU_BUCKETS]] : 0;
	/* The lowest bit of a stored hash marks the last symbol of its bucket. */
	while (index && !defines(table, index, name))
		index = hashes[index - header[GNU_FIRST_HASHED]] & 1 ? 0 : index + 1;
	return index;
}

/* Files with only the old kind of table are too rare to be worth its hash function. */
static uint32_t search_all(const struct symbol_table *table, const char *name)
{
	for (uint32_t index = 1; table->sysv_hash && index < table->sysv_hash[SYSV_SYMBOLS];
	     index++) {
		if (defines(table, index, name))
			return index;
	}
	return 0;
}

/* NULL if the file does not define it. */
static void *address_in(const struct symbol_table *table, uint64_t bias, const char *name)
{
	uint32_t index = table->gnu_hash ? search_gnu_hash(table, name) : search_all(table, name);
	if (!index)
		return NULL;
	void *address = (void *)(bias + table->symbols[index].st_value);
	if (ELF64_ST_TYPE(table->symbols[index].st_info) == STT_GNU_IFUNC)
		return ((void *(*)(uint64_t))address)(getauxval(AT_HWCAP));
	return address;
}

/* Only glibc has this. */
#pragma weak _r_debug

/*
 * A sanitizer replaces dl_iterate_phdr(), and allocates before its replacement can be called. So
 * glibc's own is looked up in the list that the loader keeps for debuggers.
 */
static int visit_files(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
	static typeof(dl_iterate_phdr) *iterate;
	struct r_debug *volatile debug = &_r_debug;
	for (struct link_map *file = debug ? debug->r_map : NULL; !iterate && file;
	     file = file->l_next) {
		struct symbol_table table = table_at(file->l_addr, file->l_ld);
		if (address_in(&table, file->l_addr, "gnu_get_libc_version"))
			iterate = address_in(&table, file->l_addr, "dl_iterate_phdr");
	}
	iterate = iterate ?: dl_iterate_phdr;
	return iterate(visit, context);
}

struct search {
	const char *name;
	/* Files count from here on. */
	bool has_begun;
	struct definition found;
};

static int search_file(struct dl_phdr_info *file, UNUSED size_t size, void *context)
{
	struct search *search = context;
	if (!search->has_begun) {
		search->has_begun = file->dlpi_addr == (uintptr_t)__ehdr_start;
		return false;
	}
	struct symbol_table table = table_of(file);
	void *address = address_in(&table, file->dlpi_addr, search->name);
	if (address)
		search->found = (struct definition){ address, file->dlpi_name };
	return address != NULL;
}

struct definition symbols_find_next(const char *name)
{
	struct search search = { .name = name };
	visit_files(search_file, &search);
	return search.found;
}

struct definition symbols_find_first(const char *name)
{
	struct search search = { .name = name, .has_begun = true };
	visit_files(search_file, &search);
	return search.found;
}

struct import_search {
	const char *const *names;
	const char *except;
};

static int search_imports(struct dl_phdr_info *file, UNUSED size_t size, void *context)
{
	const struct import_search *search = context;
	struct symbol_table table = table_of(file);
	uint32_t count = table.gnu_hash	   ? table.gnu_hash[GNU_FIRST_HASHED]
			 : table.sysv_hash ? table.sysv_hash[SYSV_SYMBOLS]
					   : 0;
	for (uint32_t index = 1; index < count && file->dlpi_name != search->except; index++) {
		for (const char *const *name = search->names; *name; name++) {
			if (table.symbols[index].st_shndx == SHN_UNDEF &&
			    has_name(&table, index, *name))
				return true;
		}
	}
	return false;
}

bool symbols_are_imported(const char *const *names, const char *except)
{
	return visit_files(search_imports, &(struct import_search){ names, except });
}

static int add_loaded_bytes(struct dl_phdr_info *file, UNUSED size_t size, void *total)
{
	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		if (file->dlpi_phdr[i].p_type == PT_LOAD)
			*(uint64_t *)total += file->dlpi_phdr[i].p_memsz;
	}
	return false;
}

uint64_t symbols_loaded_bytes(void)
{
	uint64_t total = 0;
	visit_files(add_loaded_bytes, &total);
	return total;
}
