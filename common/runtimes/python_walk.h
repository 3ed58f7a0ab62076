/*
 * The walk from _PyRuntime to the Python frames of a thread that is not running. This one text is
 * compiled into the BPF program and into the reader in user space, each of which defines
 * python_walk_read() and python_walk_emit() and repeats python_walk_step().
 *
 * The thread's states are found by its pthread address, in every interpreter. So it does not
 * matter who holds the GIL, and a thread that has entered a sub-interpreter has both stacks.
 *
 * For BPF's verifier, all state is in one struct, and every index is masked where it is used.
 */
#pragma once

#include <stddef.h>

#include "common/runtimes/python_layout.h"
#include "common/runtimes/python_records.h"

#define WALK_INLINE static inline __attribute__((always_inline))

/* Bounds a walk over lists that other threads are changing. */
#define PYTHON_MAX_STEPS 8192
/* These are powers of two. */
#define PYTHON_STRUCT_LIMIT 256
#define PYTHON_WINDOW_SIZE 2048
#define PYTHON_PAGE_SIZE 4096
#define PYTHON_HASHED_BYTES 128
#define PYTHON_KNOWN_FILES 16
#define PYTHON_KNOWN_CODES 4096
#define PYTHON_KNOWN_THREADS 256
/* A thread pointer is the pthread's address on x86-64, and lies a little behind it on arm64. */
#define PYTHON_PTHREAD_SIZE 4096
/* From 3.14 on, the low bits of a frame's pointer to its code say how it is counted. */
#define PYTHON_POINTER_TAGS 3ULL
#define PYTHON_CODE_UNIT 2
/* For so many innermost frames, the line table is a part of what tells code objects apart. */
#define PYTHON_CLOSELY_CHECKED_FRAMES 4

/* A copy of one of the interpreter's structs, with room to read a word at any offset. */
struct python_struct {
	uint8_t bytes[PYTHON_STRUCT_LIMIT + sizeof(uint64_t)];
};

/* Where the contents of a string or of bytes are. */
struct python_contents {
	uint64_t addr;
	uint64_t size;
	uint64_t character_size;
};

/* A slot of a cache, in which a newcomer takes the place of whatever was there. */
struct python_memo {
	uint64_t key;
	uint64_t value;
};

/* It starts zeroed, and is used for one walk after another. */
struct python_walk {
	/* The caller sets these, and `stack.header`, before python_walk_begin(). */
	struct python_process process;
	/* The thread pointer, or any other address in the thread's struct pthread. */
	uint64_t pthread_addr;
	/* Differs between processes, and between the programs that one process executes. */
	uint64_t process_key;

	/* What to visit next. */
	uint64_t interpreter;
	uint64_t thread;
	uint64_t frame;
	/* In 3.11: the _PyCFrame of the present series of frames, and the frame that called it. */
	uint64_t cframe;
	uint64_t calling_frame;

	/* The present frame is at this position in a copy of the memory around it. */
	uint64_t frame_position;
	uint64_t window_addr;
	uint64_t window_size;
	uint8_t window[PYTHON_WINDOW_SIZE + sizeof(struct python_struct)];

	/* The present code object. */
	uint64_t code_type;
	uint64_t code_addr;
	uint64_t code_key;
	struct python_struct code_copy;
	/* One of the objects that it points to. */
	uint64_t object_addr;
	uint64_t object_size;
	struct python_struct object_copy;
	/* In this walk: from the address of a file's name to its hash. */
	struct python_memo known_files[PYTHON_KNOWN_FILES];

	/* From a thread's key to its state, and the keys of the code that has been described. */
	struct python_memo known_threads[PYTHON_KNOWN_THREADS];
	uint64_t described_keys[PYTHON_KNOWN_CODES];

	struct python_stack_record stack;
	struct python_code_record code;
};

/* Copies from the thread's process. */
WALK_INLINE bool python_walk_read(struct python_walk *walk, uint64_t addr, uint32_t size,
				  void *ret);
/* Passes a record on. False if there was no room for it. */
WALK_INLINE bool python_walk_emit(struct python_walk *walk, const void *record, uint32_t size);

