#include "common/binary/elf/go_module.h"

#include <elf.h>

#include "common/binary/elf/section.h"

/* The words of runtime.moduledata, which says where everything else is. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTIONS_SIZE = 14,
	MODULE_TEXT = 22,
	/* Releases add members before that of the function data, which was word 38 in Go 1.18. */
	MODULE_FIRST_FUNCTION_DATA = 38,
	MODULE_WORDS = 48,
};

/* The names follow the table's header, after at most this much padding. */
#define MAX_HEADER_SIZE 256
#define MAX_TABLE_SIZE (1024 * MIB)
/* So many inlined calls must read well from a place for it to count as the function data. */
#define CALLS_TO_CHECK 32
/* Where in each function to look for one. */
#define PROBES_PER_FUNCTION 4

static struct error *read_at(const struct binary *binary, uint64_t elf_vaddr, uint64_t size,
			     struct arena *storage, struct span *ret)
{
	uint64_t file_offset;
	if (!binary_vaddr_to_offset(binary, elf_vaddr, &file_offset) ||
	    size > MIN(binary->size, MAX_TABLE_SIZE))
		return error_new("Go's tables in %s are damaged", binary->path);
	void *bytes = arena_alloc(storage, size + 1);
	TRY_ALLOC(bytes);
	*ret = span_of(bytes, size);
	return binary_read(binary, file_offset, size, bytes);
}

/* lld leaves the pointers of a position-independent program to the loader, and 0 in the file. */
static struct error *relocate(const struct binary *binary, const struct section *section,
			      struct span contents, struct arena *scratch)
{
	struct span relocations;
	TRY(section_load(binary, binary_section(binary, ".rela.dyn"), scratch, &relocations));
	for (struct cursor cur = cursor_of(relocations); cursor_remaining(&cur);) {
		Elf64_Rela relocation = CURSOR_READ(&cur, Elf64_Rela);
		uint64_t position = relocation.r_offset - section->elf_vaddr;
		if (!ELF64_R_SYM(relocation.r_info) && position < contents.size &&
		    contents.size - position >= sizeof(uint64_t))
			memcpy((uint8_t *)contents.data + position, &relocation.r_addend,
			       sizeof(uint64_t));
	}
	return NULL;
}

static struct error *find_module_data(const struct binary *binary, uint64_t words[MODULE_WORDS])
{
	AUTO_ARENA struct arena scratch = { 0 };
	const struct section *section =
		binary_section(binary, ".go.module") ?: binary_section(binary, ".noptrdata");
	struct span data, magic = { 0 };
	TRY(section_load(binary, section, &scratch, &data));
	if (section)
		TRY(relocate(binary, section, data, &scratch));
	for (size_t i = 0; i + MODULE_WORDS <= data.size / sizeof(uint64_t); i++) {
		uint64_t table = span_u64_at(data, i + MODULE_TABLE);
		if (span_u64_at(data, i + MODULE_NAMES) - table - 1 < MAX_HEADER_SIZE &&
		    TRY_OPTIONAL(read_at(binary, table, GO_TABLE_MAGIC_SIZE, &scratch, &magic)) &&
		    go_table_recognize(magic)) {
			memcpy(words, data.data + i * sizeof(uint64_t),
			       MODULE_WORDS * sizeof(uint64_t));
			return NULL;
		}
	}
	return error_new("%s lacks the tables of Go 1.18 or later for 64 bits", binary->path);
}

static bool inlined_calls_read_well(const struct go_table *table)
{
	size_t checked = 0;
	for (size_t i = 0; i < table->function_count && checked < CALLS_TO_CHECK; i++) {
		struct go_function function;
		struct go_position position;
		if (!go_table_function(table, i, &function) || !function.inline_indices)
			continue;
		for (size_t probe = 0; probe < PROBES_PER_FUNCTION; probe++) {
			uint64_t offset = function.size * probe / PROBES_PER_FUNCTION;
			if (!go_position_at(table, &function, function.elf_vaddr + offset,
					    &position))
				return false;
			checked += position.call_vaddr != 0;
		}
	}
	return true;
}

static uint64_t bytes_to_section_end(const struct binary *binary, uint64_t elf_vaddr)
{
	vector_for_each(section, &binary->sections) {
		if (section->flags & SHF_ALLOC && elf_vaddr - section->elf_vaddr < section->size)
			return section->elf_vaddr + section->size - elf_vaddr;
	}
	return 0;
}

static struct error *load_function_data(const struct binary *binary, const uint64_t *words,
					struct arena *storage, struct go_table *table)
{
	for (size_t i = MODULE_FIRST_FUNCTION_DATA; i < MODULE_WORDS; i++) {
		AUTO_ARENA struct arena scratch = { 0 };
		uint64_t size = bytes_to_section_end(binary, words[i]);
		if (TRY_OPTIONAL(
			    read_at(binary, words[i], size, &scratch, &table->function_data)) &&
		    inlined_calls_read_well(table))
			return read_at(binary, words[i], size, storage, &table->function_data);
		table->function_data = (struct span){ 0 };
	}
	return NULL;
}

struct error *go_module_load(const struct binary *binary, bool with_inlined_calls,
			     struct arena *storage, struct go_table *ret)
{
	uint64_t words[MODULE_WORDS] = { 0 };
	TRY(find_module_data(binary, words));
	struct span bytes = { 0 };
	uint64_t size =
		words[MODULE_FUNCTIONS] + words[MODULE_FUNCTIONS_SIZE] - words[MODULE_TABLE];
	TRY(read_at(binary, words[MODULE_TABLE], size, storage, &bytes));
	if (!go_table_init(ret, bytes))
		return error_new("Go's tables in %s are damaged", binary->path);
	ret->text_vaddr = words[MODULE_TEXT];
	return with_inlined_calls ? load_function_data(binary, words, storage, ret) : NULL;
}
