#include "common/runtimes/python_layout.h"

#include "common/base/base.h"

/* "xdebugpy", with which _Py_DebugOffsets begins. */
#define DEBUG_OFFSETS_COOKIE UINT64_C(0x7970677562656478)
/* Positions in it that have been the same in every version. */
#define DEBUG_VERSION 8
#define DEBUG_FREE_THREADED 16
#define DEBUG_RUNTIME_INTERPRETERS 40
#define DEBUG_INTERPRETER_NEXT 64
#define DEBUG_INTERPRETER_THREADS 72

#define OBJECTS_WITH_GIL                                                              \
	.object_type = 8, .object_size = 16, .type_basic_size = 32, .bytes_data = 32, \
	.string_state = 32, .string_kind_bit = 2

#define OBJECTS_UNTIL_3_11 OBJECTS_WITH_GIL, .string_ascii_data = 48, .string_other_data = 72

#define UNTIL_3_10                                                                     \
	OBJECTS_UNTIL_3_11, .runtime_interpreters = 32, .interpreter_threads = 8,      \
			    .thread_next = 8, .thread_id = 176, .thread_frame = 24,    \
			    .frame_previous = 24, .frame_code = 32, .code_size = 176,  \
			    .code_name = 112, .code_file = 104, .code_first_line = 40, \
			    .code_line_table = 120

#define FROM_3_11 \
	.thread_next = 8, .frame_instruction = 56, .owner_generator = 1, .owner_last_real = 2

#define FROM_3_12_WITH_GIL                                                                    \
	OBJECTS_WITH_GIL, .string_ascii_data = 40, .string_other_data = 56, .code_name = 128, \
			  .code_file = 112, .code_first_line = 68, .code_line_table = 136,    \
			  .code_version = 92

#define FREE_THREADED                                                                           \
	.free_threaded = 1, .object_type = 24, .object_size = 32, .type_basic_size = 48,        \
	.bytes_data = 48, .string_state = 48, .string_ascii_data = 56, .string_other_data = 72, \
	.code_name = 144, .code_file = 128, .code_first_line = 84, .code_line_table = 152,      \
	.code_version = 108

#define FROM_3_13 FROM_3_11, .thread_frame = 72, .frame_previous = 8

#define ANY_3_13                                                                                \
	FROM_3_13, .minor = 13, .runtime_interpreters = 632, .interpreter_next = 7264,          \
		   .interpreter_threads = 7344, .thread_id = 152, .frame_owner = 70,            \
		   .debug_thread_id = 192, .debug_thread_frame = 184, .debug_frame_owner = 264, \
		   .debug_code_size = 344

#define ANY_3_14                                                                          \
	FROM_3_13, .minor = 14, .runtime_interpreters = 808, .interpreter_next = 7272,    \
		   .interpreter_threads = 7344, .thread_id = 152, .debug_thread_id = 216, \
		   .debug_thread_frame = 208, .debug_frame_owner = 288, .debug_code_size = 384

#define ANY_3_15                                                                          \
	FROM_3_13, .minor = 15, .runtime_interpreters = 936, .interpreter_next = 7264,    \
		   .interpreter_threads = 7336, .thread_id = 176, .debug_thread_id = 240, \
		   .debug_thread_frame = 208, .debug_frame_owner = 352, .debug_code_size = 448

#define FROM_3_14_WITH_GIL \
	FROM_3_12_WITH_GIL, .frame_owner = 74, .code_first_traceable = 192, .code_size = 208

#define FROM_3_14_FREE_THREADED                                                              \
	FREE_THREADED, .string_kind_bit = 8, .frame_owner = 78, .frame_copy_index = 72,      \
		       .code_copies = 224, .copies_entries = 8, .code_first_traceable = 208, \
		       .code_size = 232

static const struct python_layout layouts[] = {
	{ UNTIL_3_10, .minor = 9, .frame_instruction = 104 },
	{ UNTIL_3_10, .minor = 10, .frame_instruction = 96 },
	{ FROM_3_11, OBJECTS_UNTIL_3_11, .minor = 11, .runtime_interpreters = 40,
	  .interpreter_threads = 16, .thread_id = 152, .thread_frame = 56, .cframe_frame = 8,
	  .cframe_previous = 16, .frame_previous = 48, .frame_code = 32, .frame_owner = 69,
	  .code_size = 184, .code_name = 128, .code_file = 112, .code_first_line = 72,
	  .code_line_table = 136, .code_first_traceable = 168 },
	{ FROM_3_11, FROM_3_12_WITH_GIL, .minor = 12, .runtime_interpreters = 40,
	  .interpreter_threads = 72, .thread_id = 136, .thread_frame = 56, .cframe_previous = 8,
	  .frame_previous = 8, .frame_owner = 70, .code_size = 192, .code_first_traceable = 176 },
	{ ANY_3_13, FROM_3_12_WITH_GIL, .code_size = 200, .code_first_traceable = 184 },
	{ ANY_3_13, FREE_THREADED, .string_kind_bit = 2, .code_size = 216,
	  .code_first_traceable = 200 },
	{ ANY_3_14, FROM_3_14_WITH_GIL },
	{ ANY_3_14, FROM_3_14_FREE_THREADED },
	{ ANY_3_15, FROM_3_14_WITH_GIL },
	{ ANY_3_15, FROM_3_14_FREE_THREADED },
};

const struct python_layout *python_layout_find(unsigned int minor, bool free_threaded)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	}
	return NULL;
}

/* From a PY_VERSION_HEX, or 0 if it is not of Python 3. */
static unsigned int minor_of(uint64_t version)
{
	return version >> 24 == 3 ? version >> 16 & 0xff : 0;
}

static uint64_t debug_value(const uint64_t *offsets, size_t position)
{
	return offsets[position / sizeof(uint64_t) % PYTHON_SIGN_WORDS];
}

/*
 * A build's options move the fields of its interpreter and thread states, so those are taken as it
 * gives them. If it has moved frames or code objects, as a pre-release may, the layout is unknown.
 */
static bool follow_debug_offsets(const uint64_t *offsets, struct python_layout *ret)
{
	const struct python_layout *known =
		python_layout_find(minor_of(debug_value(offsets, DEBUG_VERSION)),
				   debug_value(offsets, DEBUG_FREE_THREADED));
	if (!known || !known->debug_code_size ||
	    debug_value(offsets, known->debug_frame_owner) != known->frame_owner ||
	    debug_value(offsets, known->debug_code_size) != known->code_size)
		return false;
	*ret = *known;
	ret->runtime_interpreters = debug_value(offsets, DEBUG_RUNTIME_INTERPRETERS);
	ret->interpreter_threads = debug_value(offsets, DEBUG_INTERPRETER_THREADS);
	ret->interpreter_next = debug_value(offsets, DEBUG_INTERPRETER_NEXT);
	ret->thread_id = debug_value(offsets, known->debug_thread_id);
	ret->thread_frame = debug_value(offsets, known->debug_thread_frame);
	return true;
}

bool python_layout_identify(const struct python_signs *signs, struct python_layout *ret)
{
	if (signs->runtime[0] == DEBUG_OFFSETS_COOKIE)
		return follow_debug_offsets(signs->runtime, ret);
	unsigned int minor = signs->version	    ? minor_of(signs->version)
			     : signs->is_since_3_10 ? 10
			     : signs->is_since_3_9  ? 9
						    : 0;
	const struct python_layout *known = python_layout_find(minor, false);
	if (!known || known->debug_code_size)
		return false;
	*ret = *known;
	return true;
}
