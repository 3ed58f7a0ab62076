/*
 * BPF programs that were compiled into pmrec, loaded into the kernel with their maps. libbpf is
 * itself loaded here, on first use, so that no other command pays for it. Everything goes away
 * with the descriptors, also if pmrec is killed.
 *
 * Create a module, size its maps, load it, then attach its programs.
 */
#pragma once

#include "common/base/error.h"

struct bpf_module;

/*
 * `object` is an ELF object from bpf_programs in meson.build, and outlives the module. Fails
 * quickly, saying why, if this user may not load programs or the kernel or libbpf is unfit.
 */
MUST_CHECK struct error *bpf_module_create(struct span object, struct bpf_module **ret);
void bpf_module_destroy(struct bpf_module *module);
DEFINE_AUTO_DESTROY(bpf_module)

/* Before loading. A ring buffer's entries are its bytes: a power of two, and whole pages. */
void bpf_module_size_map(struct bpf_module *module, const char *map, uint32_t entries);
void bpf_module_leave_out(struct bpf_module *module, const char *program);

MUST_CHECK struct error *bpf_module_load(struct bpf_module *module);

/* For PERF_EVENT_IOC_SET_BPF. The descriptor stays the module's. */
int bpf_module_program_fd(const struct bpf_module *module, const char *program);
/*
 * Attaches a program to a raw `tracepoint`, or with NULL to what its section names, such as
 * tp_btf/sched_waking. The error has ENOENT if the kernel has no such tracepoint.
 */
MUST_CHECK struct error *bpf_module_attach(struct bpf_module *module, const char *program,
					   const char *tracepoint);

/* The key and the value have the sizes that the map declares. False if that fails. */
bool bpf_module_put(const struct bpf_module *module, const char *map, const void *key,
		    const void *value);
bool bpf_module_get(const struct bpf_module *module, const char *map, const void *key, void *ret);

/* Passes on each record that waits in a ring buffer. A module reads only one such map. */
MUST_CHECK struct error *bpf_module_read(struct bpf_module *module, const char *map,
					 struct error *(*take)(void *context, struct span record),
					 void *context);
