/*
 * What a binary's instructions and symbols tell an unwinder, where its call frame information
 * says nothing or is not enough. Each is read when it is first needed. Threads may share it.
 */
#pragma once

#include <pthread.h>

#include "common/binary/elf/symtab.h"
#include "common/binary/unwind/machine.h"

/* Set the members down to `lock`, and leave the rest zeroed. */
struct code {
	const struct binary *binary;
	const struct locator *locator;
	/* If the owner sets it, where a shortage that cuts a walk is kept. */
	struct error **shortage;
	pthread_mutex_t lock;

	bool symbols_tried, decoder_tried;
	struct symtab *symbols;
	struct x86_decoder *decoder;
};

void code_deinit(struct code *code);

/* As many of `size` bytes as there are. None of a debug file. */
struct span code_read(const struct code *code, uint64_t file_offset, size_t size, uint8_t *storage);

bool code_is_in_plt(const struct code *code, uint64_t file_offset);

/* The function around an offset, or else the gap between two. */
struct code_range code_range_at(struct code *code, uint64_t file_offset);
/* The function's mangled name, or empty text. */
const char *code_name_at(struct code *code, uint64_t file_offset);

/* Whether a call ends at `file_offset`, and for a direct one its target's offset. */
enum call_kind code_call_before(const struct code *code, const struct machine *machine,
				uint64_t file_offset, uint64_t *ret);

/*
 * Whether a direct call of `target` in `caller` leads to `file_offset` in `callee`: it calls that
 * function, or its stub, or a function that jumps to it.
 */
bool code_call_reaches(struct code *caller, const struct machine *machine, uint64_t target,
		       struct code *callee, uint64_t file_offset);

/* The bytes of local variables that a function's prologue reserves. */
uint32_t code_locals_size(const struct code *code, const struct machine *machine,
			  const struct code_range *function);

/* The rule for an offset without call frame information; for a return address, the byte before. */
void code_find_rule(struct code *code, const struct machine *machine, uint64_t file_offset,
		    bool interrupted, struct rule *ret);
