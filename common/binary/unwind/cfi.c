#include "common/binary/unwind/cfi.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/binary/dwarf/handle.h"
#include "common/binary/elf/go_module.h"
#include "common/binary/unwind/frame_rule.h"
#include "common/binary/unwind/go_rule.h"
#include "common/binary/unwind/plain_rule.h"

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
	bool is_go, go_table_tried;
	struct go_table go_table;
	struct arena go_storage;
};

struct error *cfi_create(const struct binary *binary, const struct locator *locator,
			 struct cfi **ret)
{
	AUTO_FREE struct cfi *cfi = malloc(sizeof(*cfi));
	TRY_ALLOC(cfi);
	*cfi = (struct cfi){ hash_word((uintptr_t)cfi) ^ clock_now_ns(CLOCK_MONOTONIC),
			     .code = { binary, locator, .lock = PTHREAD_MUTEX_INITIALIZER },
			     .tables = calloc(1, sizeof(*cfi->tables)) };
	TRY_ALLOC(cfi->tables);
	pthread_mutex_init(&cfi->tables->lock, NULL);
	cfi->tables->is_go = binary_is_go(binary);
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
	arena_deinit(&cfi->tables->go_storage);
	code_deinit(&cfi->code);
	pthread_mutex_destroy(&cfi->tables->lock);
	free(cfi->tables);
	free(cfi);
}

static struct error *load_eh_frame(const struct cfi *cfi, struct cfi_table *table)
{
	const struct image_part parts[] = {
		{ ".eh_frame_hdr", .section = binary_section(cfi->code.binary, ".eh_frame_hdr") },
		{ ".eh_frame", .section = binary_section(cfi->code.binary, ".eh_frame") },
	};
	TRY(image_init(&table->image, cfi->code.binary, parts, ARRAY_SIZE(parts), 1));
	struct eh_frame *sections[] = { &cfi->tables->index, &cfi->tables->entries };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].section)
			*sections[i] =
				(struct eh_frame){ table->image.contents[i],
						   parts[i].section->elf_vaddr,
						   .is_64_bit = cfi->code.binary->is_64_bit };
	}
	errno = 0;
	table->handle.elf = image_open(&table->image);
	table->frames = dwarf_getcfi_elf(table->handle.elf);
	return table->frames ? NULL : dwarf_shortage();
}

static bool is_code(const struct binary *binary, uint64_t elf_vaddr)
{
	vector_for_each(section, &binary->sections) {
		if (section->flags & SHF_EXECINSTR &&
		    elf_vaddr - section->elf_vaddr < section->size)
			return true;
	}
	return false;
}

/*
 * --gc-sections leaves the entries of the functions that it drops, at or near address 0. There they
 * overlap each other and real code, and libdw gives up at the first overlap. It skips empty ones.
 */
static void empty_discarded_entries(const struct binary *file, struct span contents)
{
	struct eh_frame section = { contents, .is_64_bit = file->is_64_bit,
				    .is_debug_frame = true };
	struct eh_function function;
	for (uint64_t offset = 0; offset < contents.size;) {
		if (eh_frame_read(&section, &offset, &function) &&
		    !is_code(file, function.elf_vaddr))
			memset((uint8_t *)function.size_field.data, 0, function.size_field.size);
	}
}

static struct error *load_debug_frame(const struct cfi *cfi, struct cfi_table *table)
{
	AUTO_DESTROY(binary) struct binary *debug_file = NULL;
	if (!binary_has_content(cfi->code.binary, DEBUG_FRAMES))
		TRY(locator_find_debug_file(cfi->code.locator, cfi->code.binary, DEBUG_FRAMES,
					    &debug_file));
	const struct binary *file = debug_file ?: cfi->code.binary;
	struct image_part part = { ".debug_frame",
				   .section = binary_section(file, ".debug_frame") };
	TRY(image_init(&table->image, file, &part, 1, 1));
	empty_discarded_entries(file, table->image.contents[0]);
	if (dwarf_handle_init(&table->handle, &table->image))
		table->frames = dwarf_getcfi(table->handle.dwarf);
	return table->frames ? NULL : dwarf_shortage();
}

typedef struct error *table_loader(const struct cfi *cfi, struct cfi_table *table);

static void table_load(const struct cfi *cfi, struct cfi_table *table, table_loader *load)
{
	/* A table that cannot be read shows as stacks that end for want of information. */
	if (!table->loaded)
		error_keep_shortage(cfi->code.shortage, load(cfi, table));
	table->loaded = true;
}

static Dwarf_Frame *table_find(const struct cfi *cfi, struct cfi_table *table, table_loader *load,
			       uint64_t elf_vaddr)
{
	table_load(cfi, table, load);
	Dwarf_Frame *row;
	errno = 0;
	if (dwarf_cfi_addrframe(table->frames, elf_vaddr, &row) == 0)
		return row;
	error_keep_shortage(cfi->code.shortage, dwarf_shortage());
	return NULL;
}

