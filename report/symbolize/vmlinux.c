#include "report/symbolize/vmlinux.h"

#include "common/base/text.h"
#include "common/binary/elf/symtab.h"

/* Address randomization moves a kernel by a multiple of this. */
#define SLIDE_ALIGNMENT (64 * KIB)
#define MAX_ANCHOR_TRIES 64

/* What stands before and after the kernel's release in the paths that distributions use. */
static const char *const places[][2] = {
	{ "/usr/lib/debug/boot/vmlinux-", "" },
	{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/boot/vmlinux-", "" },
};

static struct error *search(const struct trace *trace, const struct locator *locator,
			    const struct trace_module *module, struct binary **ret)
{
	const char *release = trace_property(trace, module->recording, PROPERTY_KERNEL) ?: "";
	if (TRY_OPTIONAL(locator_find_binary(locator, "vmlinux", &module->identity, ret)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_BUFFER struct buffer path = { 0 };
		buffer_printf(&path, "%s%s%s", places[i][0], release, places[i][1]);
		TRY(buffer_check(&path));
		if (TRY_OPTIONAL(locator_find_binary(locator, buffer_text(&path), &module->identity,
						     ret)))
			return NULL;
	}
	return error_new("no vmlinux with the build-id %s was found\n"
			 "install the debug package of kernel %s, or give the file with --vmlinux",
			 identity_text(&module->identity).text, release);
}

/* Static functions can share a name, but only the right one is a whole number of steps away. */
static bool slide_by_name(struct vmlinux *vmlinux, const struct symtab *symtab,
			  const struct trace_symbol *recorded)
{
	vector_for_each(symbol, &symtab->symbols) {
		uint64_t elf_vaddr;
		if (strcmp(symbol->name, recorded->name) != 0 ||
		    !binary_offset_to_vaddr(vmlinux->binary, symbol->offset, &elf_vaddr))
			continue;
		vmlinux->slide = recorded->offset - elf_vaddr;
		if (vmlinux->slide % SLIDE_ALIGNMENT == 0)
			return true;
	}
	return false;
}

uint64_t recorded_text_start(const struct trace *trace, uint32_t module)
{
	if (!text_ends_with(trace->modules.items[module].path, "]_text"))
		return 0;
	vector_for_each(mapping, &trace->mappings) {
		if (mapping->module == module)
			return mapping->offset;
	}
	return 0;
}

static struct error *find_slide(struct vmlinux *vmlinux, const struct trace *trace,
				const struct locator *locator, uint32_t module)
{
	AUTO_DESTROY(symtab) struct symtab *symtab = NULL;
	TRY(symtab_load(vmlinux->binary, locator, &symtab));
	size_t tries = 0;
	vector_for_each(recorded, &trace->symbols) {
		if (recorded->module == module && *recorded->name && tries++ < MAX_ANCHOR_TRIES &&
		    slide_by_name(vmlinux, symtab, recorded))
			return NULL;
	}
	/* A hardware trace has no symbols, but the kernel's code begins with `_text`. */
	uint64_t text_addr = recorded_text_start(trace, module);
	vector_for_each(segment, &vmlinux->binary->segments) {
		vmlinux->slide = text_addr - segment->elf_vaddr;
		if (!tries && text_addr && segment->executable &&
		    vmlinux->slide % SLIDE_ALIGNMENT == 0)
			return NULL;
	}
	return error_new("%s has none of the kernel symbols that the trace has",
			 vmlinux->binary->path);
}

struct error *vmlinux_init(struct vmlinux *vmlinux, const struct trace *trace,
			   const struct locator *locator, uint32_t module, const char *path)
{
	const struct trace_module *kernel = &trace->modules.items[module];
	if (kernel->identity.kind == IDENTITY_NONE)
		return error_new("the trace lacks the kernel's build-id, so no vmlinux can be "
				 "matched to it");
	TRY(path ? binary_open(path, &vmlinux->binary)
		 : search(trace, locator, kernel, &vmlinux->binary));
	if (!identity_equal(&vmlinux->binary->identity, &kernel->identity))
		return error_new("%s is not the kernel that was recorded, whose build-id is %s",
				 vmlinux->binary->path, identity_text(&kernel->identity).text);
	return find_slide(vmlinux, trace, locator, module);
}

void vmlinux_deinit(struct vmlinux *vmlinux)
{
	binary_destroy(vmlinux->binary);
}