/* `value`, which is known to be at most `limit`, in a way that the verifier can see too. */
WALK_INLINE uint64_t walk_bounded(uint64_t value, uint64_t limit)
{
	__asm__ volatile("" : "+r"(value));
	value = value > limit ? limit : value;
	__asm__ volatile("" : "+r"(value));
	return value;
}

WALK_INLINE uint64_t python_walk_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* 0 if it cannot be read. */
WALK_INLINE uint64_t walk_pointer(struct python_walk *walk, uint64_t addr)
{
	uint64_t value = 0;
	return python_walk_read(walk, addr, sizeof(value), &value) ? value : 0;
}

WALK_INLINE bool walk_copy(struct python_walk *walk, uint64_t addr, uint32_t size,
			   struct python_struct *ret)
{
	return python_walk_read(walk, addr, size & (PYTHON_STRUCT_LIMIT - 1), ret->bytes);
}

/* Cast the result for a narrower field. */
WALK_INLINE uint64_t walk_field(const struct python_struct *copy, uint16_t offset)
{
	typedef uint64_t __attribute__((aligned(4), may_alias)) word;
	return *(const word *)&copy->bytes[offset & (PYTHON_STRUCT_LIMIT - sizeof(uint32_t))];
}

WALK_INLINE const struct python_struct *walk_frame(const struct python_walk *walk)
{
	uint64_t position = walk->frame_position & (PYTHON_WINDOW_SIZE - sizeof(uint64_t));
	return (const struct python_struct *)&walk->window[position];
}

/*
 * Each read costs BPF far more than its bytes do. From 3.11 on, a frame's callers mostly lie right
 * below it, so they are read along with it, as far as its page goes.
 */
WALK_INLINE bool walk_fetch_frame(struct python_walk *walk, uint64_t addr, uint64_t size)
{
	walk->frame_position = addr - walk->window_addr;
	if (addr % sizeof(uint64_t))
		return false;
	if (walk->frame_position < walk->window_size &&
	    size <= walk->window_size - walk->frame_position)
		return true;
	uint64_t below = walk->process.layout.minor >= 11 ? addr % PYTHON_PAGE_SIZE : 0;
	walk->frame_position = walk_bounded(below, PYTHON_WINDOW_SIZE - PYTHON_STRUCT_LIMIT);
	walk->window_addr = addr - walk->frame_position;
	walk->window_size = walk->frame_position + size;
	return python_walk_read(walk, walk->window_addr,
				walk_bounded(walk->window_size, PYTHON_WINDOW_SIZE), walk->window);
}

WALK_INLINE bool walk_fail(struct python_walk *walk)
{
	walk->stack.end = PYTHON_WALK_FAILED;
	return false;
}

/* Copies an object's header, and what follows it as far as that is sure to be readable. */
WALK_INLINE bool walk_copy_object(struct python_walk *walk, uint64_t addr, uint64_t header_size)
{
	uint64_t size = walk_bounded(PYTHON_PAGE_SIZE - addr % PYTHON_PAGE_SIZE,
				     header_size + PYTHON_HASHED_BYTES);
	walk->object_addr = addr;
	walk->object_size = size < header_size ? header_size : size;
	return walk_copy(walk, addr, walk->object_size, &walk->object_copy);
}

/* The string that a field of the present code object points to. It has no size if unreadable. */
WALK_INLINE struct python_contents walk_string(struct python_walk *walk, uint16_t field)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t addr = walk_field(&walk->code_copy, field);
	if (!walk_copy_object(walk, addr, layout->string_ascii_data))
		return (struct python_contents){ 0 };
	uint32_t state = (uint32_t)walk_field(&walk->object_copy, layout->string_state) >>
			 (layout->string_kind_bit & 31);
	uint64_t character_size = state & 7;
	bool is_compact = state & 8, is_ascii = state & 16;
	addr += is_compact && is_ascii ? layout->string_ascii_data : layout->string_other_data;
	return (struct python_contents){
		is_compact ? addr : walk_pointer(walk, addr),
		walk_field(&walk->object_copy, layout->object_size) * character_size,
		character_size,
	};
}

WALK_INLINE struct python_contents walk_line_table(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t addr = walk_field(&walk->code_copy, layout->code_line_table);
	if (!walk_copy_object(walk, addr, layout->bytes_data))
		return (struct python_contents){ 0 };
	return (struct python_contents){ addr + layout->bytes_data,
					 walk_field(&walk->object_copy, layout->object_size), 1 };
}

