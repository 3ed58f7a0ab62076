#include "common/binary/unwind/cfi.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/binary/dwarf/handle.h"
#include "common/binary/elf/section.h"
#include "common/binary/elf/symtab.h"
#include "common/binary/unwind/frame_rule.h"
#include "common/binary/unwind/plain_rule.h"

#define CODE_WINDOW 16
/* A function has made room for its variables within so many bytes of its start. */
#define PROLOGUE_WINDOW 96
/* About the length of the dynamic linker's entry code. */
#define ENTRY_CODE_SIZE 96

struct cfi_table {
	/* Set last, so that a thread which sees it may read the image without the lock. */
	atomic_bool loaded;
	struct image image;
	/* Only .debug_frame needs the Dwarf, which then owns `frames`. */
	struct dwarf_handle handle;
	Dwarf_CFI *frames;
};

/* Each part is loaded when the ones before it have no answer. */
struct cfi_tables {
	/* For loading, and for libdw's look-ups, which fill caches. Plain rules need no lock. */
	pthread_mutex_t lock;
	struct cfi_table eh_frame, debug_frame;
	/* The two sections in the image of `eh_frame`. */
	struct eh_frame index, entries;
	bool is_go;
	bool symbols_loaded;
	struct symtab *symbols;
};

struct error *cfi_create(const struct binary *binary, const struct locator *locator,
			 struct cfi **ret)
{
	AUTO_FREE struct cfi *cfi = malloc(sizeof(*cfi));
	TRY_ALLOC(cfi);
	*cfi = (struct cfi){ hash_word((uintptr_t)cfi) ^ clock_now_ns(CLOCK_MONOTONIC), binary,
			     locator, .tables = calloc(1, sizeof(*cfi->tables)) };
	TRY_ALLOC(cfi->tables);
	pthread_mutex_init(&cfi->tables->lock, NULL);
	cfi->tables->is_go = binary_section(binary, ".go.buildinfo");
	*ret = take_ptr(&cfi);
	return NULL;
}

static void table_deinit(struct cfi_table *table)
{
	if (!table->handle.dwarf)
		dwarf_cfi_end(table->frames);
	dwarf_handle_deinit(&table->handle);
	image_deinit(&table->image);
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	table_deinit(&cfi->tables->eh_frame);
	table_deinit(&cfi->tables->debug_frame);
	symtab_destroy(cfi->tables->symbols);
	pthread_mutex_destroy(&cfi->tables->lock);
	free(cfi->tables);
	free(cfi);
}

static struct error *load_eh_frame(const struct cfi *cfi, struct cfi_table *table)
{
	const struct image_part parts[] = {
		{ ".eh_frame_hdr", .section = binary_section(cfi->binary, ".eh_frame_hdr") },
		{ ".eh_frame", .section = binary_section(cfi->binary, ".eh_frame") },
	};
	TRY(image_init(&table->image, cfi->binary, parts, ARRAY_SIZE(parts), 1));
	struct eh_frame *sections[] = { &cfi->tables->index, &cfi->tables->entries };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].section)
			*sections[i] = (struct eh_frame){ table->image.contents[i],
							  parts[i].section->elf_vaddr,
							  cfi->binary->is_64_bit };
	}
	errno = 0;
	table->handle.elf = image_open(&table->image);
	table->frames = dwarf_getcfi_elf(table->handle.elf);
	return table->frames ? NULL : dwarf_shortage();
}

static struct error *load_debug_frame(const struct cfi *cfi, struct cfi_table *table)
{
	AUTO_DESTROY(binary) struct binary *debug_file = NULL;
	if (!binary_has_content(cfi->binary, DEBUG_FRAMES))
		TRY(locator_find_debug_file(cfi->locator, cfi->binary, DEBUG_FRAMES, &debug_file));
	const struct binary *file = debug_file ?: cfi->binary;
	struct image_part part = { ".debug_frame",
				   .section = binary_section(file, ".debug_frame") };
	TRY(image_init(&table->image, file, &part, 1, 1));
	if (dwarf_handle_init(&table->handle, &table->image))
		table->frames = dwarf_getcfi(table->handle.dwarf);
	return table->frames ? NULL : dwarf_shortage();
}

