/*
 * What a source hands to the pipeline: samples, and changes to the tasks that they are taken in.
 * Neither says where it came from, so the kernel's rings, a perf.data file, /proc and an older
 * trace all look alike from here on. Text and spans are borrowed. What a source lacks stays zero.
 */
#pragma once

#include "common/base/buffer.h"
#include "format/kernel/counts.h"
#include "format/trace/rows.h"

/* perf's numbers of some of arm64's registers. */
enum arm64_register {
	ARM64_LINK_REGISTER = 30,
	ARM64_STACK_POINTER,
	ARM64_PROGRAM_COUNTER,
};

/* A thread's user registers and the top of its stack, from which its callers can be worked out. */
struct stack_snapshot {
	/* The thread runs the 32-bit variant of the recording's architecture. */
	bool is_32_bit;
	/* perf's numbers of the registers, one bit each; 0 if there is nothing to unwind. */
	uint64_t register_mask;
	/* A 64-bit word for each of those bits. */
	struct span registers;
	/* From the stack pointer upwards. */
	struct span bytes;
};

static inline bool attr_has_snapshots(const struct perf_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_STACK_USER) &&
	       (attr->sample_type & PERF_SAMPLE_REGS_USER);
}

/* The snapshot in a sample of an event with this attr, from the fields of those names in a row. */
struct stack_snapshot stack_snapshot_of(const struct perf_attr *attr, struct span user_regs,
					struct span user_stack);

/* A call that an interpreter is executing. */
struct managed_frame {
	/* Its number in managed_functions.h. */
	uint32_t function;
	uint32_t line;
	/* As in a struct python_frame. */
	uint32_t anchor;
};

struct managed_stack {
	/* An array of struct managed_frame, innermost first. */
	struct span frames;
	/* There were more. */
	bool is_cut;
};

enum stack_use {
	/* The sample becomes a row, with its own stack. */
	STACK_USE_OWN,
	/* It becomes no row. Its thread remembers the stack, for the wait that begins there. */
	STACK_USE_SAVE,
	/* It becomes a row, with the stack that its thread has remembered. */
	STACK_USE_SAVED,
	/* It becomes no row, but the waker and its stack in the next wait of `waiter_tid`. */
	STACK_USE_WAKER,
};

struct sample {
	uint32_t pid;
	uint32_t tid;
	/*
	 * The event, time, CPU, period and whatever else is stored as it is. `flags` holds the
	 * PERF_RECORD_MISC_* mode of the sampled address. The pipeline fills in the ids.
	 */
	struct trace_sample row;

	/* The stack is the sampled address, then the chain, then what the snapshot unwinds to. */
	bool has_ip;
	uint64_t ip;
	/*
	 * 64-bit addresses, leaf first: where the code was stopped, then return addresses. A
	 * PERF_CONTEXT_* marker among them starts a part in another mode.
	 */
	struct span chain;
	/* A chain of just this many addresses has been cut. 0 if there is no limit. */
	uint32_t chain_limit;
	/* How the stack ends, if the source knows better than the pipeline can tell. */
	enum stack_end end;
	struct stack_snapshot snapshot;
	/* On arm64, without a snapshot: where the chain's first function may return to. */
	uint64_t link_register;
	/* The pipeline fills this in, from what has been pushed for the sample's instant. */
	struct managed_stack managed;
	/* Frames in this code are pmrec's own, and are left out. */
	struct {
		uint64_t start;
		uint64_t size;
	} hidden_code;
	enum stack_use stack_use;
	/*
	 * For ingest_apply_block(). The row's `id`, `weight`, `period` and `count` are then the
	 * `block`, `size`, `bytes` and `calls` of a struct trace_allocation.
	 */
	enum block_change block_change;
	uint32_t waiter_tid;
	/* For a wait: a sample with STACK_USE_WAKER has come before it. */
	bool has_waker_stack;
	/* For a wait that thinning.h has counted: its row is held, to be given its weight there. */
	bool is_thinned;

	/* An array of struct perf_branch_entry, newest first, and a word of counters for each. */
	struct span branches;
	struct span branch_counters;
	/* The branches are the calls that have not returned, and so give the user's stack. */
	bool branches_are_calls;
	/* The running totals of the event's group. */
	struct counts counts;
};