/*
 * Hashes the size and the last bytes, where paths and qualified names differ, of the object that
 * has just been copied.
 */
WALK_INLINE uint64_t walk_hash(struct python_walk *walk, struct python_contents contents)
{
	uint64_t size = walk_bounded(contents.size, PYTHON_HASHED_BYTES);
	uint64_t position = contents.addr - walk->object_addr;
	if (position > walk->object_size || contents.size > walk->object_size - position) {
		position = 0;
		if (!walk_copy(walk, contents.addr + contents.size - size, size,
			       &walk->object_copy))
			return 0;
	}
	uint64_t hash = contents.size;
	for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = walk_field(&walk->object_copy, position + done);
		/* What lies beyond the contents is shifted out. */
		uint64_t beyond = (done + sizeof(word) > size) * (done + sizeof(word) - size);
		hash = python_walk_mix(hash, word << 8 * beyond);
	}
	return hash;
}

WALK_INLINE uint64_t walk_file_hash(struct python_walk *walk)
{
	uint16_t field = walk->process.layout.code_file;
	uint64_t addr = walk_field(&walk->code_copy, field);
	struct python_memo *memo =
		&walk->known_files[python_walk_mix(0, addr) & (PYTHON_KNOWN_FILES - 1)];
	if (memo->key != addr)
		*memo = (struct python_memo){ addr, walk_hash(walk, walk_string(walk, field)) };
	return memo->value;
}

WALK_INLINE uint64_t walk_code_key(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	const struct python_struct *code = &walk->code_copy;
	uint64_t key = python_walk_mix(walk->process_key, walk->code_addr);
	key = python_walk_mix(key, walk->stack.header.time_ns / PYTHON_KEY_LIFETIME_NS);
	key = python_walk_mix(key, walk_field(code, layout->code_name));
	key = python_walk_mix(key, walk_field(code, layout->code_file));
	key = python_walk_mix(key, walk_field(code, layout->code_line_table));
	key = python_walk_mix(key, (uint32_t)walk_field(code, layout->code_first_line));
	/* From 3.12 on, code objects are numbered as they are made, until the numbers run out. */
	uint32_t version = layout->code_version ? walk_field(code, layout->code_version) : 0;
	if (version)
		return python_walk_mix(key, version);
	key = python_walk_mix(key, walk_hash(walk, walk_string(walk, layout->code_name)));
	key = python_walk_mix(key, walk_file_hash(walk));
	if (walk->stack.count >= PYTHON_CLOSELY_CHECKED_FRAMES)
		return key;
	return python_walk_mix(key, walk_hash(walk, walk_line_table(walk)));
}

WALK_INLINE bool walk_describe_text(struct python_walk *walk, uint16_t field, uint64_t position,
				    struct python_text *ret)
{
	struct python_contents text = walk_string(walk, field);
	uint64_t size = walk_bounded(text.size, PYTHON_MAX_TEXT);
	*ret = (struct python_text){ size, text.character_size };
	return text.character_size &&
	       python_walk_read(walk, text.addr, size,
				walk->code.data + walk_bounded(position, PYTHON_MAX_TEXT));
}

WALK_INLINE bool walk_describe_code(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	struct python_code_record *record = &walk->code;
	if (!walk_describe_text(walk, layout->code_name, 0, &record->name) ||
	    !walk_describe_text(walk, layout->code_file, record->name.size, &record->file))
		return false;
	struct python_contents table = walk_line_table(walk);
	uint64_t position =
		walk_bounded(record->name.size + record->file.size, 2UL * PYTHON_MAX_TEXT);
	uint64_t size = walk_bounded(table.size, PYTHON_MAX_LINE_TABLE);
	/*
	 * BPF cannot read a page that the process has not touched. The function then has no lines.
	 */
	if (!python_walk_read(walk, table.addr, size, record->data + position))
		size = 0;
	record->header = walk->stack.header;
	record->header.kind = PYTHON_RECORD_CODE;
	record->key = walk->code_key;
	record->first_line = walk_field(&walk->code_copy, layout->code_first_line);
	record->line_table_size = size;
	return python_walk_emit(walk, record,
				offsetof(struct python_code_record, data) + position + size);
}

