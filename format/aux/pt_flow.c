#include "format/aux/pt_flow.h"

/* The CPU remembers this many calls. A return to the newest takes one bit instead of an address. */
#define RETURN_STACK_SIZE 64

struct flow {
	const struct pt_setup *setup;
	struct x86_blocks *blocks;
	const struct pt_interval *interval;
	struct path *path;
	struct pt_query_decoder *query;
	/*
	 * Of the last query: its pt_status_flag bits, or a negative error that ends the interval.
	 */
	int status;
	uint64_t tsc;

	/* The next instruction; 0 while tracing is off, or the path is lost. */
	uint64_t ip;
	bool is_lost;
	/* Why it was last lost, which is also why calls are missing from `returns`. */
	enum step_kind last_gap;
	/* Where code was last missing. */
	uint64_t missing_ip;
	const struct trace_mapping *missing;
	bool is_32_bit;
	bool will_be_32_bit;
	/* In a virtual machine, whose code is not the host's. */
	bool is_in_guest;
	/* An event that applies further along the code. */
	struct pt_event event;
	bool has_event;
	/* The next interrupt is the abort of a transaction. */
	bool is_aborting;

	uint64_t returns[RETURN_STACK_SIZE];
	unsigned int return_top;
	unsigned int return_count;
	/*
	 * To notice a loop that uses up no packet: blocks since the last one, and an earlier block.
	 */
	uint64_t blind_blocks;
	uint64_t landmark;
};

static void set_time(struct flow *flow, uint64_t tsc)
{
	if (tsc == flow->tsc)
		return;
	flow->tsc = tsc;
	uint64_t time_ns = pt_time_ns(flow->setup, tsc, flow->interval->reference);
	struct path *path = flow->path;
	/* That is a time before the machine was booted. */
	if (time_ns > INT64_MAX)
		return;
	if (time_ns > path->time_ns) {
		path->time_ns = time_ns;
	} else if (time_ns && path->time_ns - time_ns > STEP_MAX_SETBACK_NS) {
		path->time_ns = time_ns;
		path->valid_until_ns = 0;
	}
}

static void read_time(struct flow *flow)
{
	uint64_t tsc;
	if (flow->setup->pt_qry_time(flow->query, &tsc, NULL, NULL) >= 0)
		set_time(flow, tsc);
}

/* Takes the result of a query, and says whether it succeeded. */
static bool accept_status(struct flow *flow, int status)
{
	if (status < 0)
		return false;
	flow->status = status;
	flow->blind_blocks = 0;
	read_time(flow);
	return true;
}

static void lose(struct flow *flow, enum step_kind gap, uint64_t where)
{
	if (!flow->path->steps.count)
		path_follow_switches(flow->path);
	if (!flow->is_lost || gap == STEP_OVERFLOW)
		path_add(flow->path, (struct step){ .kind = gap, .start = where });
	flow->ip = 0;
	flow->is_lost = true;
	flow->last_gap = gap;
	flow->return_count = 0;
}

static const struct x86_block *find_block(struct flow *flow, uint64_t ip)
{
	const struct x86_block *block =
		x86_blocks_find(flow->blocks, flow->path, ip, flow->is_32_bit);
	return block->step.count && !flow->is_in_guest ? block : NULL;
}

/* A path that is lost can pass through several binaries, and the user needs each. */
static void miss_code(struct flow *flow, uint64_t ip)
{
	const struct trace_mapping *mapping =
		x86_blocks_find(flow->blocks, flow->path, ip, flow->is_32_bit)->mapping;
	flow->is_lost &= flow->last_gap == STEP_NO_CODE && mapping == flow->missing;
	flow->missing = mapping;
	flow->missing_ip = ip;
	lose(flow, STEP_NO_CODE, ip);
}

static void begin(struct flow *flow, uint64_t ip, bool was_off)
{
	if (is_kernel_address(ip) && !was_off)
		path_follow_kernel(flow->path);
	else
		path_follow_switches(flow->path);
	flow->is_32_bit = flow->will_be_32_bit;
	if (!flow->setup->has_branches)
		return;
	if (!find_block(flow, ip)) {
		miss_code(flow, ip);
		return;
	}
	path_add(flow->path, (struct step){ .kind = STEP_BEGIN, .to = ip });
	flow->ip = ip;
	flow->is_lost = false;
	flow->blind_blocks = 0;
}

static void go(struct flow *flow, struct step step)
{
	path_add(flow->path, step);
	/* Threads change in the kernel, and mappings do before it returns. */
	if (is_kernel_address(step.start) && flow->path->time_ns >= flow->path->valid_until_ns)
		path_follow_kernel(flow->path);
	flow->ip = step.to;
}

static void use_event(struct flow *flow)
{
	flow->has_event = false;
	flow->blind_blocks = 0;
	if (flow->event.has_tsc)
		set_time(flow, flow->event.tsc);
}

