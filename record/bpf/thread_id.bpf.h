/* For BPF programs: the id that a thread has in the recorder's PID namespace. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MAX_NAMESPACE_DEPTH 8

/* The parts of the kernel's types that are used. libbpf ignores what follows three underscores. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct___ids {
	int pid;
	struct pid *thread_pid;
};
#pragma clang attribute pop

/* `namespace` is what proc_pid_namespace() gives. 0 for a thread outside of it. */
static __always_inline __u32 thread_id_in(const void *task, __u64 namespace)
{
	const struct task_struct___ids *ids = task;
	if (!namespace)
		return BPF_CORE_READ(ids, pid);
	struct pid *pid = BPF_CORE_READ(ids, thread_pid);
	unsigned int depth = BPF_CORE_READ(pid, level);
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
	for (unsigned long level = 1; level < MAX_NAMESPACE_DEPTH && level <= depth; level++) {
		const struct upid *number =
			(const void *)(numbers + level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}
