#include "format/ingest/module.h"

#include <sys/mman.h>

#include <xxhash.h>

#include "common/base/text.h"
#include "format/ingest/jit.h"
#include "format/ingest/mapped_file.h"
#include "format/trace/trace.h"

/* Each unused module holds a descriptor and a symbol table. Trimming keeps half this many. */
#define MAX_IDLE_MODULES 128
#define EARLY_SYMBOLS_MAX_FILE (32 * MIB)
/* The most bytes, in all, of the binaries that are copied to memory so as not to hold a mount. */
#define COPY_BUDGET (32 * MIB)
#define DELETED_SUFFIX " (deleted)"

void module_table_init(struct module_table *table, const struct ingest_options *options)
{
	*table = (struct module_table){ .options = options, .opening = PTHREAD_MUTEX_INITIALIZER };
}

static void module_destroy(struct module *module)
{
	jit_destroy(module->jit);
	cfi_destroy(module->cfi);
	binary_destroy(module->binary);
	symtab_destroy(module->symtab);
	vector_deinit(&module->hits);
	map_deinit(&module->embedded);
	arena_deinit(&module->strings);
	free(module);
}

void module_table_deinit(struct module_table *table)
{
	vector_for_each(module, &table->all)
		module_destroy(*module);
	vector_deinit(&table->all);
	map_deinit(&table->by_path);
	intern_table_deinit(&table->advised_paths);
	vector_for_each(advice, &table->advice)
		symtab_destroy(advice->symbols);
	vector_deinit(&table->advice);
	error_destroy(table->shortage);
}

struct module_advice *module_table_advice(struct module_table *table, const char *path, bool create)
{
	uint32_t id;
	bool found = create ? vector_resize(&table->advice, table->advised_paths.keys.count + 1) &&
				      intern(&table->advised_paths, span_of_string(path), &id)
			    : intern_find(&table->advised_paths, span_of_string(path), &id);
	return found ? &table->advice.items[id] : NULL;
}

struct error *module_table_add(struct module_table *table, enum module_kind kind, const char *path,
			       const char *name, struct module **ret)
{
	TRY_ALLOC(vector_reserve(&table->all, table->all.count + 1));
	struct module *module = calloc(1, sizeof(*module));
	TRY_ALLOC(module);
	table->all.items[table->all.count++] = module;
	module->row = (struct trace_module){
		.kind = kind,
		.serial = ++table->clock,
		.path = arena_strdup(&module->strings, path),
		.name = arena_strdup(&module->strings, name),
	};
	atomic_init(&module->opened, true);
	TRY_ALLOC(module->row.path && module->row.name);
	const struct module_advice *advice = module_table_advice(table, path, false);
	advice = advice ?: module_table_advice(table, kind == MODULE_KERNEL ? name : path, false);
	if (advice)
		module->row.identity = advice->identity;
	*ret = module_hold(module);
	return NULL;
}

void module_release(struct module_table *table, struct module *module)
{
	if (module && --module->references == 0)
		module->idle_since = ++table->clock;
}

static uint64_t hash_of_path(const char *path)
{
	return XXH3_64bits(path, strlen(path));
}

static struct module *first_alike(const struct module_table *table, const char *path)
{
	return map_get_pointer(&table->by_path, hash_of_path(path));
}

static bool is_stale(const struct module *module)
{
	return module->binary && binary_has_changed(module->binary);
}

/* An inode's number can be reused, unless the module keeps the file open. */
static bool inode_tells(const struct module_table *table, const struct module *module)
{
	if (!table->options->live || module->row.kind == MODULE_VDSO)
		return true;
	return module->binary ? module->binary->fd >= 0 : !module->row.identity.kind;
}

/* Matches by identity if there is one, and else by inode. */
static struct module *find_file(const struct module_table *table, const char *path,
				const struct identity *identity, uint64_t inode)
{
	for (struct module *module = first_alike(table, path); module;
	     module = module->next_alike) {
		bool same = identity->kind ? identity_equal(&module->row.identity, identity)
					   : module->inode == inode && inode_tells(table, module);
		if (same && strcmp(module->row.path, path) == 0 && !is_stale(module))
			return module;
	}
	return NULL;
}

static struct error *add_file(struct module_table *table, const char *path,
			      const struct identity *identity, struct module **ret)
{
	enum module_kind kind = strcmp(path, VDSO_PATH) == 0 ? MODULE_VDSO : MODULE_FILE;
	TRY(module_table_add(table, kind, path, text_base_name(path), ret));
	struct module *module = *ret;
	if (identity->kind)
		module->row.identity = *identity;
	atomic_store(&module->opened, table->options->live);
	module->next_alike = first_alike(table, path);
	TRY_ALLOC(map_put(&table->by_path, hash_of_path(path), (uintptr_t)module));
	return NULL;
}