static void add_value(struct flow *flow, uint64_t ip)
{
	use_event(flow);
	if (!flow->ip)
		path_follow_switches(flow->path);
	const struct pt_event *event = &flow->event;
	path_add(flow->path,
		 (struct step){ .kind = STEP_VALUE,
				.start = event->ip_suppressed ? ip : event->variant.ptwrite.ip,
				.to = event->variant.ptwrite.payload });
}

/* For the events that belong to a place in the code. Without a path, they apply at once. */
static void take_placed_event(struct flow *flow)
{
	const struct pt_event *event = &flow->event;
	flow->has_event = true;
	if (flow->ip)
		return;
	use_event(flow);
	if (event->type == ptev_ptwrite)
		add_value(flow, 0);
	else if (event->type == ptev_async_branch && !event->ip_suppressed)
		begin(flow, event->variant.async_branch.to, false);
	else
		flow->is_lost = false;
}

static void take_event(struct flow *flow)
{
	const struct pt_event *event = &flow->event;
	switch (event->type) {
	case ptev_enabled:
		use_event(flow);
		if (flow->ip)
			lose(flow, STEP_MISMATCH, flow->ip);
		begin(flow, event->variant.enabled.ip, true);
		break;
	case ptev_overflow:
		lose(flow, STEP_OVERFLOW, flow->ip);
		use_event(flow);
		if (!event->ip_suppressed)
			begin(flow, event->variant.overflow.ip, false);
		break;
	case ptev_exec_mode:
		flow->will_be_32_bit = event->variant.exec_mode.mode != ptem_64bit;
		if (event->status_update || event->variant.exec_mode.ip == flow->ip)
			flow->is_32_bit = flow->will_be_32_bit;
		break;
	case ptev_paging:
		flow->is_in_guest = event->variant.paging.non_root;
		break;
	case ptev_async_paging:
		flow->is_in_guest = event->variant.async_paging.non_root;
		break;
	case ptev_tsx:
		flow->is_aborting = event->variant.tsx.aborted;
		break;
	case ptev_disabled:
	case ptev_async_disabled:
	case ptev_async_branch:
	case ptev_ptwrite:
		take_placed_event(flow);
		break;
	default:
		break;
	}
}

static void read_events(struct flow *flow)
{
	while (!flow->has_event && flow->status >= 0 && flow->status & pts_event_pending) {
		flow->status =
			flow->setup->pt_qry_event(flow->query, &flow->event, sizeof(flow->event));
		if (flow->status >= 0)
			take_event(flow);
	}
}

/* Without a path, passes over one branch. If that has an address, the path begins again there. */
static void skip_branch(struct flow *flow)
{
	int is_taken;
	uint64_t ip;
	if (flow->status & pts_eos) {
		flow->status = -pte_eos;
		return;
	}
	if (!flow->is_lost)
		lose(flow, STEP_MISMATCH, 0);
	if (accept_status(flow, flow->setup->pt_qry_cond_branch(flow->query, &is_taken)))
		return;
	int status = flow->setup->pt_qry_indirect_branch(flow->query, &ip);
	if (!accept_status(flow, status))
		flow->status = status;
	else if (!(status & pts_ip_suppressed))
		begin(flow, ip, false);
}

/* If an instruction of the block begins at `ip`, adds the ones before it. */
static bool run_up_to(struct flow *flow, const struct x86_block *block, uint64_t ip)
{
	uint64_t size = ip - flow->ip;
	if (!size)
		return true;
	if (!block || size >= STEP_MAX_BYTES || !(block->step.instructions & BIT(size)))
		return false;
	uint64_t instructions = block->step.instructions & (BIT(size) - 1);
	go(flow, (struct step){ .start = flow->ip,
				.to = ip,
				.instructions = instructions,
				.count = __builtin_popcountll(instructions),
				.size = size });
	return true;
}

static bool reach_interrupt(struct flow *flow, const struct x86_block *block)
{
	const struct pt_event *event = &flow->event;
	bool is_branch = event->type == ptev_async_branch;
	if (!is_branch && event->type != ptev_async_disabled)
		return false;
	if (!run_up_to(flow, block,
		       is_branch ? event->variant.async_branch.from
				 : event->variant.async_disabled.at))
		return false;
	use_event(flow);
	go(flow,
	   (struct step){
		   .kind = flow->is_aborting ? STEP_ABORT : STEP_INTERRUPT,
		   .start = flow->ip,
		   .to = is_branch && !event->ip_suppressed ? event->variant.async_branch.to : 0,
	   });
	flow->is_aborting = false;
	return true;
}

static void push_return(struct flow *flow, uint64_t ip)
{
	flow->returns[flow->return_top++ % RETURN_STACK_SIZE] = ip;
	flow->return_count += flow->return_count < RETURN_STACK_SIZE;
}

/* 0 if no call is remembered. */
static uint64_t pop_return(struct flow *flow)
{
	if (!flow->return_count)
		return 0;
	flow->return_count--;
	return flow->returns[--flow->return_top % RETURN_STACK_SIZE];
}

