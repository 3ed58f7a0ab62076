/*
 * What a walk of a thread's Python frames produces, in BPF or in user space: a stack, which names
 * its code objects by key, and before it a description of each one that is new.
 *
 * A key is a hash of a code object's address, of its identity or contents, and of its process. So
 * an object that takes the place of a freed one has another key. Keys also change with each
 * PYTHON_KEY_LIFETIME_NS, which lets the consumer forget old descriptions.
 */
#pragma once

#include <stdint.h>

#define PYTHON_KEY_LIFETIME_NS (1ULL << 33)
#define PYTHON_MAX_FRAMES 1024
/* Longer names and line tables are cut. Both are powers of two. */
#define PYTHON_MAX_TEXT 1024
#define PYTHON_MAX_LINE_TABLE 32768

enum python_record_kind {
	PYTHON_RECORD_STACK,
	PYTHON_RECORD_CODE,
};

struct python_record_header {
	/* Just before the time of the sample that the record belongs to. */
	uint64_t time_ns;
	/* How much later that sample can be. */
	uint32_t slack_ns;
	uint32_t tid;
	uint32_t kind;
	/* The interpreter is CPython 3.`minor`. */
	uint32_t minor;
};

/* The anchor of a frame that the evaluation loop runs alone, at an unknown place. */
#define PYTHON_ANCHOR_UNKNOWN 1U

struct python_frame {
	uint64_t code_key;
	/* In bytes from the start of the bytecode. */
	uint32_t instruction;
	/*
	 * One call of the evaluation loop runs a series of frames. For the outermost of them, this
	 * is the low half of an address within that call's native frame. For the others it is 0.
	 */
	uint32_t anchor;
};

enum python_walk_end {
	PYTHON_WALK_COMPLETE,
	PYTHON_WALK_TOO_DEEP,
	/* Memory was unreadable or made no sense, as it does while a frame is half pushed. */
	PYTHON_WALK_FAILED,
};

struct python_stack_record {
	struct python_record_header header;
	uint32_t end;
	uint32_t count;
	/* Innermost first, for one interpreter after the other. The record ends after `count`. */
	struct python_frame frames[PYTHON_MAX_FRAMES];
};

/* A string as the interpreter keeps it: Latin-1, UCS-2 or UCS-4. */
struct python_text {
	uint16_t size;
	uint16_t character_size;
};

struct python_code_record {
	struct python_record_header header;
	uint64_t key;
	uint32_t first_line;
	uint32_t line_table_size;
	struct python_text name;
	struct python_text file;
	/* The name, the file and the line table, one after the other. The record ends with them. */
	uint8_t data[2 * PYTHON_MAX_TEXT + PYTHON_MAX_LINE_TABLE];
};