/* Workers may be using the module, so nothing is stored in it until it is whole. */
static void adopt_binary(struct module_table *table, struct module *module, struct binary *binary)
{
	struct cfi *cfi = NULL;
	if (binary && !error_keep_shortage(&table->shortage,
					   cfi_create(binary, table->options->locator, &cfi)))
		cfi->code.shortage = &table->shortage;
	module->binary = binary;
	module->cfi = cfi;
}

static bool is_installed(const char *path)
{
	return text_starts_with(path, "/usr/") || text_starts_with(path, "/lib");
}

/* A program that was just built may be overwritten in place as soon as it has run. */
static bool needs_symbols_early(const struct module *module)
{
	const char *path = module->row.path;
	return module->binary && module->binary->size <= EARLY_SYMBOLS_MAX_FILE && path[0] == '/' &&
	       !is_installed(path);
}

static bool is_copy(const struct module *module)
{
	return module->row.kind == MODULE_FILE && module->binary && module->binary->memory;
}

/*
 * A script may unmount a file system as soon as a program on it has ended, long before the pipeline
 * has come to that program's samples. So such a program is copied, if there is room.
 */
static void let_go_of_mount(struct module_table *table, struct module *module)
{
	struct binary *binary = module->binary;
	if (!binary || !mapped_file_holds_mount(binary))
		return;
	uint64_t size = binary->size;
	vector_for_each(other, &table->all)
		size += is_copy(*other) ? (*other)->binary->size : 0;
	if (size > COPY_BUDGET)
		return;
	/* The symbols may be in a debug file beside it. */
	module_symbols(table, module);
	error_keep_shortage(&table->shortage, binary_detach(binary));
}

static bool is_file_path(const char *path)
{
	static const char *const not_files[] = { "//", "/dev/zero", "/anon_hugepage", "/SYSV" };
	if (text_starts_with_any(path, not_files, ARRAY_SIZE(not_files)))
		return false;
	return (path[0] && path[0] != '[') || strcmp(path, VDSO_PATH) == 0;
}

/* An interpreter's first samples have no Python frames until this is done, so it comes first. */
static struct error *look_for_python(struct module_table *table, struct module *module,
				     const struct task_change *change, bool is_new)
{
	const struct python_observer *observer = &table->options->python;
	if (!observer->on_mapping || !module->binary)
		return NULL;
	if (is_new)
		TRY_OPTIONAL(python_binary_read(module->binary, &module->python));
	if (!module->python.is_python || !(change->mapping.protection & PROT_EXEC))
		return NULL;
	atomic_store(&table->has_python, true);
	return observer->on_mapping(observer->context, change, module->binary, &module->python);
}

static struct error *keep_layout(struct module *module, const struct binary *binary)
{
	module->archive_offset = binary ? binary->archive_offset : 0;
	/* A hash covers the whole file, and so its layout too. */
	if (!binary || binary->identity.kind != IDENTITY_BUILD_ID ||
	    module->row.kind != MODULE_FILE)
		return NULL;
	AUTO_BUFFER struct buffer layout = { 0 };
	binary_put_layout(binary, &layout);
	const char *copy = arena_copy(&module->strings, buffer_span(&layout));
	TRY_ALLOC(copy && !layout.failed);
	module->row.layout = span_of(copy, layout.size);
	return NULL;
}

static struct error *get_live_file(struct module_table *table, const struct task_change *change,
				   const char *path, struct module **ret)
{
	const struct mapped_range *mapping = &change->mapping;
	/* Processes of both word sizes call their different vdsos by one name. */
	uint64_t inode =
		strcmp(path, VDSO_PATH) == 0 ? mapping->start > UINT32_MAX : mapping->inode;
	struct module *known = find_file(table, path, &mapping->build_id, inode);
	if (known && known->binary && !mapping->build_id.kind &&
	    mapped_file_is_another(change, path, known->binary, known->device))
		known = NULL;
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	if (!known || !known->binary)
		binary = mapped_file_open_live(change, path, &table->shortage);
	/* A JIT that keeps its code from being writable maps it from such a file. */
	if (!binary && !known && text_starts_with(path, "/memfd:"))
		return NULL;
	/* That of a member of an archive is longer. */
	path = binary ? binary->path : path;
	if (binary)
		known = find_file(table, path, &binary->identity, 0);
	if (known)
		*ret = module_hold(known);
	else
		TRY(add_file(table, path, binary ? &binary->identity : &mapping->build_id, ret));
	struct module *module = *ret;
	bool is_new = !module->binary;
	if (is_new) {
		module->inode = inode;
		module->device = map_pair(mapping->major, mapping->minor);
		module->symtab_tried = false;
		TRY(keep_layout(module, binary));
		adopt_binary(table, module, take_ptr(&binary));
	}
	TRY(look_for_python(table, module, change, is_new));
	if (is_new) {
		module->row.flags |= module->binary ? 0 : MODULE_UNREADABLE;
		let_go_of_mount(table, module);
	}
	if (needs_symbols_early(module))
		module_symbols(table, module);
	return NULL;
}

