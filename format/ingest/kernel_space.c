#include "format/ingest/kernel_space.h"

#include <sys/mman.h>

#include "common/base/file.h"
#include "common/base/text.h"

#define KERNEL_HALF BIT(63)
#define MODULES_PATH "/proc/modules"

enum modules_column {
	MODULES_NAME,
	MODULES_SIZE,
	/* It is 0 for a user who may not see the kernel's addresses. */
	MODULES_ADDRESS = 5,
	MODULES_COLUMN_COUNT,
};

void kernel_space_deinit(struct kernel_space *kernel)
{
	address_space_deinit(&kernel->space, kernel->modules);
	kallsyms_destroy(kernel->kallsyms);
	vector_deinit(&kernel->extensions);
	vector_deinit(&kernel->listed);
}

/* Takes over the reference to the mapping's module. */
static struct error *map_code(struct kernel_space *kernel, struct mapping mapping)
{
	struct error *err = address_space_map(&kernel->space, kernel->modules, &mapping);
	module_release(kernel->modules, mapping.module);
	return err ?: dictionary_mapping(kernel->dictionary, 0, &mapping);
}

/* "/lib/modules/6.1.0/kernel/sound/snd-pcm.ko.xz" is "[snd_pcm]". */
static char *extension_name(struct arena *storage, const char *path)
{
	const char *base = text_base_name(path), *suffix = strstr(base, ".ko");
	if (!suffix)
		return arena_strdup(storage, base);
	char *name = arena_printf(storage, "[%.*s]", (int)(suffix - base), base);
	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static struct error *apply_mapping(struct kernel_space *kernel, const struct task_change *change)
{
	const char *path = change->mapping.path;
	/* perf maps the trampolines of page-table isolation under their symbol's name. */
	bool proper = text_starts_with(path, "[kernel.kallsyms") ||
		      text_starts_with(path, "__entry_SYSCALL_64");
	AUTO_ARENA struct arena storage = { 0 };
	const char *name = proper ? KERNEL_MODULE_NAME : extension_name(&storage, path);
	TRY_ALLOC(name);
	struct module *module;
	TRY(module_table_add(kernel->modules, proper ? MODULE_KERNEL : MODULE_KERNEL_EXTENSION,
			     path, name, &module));
	if (change->mapping.build_id.kind)
		module->row.identity = change->mapping.build_id;
	struct mapping mapping = mapping_of_change(change, module);
	/* That is what perf writes when it may not see the kernel's addresses. */
	if (proper && !mapping.row.start && !mapping.row.size)
		mapping.row.size = UINT64_MAX;
	return map_code(kernel, mapping);
}

/* A BPF program is a module with one symbol. */
static struct error *apply_symbol(struct kernel_space *kernel, const struct task_change *change)
{
	const struct mapped_range *code = &change->mapping;
	struct module *module;
	TRY(module_table_add(kernel->modules, MODULE_KERNEL_EXTENSION, code->path, code->path,
			     &module));
	TRY_ALLOC(module->symtab = calloc(1, sizeof(*module->symtab)));
	TRY_ALLOC(vector_push(&module->symtab->symbols,
			      (struct symbol){ code->start, code->size, module->row.name }));
	struct trace_mapping row = {
		.time_ns = change->time_ns,
		.start = code->start,
		.size = MIN(code->size, UINT64_MAX - code->start),
		.protection = PROT_READ | PROT_EXEC,
	};
	return map_code(kernel, (struct mapping){ .row = row, .module = module });
}

/*
 * Without kallsyms the kernel's frames have no names, and the trace says why. That is no warning,
 * since a few samples of user mode always skid into the kernel; a report warns if there are many.
 */
static struct error *give_up_kallsyms(struct kernel_space *kernel, struct error *cause)
{
	AUTO_DESTROY(error) struct error *err = cause;
	error_keep_shortage(&kernel->modules->shortage, error_copy(err));
	kallsyms_destroy(take_ptr(&kernel->kallsyms));
	return trace_writer_notice(kernel->dictionary->writer, NOTICE_NOTE,
				   "kernel functions have no names: %s", err->message);
}

/* The kernel proper is taken to reach to the end of memory; kallsyms knows better. */
static struct error *map_live_kernel(struct kernel_space *kernel)
{
	uint64_t text_addr = 0;
	struct error *err = kallsyms_open(KALLSYMS_PATH, &kernel->kallsyms);
	err = err ?: kallsyms_text_start(kernel->kallsyms, &text_addr);
	err = err ?: kallsyms_use_cache(kernel->kallsyms, text_addr);
	if (err)
		TRY(give_up_kallsyms(kernel, err));
	struct module *module;
	TRY(module_table_add(kernel->modules, MODULE_KERNEL, KERNEL_MODULE_NAME "_text",
			     KERNEL_MODULE_NAME, &module));
	error_keep_shortage(&kernel->modules->shortage,
			    running_kernel_identity(&module->row.identity));
	uint64_t start = text_addr ?: KERNEL_HALF;
	struct trace_mapping row = { .start = start,
				     .size = UINT64_MAX - start,
				     .offset = text_addr,
				     .protection = PROT_READ | PROT_EXEC };
	kernel->live_kernel = (struct mapping){ .row = row, .module = module };
	return dictionary_mapping(kernel->dictionary, 0, &kernel->live_kernel);
}

struct error *kernel_space_apply(struct kernel_space *kernel, const struct task_change *change)
{
	return (change->kind == CHANGE_KERNEL_CODE ? apply_symbol : apply_mapping)(kernel, change);
}

struct error *kernel_space_symbol(struct kernel_space *kernel, uint64_t runtime_addr,
				  struct kallsyms_symbol *ret)
{
	struct error *err =
		kernel->kallsyms ? kallsyms_find(kernel->kallsyms, runtime_addr, ret) : NULL;
	if (err || !kernel->kallsyms)
		*ret = (struct kallsyms_symbol){ .module = "" };
	return err ? give_up_kallsyms(kernel, err) : NULL;
}

static struct error *find_extension(struct kernel_space *kernel, const char *name,
				    struct module **ret)
{
	char bracketed[80];
	snprintf(bracketed, sizeof(bracketed), "[%s]", name);
	vector_for_each(module, &kernel->extensions) {
		*ret = *module;
		if (strcmp((*module)->row.name, bracketed) == 0)
			return NULL;
	}
	TRY(module_table_add(kernel->modules, MODULE_KERNEL_EXTENSION, bracketed, bracketed, ret));
	TRY_ALLOC(vector_push(&kernel->extensions, *ret));
	return NULL;
}

static struct error *list_module(struct kernel_space *kernel, char *line)
{
	const char *columns[MODULES_COLUMN_COUNT];
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		columns[i] = strsep(&line, " ") ?: "";
	struct mapping mapping = { .row.protection = PROT_READ | PROT_EXEC };
	if (!text_to_u64(columns[MODULES_SIZE], &mapping.row.size) ||
	    !text_to_u64(columns[MODULES_ADDRESS], &mapping.row.start) || !mapping.row.start)
		return NULL;
	TRY(find_extension(kernel, columns[MODULES_NAME], &mapping.module));
	TRY_ALLOC(vector_push(&kernel->listed, mapping));
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;
	return COMPARE(a->row.start, b->row.start);
}

struct error *kernel_space_map_running(struct kernel_space *kernel)
{
	if (kernel->live_kernel.module)
		return NULL;
	TRY(map_live_kernel(kernel));
	AUTO_FREE char *text = NULL;
	TRY_OPTIONAL(file_read_text(MODULES_PATH, &text));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		TRY(list_module(kernel, line));
	vector_sort(&kernel->listed, compare_starts);
	vector_for_each(mapping, &kernel->listed) {
		/* The size includes the module's data, which lies elsewhere since Linux 6.4. */
		if (mapping != vector_last(&kernel->listed))
			mapping->row.size =
				MIN(mapping->row.size, mapping[1].row.start - mapping->row.start);
		TRY(dictionary_mapping(kernel->dictionary, 0, mapping));
	}
	return NULL;
}

struct error *kernel_space_find(struct kernel_space *kernel, uint64_t runtime_addr,
				struct module **ret)
{
	const struct mapping *mapping = address_space_find(&kernel->space, runtime_addr);
	*ret = mapping ? mapping->module : NULL;
	if (mapping || !kernel->modules->options->live || runtime_addr < KERNEL_HALF)
		return NULL;
	if (!kernel->live_kernel.module)
		TRY(map_live_kernel(kernel));
	struct kallsyms_symbol found;
	TRY(kernel_space_symbol(kernel, runtime_addr, &found));
	*ret = kernel->live_kernel.module;
	return found.symbol.name && found.module[0] ? find_extension(kernel, found.module, ret)
						    : NULL;
}

struct error *kernel_space_redefine(struct kernel_space *kernel)
{
	if (kernel->live_kernel.module)
		TRY(dictionary_mapping(kernel->dictionary, 0, &kernel->live_kernel));
	vector_for_each(listed, &kernel->listed)
		TRY(dictionary_mapping(kernel->dictionary, 0, listed));
	const struct mapping *mapping = NULL;
	while ((mapping = address_space_next(&kernel->space, mapping)))
		TRY(dictionary_mapping(kernel->dictionary, 0, mapping));
	return NULL;
}
