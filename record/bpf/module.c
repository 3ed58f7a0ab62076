#include "record/bpf/module.h"

#include "config.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "common/base/library.h"
#include "common/base/vector.h"
#include "record/pmu/machine.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

#define LIBBPF_FUNCTIONS(EACH)                   \
	EACH(bpf_link__destroy)                  \
	EACH(bpf_map__set_max_entries)           \
	EACH(bpf_map_lookup_elem)                \
	EACH(bpf_map_update_elem)                \
	EACH(bpf_object__close)                  \
	EACH(bpf_object__find_map_by_name)       \
	EACH(bpf_object__find_map_fd_by_name)    \
	EACH(bpf_object__find_program_by_name)   \
	EACH(bpf_object__load)                   \
	EACH(bpf_object__open_mem)               \
	EACH(bpf_program__attach)                \
	EACH(bpf_program__attach_raw_tracepoint) \
	EACH(bpf_program__fd)                    \
	EACH(bpf_program__set_autoload)          \
	EACH(libbpf_set_print)                   \
	EACH(ring_buffer__consume)               \
	EACH(ring_buffer__free)                  \
	EACH(ring_buffer__new)

struct libbpf {
	LIBBPF_FUNCTIONS(LIBRARY_POINTER)
};

struct bpf_module {
	struct libbpf libbpf;
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct ring_buffer *ring;
	/* While bpf_module_read() runs. */
	struct error *(*take)(void *context, struct span record);
	void *context;
	struct error *take_error;
};

static bool may_load_programs(void)
{
	struct privileges privileges;
	privileges_read(&privileges);
	return privileges.cap_sys_admin || (privileges.cap_bpf && privileges.cap_perfmon);
}

static struct error *open_library(struct libbpf *ret)
{
#define FIND(name) { #name, &ret->name },
	TRY(error_wrap(LIBRARY_LOAD("libbpf.so.1", "libbpf1", LIBBPF_FUNCTIONS(FIND)), "BPF"));
	/* With this variable set, libbpf prints its steps and the verifier's objections. */
	if (!getenv("PMREC_BPF_LOG"))
		ret->libbpf_set_print(NULL);
	return NULL;
}

struct error *bpf_module_create(struct span object, struct bpf_module **ret)
{
	if (!may_load_programs())
		return error_with_code(EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	if (access(KERNEL_TYPES_PATH, R_OK) != 0)
		return error_new("BPF needs a kernel that has " KERNEL_TYPES_PATH);
	AUTO_DESTROY(bpf_module) struct bpf_module *module = calloc(1, sizeof(*module));
	TRY_ALLOC(module);
	TRY(open_library(&module->libbpf));
	module->object = module->libbpf.bpf_object__open_mem(object.data, object.size, NULL);
	if (!module->object)
		return error_from_errno("libbpf cannot read pmrec's BPF program");
	*ret = take_ptr(&module);
	return NULL;
}

void bpf_module_destroy(struct bpf_module *module)
{
	if (!module)
		return;
	vector_for_each(link, &module->links)
		module->libbpf.bpf_link__destroy(*link);
	vector_deinit(&module->links);
	if (module->ring)
		module->libbpf.ring_buffer__free(module->ring);
	if (module->object)
		module->libbpf.bpf_object__close(module->object);
	free(module);
}

static struct bpf_program *find_program(const struct bpf_module *module, const char *name)
{
	return module->libbpf.bpf_object__find_program_by_name(module->object, name);
}

static int map_fd(const struct bpf_module *module, const char *name)
{
	return module->libbpf.bpf_object__find_map_fd_by_name(module->object, name);
}

void bpf_module_size_map(struct bpf_module *module, const char *map, uint32_t entries)
{
	module->libbpf.bpf_map__set_max_entries(
		module->libbpf.bpf_object__find_map_by_name(module->object, map), entries);
}

void bpf_module_leave_out(struct bpf_module *module, const char *program)
{
	module->libbpf.bpf_program__set_autoload(find_program(module, program), false);
}

struct error *bpf_module_load(struct bpf_module *module)
{
	if (module->libbpf.bpf_object__load(module->object) != 0)
		return error_from_errno("the kernel refuses pmrec's BPF program");
	return NULL;
}

int bpf_module_program_fd(const struct bpf_module *module, const char *program)
{
	return module->libbpf.bpf_program__fd(find_program(module, program));
}

struct error *bpf_module_attach(struct bpf_module *module, const char *program,
				const char *tracepoint)
{
	TRY_ALLOC(vector_reserve(&module->links, module->links.count + 1));
	const struct bpf_program *found = find_program(module, program);
	struct bpf_link *link =
		tracepoint ? module->libbpf.bpf_program__attach_raw_tracepoint(found, tracepoint)
			   : module->libbpf.bpf_program__attach(found);
	if (!link)
		return error_from_errno("cannot attach the BPF program %s", program);
	module->links.items[module->links.count++] = link;
	return NULL;
}

bool bpf_module_put(const struct bpf_module *module, const char *map, const void *key,
		    const void *value)
{
	return module->libbpf.bpf_map_update_elem(map_fd(module, map), key, value, BPF_ANY) == 0;
}

bool bpf_module_get(const struct bpf_module *module, const char *map, const void *key, void *ret)
{
	return module->libbpf.bpf_map_lookup_elem(map_fd(module, map), key, ret) == 0;
}

static int take_record(void *argument, void *data, size_t size)
{
	struct bpf_module *module = argument;
	module->take_error = module->take(module->context, span_of(data, size));
	return module->take_error ? -1 : 0;
}

struct error *bpf_module_read(struct bpf_module *module, const char *map,
			      struct error *(*take)(void *context, struct span record),
			      void *context)
{
	if (!module->ring)
		module->ring = module->libbpf.ring_buffer__new(map_fd(module, map), take_record,
							       module, NULL);
	if (!module->ring)
		return error_from_errno("cannot map the BPF ring buffer %s", map);
	module->take = take;
	module->context = context;
	module->libbpf.ring_buffer__consume(module->ring);
	return take_ptr(&module->take_error);
}

#else

/* No module can be created, so the other functions are never given one. */
static struct error *unavailable(void)
{
	return error_new("this pmrec was built without libbpf");
}

struct error *bpf_module_create(UNUSED struct span object, UNUSED struct bpf_module **ret)
{
	return unavailable();
}

void bpf_module_destroy(UNUSED struct bpf_module *module)
{
}

void bpf_module_size_map(UNUSED struct bpf_module *module, UNUSED const char *map,
			 UNUSED uint32_t entries)
{
}

void bpf_module_leave_out(UNUSED struct bpf_module *module, UNUSED const char *program)
{
}

struct error *bpf_module_load(UNUSED struct bpf_module *module)
{
	return unavailable();
}

int bpf_module_program_fd(UNUSED const struct bpf_module *module, UNUSED const char *program)
{
	return -1;
}

struct error *bpf_module_attach(UNUSED struct bpf_module *module, UNUSED const char *program,
				UNUSED const char *tracepoint)
{
	return unavailable();
}

bool bpf_module_put(UNUSED const struct bpf_module *module, UNUSED const char *map,
		    UNUSED const void *key, UNUSED const void *value)
{
	return false;
}

bool bpf_module_get(UNUSED const struct bpf_module *module, UNUSED const char *map,
		    UNUSED const void *key, UNUSED void *ret)
{
	return false;
}

struct error *bpf_module_read(UNUSED struct bpf_module *module, UNUSED const char *map,
			      UNUSED struct error *(*take)(void *context, struct span record),
			      UNUSED void *context)
{
	return unavailable();
}

#endif
