#include "format/aux/etm_flow.h"

/* The kind of exception that SVC, HVC and SMC cause. */
#define EXCEPTION_CALL 2
/* No real code goes so far without a branch. A damaged address would have a whole file walked. */
#define LONGEST_RANGE (128 * KIB)
#define INSTRUCTION_SIZE 4
/* A Thumb instruction has a second half if its first is at least this. */
#define THUMB_FIRST_OF_TWO 0xe800

static bool line_holds(const struct code_line *line, uint64_t runtime_addr)
{
	return runtime_addr - line->start < line->size;
}

static const struct code_line *find_line(struct etm_flow *flow, uint64_t runtime_addr)
{
	struct path *path = flow->path;
	uint64_t space_id = path->space.id;
	uint64_t first = runtime_addr - runtime_addr % CODE_LINE_SIZE;
	struct code_line *line = &flow->code[hash_word(first ^ space_id) % CODE_LINE_COUNT];
	if (line->space_id == space_id && line_holds(line, runtime_addr))
		return line;
	line->space_id = space_id;
	line->start = first;
	line->size = path_read_code(path, first, line->bytes, CODE_LINE_SIZE);
	/* A packed trace has single functions, which begin anywhere. */
	if (!line_holds(line, runtime_addr)) {
		line->start = runtime_addr;
		line->size = path_read_code(path, runtime_addr, line->bytes,
					    CODE_LINE_SIZE - (runtime_addr - first));
	}
	return line->size ? line : NULL;
}

static size_t copy_code(struct etm_flow *flow, uint64_t runtime_addr, uint8_t *ret, size_t size)
{
	size_t done = 0;
	for (const struct code_line *line;
	     done < size && (line = find_line(flow, runtime_addr + done));) {
		size_t skipped = runtime_addr + done - line->start;
		size_t count = MIN(size - done, line->size - skipped);
		memcpy(ret + done, line->bytes + skipped, count);
		done += count;
	}
	return done;
}

size_t etm_flow_read_code(struct etm_flow *flow, uint64_t runtime_addr, uint8_t *ret, size_t size)
{
	/* If the host's kernel runs at EL2, then one at EL1 is a guest's. */
	bool is_in_guest =
		flow->level == ocsd_EL1 && flow->unit->registers[TRCCONFIGR] & TRACES_EL2_CONTEXT;
	bool goes_straight_on = runtime_addr - flow->walk_start <= flow->walked;
	flow->walk_start = goes_straight_on ? flow->walk_start : runtime_addr;
	flow->walked = runtime_addr + size - flow->walk_start;
	if (!flow->has_context || flow->has_ended || is_in_guest ||
	    flow->walked > 2 * LONGEST_RANGE)
		return 0;
	return copy_code(flow, runtime_addr, ret, size);
}

/*
 * The context register has ids of the outermost PID namespace, or always 0 if the kernel was built
 * not to set it. So it counts only if it names a thread that is known, or the kernel's idle one.
 */
static void enter_thread(struct etm_flow *flow)
{
	struct path *path = flow->path;
	bool is_idle = !flow->tid && flow->level > ocsd_EL0 && !unit_tells_time(flow->unit);
	if (is_idle || (flow->tid && flow->tid != TRACE_NONE &&
			*machine_task(path->machine, flow->tid, path->time_ns).comm)) {
		path_set_thread(path, flow->tid);
		return;
	}
	path->valid_until_ns = 0;
	/* Until a timestamp comes, the time is that at which the fragment ended. */
	if (flow->has_timestamp && (!flow->is_running || flow->level == ocsd_EL0))
		path_follow_switches(path);
	else
		path_follow_kernel(path);
}

/* Control has reached an address, or with 0, has left what is traced. */
static void arrive(struct etm_flow *flow, uint64_t runtime_addr)
{
	struct step step = flow->is_running ? flow->held : (struct step){ .kind = STEP_BEGIN };
	if (step.kind == STEP_ON && runtime_addr != step.start + step.size)
		step.kind = STEP_JUMP;
	step.to = runtime_addr;
	if (flow->is_running || runtime_addr)
		path_add(flow->path, step);
	flow->is_running = false;
	flow->is_lost &= !runtime_addr;
}

