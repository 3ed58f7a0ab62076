/*
 * Follows one thread's calls through its steps. A trace has no stack pointer, so where control
 * leaves a function other than by returning, the symbols tell what happened: a jump to the start
 * of another function is a tail call, one into the middle of a caller is a longjmp or an
 * exception, and a function that begins out of nowhere handles a signal.
 */
#pragma once

#include "format/aux/places.h"
#include "format/aux/step.h"

enum entry_kind {
	ENTERED_BY_CALL,
	/* It returns together with the entry below it. */
	ENTERED_BY_TAIL_CALL,
	/* A system call or an interrupt. */
	ENTERED_KERNEL,
	ENTERED_BY_SIGNAL,
	/* The code that a signal's handler returns to, which takes the handler's place. */
	ENTERED_RESTORER,
	/* A call within a function, as a retpoline makes it. */
	ENTERED_LOCALLY,
	/* The trace began or resumed in it. Entries below it are from before a gap. */
	ENTERED_UNSEEN,
};

struct open_call {
	uint64_t entry_addr;
	uint64_t return_addr;
	uint64_t start_ns;
	/* The code that it was last seen in. */
	struct function_range function;
	/* The stack of its callers, if `has_callers`. */
	uint32_t callers;
	bool has_callers;
	/* Whether those reach the thread's entry point. */
	bool is_rooted;
	/* It was running already when it was first seen. */
	bool lacks_start;
	/* It has been passed to the handler already, because of a gap. */
	bool has_ended;
	/* An enum entry_kind. */
	uint8_t kind;
};

struct call_stack {
	VECTOR(struct open_call) calls;
	/* While tracing is off, where the thread is expected to go on; or 0. */
	uint64_t resume_addr;
	/* The thread has just begun, so its first function has no callers. */
	bool is_new;
	/* There was a gap, and the thread has not been seen since. */
	bool is_broken;
	/* When the last gap began. */
	uint64_t broken_ns;
	u32_vector scratch;
	/* The owner keeps these up to date. */
	uint64_t time_ns;
	struct places *places;
	struct space_view view;
	/* Adds a nanosecond to the time after each start and end of a call. */
	bool spreads_calls;
	/* Optional. `is_cut` says that the call's end was not seen. */
	void (*on_call)(void *context, const struct open_call *call, bool is_cut);
	void *context;
};

void call_stack_deinit(struct call_stack *stack);

/* For any step with a branch or an interrupt. */
void call_stack_branch(struct call_stack *stack, const struct step *step);
/* The thread is seen again, at this address. */
void call_stack_resume(struct call_stack *stack, uint64_t runtime_addr);
/*
 * Ends every call without a duration. With `may_return`, they are remembered, and are callers
 * again once a return leads to one of them.
 */
void call_stack_break(struct call_stack *stack, bool may_return);

/* The stack of the running function's callers, at most `limit` of them. */
uint32_t call_stack_callers(struct call_stack *stack, size_t limit, enum stack_end *ret_end);
