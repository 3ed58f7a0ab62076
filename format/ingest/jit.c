#include "format/ingest/jit.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/runtimes/jit_records.h"
#include "format/ingest/jit_details.h"

#define MAX_WAITING_FRAMES 200000
/* How often files are looked at, when the samples' clock cannot be read here and now. */
#define READ_INTERVAL_NS (50 * NS_PER_MS)
#define LONGEST_DELAY_NS (60 * NS_PER_SECOND)

struct waiting_frame {
	uint32_t slot;
	uint64_t runtime_addr;
	uint64_t first_ns, last_ns;
	/* The JIT had no file yet. */
	bool before_files;
};

struct jit {
	uint32_t pid;
	bool live, asks_jvm;
	/* Once there is a jitdump, threads that unwind read `files` too, and all take the lock. */
	atomic_bool has_dump;
	pthread_mutex_t lock;
	struct buffer unwind_record;
	/* Whether `files` is in use, and since when. */
	bool started;
	uint64_t created_ns;
	struct jit_files files;
	/* The files have been read up to this time, and before that, up to the other. */
	uint64_t read_ns, earlier_read_ns;
	/* The frames that got a name, and those of them that may have run in its forerunner. */
	uint64_t named_frames, ambiguous_frames;
	VECTOR(struct waiting_frame) waiting;
	/* By a hash of slot and address, one more than the index in `waiting`. */
	struct map waiting_index;
	/* How much code was known when the waiting frames were last tried. */
	size_t tried_count;
	/* Samples have been named from a file that did not exist at their time. */
	bool named_afterwards;
	bool warned;
};

/* Odd slots stand for one piece of code. Even ones, for code that is not among the first n. */
static uint32_t slot_of_code(const struct jit_table *table, const struct jit_code *code)
{
	return 2 * (code - table->codes.items) + 1;
}

static uint32_t slot_of_unknown(const struct jit_table *table)
{
	return 2 * table->codes.count;
}

struct error *jit_create(uint32_t pid, const struct ingest_options *options, struct jit **ret)
{
	TRY_ALLOC(*ret = malloc(sizeof(**ret)));
	**ret = (struct jit){ .pid = pid,
			      .live = options->live,
			      .asks_jvm = !options->leaves_jvms_alone,
			      .lock = PTHREAD_MUTEX_INITIALIZER };
	return NULL;
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	if (jit->started)
		jit_files_deinit(&jit->files);
	vector_deinit(&jit->waiting);
	map_deinit(&jit->waiting_index);
	buffer_deinit(&jit->unwind_record);
	free(jit);
}

static struct jit *lock(struct jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	return jit;
}

static void unlock(struct jit **jit)
{
	pthread_mutex_unlock(&(*jit)->lock);
}

/* Holds the lock to the end of the block. */
#define LOCK_SCOPE(which)   \
	UNUSED AUTO(unlock) \
	struct jit *locked = lock(which)

static void start(struct jit *jit, uint64_t time_ns)
{
	if (jit->started)
		return;
	jit->started = true;
	jit->created_ns = time_ns;
	jit_files_init(&jit->files, jit->pid, jit->live, jit->asks_jvm, time_ns);
}

void jit_note_mapping(struct jit *jit, const struct task_change *change)
{
	LOCK_SCOPE(jit);
	start(jit, change->time_ns);
	if (jit_is_dump(&change->mapping)) {
		jit_files_add_dump(&jit->files, change, jit->live);
		jit->read_ns = 0;
		jit->has_dump = true;
	}
}

/* What is new in a file without times has been written since it was last read. */
static struct error *read_up_to(struct jit *jit, uint64_t time_ns)
{
	if (jit->read_ns && time_ns <= jit->read_ns)
		return NULL;
	uint64_t now = clock_now_ns(CLOCK_MONOTONIC);
	TRY(jit_files_read(&jit->files, jit->read_ns, false));
	jit->earlier_read_ns = jit->read_ns;
	jit->read_ns =
		jit->live && now - time_ns < LONGEST_DELAY_NS ? now : time_ns + READ_INTERVAL_NS;
	return NULL;
}