static void hold(struct etm_flow *flow, struct step step)
{
	flow->held = step;
	flow->is_running = true;
}

static void lose(struct etm_flow *flow, enum step_kind gap, uint64_t where)
{
	if (!flow->path->steps.count)
		enter_thread(flow);
	/* Its instructions ran, but where they led is not known. */
	if (flow->is_running && flow->held.count) {
		flow->held.kind = STEP_ON;
		flow->held.to = flow->held.start + flow->held.size;
		path_add(flow->path, flow->held);
	}
	if (flow->is_running && !where)
		where = step_from(&flow->held);
	if (!flow->is_lost || gap == STEP_OVERFLOW)
		path_add(flow->path, (struct step){ .kind = gap, .start = where });
	flow->is_running = false;
	flow->is_lost = true;
}

void etm_flow_reject(struct etm_flow *flow)
{
	if (!flow->has_ended)
		lose(flow, STEP_MISMATCH, 0);
	flow->has_context = false;
}

/* Like arrive(), and says whether the element at that address is still this segment's. */
static bool reach(struct etm_flow *flow, uint64_t runtime_addr)
{
	const struct step *held = &flow->held;
	if (flow->is_running && held->kind == STEP_ON && held->start + held->size != runtime_addr)
		lose(flow, STEP_MISMATCH, 0);
	arrive(flow, runtime_addr);
	flow->has_ended = flow->is_handing_over;
	return !flow->has_ended;
}

