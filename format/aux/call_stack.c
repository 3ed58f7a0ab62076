#include "format/aux/call_stack.h"

/* Deeper than 8 MiB of stack can be, so only a damaged trace gets here. */
#define MAX_DEPTH (512 * KIB)
/* A return that passes over more calls than this is taken for a jump. */
#define MAX_SKIPPED_CALLS 1024
/* The kernel restarts a system call by going back this far, on x86 and on arm64. */
#define MAX_RESTART_BYTES 4

void call_stack_deinit(struct call_stack *stack)
{
	vector_deinit(&stack->calls);
	vector_deinit(&stack->scratch);
}

static struct function_range function_at(struct call_stack *stack, uint64_t runtime_addr)
{
	return places_find(stack->places, &stack->view, runtime_addr)->function;
}

static bool is_entry_point(const struct function_range *function, uint64_t runtime_addr)
{
	return function->size && function->start == runtime_addr && !function->is_cold;
}

static void end_call(struct call_stack *stack, struct open_call *call, bool is_cut)
{
	if (stack->on_call && !call->has_ended && call->kind != ENTERED_LOCALLY &&
	    call->kind != ENTERED_RESTORER) {
		stack->on_call(stack->context, call, is_cut);
		stack->time_ns += stack->spreads_calls;
	}
	call->has_ended = true;
}

static void unwind_to(struct call_stack *stack, size_t depth)
{
	for (; stack->calls.count > depth; stack->calls.count--)
		end_call(stack, vector_last(&stack->calls), false);
}

void call_stack_break(struct call_stack *stack, bool may_return)
{
	for (size_t i = stack->calls.count; i-- && !stack->calls.items[i].has_ended;)
		end_call(stack, &stack->calls.items[i], true);
	if (!may_return)
		stack->calls.count = 0;
	if (stack->calls.count && vector_last(&stack->calls)->kind == ENTERED_UNSEEN &&
	    !vector_last(&stack->calls)->is_rooted)
		stack->calls.count--;
	stack->resume_addr = 0;
	stack->is_new = false;
	stack->is_broken = true;
	stack->broken_ns = stack->time_ns;
}

static void enter(struct call_stack *stack, enum entry_kind kind, uint64_t entry_addr,
		  uint64_t return_addr)
{
	if (stack->calls.count == MAX_DEPTH) {
		call_stack_break(stack, false);
		kind = ENTERED_UNSEEN;
	}
	struct open_call call = { .entry_addr = entry_addr,
				  .return_addr = return_addr,
				  .start_ns = stack->time_ns,
				  .function = function_at(stack, entry_addr),
				  .has_callers = kind == ENTERED_UNSEEN,
				  .is_rooted = stack->is_new,
				  .kind = kind };
	call.lacks_start = kind == ENTERED_UNSEEN && !is_entry_point(&call.function, entry_addr);
	stack->time_ns += stack->spreads_calls;
	stack->is_new = false;
	stack->is_broken = !places_check(stack->places, vector_push(&stack->calls, call));
}

/* The index of the entry that began the innermost chain of tail calls. */
static size_t chain_start(const struct call_stack *stack, size_t index)
{
	while (index && stack->calls.items[index].kind == ENTERED_BY_TAIL_CALL)
		index--;
	return index;
}

/* Ends the calls above the innermost one that can be running this function, if there is one. */
static bool unwind_to_function(struct call_stack *stack, const struct function_range *function)
{
	struct open_call *calls = stack->calls.items;
	for (size_t i = stack->calls.count; function->family && i--;) {
		bool has_left =
			i + 1 < stack->calls.count && (calls[i + 1].kind == ENTERED_BY_TAIL_CALL ||
						       calls[i + 1].function.resumes_unwinding);
		if (calls[i].function.family == function->family && !has_left) {
			unwind_to(stack, i + 1);
			calls[i].function = *function;
			return true;
		}
	}
	return false;
}

/* Control arrives somewhere that no call and no return explains. */
static void land(struct call_stack *stack, uint64_t runtime_addr)
{
	struct function_range function = function_at(stack, runtime_addr);
	if (unwind_to_function(stack, &function))
		return;
	/* In the kernel that is a context switch, after which the thread returns as it came. */
	if (!is_kernel_address(runtime_addr))
		call_stack_break(stack, false);
	else if (stack->calls.count && vector_last(&stack->calls)->kind == ENTERED_UNSEEN)
		unwind_to(stack, stack->calls.count - 1);
	enter(stack, ENTERED_UNSEEN, runtime_addr, 0);
}