/* Makes a code object the present one, and describes it unless that has been done. */
WALK_INLINE bool walk_visit_code(struct python_walk *walk, uint64_t addr)
{
	const struct python_layout *layout = &walk->process.layout;
	if (addr && addr == walk->code_addr)
		return true;
	if (!walk_copy(walk, addr, layout->code_size, &walk->code_copy))
		return false;
	/* The type is told by its objects' size: a program may use its own copy of PyCode_Type. */
	uint64_t type = walk_field(&walk->code_copy, layout->object_type);
	if ((!type || type != walk->code_type) &&
	    walk_pointer(walk, type + layout->type_basic_size) != layout->code_size)
		return false;
	walk->code_type = type;
	walk->code_addr = addr;
	walk->code_key = walk_code_key(walk);
	uint64_t *described = &walk->described_keys[walk->code_key & (PYTHON_KNOWN_CODES - 1)];
	if (*described != walk->code_key && !walk_describe_code(walk))
		return false;
	*described = walk->code_key;
	return true;
}

/* Where the present frame is in its bytecode, in bytes. Negative before the first instruction. */
WALK_INLINE int64_t walk_instruction(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t instruction = walk_field(walk_frame(walk), layout->frame_instruction);
	if (layout->minor <= 10)
		return (int64_t)(int32_t)instruction * (layout->minor == 10 ? PYTHON_CODE_UNIT : 1);
	uint32_t index =
		layout->code_copies ? walk_field(walk_frame(walk), layout->frame_copy_index) : 0;
	/* The first copy is the code object's own. */
	if (!index)
		return (int64_t)(instruction - walk->code_addr - layout->code_size);
	uint64_t copies =
		walk_field(&walk->code_copy, layout->code_copies) + layout->copies_entries;
	return (int64_t)(instruction - walk_pointer(walk, copies + index * sizeof(uint64_t)));
}

/* Says that the frames since the last anchor are run by one call of the evaluation loop. */
WALK_INLINE void walk_anchor(struct python_walk *walk, uint64_t native_addr)
{
	struct python_frame *last =
		&walk->stack.frames[(walk->stack.count - 1) & (PYTHON_MAX_FRAMES - 1)];
	if (walk->stack.count && !last->anchor)
		last->anchor = native_addr;
}

WALK_INLINE void walk_enter_cframe(struct python_walk *walk, uint64_t cframe)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t outer = walk_pointer(walk, cframe + layout->cframe_previous);
	walk->cframe = cframe;
	walk->calling_frame = outer ? walk_pointer(walk, outer + layout->cframe_frame) : 0;
}

/* As the interpreter's own tracebacks do, this leaves out a frame that has not begun. */
WALK_INLINE bool walk_add_frame(struct python_walk *walk, uint8_t owner)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t code = walk_field(walk_frame(walk), layout->frame_code) & ~PYTHON_POINTER_TAGS;
	if (!walk_visit_code(walk, code))
		return walk_fail(walk);
	int64_t instruction = walk_instruction(walk);
	int64_t first = (int32_t)walk_field(&walk->code_copy, layout->code_first_traceable);
	if (layout->minor >= 11 && owner != layout->owner_generator &&
	    instruction < first * PYTHON_CODE_UNIT)
		return true;
	if (walk->stack.count >= PYTHON_MAX_FRAMES) {
		walk->stack.end = PYTHON_WALK_TOO_DEEP;
		return false;
	}
	walk->stack.frames[walk_bounded(walk->stack.count++, PYTHON_MAX_FRAMES - 1)] =
		(struct python_frame){ walk->code_key, instruction < 0 ? 0 : instruction, 0 };
	return true;
}