static enum step_kind kind_of_range(const ocsd_generic_trace_elem *range)
{
	bool is_direct = range->last_i_type == OCSD_INSTR_BR;
	if (!range->last_instr_exec || (!is_direct && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return STEP_ON;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return STEP_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return STEP_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return STEP_SYSTEM_RETURN;
	default:
		if (!is_direct)
			return STEP_INDIRECT_JUMP;
		return range->last_instr_cond ? STEP_CONDITIONAL : STEP_JUMP;
	}
}

static size_t instruction_size(struct etm_flow *flow, ocsd_isa isa, uint64_t runtime_addr)
{
	if (isa != ocsd_isa_thumb2)
		return INSTRUCTION_SIZE;
	uint16_t half = 0;
	copy_code(flow, runtime_addr, (uint8_t *)&half, sizeof(half));
	return half >= THUMB_FIRST_OF_TWO ? INSTRUCTION_SIZE : sizeof(half);
}

static void take_range(struct etm_flow *flow, const ocsd_generic_trace_elem *range)
{
	uint64_t length = range->en_addr - range->st_addr;
	if (!length || !reach(flow, range->st_addr))
		return;
	struct step step = { .start = range->st_addr };
	for (uint64_t done = 0; done < length;) {
		if (step.size >= STEP_MAX_BYTES) {
			step.to = step.start + step.size;
			path_add(flow->path, step);
			step = (struct step){ .start = step.to };
		}
		size_t size = instruction_size(flow, range->isa, range->st_addr + done);
		step.instructions |= BIT(step.size);
		step.count++;
		step.size += size;
		done += size;
	}
	step.kind = kind_of_range(range);
	hold(flow, step);
}

/* Its address is the one that the exception would return to. */
static void take_exception(struct etm_flow *flow, const ocsd_generic_trace_elem *exception)
{
	struct step *held = &flow->held;
	/* A unit also tells of exceptions in code that an address filter leaves out. */
	if (!flow->is_running && (flow->is_lost || !find_line(flow, exception->en_addr)))
		return;
	if (exception->exception_number == EXCEPTION_CALL && flow->is_running &&
	    held->kind == STEP_ON && held->start + held->size == exception->en_addr)
		held->kind = STEP_SYSCALL;
	else if (exception->excep_ret_addr && reach(flow, exception->en_addr))
		hold(flow, (struct step){ .kind = STEP_INTERRUPT, .start = exception->en_addr });
}

static void take_missing_code(struct etm_flow *flow, uint64_t runtime_addr)
{
	if (flow->is_running)
		arrive(flow, runtime_addr);
	flow->has_ended = flow->is_handing_over;
	if (!flow->has_ended)
		lose(flow, STEP_NO_CODE, runtime_addr);
}

static void take_context(struct etm_flow *flow, const ocsd_pe_context *context)
{
	bool is_at_el2 = flow->unit->registers[TRCCONFIGR] & TRACES_EL2_CONTEXT;
	if (is_at_el2 ? context->vmid_valid : context->ctxt_id_valid)
		flow->tid = is_at_el2 ? context->vmid : context->context_id;
	flow->level = context->exception_level;
	flow->has_context = true;
	enter_thread(flow);
}

static void set_times(struct path *path, uint64_t time_ns)
{
	vector_for_each(step, &path->steps)
		step->time_ns = time_ns;
}

/* A timestamp is that of the element before it, which is the one being held. */
static void take_timestamp(struct etm_flow *flow, uint64_t ticks)
{
	struct path *path = flow->path;
	uint64_t time_ns = unit_tells_time(flow->unit) ? time_of_ticks(flow->clock, ticks) : 0;
	bool is_first = !flow->has_timestamp;
	if (!time_ns)
		return;
	if (is_first)
		set_times(path, time_ns);
	flow->has_timestamp = true;
	path->time_ns = is_first ? time_ns : MAX(path->time_ns, time_ns);
	/* In user code no thread can change, but the time at which it began may come late. */
	bool may_change = !flow->is_running || flow->level > ocsd_EL0;
	if (flow->has_context && (is_first || (may_change && time_ns >= path->valid_until_ns)))
		enter_thread(flow);
}

static void take_loss_of_sync(struct etm_flow *flow, unsync_info_t cause)
{
	if (cause == UNSYNC_OVERFLOW)
		lose(flow, STEP_OVERFLOW, 0);
	else if (cause == UNSYNC_BAD_PACKET)
		lose(flow, STEP_MISMATCH, 0);
	else
		arrive(flow, 0);
	flow->has_context = false;
}

bool etm_flow_take(struct etm_flow *flow, size_t position, const ocsd_generic_trace_elem *element)
{
	ocsd_gen_trc_elem_t type = element->elem_type;
	flow->position = position;
	flow->walked = 0;
	bool is_too_long = type == OCSD_GEN_TRC_ELEM_INSTR_RANGE &&
			   element->en_addr - element->st_addr > LONGEST_RANGE;
	if (flow->has_ended || is_too_long)
		return false;
	if (type == OCSD_GEN_TRC_ELEM_TIMESTAMP) {
		take_timestamp(flow, element->timestamp);
	} else if (type == OCSD_GEN_TRC_ELEM_PE_CONTEXT) {
		take_context(flow, &element->context);
		flow->is_handing_over |= position >= flow->next_start;
	} else if (type == OCSD_GEN_TRC_ELEM_TRACE_ON) {
		arrive(flow, 0);
	} else if (type == OCSD_GEN_TRC_ELEM_NO_SYNC) {
		flow->has_ended = flow->is_handing_over;
		if (!flow->has_ended)
			take_loss_of_sync(flow, element->unsync_eot_info);
	} else if (type == OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH) {
		lose(flow, STEP_MISMATCH, element->st_addr);
	} else if (flow->has_context && type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		take_range(flow, element);
	} else if (flow->has_context && type == OCSD_GEN_TRC_ELEM_EXCEPTION) {
		take_exception(flow, element);
	} else if (flow->has_context && type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		take_missing_code(flow, element->st_addr);
	}
	flow->has_ended |= path_is_over(flow->path);
	/*
	 * The unit leaves out a return to the newest call, which may have been in the missing code.
	 */
	return type != OCSD_GEN_TRC_ELEM_ADDR_NACC ||
	       !(flow->unit->registers[TRCCONFIGR] & USES_RETURN_STACK);
}

void etm_flow_begin(struct etm_flow *flow)
{
	flow->tid = TRACE_NONE;
	flow->path->time_ns = flow->segment->reference;
}

void etm_flow_end(struct etm_flow *flow)
{
	arrive(flow, 0);
	/* The fragment's own time lies after those of the segments that follow. */
	if (unit_tells_time(flow->unit) && flow->clock->multiplier && !flow->has_timestamp)
		set_times(flow->path, 0);
}
