/*
 * Runs in the kernel at each sample of an event that it is attached to. If the thread belongs to
 * a known interpreter, it walks the Python frames and writes them to a ring buffer. The thread is
 * not running meanwhile, so they are of the same instant as the native stack.
 */
#include "record/python/frames.bpf.h"
#include "common/runtimes/python_walk.h"
#include "record/bpf/thread_id.bpf.h"

#define SAMPLE_TIME_BIT (1U << 2)
/* How long after this program the kernel may take the sample's time, if it has not yet. */
#define SAMPLE_SLACK_NS 200000

/* The kernel lets only programs with a GPL-compatible licence read a process's memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The members that are used of the kernel's types. libbpf finds out where they really are. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
	unsigned long start_code, end_code, start_stack;
};

struct task_struct {
	struct mm_struct *mm;
	struct task_struct *group_leader;
	__u64 start_time;
	__u64 self_exec_id;
	struct thread_struct {
		unsigned long fsbase;
		struct {
			unsigned long tp_value;
		} uw;
	} thread;
};

struct perf_sample_data {
	__u64 sample_flags;
	__u64 time;
};

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
};
#pragma clang attribute pop

struct workspace {
	struct python_walk walk;
	/* A program on a uprobe can be interrupted by another. */
	bool busy;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct program_key);
	__type(value, struct python_process);
} interpreters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct frames_settings);
} settings SEC(".maps");

/* By CPU. It is too large for a per-CPU map. The loader sizes this and the next. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct workspace));
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

WALK_INLINE bool python_walk_read(struct python_walk *walk, uint64_t addr, uint32_t size, void *ret)
{
	return bpf_probe_read_user(ret, size, (const void *)addr) == 0;
}

WALK_INLINE bool python_walk_emit(struct python_walk *walk, const void *record, uint32_t size)
{
	return bpf_ringbuf_output(&records, (void *)record, size, BPF_RB_NO_WAKEUP) == 0;
}

WALK_INLINE struct workspace *find_workspace(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	return bpf_map_lookup_elem(&workspaces, &cpu);
}

static long take_step(__u32 index, void *context)
{
	struct workspace *workspace = find_workspace();
	return !workspace || !python_walk_step(&workspace->walk);
}

WALK_INLINE uint64_t thread_pointer(struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread.fsbase))
		return task->thread.fsbase;
	return task->thread.uw.tp_value;
}

/* The thread's id as the recorder knows it, or 0. */
WALK_INLINE uint32_t visible_tid(struct task_struct *task)
{
	__u32 zero = 0;
	const struct frames_settings *wanted = bpf_map_lookup_elem(&settings, &zero);
	return wanted ? thread_id_in(task, wanted->pid_namespace) : 0;
}

/* `sample_time_ns` is 0 if the kernel has yet to take it. */
WALK_INLINE void walk_current_thread(uint64_t sample_time_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;
	if (!mm)
		return;
	struct program_key key = { mm->start_code, mm->end_code, mm->start_stack };
	const struct python_process *process = bpf_map_lookup_elem(&interpreters, &key);
	struct workspace *workspace = find_workspace();
	if (!process || !workspace || workspace->busy)
		return;
	workspace->busy = true;

	struct python_walk *walk = &workspace->walk;
	walk->process = *process;
	walk->pthread_addr = thread_pointer(task);
	walk->process_key = python_walk_mix(
		python_walk_mix(bpf_get_current_pid_tgid() >> 32, task->group_leader->start_time),
		task->self_exec_id);
	walk->stack.header.tid = visible_tid(task);
	walk->stack.header.time_ns = (sample_time_ns ?: bpf_ktime_get_ns()) - 1;
	walk->stack.header.slack_ns = sample_time_ns ? 1 : SAMPLE_SLACK_NS;
	python_walk_begin(walk);
	bpf_loop(PYTHON_MAX_STEPS, take_step, NULL, 0);
	if (!sample_time_ns)
		walk->stack.header.time_ns = bpf_ktime_get_ns() - 1;
	python_walk_finish(walk);
	workspace->busy = false;
}

/* Each returns 1, without which the kernel would drop the sample. */
SEC("perf_event")
int at_sample(void *context)
{
	struct perf_sample_data *data =
		BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);
	bool has_time = bpf_core_field_exists(data->sample_flags) &&
			(BPF_CORE_READ(data, sample_flags) & SAMPLE_TIME_BIT);
	walk_current_thread(has_time ? BPF_CORE_READ(data, time) : 0);
	return 1;
}

SEC("tracepoint")
int at_tracepoint(void *context)
{
	walk_current_thread(0);
	return 1;
}

SEC("kprobe")
int at_probe(void *context)
{
	walk_current_thread(0);
	return 1;
}
