/*
 * Stands in for frames.bpf.c on a sampling event. A thread keeps the program that its event had
 * when the thread was created, so there must be one from the start. This one loads in no time, and
 * hands over to the real one once an interpreter has made that worth loading.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} next SEC(".maps");

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int forward(void *context)
{
	bpf_tail_call(context, &next, 0);
	/* Without this, the kernel would drop the sample. */
	return 1;
}