WALK_INLINE bool walk_visit_frame(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	uint64_t addr = walk->frame;
	uint32_t size = layout->frame_owner ? layout->frame_owner + sizeof(uint8_t)
					    : layout->frame_instruction + sizeof(int32_t);
	if (!walk_fetch_frame(walk, addr, size))
		return walk_fail(walk);
	walk->frame = walk_field(walk_frame(walk), layout->frame_previous);
	uint8_t owner =
		layout->frame_owner
			? walk_frame(walk)->bytes[layout->frame_owner & (PYTHON_STRUCT_LIMIT - 1)]
			: 0;
	/* From 3.12 on, the evaluation loop keeps a frame of its own on the native stack. */
	if (owner > layout->owner_last_real) {
		walk_anchor(walk, addr);
		return true;
	}
	if (!walk_add_frame(walk, owner))
		return false;
	if (layout->minor <= 10) {
		walk_anchor(walk, PYTHON_ANCHOR_UNKNOWN);
	} else if (layout->minor == 11 && walk->frame == walk->calling_frame) {
		walk_anchor(walk, walk->cframe);
		walk_enter_cframe(walk, walk_pointer(walk, walk->cframe + layout->cframe_previous));
	}
	return true;
}

WALK_INLINE uint64_t walk_thread_key(const struct python_walk *walk)
{
	return python_walk_mix(walk->process_key, walk->pthread_addr);
}

/* Starts on a thread state's frames, if it is this thread's and has any. */
WALK_INLINE bool walk_enter_thread(struct python_walk *walk, uint64_t addr)
{
	const struct python_layout *layout = &walk->process.layout;
	if (walk->pthread_addr - walk_pointer(walk, addr + layout->thread_id) >=
	    PYTHON_PTHREAD_SIZE)
		return false;
	walk->frame = walk_pointer(walk, addr + layout->thread_frame);
	if (layout->minor == 11)
		walk_enter_cframe(walk, walk->frame);
	if (layout->cframe_previous)
		walk->frame = walk_pointer(walk, walk->frame + layout->cframe_frame);
	return walk->frame != 0;
}

WALK_INLINE void walk_visit_thread(struct python_walk *walk)
{
	uint64_t addr = walk->thread;
	if (!walk_enter_thread(walk, addr)) {
		walk->thread = walk_pointer(walk, addr + walk->process.layout.thread_next);
		return;
	}
	uint64_t key = walk_thread_key(walk);
	walk->known_threads[key & (PYTHON_KNOWN_THREADS - 1)].key = key;
	walk->known_threads[key & (PYTHON_KNOWN_THREADS - 1)].value = addr;
	walk->thread = 0;
}

WALK_INLINE void python_walk_begin(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	walk->stack.header.kind = PYTHON_RECORD_STACK;
	walk->stack.header.minor = layout->minor;
	walk->stack.end = PYTHON_WALK_COMPLETE;
	walk->stack.count = 0;
	walk->thread = walk->frame = walk->window_size = walk->code_type = walk->code_addr = 0;
	__builtin_memset(walk->known_files, 0, sizeof(walk->known_files));
	walk->interpreter =
		walk_pointer(walk, walk->process.runtime_addr + layout->runtime_interpreters);

	/* With one interpreter, the state that served last time saves a search of all threads. */
	uint64_t key = walk_thread_key(walk), slot = key & (PYTHON_KNOWN_THREADS - 1);
	if (walk->interpreter && walk->known_threads[slot].key == key &&
	    !walk_pointer(walk, walk->interpreter + layout->interpreter_next) &&
	    walk_enter_thread(walk, walk->known_threads[slot].value))
		walk->interpreter = 0;
}

/* Returns whether there is more to do. */
WALK_INLINE bool python_walk_step(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	if (walk->frame)
		return walk_visit_frame(walk);
	if (walk->thread) {
		walk_visit_thread(walk);
		return true;
	}
	if (!walk->interpreter)
		return false;
	walk->thread = walk_pointer(walk, walk->interpreter + layout->interpreter_threads);
	walk->interpreter = walk_pointer(walk, walk->interpreter + layout->interpreter_next);
	return true;
}

/* Emits the stack, after the last step or PYTHON_MAX_STEPS of them. */
WALK_INLINE void python_walk_finish(struct python_walk *walk)
{
	if (walk->stack.end == PYTHON_WALK_COMPLETE &&
	    (walk->frame || walk->thread || walk->interpreter))
		walk->stack.end = PYTHON_WALK_FAILED;
	uint64_t count = walk_bounded(walk->stack.count, PYTHON_MAX_FRAMES);
	python_walk_emit(walk, &walk->stack,
			 offsetof(struct python_stack_record, frames) +
				 count * sizeof(struct python_frame));
}
