/*
 * Names PLT stubs. Linkers lay them out in many ways, so their order proves nothing: each stub is
 * decoded to find the GOT slot it jumps through, and the slot's relocation gives the name.
 */
#include "common/base/map.h"
#include "common/binary/elf/section.h"
#include "common/binary/elf/symbol_list.h"

#define RELOCATIONS_PER_READ 1024
/* With pointer authentication, and with a retpoline that binds lazily. */
#define LONGEST_ARM64_STUB 24
#define LONGEST_X86_STUB 32

struct stubs {
	const struct binary *binary;
	candidate_vector *list;
	struct arena *names;
	struct arena scratch;
	symbol_vector found;
	/* For each slot that still lacks a name, one more than its stub's index in `found`. */
	struct map by_slot;
	/* For each resolver's file offset, one more than its ifunc's index in `list`. */
	struct map ifuncs;
	struct span symbols, strings;
};

static void stubs_deinit(struct stubs *stubs)
{
	arena_deinit(&stubs->scratch);
	vector_deinit(&stubs->found);
	map_deinit(&stubs->by_slot);
	map_deinit(&stubs->ifuncs);
}

static bool skip(struct cursor *cur, const char *opcode, size_t operand_size)
{
	struct cursor ahead = *cur;
	if (!span_equal(cursor_bytes(&ahead, strlen(opcode)), span_of_string(opcode)))
		return false;
	cursor_bytes(&ahead, operand_size);
	*cur = ahead;
	return true;
}

/* Each decoder gives the slot of a stub that starts at the cursor, or 0. */
static uint64_t decode_x86(const struct binary *binary, struct cursor *cur, uint64_t section_vaddr)
{
	skip(cur, "\xf3\x0f\x1e", 1); /* endbr64 or endbr32 */
	skip(cur, "\x41\xbb", 4);     /* mov $index, %r11d */
	skip(cur, "\xb9", 4);	      /* mov $index, %ecx */
	skip(cur, "\xf2", 0);	      /* bnd */
	/* jmp *slot, or lld's retpoline, which begins with mov slot, %r11 */
	if (skip(cur, "\xff\x25", 0) || skip(cur, "\x4c\x8b\x1d", 0)) {
		uint32_t operand = cursor_u32(cur);
		return binary->arch == ARCH_X86_32
			       ? operand
			       : section_vaddr + cur->position + (int32_t)operand;
	}
	if (binary->arch != ARCH_X86_32 || !skip(cur, "\xff\xa3", 0)) /* jmp *offset(%ebx) */
		return 0;
	const struct section *got =
		binary_section(binary, ".got.plt") ?: binary_section(binary, ".got");
	return got ? (uint32_t)(got->elf_vaddr + cursor_u32(cur)) : 0;
}

static uint64_t decode_arm64(struct cursor *cur, uint64_t section_vaddr)
{
	skip(cur, "\x5f\x24\x03\xd5", 0); /* bti c */
	uint64_t page = (section_vaddr + cur->position) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(cur), ldr = cursor_u32(cur);
	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	return page + (int64_t)(int32_t)(pages << 11) * 2 + (ldr >> 10 & 0xfff) * 8;
}

static struct error *decode_section(struct stubs *stubs, const struct section *section)
{
	struct span code;
	TRY(section_load(stubs->binary, section, &stubs->scratch, &code));
	bool arm64 = stubs->binary->arch == ARCH_ARM64;
	size_t step = arm64 ? 4 : 8, longest = arm64 ? LONGEST_ARM64_STUB : LONGEST_X86_STUB;
	for (size_t position = 0; position < code.size; position += step) {
		struct cursor cur = cursor_of(code);
		cursor_seek(&cur, position);
		uint64_t slot = arm64 ? decode_arm64(&cur, section->elf_vaddr)
				      : decode_x86(stubs->binary, &cur, section->elf_vaddr);
		if (!slot || cur.failed)
			continue;
		struct symbol stub = { .size = MIN(longest, code.size - position) };
		if (!binary_vaddr_to_offset(stubs->binary, section->elf_vaddr + position,
					    &stub.offset))
			continue;
		struct symbol *previous = stubs->found.count ? vector_last(&stubs->found) : NULL;
		if (previous)
			previous->size = MIN(previous->size, stub.offset - previous->offset);
		TRY_ALLOC(vector_push(&stubs->found, stub) &&
			  map_put(&stubs->by_slot, slot, stubs->found.count));
		position = align_up(cur.position, step) - step;
	}
	return NULL;
}

/* Gives the symbol index in r_info, whatever the word size. */
static Elf64_Rela read_relocation(const struct binary *binary, const struct section *section,
				  struct cursor *cur)
{
	Elf64_Rela relocation = { 0 };
	relocation.r_offset = binary->is_64_bit ? cursor_u64(cur) : cursor_u32(cur);
	relocation.r_info = binary->is_64_bit ? cursor_u64(cur) >> 32 : cursor_u32(cur) >> 8;
	if (section->type == SHT_RELA)
		relocation.r_addend = binary->is_64_bit ? cursor_u64(cur) : cursor_u32(cur);
	return relocation;
}

