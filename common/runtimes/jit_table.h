/*
 * The code that a JIT compiler has announced, in a perf-PID.map or a jitdump file. A JIT reuses
 * addresses, so nothing is ever removed: each piece of code holds from its time until another
 * covers it. Both formats are parsed piece by piece, as their files grow.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/map.h"
#include "common/base/vector.h"

/* What a table may take in all. Code beyond that stays without names. */
#define JIT_MAX_TABLE_BYTES (96 * MIB)
#define JIT_MAX_CODE_SIZE (64 * MIB)
#define JIT_MAX_NAME_LENGTH (4 * KIB)

/* Larger instructions, lines or unwind tables of one piece of code are not read. */
#define JIT_MAX_RECORD_SIZE (4 * MIB)

/* Where some bytes lie in a jitdump file: see jit_records.h. The size is 0 if there are none. */
struct jit_record {
	uint64_t position : 40;
	uint64_t size : 24;
};

struct jit_code {
	uint64_t runtime_addr;
	uint64_t size;
	uint64_t time_ns;
	const char *name;
	/* Kept by the table's user: when the last sample was given this name. */
	uint64_t last_hit_ns;
	/* Also the user's: the samples that got this name since a JVM last wrote its map. */
	uint32_t recent_hits;
	/* Other code has had some of the same addresses. */
	bool overlaps;
	struct jit_record instructions, lines, unwinding;
};

struct jit_link {
	uint32_t code;
	/* One more than the index of the page's link before this one, or 0. */
	uint32_t older;
};

/* A zeroed table is empty. */
struct jit_table {
	VECTOR(struct jit_code) codes;
	/* For each page, one more than the index of its newest link. */
	struct map pages;
	VECTOR(struct jit_link) links;
	struct arena names;
	bool full;
	/* Code was announced only after samples of it had been given the name of its forerunner. */
	bool announced_late;

	/* A jitdump's header has been read, and says that its times are not CLOCK_MONOTONIC. */
	bool has_dump_header;
	bool dump_is_untimed;
	bool is_of_v8;
	/* How much of the jitdump has been parsed, and the records for the code that comes next. */
	uint64_t dump_position;
	struct jit_code next_code;
	bool has_unwinding;
	/* The `recent_hits` of code that a later map has shown to be gone. */
	uint64_t hits_of_replaced_code;
};

void jit_table_deinit(struct jit_table *table);

/*
 * Each takes the next bytes of a file, and gives how many it has used: the rest is an unfinished
 * line or record. Code whose time the file does not give gets `time_ns`.
 */
typedef struct error *jit_parser(struct jit_table *table, struct span bytes, uint64_t time_ns,
				 size_t *ret);
MUST_CHECK jit_parser jit_table_parse_map, jit_table_parse_dump;

/* Whether the code that had an address just before this one went by another name. */
bool jit_table_was_renamed(const struct jit_table *table, uint64_t runtime_addr,
			   const struct jit_code *code);

/* The code that was at an address at some time, or else the first that came there, or NULL. */
struct jit_code *jit_table_find(const struct jit_table *table, uint64_t runtime_addr,
				uint64_t time_ns);