/* A range of addresses, and what is mapped there. */
struct mapped_range {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	/* The file is known by its device and inode, or else by its build-id. */
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t inode_generation;
	struct identity build_id;
	/* As for mmap(). */
	uint32_t protection;
	uint32_t flags;
	const char *path;
};

enum change_kind {
	/* Nothing that the pipeline follows. Only the change's `record` is kept. */
	CHANGE_NONE,
	/* The thread has a new `name`; by an exec, also a new address space. */
	CHANGE_NAME,
	CHANGE_EXEC,
	CHANGE_FORK,
	CHANGE_EXIT,
	/* A `mapping` of the process, or of the kernel or one of its modules. */
	CHANGE_MAPPING,
	CHANGE_KERNEL_MAPPING,
	/* The kernel has made a function, such as a BPF program. `mapping.path` is its name. */
	CHANGE_KERNEL_CODE,
	/* The thread leaves its CPU to wait, is made to leave it, or gets one. */
	CHANGE_BLOCK,
	CHANGE_PREEMPT,
	CHANGE_RUN,
	/* /proc shows the thread in this state, which counts only if its switches have not told. */
	CHANGE_FOUND_RUNNING,
	CHANGE_FOUND_BLOCKED,
	/* No switches are recorded from a pause until it is resumed, nor in a gap `until_ns`. */
	CHANGE_PAUSE,
	CHANGE_RESUME,
	CHANGE_GAP,
	/* The thread enters a `state` that was worked out before. */
	CHANGE_STATE,
	/* The process has these `arguments`, and maybe a `fork.parent_pid` that existed. */
	CHANGE_ARGUMENTS,
	/* The thread enters or leaves the region `name`. */
	CHANGE_REGION_BEGIN,
	CHANGE_REGION_END,
};

struct task_change {
	enum change_kind kind;
	/* Of the task that changes. The CPU may be TRACE_NONE. */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time_ns;
	const char *name;
	struct {
		uint32_t parent_pid;
		uint32_t parent_tid;
		/* The task was there before the recording, and its mappings follow. */
		bool existed;
	} fork;
	struct mapped_range mapping;
	uint64_t until_ns;
	struct {
		enum thread_state state;
		enum state_cause cause;
		/* If there is a waker, its name is `name`. */
		uint32_t waker_pid;
		uint32_t waker_tid;
	} state;
	struct {
		/* Each ends with a NUL. */
		struct span text;
		/* They count only if the process's last fork or exec was at this time. Or 0. */
		uint64_t began_ns;
	} arguments;
	/* The kernel's record of it, to keep in the trace. Its type is 0 if there was none. */
	struct trace_record record;
};

/* A task that the pipeline may never have heard of. */
struct task_name {
	uint32_t pid;
	uint32_t tid;
	const char *comm;
};

enum wait_detail_kind {
	/* The thread is about to block in a system call, and this wait is kept at these `odds`. */
	DETAIL_BLOCK,
	/* It is woken in that call, by a `cause` and maybe a `waker`, whose `stack` may follow. */
	DETAIL_WAKE,
	DETAIL_WAKER_STACK,
	/* Its call and `stack` were read, from `reading_began_ns` until `time_ns`. */
	DETAIL_SLEEPER,
	/* It is about to exit, and not of its own accord. */
	DETAIL_KILLED,
};

/* What a source knows about a thread's wait beyond its switches. */
struct wait_detail {
	enum wait_detail_kind kind;
	uint32_t tid;
	uint64_t time_ns;
	/* As in syscall_name.h, and the call's first argument. */
	uint32_t syscall;
	uint64_t argument;
	uint32_t odds;
	enum state_cause cause;
	struct task_name waker;
	uint64_t reading_began_ns;
	const struct sample *stack;
};

/*
 * To outlast its source's memory, an input is packed together with all that it borrows. Unpacking
 * gives an input that borrows from those bytes instead.
 */
void sample_pack(const struct sample *sample, struct buffer *out);
void sample_unpack(struct span bytes, struct sample *ret);
void task_change_pack(const struct task_change *change, struct buffer *out);
void task_change_unpack(struct span bytes, struct task_change *ret);