static const char *target_name(const struct stubs *stubs, const Elf64_Rela *relocation)
{
	if (!relocation->r_info) {
		uint64_t offset, index = 0;
		if (binary_vaddr_to_offset(stubs->binary, relocation->r_addend, &offset))
			index = map_get(&stubs->ifuncs, offset);
		return index ? stubs->list->items[index - 1].symbol.name : "";
	}
	struct cursor cur = cursor_of(stubs->symbols);
	cursor_array(&cur, relocation->r_info,
		     stubs->binary->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	uint32_t name = symbol_entry_read(stubs->binary, &cur).st_name;
	return (const char *)stubs->strings.data + MIN(name, stubs->strings.size);
}

static struct error *apply_relocation(struct stubs *stubs, const Elf64_Rela *relocation)
{
	uint64_t index = map_get(&stubs->by_slot, relocation->r_offset);
	if (!index)
		return NULL;
	map_remove(&stubs->by_slot, relocation->r_offset);
	const char *name = target_name(stubs, relocation);
	if (!name[0])
		return NULL;
	struct candidate candidate = { .symbol = stubs->found.items[index - 1] };
	TRY_ALLOC(candidate.symbol.name = arena_printf(stubs->names, "%s@plt", name));
	TRY_ALLOC(vector_push(stubs->list, candidate));
	return NULL;
}

/* Reads backwards, since megabytes of relative relocations come before those with symbols. */
static struct error *apply_section(struct stubs *stubs, const struct section *section)
{
	const struct binary *binary = stubs->binary;
	size_t entry_size = (binary->is_64_bit ? 8 : 4) * (section->type == SHT_RELA ? 3 : 2);
	uint8_t bytes[RELOCATIONS_PER_READ * sizeof(Elf64_Rela)];
	uint64_t left = MIN(section->size, BINARY_MAX_READ) / entry_size * entry_size;
	for (bool symbolic = true; left && symbolic && stubs->by_slot.count;) {
		size_t size = MIN(left, RELOCATIONS_PER_READ * entry_size);
		left -= size;
		TRY(binary_read(binary, section->file_offset + left, size, bytes));
		symbolic = false;
		for (struct cursor cur = cursor_of(span_of(bytes, size)); cursor_remaining(&cur);) {
			Elf64_Rela relocation = read_relocation(binary, section, &cur);
			symbolic |= relocation.r_info != 0;
			TRY(apply_relocation(stubs, &relocation));
		}
	}
	return NULL;
}

static struct error *index_targets(struct stubs *stubs)
{
	const candidate_vector *list = stubs->list;
	vector_for_each(candidate, list) {
		if (!candidate->indirect)
			continue;
		uint64_t *best = map_slot(&stubs->ifuncs, candidate->symbol.offset);
		TRY_ALLOC(best);
		if (!*best || candidate_compare_names(candidate, &list->items[*best - 1]) < 0)
			*best = candidate - list->items + 1;
	}
	const struct section *table = binary_section(stubs->binary, ".dynsym");
	stubs->strings = span_of("", 0);
	TRY(section_load(stubs->binary, table, &stubs->scratch, &stubs->symbols));
	return table ? symbol_strings_load(stubs->binary, table, &stubs->scratch, &stubs->strings)
		     : NULL;
}

/* What precedes the stubs in .plt calls the dynamic linker, on a function's first use. */
static struct error *name_header(struct stubs *stubs, size_t first_stub)
{
	const struct section *plt = binary_section(stubs->binary, ".plt");
	uint64_t start;
	if (!plt || !section_is_plt(plt) ||
	    !binary_vaddr_to_offset(stubs->binary, plt->elf_vaddr, &start))
		return NULL;
	struct candidate header = { .symbol = { start, plt->size, ".plt" } };
	for (size_t i = first_stub; i < stubs->list->count; i++) {
		uint64_t distance = stubs->list->items[i].symbol.offset - start;
		header.symbol.size = MIN(header.symbol.size, distance);
	}
	TRY_ALLOC(!header.symbol.size || vector_push(stubs->list, header));
	return NULL;
}

struct error *symbol_list_add_plt(candidate_vector *list, struct arena *names,
				  const struct binary *binary)
{
	if (binary->arch == ARCH_UNKNOWN || binary->arch == ARCH_ARM32)
		return NULL;
	AUTO(stubs_deinit) struct stubs stubs = { binary, list, .names = names };
	vector_for_each(section, &binary->sections) {
		if (section_is_plt(section) && stubs.scratch.size < 64 * MIB)
			TRY(decode_section(&stubs, section));
	}
	if (!stubs.found.count)
		return NULL;
	TRY(index_targets(&stubs));
	size_t first_stub = list->count;
	vector_for_each(section, &binary->sections) {
		if ((section->type == SHT_RELA || section->type == SHT_REL) &&
		    section->flags & SHF_ALLOC)
			TRY(apply_section(&stubs, section));
	}
	return name_header(&stubs, first_stub);
}
