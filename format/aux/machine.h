/*
 * The recorded machine at any moment, as its side band tells: which thread ran on a CPU, what it
 * was called, and what its process had mapped. Once made, threads may share it.
 */
#pragma once

#include "format/trace/trace.h"

/* The mappings of one process at one time, and the kernel's. */
struct space_view {
	/* Equal for views that show the same, and never 0. */
	uint64_t id;
	/* NULL for a process that is not known. */
	const struct lifetime *lifetime;
	uint64_t time_ns;
	uint64_t valid_until_ns;
	/* How often the kernel has patched its code. */
	uint32_t patches;
};

struct machine;

/* Borrows the trace, whose mappings must all be loaded. */
MUST_CHECK struct error *machine_create(const struct trace *trace, uint32_t recording,
					struct machine **ret);
void machine_destroy(struct machine *machine);
DEFINE_AUTO_DESTROY(machine)

/* Everywhere here, the time 0 is that of a stream without times, and means the recording's end. */

/* The tid that last came to a CPU, or TRACE_NONE; and the time of its next context switch. */
uint32_t machine_running_tid(const struct machine *machine, uint32_t cpu, uint64_t time_ns,
			     uint64_t *ret_until_ns);

/*
 * The same for a time at which tracing starts. The kernel starts a tracer before it writes the
 * record of a switch, so between two threads this is the one that comes.
 */
uint32_t machine_starting_tid(const struct machine *machine, uint32_t cpu, uint64_t time_ns,
			      uint64_t *ret_until_ns);

struct task_facts {
	/* TRACE_NONE if it is not known. */
	uint32_t pid;
	const char *comm;
	/* When it last began with an empty stack, as a new thread or by exec; 0 if not recorded. */
	uint64_t born_ns;
	uint64_t valid_until_ns;
};

struct task_facts machine_task(const struct machine *machine, uint32_t tid, uint64_t time_ns);

struct space_view machine_space(const struct machine *machine, uint32_t pid, uint64_t time_ns);
/* The view's row in the trace's processes, or 0. */
uint32_t space_view_process(const struct space_view *view);

/* The mapping of code that holds an address, or NULL. */
const struct trace_mapping *machine_find_mapping(const struct machine *machine,
						 const struct space_view *view,
						 uint64_t runtime_addr);

/* Makes a copy of the code at an address what it was at the view's time. */
void machine_patch_code(const struct machine *machine, const struct space_view *view,
			uint64_t runtime_addr, uint8_t *code, size_t size);

/* An address of a mapping, as its module counts them. */
uint64_t machine_module_offset(const struct machine *machine, const struct trace_mapping *mapping,
			       uint64_t runtime_addr);

/* On x86-64 and arm64 alike, the kernel has the upper half of the addresses. */
static inline bool is_kernel_address(uint64_t runtime_addr)
{
	return runtime_addr >> 63;
}