/* A line that is new since the last reading may have been written after the sample. */
static bool may_be_successor(const struct jit *jit, uint64_t runtime_addr,
			     const struct jit_code *code)
{
	const struct jit_table *table = &jit->files.table;
	bool has_times = table->has_dump_header && !table->dump_is_untimed;
	return !has_times && (!jit->live || code->time_ns >= jit->earlier_read_ns) &&
	       jit_table_was_renamed(table, runtime_addr, code);
}

static uint64_t waiting_key(const struct waiting_frame *frame)
{
	return hash_word(frame->runtime_addr) + frame->slot;
}

static struct error *wait_for_name(struct jit *jit, struct waiting_frame frame)
{
	uint64_t index = map_get(&jit->waiting_index, waiting_key(&frame));
	if (index)
		jit->waiting.items[index - 1].last_ns = frame.last_ns;
	else if (jit->waiting.count < MAX_WAITING_FRAMES)
		TRY_ALLOC(vector_push(&jit->waiting, frame) &&
			  map_put(&jit->waiting_index, waiting_key(&frame), jit->waiting.count));
	return NULL;
}

/* A child still runs what its parent had compiled before the fork. */
static struct error *place_in_ancestor(struct jit *ancestor, uint64_t fork_ns, uint64_t time_ns,
				       struct trace_frame *frame, bool *ret_found)
{
	LOCK_SCOPE(ancestor);
	TRY(read_up_to(ancestor, time_ns));
	const struct jit_table *table = &ancestor->files.table;
	const struct jit_code *code = jit_table_find(table, frame_lookup_offset(frame), fork_ns);
	*ret_found = code && code->time_ns <= fork_ns;
	if (*ret_found)
		frame->slot = slot_of_code(table, code);
	return NULL;
}

bool jit_find_rule(struct jit *jit, const struct machine *machine, uint64_t runtime_addr,
		   uint64_t time_ns, struct rule *ret)
{
	if (!jit->has_dump)
		return false;
	LOCK_SCOPE(jit);
	struct jit_files *files = &jit->files;
	if (error_keep_shortage(&files->shortage, read_up_to(jit, time_ns)) ||
	    !files->table.has_unwinding)
		return false;
	const struct jit_code *code = jit_table_find(&files->table, runtime_addr, time_ns);
	return code &&
	       !error_keep_shortage(
		       &files->shortage,
		       jit_record_read(files->dump.fd, code->unwinding, &jit->unwind_record)) &&
	       jit_rule_find(code, buffer_span(&jit->unwind_record), machine, runtime_addr, ret);
}

struct error *jit_place_frame(struct jit *jit, struct jit *ancestor, uint64_t time_ns,
			      struct trace_frame *frame, bool *is_ancestors)
{
	LOCK_SCOPE(jit);
	*is_ancestors = false;
	start(jit, time_ns);
	TRY(read_up_to(jit, time_ns));
	uint64_t runtime_addr = frame_lookup_offset(frame);
	struct jit_code *code = jit_table_find(&jit->files.table, runtime_addr, time_ns);
	if (code) {
		code->recent_hits =
			code->last_hit_ns > jit->files.asked_ns ? code->recent_hits + 1 : 1;
		code->last_hit_ns = time_ns;
		jit->named_frames++;
		jit->ambiguous_frames += may_be_successor(jit, runtime_addr, code);
		frame->slot = slot_of_code(&jit->files.table, code);
		return NULL;
	}
	if (ancestor != jit)
		TRY(place_in_ancestor(ancestor, jit->created_ns, time_ns, frame, is_ancestors));
	if (*is_ancestors)
		return NULL;
	frame->slot = slot_of_unknown(&jit->files.table);
	bool before_files = jit->files.map.fd < 0 && jit->files.dump.fd < 0;
	return wait_for_name(jit, (struct waiting_frame){ frame->slot, runtime_addr, time_ns,
							  time_ns, before_files });
}

static struct error *embed_code(struct jit *jit, const struct jit_output *output, uint32_t slot,
				const struct jit_code *code)
{
	uint64_t *written =
		map_slot(output->embedded, map_pair(slot, code - jit->files.table.codes.items));
	TRY_ALLOC(written);
	struct trace_symbol row = { output->module_id, slot, code->runtime_addr, code->size,
				    code->name };
	if ((*written)++)
		return NULL;
	TRY(trace_writer_add(output->writer, TRACE_SYMBOLS, &row, NULL));
	return jit_details_write(&jit->files, code, &row, output->writer);
}

