/*
 * Recognizes the file that holds a CPython interpreter, whether it is a program or a library, and
 * stripped or not. It goes by what the file exports, never by its name.
 */
#pragma once

#include "common/binary/elf/symbol_list.h"
#include "common/runtimes/python_layout.h"

struct python_binary {
	bool is_python;
	/* Otherwise its version is not known, and its frames cannot be read. */
	bool has_layout;
	struct python_layout layout;
	/* Of _PyRuntime. */
	uint64_t runtime_vaddr;
	/* _PyEval_EvalFrameDefault, and the part of it that the compiler has moved away as cold. */
	struct symbol eval_loop[2];
};

/* Whether a file offset is in the function that executes Python frames, as far as is known. */
static inline bool python_binary_is_eval_loop(const struct python_binary *python, uint64_t offset)
{
	return offset - python->eval_loop[0].offset < python->eval_loop[0].size ||
	       offset - python->eval_loop[1].offset < python->eval_loop[1].size;
}

MUST_CHECK struct error *python_binary_read(const struct binary *binary, struct python_binary *ret);

/* The interpreter of a process that has mapped the binary's code. False if that is not code. */
bool python_binary_locate(const struct python_binary *python, const struct binary *binary,
			  uint64_t mapped_addr, uint64_t mapped_offset, struct python_process *ret);