static Dwarf_Frame *table_find(const struct cfi *cfi, struct cfi_table *table,
			       struct error *(*load)(const struct cfi *, struct cfi_table *),
			       uint64_t elf_vaddr)
{
	/* A table that cannot be read shows as stacks that end for want of information. */
	if (!table->loaded)
		error_keep_shortage(cfi->shortage, load(cfi, table));
	table->loaded = true;
	Dwarf_Frame *row;
	errno = 0;
	if (dwarf_cfi_addrframe(table->frames, elf_vaddr, &row) == 0)
		return row;
	error_keep_shortage(cfi->shortage, dwarf_shortage());
	return NULL;
}

/* A row to free, or NULL. */
static Dwarf_Frame *find_row(const struct cfi *cfi, uint64_t file_offset)
{
	uint64_t elf_vaddr;
	if (!binary_offset_to_vaddr(cfi->binary, file_offset, &elf_vaddr))
		return NULL;
	return table_find(cfi, &cfi->tables->eh_frame, load_eh_frame, elf_vaddr)
		       ?: table_find(cfi, &cfi->tables->debug_frame, load_debug_frame, elf_vaddr);
}

static struct span read_code(const struct cfi *cfi, uint64_t file_offset, size_t size,
			     uint8_t *storage)
{
	const struct binary *binary = cfi->binary;
	size = file_offset < binary->size ? MIN(size, binary->size - file_offset) : 0;
	bool failed =
		binary->debug_only ||
		error_keep_shortage(cfi->shortage, binary_read(binary, file_offset, size, storage));
	return span_of(storage, failed ? 0 : size);
}

static bool is_in_plt(const struct binary *binary, uint64_t file_offset)
{
	vector_for_each(section, &binary->sections) {
		if (file_offset - section->file_offset < section->size && section_is_plt(section))
			return true;
	}
	return false;
}

/* The function around an offset, or else the gap between two. */
static struct code_range find_range(const struct cfi *cfi, uint64_t file_offset)
{
	struct cfi_tables *tables = cfi->tables;
	if (!tables->symbols_loaded)
		error_keep_shortage(cfi->shortage,
				    symtab_load(cfi->binary, cfi->locator, &tables->symbols));
	tables->symbols_loaded = true;
	if (!tables->symbols)
		return (struct code_range){ .size = UINT64_MAX };

	const symbol_vector *symbols = &tables->symbols->symbols;
	const struct symbol *symbol = symbols_find(symbols, file_offset);
	if (symbol)
		return (struct code_range){ symbol->offset, symbol->size, true };
	size_t next = vector_upper_bound(symbols, offset, file_offset);
	uint64_t start = next ? symbols->items[next - 1].offset + symbols->items[next - 1].size : 0;
	uint64_t end = next < symbols->count ? symbols->items[next].offset : UINT64_MAX;
	return (struct code_range){ start, .size = end - start };
}

/* The dynamic linker's entry code, under which constructors run, has no unwind information. */
static bool is_entry_code(const struct cfi *cfi, uint64_t file_offset,
			  const struct code_range *range)
{
	uint64_t entry;
	if (!cfi->binary->entry_vaddr ||
	    !binary_vaddr_to_offset(cfi->binary, cfi->binary->entry_vaddr, &entry) ||
	    file_offset - entry >= ENTRY_CODE_SIZE)
		return false;
	if (range->is_function) {
		const char *name = symtab_find(cfi->tables->symbols, file_offset)->name;
		return strcmp(name, "_start") == 0 || strcmp(name, "_dl_start_user") == 0;
	}
	/* Older linkers give every library an entry point, at the start of its code. */
	const struct section *text = binary_section(cfi->binary, ".text");
	return range->start <= entry && text && text->file_offset != entry;
}

/* Go's unwind tables do not say where the stacks of goroutines and threads begin. */
static bool is_go_entry(const struct cfi *cfi, uint64_t file_offset)
{
	if (!cfi->tables->is_go || !find_range(cfi, file_offset).is_function)
		return false;
	static const char *const entries[] = { "runtime.goexit", "runtime.mstart",
					       "runtime.rt0_go" };
	const char *name = symtab_find(cfi->tables->symbols, file_offset)->name;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		const char *rest =
			text_starts_with(name, entries[i]) ? name + strlen(entries[i]) : NULL;
		if (rest && (!*rest || strcmp(rest, ".abi0") == 0))
			return true;
	}
	return false;
}