/* Where pieces of code overlap, a slot cannot hold both, so each address is named by itself. */
static struct error *embed_waiting(struct jit *jit, const struct jit_output *output,
				   const struct waiting_frame *frame, const struct jit_code *first)
{
	if (!first->overlaps)
		return embed_code(jit, output, frame->slot, first);
	const struct jit_code *last =
		jit_table_find(&jit->files.table, frame->runtime_addr, frame->last_ns);
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_put_text(&name, first->name);
	if (strcmp(first->name, last->name) != 0)
		buffer_printf(&name, " or %s", last->name);
	struct trace_symbol row = { output->module_id, frame->slot, frame->runtime_addr, 1,
				    buffer_text(&name) };
	TRY(buffer_check(&name));
	return trace_writer_add(output->writer, TRACE_SYMBOLS, &row, NULL);
}

static struct error *retry_waiting(struct jit *jit, const struct jit_output *output)
{
	size_t kept = 0;
	map_clear(&jit->waiting_index);
	vector_for_each(frame, &jit->waiting) {
		const struct jit_code *code =
			jit_table_find(&jit->files.table, frame->runtime_addr, frame->first_ns);
		if (code) {
			jit->named_afterwards |= frame->before_files && jit->files.dump.fd < 0 &&
						 !jit->files.asked_ns;
			TRY(embed_waiting(jit, output, frame, code));
			continue;
		}
		jit->waiting.items[kept++] = *frame;
		TRY_ALLOC(map_put(&jit->waiting_index, waiting_key(frame), kept));
	}
	jit->waiting.count = kept;
	jit->tried_count = jit->files.table.codes.count;
	return NULL;
}

struct error *jit_take_shortage(struct jit *jit)
{
	LOCK_SCOPE(jit);
	return take_ptr(&jit->files.shortage);
}

static const char *cause_of_ambiguity(const struct jit *jit)
{
	if (jit->files.problem)
		return jit->files.problem->message;
	if (jit->files.table.announced_late)
		return "it replaced code before writing so to its jitdump file";
	if (jit->named_afterwards)
		return "its perf map was written later, so code that had been replaced by then has "
		       "its successor's name";
	if (jit->files.asked_ns && jit->files.table.hits_of_replaced_code > jit->named_frames / 100)
		return "the JVM reused addresses between two of the times that it was asked for "
		       "its map";
	if (!jit->files.asked_ns && jit->ambiguous_frames > jit->named_frames / 100)
		return "it reused addresses, and a perf map does not say when\n"
		       "have it write a jitdump file instead (node --perf-prof)";
	return NULL;
}

static struct error *warn_once(struct jit *jit, const struct jit_output *output)
{
	const char *cause = cause_of_ambiguity(jit);
	if (jit->warned || !cause)
		return NULL;
	jit->warned = true;
	return trace_writer_notice(output->writer, NOTICE_WARNING,
				   "names of JIT code in process %" PRIu32
				   " may be missing or wrong: %s",
				   jit->pid, cause);
}

bool jit_has_waiting_frames(const struct jit *jit)
{
	return jit->waiting.count > 0;
}

struct error *jit_catch_up(struct jit *jit, bool last)
{
	LOCK_SCOPE(jit);
	bool needs_names = jit->started && (jit->waiting.count || last);
	return needs_names ? jit_files_read(&jit->files, jit->read_ns, last) : NULL;
}

bool jit_is_unverified(struct jit *jit)
{
	LOCK_SCOPE(jit);
	return !jit->live && jit->files.table.codes.count;
}

struct error *jit_embed_slot(struct jit *jit, const struct jit_output *output, uint32_t slot)
{
	LOCK_SCOPE(jit);
	return slot % 2 ? embed_code(jit, output, slot, &jit->files.table.codes.items[slot / 2])
			: NULL;
}

struct error *jit_embed_waiting(struct jit *jit, const struct jit_output *output)
{
	LOCK_SCOPE(jit);
	if (jit->tried_count != jit->files.table.codes.count)
		TRY(retry_waiting(jit, output));
	return warn_once(jit, output);
}