static void follow_jump(struct call_stack *stack, uint64_t to, bool is_indirect)
{
	struct open_call *top = vector_last(&stack->calls);
	if (function_range_holds(&top->function, to))
		return;
	struct function_range function = function_at(stack, to);
	if (!function.size || function.family == top->function.family) {
		top->function = function.size ? function : top->function;
		return;
	}
	/* A function that is in the chain already has ended, or else the chain would grow forever.
	 */
	size_t first = chain_start(stack, stack->calls.count - 1), same = stack->calls.count;
	for (size_t i = first; i < stack->calls.count; i++) {
		if (stack->calls.items[i].function.family == function.family)
			same = i;
	}
	if (is_entry_point(&function, to)) {
		unwind_to(stack, MAX(same, first + 1));
		enter(stack, ENTERED_BY_TAIL_CALL, to, vector_last(&stack->calls)->return_addr);
	} else if (same < stack->calls.count) {
		unwind_to(stack, same + 1);
	} else if (is_indirect && function.module != top->function.module) {
		land(stack, to);
	} else if (!is_indirect || !unwind_to_function(stack, &function)) {
		/* Functions in assembly share code. */
		top->function.start = function.start;
		top->function.size = function.size;
	}
}

static void follow_call(struct call_stack *stack, uint64_t to, uint64_t return_addr)
{
	/* This is how 32-bit code finds its own address. */
	if (to == return_addr)
		return;
	const struct function_range *caller = &vector_last(&stack->calls)->function;
	bool is_local = function_range_holds(caller, to) && to != caller->start;
	enter(stack, is_local ? ENTERED_LOCALLY : ENTERED_BY_CALL, to, return_addr);
}

/* A return has shown that the innermost call was running all through the calls that have ended. */
static void reveal_caller(struct call_stack *stack, uint64_t callee_start_ns)
{
	if (!stack->calls.count)
		return;
	struct open_call *call = vector_last(&stack->calls);
	call->has_ended = false;
	call->lacks_start = true;
	call->start_ns =
		callee_start_ns - (stack->spreads_calls && callee_start_ns > stack->broken_ns);
}

static void follow_return(struct call_stack *stack, uint64_t to)
{
	size_t count = stack->calls.count, first = chain_start(stack, count - 1);
	struct open_call returning = stack->calls.items[first];
	/* An address filter hides the code that it returns to, which may call back again. */
	if (returning.kind == ENTERED_BY_SIGNAL && !to)
		stack->resume_addr = returning.return_addr;
	if (returning.kind == ENTERED_BY_SIGNAL && to) {
		unwind_to(stack, first);
		enter(stack, ENTERED_RESTORER, to, returning.return_addr);
		return;
	}
	for (size_t i = count; to && i-- && count - i <= MAX_SKIPPED_CALLS;) {
		if (stack->calls.items[i].return_addr == to) {
			size_t depth = chain_start(stack, i);
			unwind_to(stack, depth);
			if (depth && stack->calls.items[depth - 1].has_ended &&
			    !returning.has_ended)
				reveal_caller(stack, returning.start_ns);
			return;
		}
	}
	if (to && returning.kind != ENTERED_LOCALLY && returning.kind != ENTERED_UNSEEN) {
		land(stack, to);
		return;
	}
	unwind_to(stack, first);
	if (to && returning.kind == ENTERED_UNSEEN) {
		enter(stack, ENTERED_UNSEEN, to, 0);
		reveal_caller(stack, returning.start_ns);
	} else if (to && stack->calls.count) {
		follow_jump(stack, to, true);
	}
}

static bool continues_at(uint64_t expected_addr, uint64_t runtime_addr)
{
	return expected_addr - runtime_addr <= MAX_RESTART_BYTES;
}

