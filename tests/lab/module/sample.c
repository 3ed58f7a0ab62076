// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Builds a sample: real registers, with made-up branch and memory details of known value. */
#include <asm/irq_regs.h>
#include <linux/uaccess.h>

#include "lab.h"

#define AUX_OUTPUT_SIZE 32
#define CALL_INSTRUCTION_SIZE 5

typedef int overflow_function(struct perf_event *, struct perf_sample_data *, struct pt_regs *);

struct branch_buffer {
	struct perf_branch_stack stack;
	struct perf_branch_entry entries[MAX_BRANCHES];
};

static DEFINE_PER_CPU(struct branch_buffer, branch_buffers);

static const struct memory_access {
	u64 source;
	u32 latency;
} memory_accesses[] = {
	{ PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVLNUM, L1), 5 },
	{ PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVLNUM, L1), 5 },
	{ PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVLNUM, L3), 40 },
	{ PERF_MEM_S(LVL, LOC_RAM) | PERF_MEM_S(LVLNUM, RAM), 200 },
};

/* Numbers an event's samples, in a field that only x86's own driver uses otherwise. */
static u64 next_serial(struct perf_event *event)
{
	return event->hw.last_tag++;
}

static void add_memory_access(struct perf_sample_data *data, enum event_kind kind, u64 serial)
{
	size_t index = serial % ARRAY_SIZE(memory_accesses);
	u64 operation = kind == EVENT_LOAD ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE);
	data->addr = settings.data_address + 64 * index;
	data->weight.full = memory_accesses[index].latency;
	data->data_src.val = memory_accesses[index].source | operation | PERF_MEM_S(LVL, HIT) |
			     PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1);
	if (settings.contended)
		data->addr = settings.data_address + settings.contended_stride * smp_processor_id();
	if (settings.contended && kind == EVENT_LOAD &&
	    data->data_src.mem_lvl_num == PERF_MEM_LVLNUM_L3)
		data->data_src.mem_snoop = PERF_MEM_SNOOP_HITM;
	data->sample_flags |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC;
}

static size_t make_up_branches(const struct perf_event *event, const struct pt_regs *regs,
			       struct perf_branch_entry *entries)
{
	bool with_flags = !branch_sample_no_flags(event);
	for (size_t i = 0; i < settings.branches; i++) {
		entries[i] = (struct perf_branch_entry){
			.from = settings.branch_from ?: regs->ip,
			.to = settings.branch_to ?: regs->ip,
			.mispred = with_flags && i % 4 == 0,
			.predicted = with_flags && i % 4 != 0,
			.cycles = branch_sample_no_cycles(event) ? 0 : i + 1,
			.type = branch_sample_type(event) ? PERF_BR_CALL : PERF_BR_UNKNOWN,
		};
	}
	return settings.branches;
}

/* Frame pointers stand in for the hardware's call stack. `to` is somewhere in the callee. */
static size_t follow_calls(struct perf_branch_entry *entries)
{
	if (!current->mm || (current->flags & PF_KTHREAD))
		return 0;
	const struct pt_regs *regs = task_pt_regs(current);
	struct {
		const void __user *caller;
		unsigned long return_address;
	} frame = { .caller = (const void __user *)regs->bp };
	unsigned long callee = regs->ip;
	size_t count = 0;
	while (count < settings.branches &&
	       !copy_from_user_nmi(&frame, frame.caller, sizeof(frame))) {
		unsigned long call = frame.return_address - CALL_INSTRUCTION_SIZE;
		entries[count++] = (struct perf_branch_entry){ .from = call, .to = callee };
		callee = call;
	}
	return count;
}

static void add_branches(struct perf_sample_data *data, struct perf_event *event,
			 const struct pt_regs *regs)
{
	struct branch_buffer *buffer = this_cpu_ptr(&branch_buffers);
	buffer->stack.nr = branch_sample_call_stack(event)
				   ? follow_calls(buffer->entries)
				   : make_up_branches(event, regs, buffer->entries);
	buffer->stack.hw_idx = -1ULL;
	perf_sample_save_brstack(data, event, &buffer->stack, NULL);
}

static bool is_excluded(const struct perf_event_attr *attr, struct pt_regs *regs)
{
	return (user_mode(regs) ? attr->exclude_user : attr->exclude_kernel) ||
	       (attr->exclude_idle && is_idle_task(current));
}

/* Spreads the exact samples evenly, so that a short run has the right share too. */
static bool is_exact(u64 serial)
{
	return serial * settings.exact_percent % 100 < settings.exact_percent;
}

bool sample_deliver(struct perf_event *event, u64 period)
{
	if (!get_irq_regs() || is_excluded(&event->attr, get_irq_regs()))
		return false;
	if (event->attr.aux_output) {
		aux_pmu_write(AUX_OUTPUT_SIZE);
		journal_add(TOTAL_AUX_OUTPUTS, 1);
		return false;
	}

	struct pt_regs regs = *get_irq_regs();
	u64 serial = next_serial(event);
	if (event->attr.precise_ip && is_exact(serial))
		regs.flags |= PERF_EFLAGS_EXACT;

	journal_add(TOTAL_SAMPLES, 1);
	if (batch_takes(event)) {
		batch_add(event, &regs, period);
		return false;
	}

	struct perf_sample_data data;
	perf_sample_data_init(&data, 0, period);
	/* As with PEBS and IBS, the kernel still walks the call chain from the interrupt's state.
	 */
	if (regs.flags & PERF_EFLAGS_EXACT && user_mode(&regs) && settings.precise_address) {
		data.ip = settings.precise_address;
		data.sample_flags |= PERF_SAMPLE_IP;
	}
	enum event_kind kind = event_model_of(event)->kind;
	if (event->attr.precise_ip && (kind == EVENT_LOAD || kind == EVENT_STORE))
		add_memory_access(&data, kind, serial);
	if (has_branch_stack(event))
		add_branches(&data, event, &regs);
	return ((overflow_function *)settings.perf_event_overflow)(event, &data, &regs);
}
