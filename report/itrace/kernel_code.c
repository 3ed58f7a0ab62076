#include "report/itrace/kernel_code.h"

#include <limits.h>

/* The same build at the same address is, with address randomization, the same boot. */
static struct error *open_running_symbols(const struct trace *trace, uint32_t module,
					  struct kallsyms **ret)
{
	struct identity running;
	TRY(running_kernel_identity(&running));
	if (running.kind == IDENTITY_NONE ||
	    !identity_equal(&running, &trace->modules.items[module].identity))
		return NULL;
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	uint64_t text_addr;
	TRY(kallsyms_open(KALLSYMS_PATH, &kallsyms));
	TRY(kallsyms_text_start(kallsyms, &text_addr));
	if (text_addr && text_addr == recorded_text_start(trace, module))
		*ret = take_ptr(&kallsyms);
	return NULL;
}

/* `perf record --kcore` makes a folder with copies of the kernel's code and symbols. */
static struct error *open_perfs_copy(struct kernel_code *kernel, const char *recording_path)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/kcore_dir/kcore", recording_path);
	TRY(kcore_open(path, &kernel->kcore));
	snprintf(path, sizeof(path), "%s/kcore_dir/kallsyms", recording_path);
	TRY_OPTIONAL(kallsyms_open(path, &kernel->kallsyms));
	return NULL;
}

struct error *kernel_code_create(const struct trace *trace, const struct locator *locator,
				 uint32_t module, const char *vmlinux_path,
				 struct kernel_code **ret)
{
	struct kernel_code *kernel = *ret = calloc(1, sizeof(*kernel));
	TRY_ALLOC(kernel);
	uint32_t recording = trace->modules.items[module].recording;
	if (!vmlinux_path &&
	    TRY_OPTIONAL(open_perfs_copy(kernel, trace->recordings.items[recording].path)))
		return NULL;
	TRY_OPTIONAL(open_running_symbols(trace, module, &kernel->kallsyms));
	if (kernel->kallsyms && !vmlinux_path &&
	    TRY_OPTIONAL(kcore_open(KCORE_PATH, &kernel->kcore)))
		return NULL;
	if (!kernel->kallsyms && locator_kallsyms(locator))
		TRY_OPTIONAL(kallsyms_open(locator_kallsyms(locator), &kernel->kallsyms));
	kernel->problem = vmlinux_init(&kernel->vmlinux, trace, locator, module, vmlinux_path);
	if (error_is_shortage(kernel->problem))
		return take_ptr(&kernel->problem);
	if (!kernel->problem && !kernel->kallsyms)
		TRY_OPTIONAL(symtab_load(kernel->vmlinux.binary, locator, &kernel->symtab));
	kernel->problem = error_advise(kernel->problem, "or record as root with --kcore");
	return NULL;
}

void kernel_code_destroy(struct kernel_code *kernel)
{
	if (!kernel)
		return;
	kallsyms_destroy(kernel->kallsyms);
	kcore_destroy(kernel->kcore);
	vmlinux_deinit(&kernel->vmlinux);
	symtab_destroy(kernel->symtab);
	error_destroy(kernel->problem);
	free(kernel);
}

struct error *read_available(const struct binary *binary, uint64_t file_offset, uint8_t *ret,
			     size_t *size)
{
	bool has_any = !binary->debug_only && file_offset < binary->size;
	*size = has_any ? MIN(*size, binary->size - file_offset) : 0;
	if (*size && !TRY_OPTIONAL(binary_read(binary, file_offset, *size, ret)))
		*size = 0;
	return NULL;
}

static bool to_file_offset(const struct kernel_code *kernel, uint64_t runtime_addr, uint64_t *ret)
{
	return kernel->vmlinux.binary && !kernel->problem &&
	       binary_vaddr_to_offset(kernel->vmlinux.binary, runtime_addr - kernel->vmlinux.slide,
				      ret);
}

struct error *kernel_code_read(struct kernel_code *kernel, uint64_t runtime_addr, uint8_t *ret,
			       size_t *size)
{
	uint64_t offset;
	if (to_file_offset(kernel, runtime_addr, &offset)) {
		kernel->has_read_vmlinux = true;
		return read_available(kernel->vmlinux.binary, offset, ret, size);
	}
	if (kernel->kcore)
		return kcore_read(kernel->kcore, runtime_addr, ret, size);
	*size = 0;
	return NULL;
}

struct error *kernel_code_symbol(struct kernel_code *kernel, uint64_t runtime_addr,
				 struct symbol *ret)
{
	*ret = (struct symbol){ 0 };
	struct kallsyms_symbol listed;
	if (kernel->kallsyms &&
	    TRY_OPTIONAL(kallsyms_find(kernel->kallsyms, runtime_addr, &listed)) &&
	    listed.symbol.name)
		*ret = listed.symbol;
	uint64_t offset;
	if (!kernel->symtab || !to_file_offset(kernel, runtime_addr, &offset))
		return NULL;
	const struct symbol *symbol = symtab_find(kernel->symtab, offset);
	if (symbol) {
		*ret = *symbol;
		ret->offset = runtime_addr - (offset - symbol->offset);
	}
	return NULL;
}
