/*
 * Where one version of CPython keeps what a profiler needs: the offsets of fields in its structs,
 * the same on x86-64 and arm64. The BPF program and the reader in user space both follow it, so
 * this header needs no libc. A field that a version lacks is 0.
 *
 * tests/workloads/python_layout.c prints these numbers from a version's own headers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_OLDEST_MINOR 9
#define PYTHON_NEWEST_MINOR 15

#define PYTHON_LAYOUT_FIELDS(EACH)                                                               \
	EACH(minor)                                                                              \
	EACH(free_threaded)                                                                      \
	/* _PyRuntime lists the interpreters, and each of them lists its thread states. */       \
	EACH(runtime_interpreters)                                                               \
	EACH(interpreter_next)                                                                   \
	EACH(interpreter_threads)                                                                \
	EACH(thread_next)                                                                        \
	EACH(thread_id)                                                                          \
	/* The innermost frame, or in 3.11 and 3.12 a _PyCFrame that points to it. */            \
	EACH(thread_frame)                                                                       \
	EACH(cframe_frame)                                                                       \
	EACH(cframe_previous)                                                                    \
	EACH(frame_previous)                                                                     \
	EACH(frame_code)                                                                         \
	/* An index before 3.11, then a pointer into the bytecode. */                            \
	EACH(frame_instruction)                                                                  \
	EACH(frame_owner)                                                                        \
	/* Values of that field. Beyond the second, a frame only marks an entry from C. */       \
	EACH(owner_generator)                                                                    \
	EACH(owner_last_real)                                                                    \
	/* From 3.14 on, each free-running thread executes a copy of the bytecode. */            \
	EACH(frame_copy_index)                                                                   \
	EACH(code_copies)                                                                        \
	EACH(copies_entries)                                                                     \
	/* The size of a code object without its bytecode, which follows it from 3.11 on. */     \
	EACH(code_size)                                                                          \
	EACH(code_name)                                                                          \
	EACH(code_file)                                                                          \
	EACH(code_first_line)                                                                    \
	EACH(code_line_table)                                                                    \
	EACH(code_first_traceable)                                                               \
	EACH(code_version)                                                                       \
	EACH(object_type)                                                                        \
	/* The length of a string or of bytes. */                                                \
	EACH(object_size)                                                                        \
	EACH(type_basic_size)                                                                    \
	EACH(bytes_data)                                                                         \
	EACH(string_state)                                                                       \
	/* In the state: three bits for the bytes in a character, then "compact" and "ascii". */ \
	EACH(string_kind_bit)                                                                    \
	EACH(string_ascii_data)                                                                  \
	EACH(string_other_data)                                                                  \
	/* From 3.13 on, where _Py_DebugOffsets gives the running build's own value of some. */  \
	EACH(debug_thread_id)                                                                    \
	EACH(debug_thread_frame)                                                                 \
	EACH(debug_frame_owner)                                                                  \
	EACH(debug_code_size)

struct python_layout {
#define PYTHON_DECLARE_FIELD(name) uint16_t name;
	PYTHON_LAYOUT_FIELDS(PYTHON_DECLARE_FIELD)
};

/* An interpreter in a running process. */
struct python_process {
	/* Of _PyRuntime. */
	uint64_t runtime_addr;
	struct python_layout layout;
};

/* The layout of CPython 3.`minor`, or NULL if it is not known. */
const struct python_layout *python_layout_find(unsigned int minor, bool free_threaded);

#define PYTHON_RUNTIME_SYMBOL "_PyRuntime"
#define PYTHON_VERSION_SYMBOL "Py_Version"
/* Versions before 3.11 do not export their number. Each is told by a function that it added. */
#define PYTHON_SINCE_3_9_SYMBOL "PyCMethod_New"
#define PYTHON_SINCE_3_10_SYMBOL "PyIter_Send"
/* Enough of _Py_DebugOffsets for every field that is used. */
#define PYTHON_SIGN_WORDS 64

/* What those symbols say, in a file or in memory. What an interpreter lacks is 0. */
struct python_signs {
	/* The start of _PyRuntime, which from 3.13 on is _Py_DebugOffsets. */
	uint64_t runtime[PYTHON_SIGN_WORDS];
	uint32_t version;
	bool is_since_3_9;
	bool is_since_3_10;
};

/* False if the version or the build is not known. */
bool python_layout_identify(const struct python_signs *signs, struct python_layout *ret);
