/*
 * A fuzz target passes arbitrary bytes to a parser, then uses the result as a command would.
 * Errors are expected: a target looks for crashes, leaks, hangs and broken promises. Each one makes
 * its own first inputs. libfuzzer.c runs targets under libFuzzer, and replay.c without it.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

typedef VECTOR(struct buffer) seed_vector;

struct fuzz_target {
	const char *name;
	void (*run)(struct span input);
	/* Adds valid inputs, and inputs that once found a fault. */
	void (*make_seeds)(seed_vector *seeds);
};

extern const struct fuzz_target chunks_target, rows_target, commands_target, perfdata_target,
	records_target, events_target, sysfs_target, vendor_target, ini_target, metrics_target,
	counts_target, jit_target, python_target, elf_target, packaging_target, channel_target,
	spe_target, store_target, heap_target, tracers_target;

/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

/* Exits with a list of the targets if there is none of that name. */
const struct fuzz_target *fuzz_target_find(const char *name);

/* For what must hold whatever the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define REQUIRE_OK(expression)                                             \
	({                                                                 \
		struct error *required_ = (expression);                    \
		if (required_)                                             \
			fuzz_fail(__FILE__, __LINE__, required_->message); \
	})
__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *what);

/* Adds an empty seed, which is valid until the next one is added. */
struct buffer *seed_add(seed_vector *seeds);
void seeds_deinit(seed_vector *seeds);

/* Each reads every byte, so that a sanitizer checks it. The text may be NULL. */
void touch_bytes(struct span bytes);
void touch_text(const char *text);

/* A copy to free, without spare room, so that a sanitizer sees a read past its end. */
struct span copy_exactly(struct span bytes);

/* The input up to its first NUL, as a string to free. */
char *text_of_input(struct span input);

/* An empty folder that is removed at exit. The same one every time. */
const char *scratch_folder(void);
/* Removes everything in that folder. */
void scratch_clear(void);
/* Writes a file below it, with the folders that lead there. Odd paths are passed over. */
void scratch_write(const char *relative_path, struct span bytes);