struct error *module_table_get_file(struct module_table *table, const struct task_change *change,
				    struct module **ret)
{
	*ret = NULL;
	const char *given = change->mapping.path;
	if (!is_file_path(given))
		return NULL;
	if (table->options->live) {
		size_t suffix = text_ends_with(given, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
		AUTO_FREE char *path = strndup(given, strlen(given) - suffix);
		TRY_ALLOC(path);
		return get_live_file(table, change, path, ret);
	}
	struct module *known =
		find_file(table, given, &change->mapping.build_id, change->mapping.inode);
	if (known) {
		*ret = module_hold(known);
		return NULL;
	}
	TRY(add_file(table, given, &change->mapping.build_id, ret));
	(*ret)->inode = change->mapping.inode;
	return NULL;
}

void module_open_now(struct module_table *table, struct module *module)
{
	pthread_mutex_lock(&table->opening);
	if (!atomic_load(&module->opened)) {
		adopt_binary(table, module,
			     mapped_file_open_imported(table->options, &module->row, module->inode,
						       &table->shortage));
		atomic_store(&module->opened, true);
	}
	pthread_mutex_unlock(&table->opening);
}

/* This waits until the names are needed, since a worker that opens the file must leave the row. */
static void flag_imported_file(struct module *module)
{
	if (!module->binary)
		module->row.flags |= MODULE_UNREADABLE;
	else if (!module->row.identity.kind)
		module->row.flags |= MODULE_UNVERIFIED;
}

const struct symtab *module_symbols(struct module_table *table, struct module *module)
{
	const struct module_advice *advice = module_table_advice(table, module->row.path, false);
	if (!advice && module->row.kind == MODULE_KERNEL)
		advice = module_table_advice(table, module->row.name, false);
	if (advice && advice->symbols)
		return advice->symbols;
	module_open(table, module);
	if (!table->options->live && module_has_file_offsets(&module->row))
		flag_imported_file(module);
	if (module->binary && !module->symtab_tried &&
	    error_keep_shortage(
		    &table->shortage,
		    symtab_load(module->binary, table->options->locator, &module->symtab)))
		module->row.flags |= MODULE_UNREADABLE;
	module->symtab_tried = true;
	return module->symtab;
}

static size_t count_idle(const struct module_table *table)
{
	size_t count = 0;
	vector_for_each(module, &table->all)
		count += !(*module)->references;
	return count;
}

static bool is_crowded(const struct module_table *table)
{
	return table->all.count > MAX_IDLE_MODULES && count_idle(table) > MAX_IDLE_MODULES;
}

/*
 * An open file holds its mount, and its space on the disk if it is deleted. So only the system's
 * own binaries, which are also those most likely to run again, stay when nothing uses them.
 */
static bool has_overstayed(const struct module_table *table, const struct module *module)
{
	return !module->references && table->options->live && module->row.kind == MODULE_FILE &&
	       module->binary &&
	       (!is_installed(module->row.path) || is_copy(module) || module->binary->root_fd >= 0);
}

bool module_table_needs_trim(const struct module_table *table)
{
	vector_for_each(module, &table->all) {
		if (has_overstayed(table, *module))
			return true;
	}
	return is_crowded(table);
}

static void unlink_file(struct module_table *table, struct module *module)
{
	uint64_t hash = hash_of_path(module->row.path ?: "");
	uint64_t *first = map_find(&table->by_path, hash);
	if (first && *first == (uintptr_t)module && !module->next_alike) {
		map_remove(&table->by_path, hash);
	} else if (first && *first == (uintptr_t)module) {
		*first = (uintptr_t)module->next_alike;
	} else if (first) {
		struct module *before = (struct module *)(uintptr_t)*first;
		while (before && before->next_alike != module)
			before = before->next_alike;
		if (before)
			before->next_alike = module->next_alike;
	}
}

/* Those in use first, then the most recently used. */
static int compare_by_use(const void *left, const void *right)
{
	const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
	return COMPARE(!a->references, !b->references) ?: COMPARE(b->idle_since, a->idle_since) ?:
	       COMPARE(a->row.serial, b->row.serial);
}

void module_table_trim(struct module_table *table)
{
	size_t kept = 0;
	vector_for_each(module, &table->all) {
		if (has_overstayed(table, *module)) {
			unlink_file(table, *module);
			module_destroy(*module);
		} else {
			table->all.items[kept++] = *module;
		}
	}
	table->all.count = kept;
	if (!is_crowded(table))
		return;
	vector_sort(&table->all, compare_by_use);
	for (size_t idle = count_idle(table); idle > MAX_IDLE_MODULES / 2; idle--) {
		struct module *module = table->all.items[--table->all.count];
		unlink_file(table, module);
		module_destroy(module);
	}
}