static void find_bare_rule(const struct cfi *cfi, const struct machine *machine,
			   uint64_t file_offset, bool interrupted, struct rule *ret)
{
	uint8_t here[CODE_WINDOW], prologue[CODE_WINDOW];
	uint64_t frame_offset = file_offset + !interrupted;
	struct bare_code code = { read_code(cfi, frame_offset, sizeof(here), here), interrupted,
				  .in_plt = is_in_plt(cfi->binary, file_offset) };
	/* Stubs and signal frames are the common cases, and need no symbols. */
	if (machine->recognize(&code, ret))
		return;

	struct code_range range = find_range(cfi, file_offset);
	if (range.is_function) {
		code.prologue = read_code(cfi, range.start, sizeof(prologue), prologue);
		code.position = frame_offset - range.start;
	}
	if (is_entry_code(cfi, file_offset, &range))
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
	else if (!machine->recognize(&code, ret))
		*ret = (struct rule){ RULE_UNKNOWN, .range = range };
}

static bool find_plain_rule(const struct cfi *cfi, const struct machine *machine,
			    uint64_t file_offset, struct rule *ret)
{
	const struct cfi_tables *tables = cfi->tables;
	uint64_t elf_vaddr;
	struct eh_function function;
	return atomic_load(&tables->eh_frame.loaded) && !tables->is_go &&
	       binary_offset_to_vaddr(cfi->binary, file_offset, &elf_vaddr) &&
	       eh_frame_find(&tables->entries, &tables->index, elf_vaddr, &function) &&
	       plain_rule_find(&function, machine, elf_vaddr, ret);
}

void cfi_find_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		   bool interrupted, struct rule *ret)
{
	if (find_plain_rule(cfi, machine, file_offset, ret))
		return;
	pthread_mutex_lock(&cfi->tables->lock);
	AUTO_FREE Dwarf_Frame *row = find_row(cfi, file_offset);
	if (row)
		frame_rule_compact(row, machine, ret);
	/* If an arm64 vdso describes its signal frame, it leaves out the program counter. */
	if (!row || (ret->signal_frame && machine->has_link_register))
		find_bare_rule(cfi, machine, file_offset, interrupted, ret);
	if (is_go_entry(cfi, file_offset))
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
	pthread_mutex_unlock(&cfi->tables->lock);
}

bool cfi_evaluate(struct cfi *cfi, uint64_t file_offset, struct frame_state *state)
{
	pthread_mutex_lock(&cfi->tables->lock);
	AUTO_FREE Dwarf_Frame *row = find_row(cfi, file_offset);
	bool applied = row && frame_rule_apply(row, state);
	pthread_mutex_unlock(&cfi->tables->lock);
	return applied;
}

enum call_kind cfi_call_before(const struct cfi *cfi, const struct machine *machine,
			       uint64_t file_offset, uint64_t *ret)
{
	uint8_t before[MACHINE_CALL_BYTES];
	if (read_code(cfi, file_offset - sizeof(before), sizeof(before), before).size !=
	    sizeof(before))
		return CALL_NONE;
	int64_t distance = 0;
	enum call_kind kind = machine->decode_call(before, &distance);
	*ret = file_offset + distance;
	return kind == CALL_DIRECT && is_in_plt(cfi->binary, *ret) ? CALL_INDIRECT : kind;
}

bool cfi_find_locals(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		     struct code_range *ret_function, uint32_t *ret_size)
{
	pthread_mutex_lock(&cfi->tables->lock);
	struct code_range function = *ret_function = find_range(cfi, file_offset);
	pthread_mutex_unlock(&cfi->tables->lock);
	if (!function.is_function || !machine->locals_size)
		return false;
	uint8_t prologue[PROLOGUE_WINDOW];
	size_t size = MIN(sizeof(prologue), function.size);
	*ret_size = machine->locals_size(read_code(cfi, function.start, size, prologue));
	return true;
}