/* Asks the packets where a branch went. Gives 0, or the error of libipt. */
static int query_branch(struct flow *flow, struct step *step)
{
	const struct pt_setup *setup = flow->setup;
	if (step->kind == STEP_CONDITIONAL || step->kind == STEP_RETURN) {
		int is_taken, status = setup->pt_qry_cond_branch(flow->query, &is_taken);
		bool has_bit = accept_status(flow, status);
		if (step->kind == STEP_CONDITIONAL) {
			if (has_bit && !is_taken) {
				step->kind = STEP_ON;
				step->to = step->start + step->size;
			}
			return has_bit ? 0 : status;
		}
		step->to = pop_return(flow);
		if (has_bit)
			return !is_taken ? -pte_bad_retcomp : step->to ? 0 : -pte_retstack_empty;
	}
	int status = setup->pt_qry_indirect_branch(flow->query, &step->to);
	if (!accept_status(flow, status))
		return status;
	flow->is_32_bit = flow->will_be_32_bit;
	return status & pts_ip_suppressed ? -pte_ip_suppressed : 0;
}

static bool ends_tracing(const struct flow *flow, const struct step *step, bool needs_packet)
{
	const struct pt_event *event = &flow->event;
	if (!flow->has_event || event->type != ptev_disabled)
		return false;
	/* With an address filter, a direct branch can leave what is traced. */
	return needs_packet || (!event->ip_suppressed && event->variant.disabled.ip == step->to);
}

static bool is_looping(struct flow *flow)
{
	bool has_returned = flow->blind_blocks && flow->landmark == flow->ip;
	flow->blind_blocks++;
	if (!(flow->blind_blocks & (flow->blind_blocks - 1)))
		flow->landmark = flow->ip;
	return has_returned;
}

static void run_block(struct flow *flow, const struct x86_block *block)
{
	struct step step = block->step;
	uint64_t next_ip = step.start + step.size;
	bool needs_packet = step.kind == STEP_CONDITIONAL || !step.to;
	bool has_value = flow->has_event && flow->event.type == ptev_ptwrite;
	if (ends_tracing(flow, &step, needs_packet)) {
		use_event(flow);
		step.kind = step.kind == STEP_ON ? STEP_JUMP : step.kind;
		step.to = 0;
	} else if (needs_packet) {
		int err = flow->has_event ? -pte_event_ignored : query_branch(flow, &step);
		if (err == -pte_eos && !flow->interval->next.is_whole) {
			flow->status = err;
			return;
		}
		if (err) {
			/* Missing code has cost the calls that this return would go back to. */
			if (err == -pte_retstack_empty && flow->last_gap == STEP_NO_CODE)
				lose(flow, STEP_NO_CODE, flow->missing_ip);
			else
				lose(flow, STEP_MISMATCH, step_from(&step));
			return;
		}
	} else if (is_looping(flow)) {
		lose(flow, STEP_MISMATCH, flow->ip);
		return;
	}
	/* The CPU leaves out a direct call of the next instruction, and one that ends tracing. */
	if (step.kind == STEP_CALL && step.to && block->step.to != next_ip)
		push_return(flow, next_ip);
	bool writes = has_value && block->ends_in_ptwrite;
	go(flow, step);
	if (writes)
		add_value(flow, step_from(&step));
}

static void advance(struct flow *flow)
{
	const struct x86_block *block = find_block(flow, flow->ip);
	if (flow->has_event && reach_interrupt(flow, block))
		return;
	/* After its last packet, the path is known only as far as the next sync point. */
	if (!flow->has_event && flow->status & pts_eos &&
	    (!flow->interval->next.is_whole || run_up_to(flow, block, flow->interval->next.ip)))
		flow->status = -pte_eos;
	else if (block)
		run_block(flow, block);
	else
		miss_code(flow, flow->ip);
	if (flow->has_event && flow->is_lost)
		take_placed_event(flow);
}

struct error *pt_follow(const struct pt_setup *setup, struct x86_blocks *blocks,
			const struct pt_interval *interval, struct path *path)
{
	struct flow flow = { .setup = setup, .blocks = blocks, .interval = interval, .path = path };
	struct pt_config config = setup->config;
	config.begin = (uint8_t *)interval->packets.data;
	config.end = config.begin + interval->packets.size;
	TRY_ALLOC(flow.query = setup->pt_qry_alloc_decoder(&config));
	uint64_t ip = 0;
	flow.status = setup->pt_qry_sync_set(flow.query, &ip, 0);
	flow.will_be_32_bit = interval->start.is_32_bit;
	flow.is_in_guest = interval->start.is_in_guest;
	if (interval->start.tsc)
		set_time(&flow, interval->start.tsc);
	if (flow.status >= 0 && !(flow.status & pts_ip_suppressed))
		begin(&flow, ip, false);
	for (read_events(&flow); flow.status >= 0 && !path_is_over(path); read_events(&flow)) {
		if (flow.ip)
			advance(&flow);
		else
			skip_branch(&flow);
	}
	if (flow.status != -pte_eos && flow.status < 0)
		lose(&flow, STEP_MISMATCH, flow.ip);
	setup->pt_qry_free_decoder(flow.query);
	return NULL;
}