/* A row to free, or NULL. */
static Dwarf_Frame *find_row(const struct cfi *cfi, uint64_t file_offset)
{
	uint64_t elf_vaddr;
	if (!binary_offset_to_vaddr(cfi->code.binary, file_offset, &elf_vaddr))
		return NULL;
	return table_find(cfi, &cfi->tables->eh_frame, load_eh_frame, elf_vaddr)
		       ?: table_find(cfi, &cfi->tables->debug_frame, load_debug_frame, elf_vaddr);
}

static bool find_plain_rule(const struct cfi *cfi, const struct machine *machine,
			    uint64_t file_offset, bool interrupted, struct rule *ret)
{
	struct cfi_tables *tables = cfi->tables;
	if (!atomic_load(&tables->eh_frame.loaded)) {
		pthread_mutex_lock(&tables->lock);
		table_load(cfi, &tables->eh_frame, load_eh_frame);
		pthread_mutex_unlock(&tables->lock);
	}
	uint64_t elf_vaddr, target;
	struct eh_function function;
	if (!binary_offset_to_vaddr(cfi->code.binary, file_offset, &elf_vaddr) ||
	    !eh_frame_find(&tables->entries, &tables->index, elf_vaddr, &function) ||
	    !plain_rule_find(&function, machine, elf_vaddr, ret))
		return false;
	/* A function's last byte may be that of a call, or may lie before a planted address. */
	ret->follows_no_call =
		!interrupted && elf_vaddr + 1 == function.elf_vaddr + function.size &&
		code_call_before(&cfi->code, machine, file_offset + 1, &target) == CALL_NONE;
	return true;
}

static bool find_table_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
			    struct rule *ret)
{
	pthread_mutex_lock(&cfi->tables->lock);
	AUTO_FREE Dwarf_Frame *row = find_row(cfi, file_offset);
	if (row)
		frame_rule_compact(row, machine, ret);
	pthread_mutex_unlock(&cfi->tables->lock);
	/* If an arm64 vdso describes its signal frame, it leaves out the program counter. */
	return row && !(ret->signal_frame && machine->has_link_register);
}

static bool find_go_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
			 struct rule *ret)
{
	struct cfi_tables *tables = cfi->tables;
	pthread_mutex_lock(&tables->lock);
	if (!tables->go_table_tried)
		error_keep_shortage(cfi->code.shortage,
				    go_module_load(cfi->code.binary, false, &tables->go_storage,
						   &tables->go_table));
	tables->go_table_tried = true;
	pthread_mutex_unlock(&tables->lock);
	uint64_t elf_vaddr;
	return binary_offset_to_vaddr(cfi->code.binary, file_offset, &elf_vaddr) &&
	       go_rule_find(&tables->go_table, machine, elf_vaddr, ret);
}

/* Before Go 1.18, only their names tell where the stacks of goroutines and threads begin. */
static bool is_old_go_entry(struct cfi *cfi, uint64_t file_offset)
{
	static const char *const entries[] = { "runtime.goexit", "runtime.mstart",
					       "runtime.rt0_go" };
	const char *name = cfi->tables->is_go ? code_name_at(&cfi->code, file_offset) : "";
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		size_t length = strlen(entries[i]);
		if (strncmp(name, entries[i], length) == 0 &&
		    (!name[length] || strcmp(name + length, ".abi0") == 0))
			return true;
	}
	return false;
}

void cfi_find_rule(struct cfi *cfi, const struct machine *machine, uint64_t file_offset,
		   bool interrupted, struct rule *ret)
{
	if (cfi->tables->is_go && find_go_rule(cfi, machine, file_offset, ret))
		return;
	/* What linkers write about their stubs fits only some of their layouts. */
	bool is_stub = interrupted && code_is_in_plt(&cfi->code, file_offset);
	if (!is_stub && find_plain_rule(cfi, machine, file_offset, interrupted, ret))
		return;
	if (is_old_go_entry(cfi, file_offset))
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
	else if (is_stub || !find_table_rule(cfi, machine, file_offset, ret))
		code_find_rule(&cfi->code, machine, file_offset, interrupted, ret);
}

bool cfi_evaluate(struct cfi *cfi, uint64_t file_offset, uint64_t frame_addr,
		  struct frame_state *state)
{
	pthread_mutex_lock(&cfi->tables->lock);
	AUTO_FREE Dwarf_Frame *row = find_row(cfi, file_offset);
	bool applied = row && frame_rule_apply(row, frame_addr, state);
	pthread_mutex_unlock(&cfi->tables->lock);
	return applied;
}
