#include "report/symbolize/local_module.h"

void local_module_deinit(struct local_module *local)
{
	debug_info_destroy(local->debug_info);
	symtab_destroy(local->symtab);
	binary_destroy(local->binary);
	error_destroy(local->binary_error);
	error_destroy(local->symtab_error);
	error_destroy(local->stripped_error);
	error_destroy(local->debug_info_error);
	error_destroy(local->types_error);
	intern_table_deinit(&local->access_names);
}

struct error *local_module_check(const struct local_module *local)
{
	const struct error *failures[] = { local->binary_error, local->symtab_error,
					   local->stripped_error, local->debug_info_error };
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
		if (error_is_shortage(failures[i]))
			return error_copy(failures[i]);
	}
	return NULL;
}

static struct error *find_binary(const struct trace_module *module, const struct locator *locator,
				 struct binary **ret)
{
	if (module->kind == MODULE_MANAGED)
		return error_new("%s is run by an interpreter, and has no machine code",
				 module->name);
	if (module->kind == MODULE_ANONYMOUS)
		return error_new("no file holds the code of %s", module->name);
	/* Whatever is at that path now could only give the names of functions that never ran. */
	bool replaced = module->flags & MODULE_UNREADABLE && !locator_has_symfs(locator);
	if (module->identity.kind == IDENTITY_NONE && (replaced || module->kind != MODULE_FILE))
		return error_new(
			"%s could not be read when it was recorded, and has no build-id "
			"to find it by\nif you have that very build, pass its folder with --symfs",
			module->path);
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	TRY(locator_find_binary(locator, module->path, &module->identity, &binary));
	TRY(binary_adopt_layout(binary, module->layout));
	*ret = take_ptr(&binary);
	return NULL;
}

const struct binary *local_module_binary(struct local_module *local,
					 const struct trace_module *module,
					 const struct locator *locator)
{
	if (!local->binary && !local->binary_error)
		local->binary_error = find_binary(module, locator, &local->binary);
	return local->binary;
}

static struct error *check_for_full_symbols(const struct binary *binary,
					    const struct locator *locator)
{
	if (binary_has_content(binary, DEBUG_SYMBOLS))
		return NULL;
	AUTO_DESTROY(binary) struct binary *debug_file = NULL;
	return locator_find_debug_file(locator, binary, DEBUG_SYMBOLS, &debug_file);
}

const struct symtab *local_module_symtab(struct local_module *local,
					 const struct trace_module *module,
					 const struct locator *locator, bool only_full)
{
	if (local->symtab || local->symtab_error || !local_module_binary(local, module, locator))
		return local->symtab;
	if (!local->stripped_error)
		local->stripped_error = check_for_full_symbols(local->binary, locator);
	if (!local->stripped_error || !only_full)
		local->symtab_error = symtab_load(local->binary, locator, &local->symtab);
	return local->symtab;
}

struct debug_info *local_module_debug_info(struct local_module *local,
					   const struct trace_module *module,
					   const struct locator *locator)
{
	if (!local->debug_info && !local->debug_info_error &&
	    local_module_binary(local, module, locator))
		local->debug_info_error =
			debug_info_open(local->binary, locator, &local->debug_info);
	return local->debug_info;
}