void call_stack_resume(struct call_stack *stack, uint64_t runtime_addr)
{
	uint64_t expected_addr = stack->resume_addr;
	stack->resume_addr = 0;
	if (!stack->calls.count || stack->is_broken) {
		enter(stack, ENTERED_UNSEEN, runtime_addr, 0);
		return;
	}
	if (continues_at(expected_addr, runtime_addr))
		return;
	if (vector_last(&stack->calls)->kind == ENTERED_RESTORER) {
		expected_addr = vector_last(&stack->calls)->return_addr;
		unwind_to(stack, stack->calls.count - 1);
		if (continues_at(expected_addr, runtime_addr))
			return;
	}
	struct function_range function = function_at(stack, runtime_addr);
	if (is_entry_point(&function, runtime_addr))
		enter(stack, is_kernel_address(runtime_addr) ? ENTERED_KERNEL : ENTERED_BY_SIGNAL,
		      runtime_addr, expected_addr);
	else
		land(stack, runtime_addr);
}

static void leave_kernel(struct call_stack *stack, uint64_t to)
{
	for (size_t i = stack->calls.count; i--;) {
		const struct open_call *call = &stack->calls.items[i];
		/* The kernel also returns to itself, and to other places than it was entered from.
		 */
		bool is_left = is_kernel_address(to) ? call->return_addr == to
						     : !is_kernel_address(call->return_addr);
		if (call->kind == ENTERED_KERNEL && is_left) {
			stack->resume_addr = call->return_addr;
			unwind_to(stack, i);
			if (to)
				call_stack_resume(stack, to);
			return;
		}
	}
	if (!to)
		unwind_to(stack, 0);
	else
		land(stack, to);
}

void call_stack_branch(struct call_stack *stack, const struct step *step)
{
	uint64_t next_addr = step->start + step->size;
	if (!stack->calls.count || stack->is_broken)
		enter(stack, ENTERED_UNSEEN, step->start, 0);
	if (stack->is_broken)
		return;
	if (step->kind == STEP_RETURN)
		follow_return(stack, step->to);
	else if (step->kind == STEP_SYSTEM_RETURN)
		leave_kernel(stack, step->to);
	else if (!step->to)
		stack->resume_addr = next_addr;
	else if (step->kind == STEP_CALL)
		follow_call(stack, step->to, next_addr);
	else if (step->kind == STEP_SYSCALL || step->kind == STEP_INTERRUPT)
		enter(stack, ENTERED_KERNEL, step->to, next_addr);
	else
		follow_jump(stack, step->to,
			    step->kind == STEP_INDIRECT_JUMP || step->kind == STEP_ABORT);
}

/* Gives an entry the stack of its callers, from that of the entry below it. */
static void name_callers(struct call_stack *stack, struct open_call *call,
			 const struct open_call *below)
{
	call->has_callers = true;
	call->is_rooted = below && below->is_rooted;
	call->callers = below ? below->callers : 0;
	if (call->kind == ENTERED_BY_TAIL_CALL || call->kind == ENTERED_LOCALLY)
		return;
	uint32_t frame = places_frame(stack->places, &stack->view, call->return_addr,
				      call->kind == ENTERED_BY_CALL);
	call->callers = places_stack(stack->places, call->callers, frame);
}

/* The innermost frames of a stack, as a stack of their own. */
static uint32_t shorten(struct call_stack *stack, uint32_t id, size_t limit)
{
	stack->scratch.count = 0;
	uint32_t rest = id;
	for (; rest && stack->scratch.count < limit;
	     rest = stack->places->trace->stacks.items[rest].caller) {
		uint32_t frame = stack->places->trace->stacks.items[rest].frame;
		if (!places_check(stack->places, vector_push(&stack->scratch, frame)))
			return 0;
	}
	if (!rest)
		return id;
	id = 0;
	while (stack->scratch.count)
		id = places_stack(stack->places, id, stack->scratch.items[--stack->scratch.count]);
	return id;
}

uint32_t call_stack_callers(struct call_stack *stack, size_t limit, enum stack_end *ret_end)
{
	*ret_end = STACK_CUT_UNTRACED;
	if (!stack->calls.count || stack->is_broken)
		return 0;
	struct open_call *calls = stack->calls.items;
	size_t known = stack->calls.count;
	while (known && !calls[known - 1].has_callers)
		known--;
	for (; known < stack->calls.count; known++)
		name_callers(stack, &calls[known], known ? &calls[known - 1] : NULL);
	const struct open_call *top = vector_last(&stack->calls);
	uint32_t callers =
		stack->calls.count > limit ? shorten(stack, top->callers, limit) : top->callers;
	if (callers != top->callers)
		*ret_end = STACK_CUT_DEPTH;
	else if (top->is_rooted)
		*ret_end = STACK_COMPLETE;
	return callers;
}
