/*
 * Checks pmrec's layout of a CPython against that version's own headers, which -I must lead to.
 * Prints each field as the headers have it and as pmrec has it.
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "common/runtimes/python_layout.h"

static struct python_layout layout;

#define VALUE(name, value) (layout.name = (value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))

static void find_threads(void)
{
	FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
	FIELD(interpreter_next, PyInterpreterState, next);
	FIELD(thread_next, PyThreadState, next);
	FIELD(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION <= 10
	FIELD(interpreter_threads, PyInterpreterState, tstate_head);
	FIELD(thread_frame, PyThreadState, frame);
#else
	FIELD(interpreter_threads, PyInterpreterState, threads.head);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	FIELD(thread_frame, PyThreadState, cframe);
	FIELD(cframe_frame, _PyCFrame, current_frame);
	FIELD(cframe_previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION >= 13
	FIELD(thread_frame, PyThreadState, current_frame);
#endif
}

static void find_frames(void)
{
#if PY_MINOR_VERSION <= 10
	FIELD(frame_previous, PyFrameObject, f_back);
	FIELD(frame_code, PyFrameObject, f_code);
	FIELD(frame_instruction, PyFrameObject, f_lasti);
#else
	FIELD(frame_previous, _PyInterpreterFrame, previous);
	FIELD(frame_owner, _PyInterpreterFrame, owner);
	VALUE(owner_generator, FRAME_OWNED_BY_GENERATOR);
	VALUE(owner_last_real, FRAME_OWNED_BY_FRAME_OBJECT);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	FIELD(frame_code, _PyInterpreterFrame, f_code);
	FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
	FIELD(frame_code, _PyInterpreterFrame, f_executable);
	FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	FIELD(frame_copy_index, _PyInterpreterFrame, tlbc_index);
	FIELD(code_copies, PyCodeObject, co_tlbc);
	FIELD(copies_entries, _PyCodeArray, entries);
#endif
}

static void find_code(void)
{
	FIELD(code_file, PyCodeObject, co_filename);
	FIELD(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
	FIELD(code_line_table, PyCodeObject, co_lnotab);
#else
	FIELD(code_line_table, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
	FIELD(code_name, PyCodeObject, co_name);
	VALUE(code_size, sizeof(PyCodeObject));
#else
	FIELD(code_name, PyCodeObject, co_qualname);
	FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
	FIELD(code_size, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 12
	FIELD(code_version, PyCodeObject, co_version);
#endif
}

/* The number of the bit that a bit-field of a string's state starts at. */
#define STATE_BIT(name, member)                               \
	({                                                    \
		PyASCIIObject string = { .state.member = 1 }; \
		unsigned int word;                            \
		memcpy(&word, &string.state, sizeof(word));   \
		VALUE(name, __builtin_ctz(word));             \
	})

static void find_objects(void)
{
	FIELD(object_type, PyObject, ob_type);
	FIELD(object_size, PyVarObject, ob_size);
	FIELD(bytes_data, PyBytesObject, ob_sval);
	FIELD(type_basic_size, PyTypeObject, tp_basicsize);
	FIELD(string_state, PyASCIIObject, state);
	VALUE(string_ascii_data, sizeof(PyASCIIObject));
	VALUE(string_other_data, sizeof(PyCompactUnicodeObject));
	STATE_BIT(string_kind_bit, kind);
	_Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "");
}

static void find_debug_offsets(void)
{
#if PY_MINOR_VERSION >= 13
	FIELD(debug_thread_id, _Py_DebugOffsets, thread_state.thread_id);
	FIELD(debug_thread_frame, _Py_DebugOffsets, thread_state.current_frame);
	FIELD(debug_frame_owner, _Py_DebugOffsets, interpreter_frame.owner);
	FIELD(debug_code_size, _Py_DebugOffsets, code_object.co_code_adaptive);
#endif
}

int main(void)
{
	VALUE(minor, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
	VALUE(free_threaded, 1);
#endif
	find_threads();
	find_frames();
	find_code();
	find_objects();
	find_debug_offsets();

	const struct python_layout *known = python_layout_find(layout.minor, layout.free_threaded);
	known = known ?: &(struct python_layout){ 0 };
#define PRINT(name) printf("%s %u %u\n", #name, layout.name, known->name);
	PYTHON_LAYOUT_FIELDS(PRINT)
	return 0;
}
