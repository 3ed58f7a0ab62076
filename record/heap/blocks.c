#include "record/heap/blocks.h"

#include <math.h>

#include "common/runtimes/heap_records.h"

/* No loader takes longer to reach the sampler. */
#define LONGEST_START_NS NS_PER_SECOND
/* Beyond these a record is damaged. They keep every estimate within 64 bits. */
#define LARGEST_BLOCK BIT(47)
#define HIGHEST_ODDS BIT(15)

struct live_block {
	/* 0 in an unused entry, whose `bytes` is one more than the index of the next such, or 0. */
	uint64_t number;
	uint64_t bytes;
	/* On CLOCK_MONOTONIC. */
	uint64_t allocated_ns;
};

struct heap_process {
	size_t living_threads;
	char name[16];
	/* When it executed a program from which the sampler has not spoken yet, or 0. */
	uint64_t silent_since_ns;
	/* The first file that an exec maps is the program. */
	bool awaits_program;
	enum blind_spot blind_spot;

	/* From an address to an index in `blocks`. */
	struct map by_address;
	VECTOR(struct live_block) blocks;
	/* One more than the index of the first unused entry, or 0. */
	uint64_t unused;
	uint64_t live_bytes;
};

static struct heap_process *find_process(const struct heap_blocks *blocks, uint32_t pid)
{
	return map_get_pointer(&blocks->processes, pid);
}

static void process_destroy(struct heap_process *process)
{
	map_deinit(&process->by_address);
	vector_deinit(&process->blocks);
	free(process);
}

void heap_blocks_deinit(struct heap_blocks *blocks)
{
	size_t position = 0;
	for (struct heap_process *process;
	     (process = map_next_pointer(&blocks->processes, &position));)
		process_destroy(process);
	map_deinit(&blocks->processes);
	blind_spots_deinit(&blocks->blind_spots);
}

/* A record that was published late takes the time of the one before, so that rows are in order. */
static struct sample sample_of(struct heap_blocks *blocks, enum block_change change, uint32_t pid,
			       uint32_t tid, uint64_t time_ns)
{
	blocks->last_time_ns = MAX(blocks->last_time_ns, time_ns);
	return (struct sample){ pid, tid, .block_change = change,
				.row = { .event = blocks->event,
					 .flags = PERF_RECORD_MISC_USER,
					 .time_ns = blocks->last_time_ns } };
}

static struct error *free_block(struct heap_blocks *blocks, struct heap_process *process,
				const struct heap_record_header *header, uint64_t address,
				uint64_t time_ns)
{
	uint64_t index = map_get(&process->by_address, address);
	struct live_block *block = &process->blocks.items[index];
	struct sample sample = sample_of(blocks, BLOCK_FREED, header->pid, header->tid, time_ns);
	sample.row.id = block->number;
	process->live_bytes -= block->bytes;
	*block = (struct live_block){ .bytes = process->unused };
	process->unused = index + 1;
	map_remove(&process->by_address, address);
	return ingest_apply_block(blocks->ingest, &sample, 0);
}

static struct error *add_block(struct heap_process *process, uint64_t address,
			       struct live_block block)
{
	if (!process->unused) {
		TRY_ALLOC(vector_add(&process->blocks));
		process->unused = process->blocks.count;
	}
	uint64_t index = process->unused - 1;
	TRY_ALLOC(map_put(&process->by_address, address, index));
	process->unused = process->blocks.items[index].bytes;
	process->blocks.items[index] = block;
	process->live_bytes += block.bytes;
	return NULL;
}

/* Rounds up with the chance of the fraction, so that a sum of the results has no bias. */
static uint64_t round_fairly(double value, uint64_t seed)
{
	return (uint64_t)(value + ldexp((double)(uint32_t)hash_word(seed), -32));
}

/* A sample stands for the inverse of its chance to be picked: see sampler/sampler.h. */
static void weigh(const struct heap_blocks *blocks, const struct heap_allocation_record *record,
		  struct trace_sample *row)
{
	row->weight = row->period = record->size;
	row->count = 1;
	if (blocks->interval == 1)
		return;
	double chance = -expm1(-(double)(record->size + 1) / (double)blocks->interval);
	double calls = (double)record->odds / chance;
	row->period = round_fairly(calls * (double)record->size, row->id);
	row->count = round_fairly(calls, row->id);
}

static struct error *apply_allocation(struct heap_blocks *blocks, struct heap_process *process,
				      const struct queued_record *queued)
{
	struct cursor cur = cursor_of(queued->bytes);
	struct heap_allocation_record record = CURSOR_READ(&cur, struct heap_allocation_record);
	if (cur.failed || record.size > LARGEST_BLOCK || !record.odds || record.odds > HIGHEST_ODDS)
		return ingest_tally(blocks->ingest, TALLY_LOST_ALLOCATIONS, 0, 1);
	if (map_find(&process->by_address, record.address)) {
		blocks->reused_addresses++;
		TRY(free_block(blocks, process, &record.header, record.address, queued->time_ns));
	}
	struct sample sample = sample_of(blocks, BLOCK_ALLOCATED, record.header.pid,
					 record.header.tid, queued->time_ns);
	sample.row.id = ++blocks->last_number;
	weigh(blocks, &record, &sample.row);
	sample.snapshot = (struct stack_snapshot){
		.register_mask = record.register_mask,
		.registers = span_of(queued->bytes.data +
					     offsetof(struct heap_allocation_record, registers),
				     sizeof(record.registers)),
		.bytes = cursor_rest(&cur),
	};
	sample.hidden_code.start = record.sampler_start;
	sample.hidden_code.size = record.sampler_size;
	TRY(add_block(
		process, record.address,
		(struct live_block){ sample.row.id, sample.row.period, record.header.time_ns }));
	blocks->most_live_bytes = MAX(blocks->most_live_bytes, process->live_bytes);
	return ingest_apply_block(blocks->ingest, &sample, record.header.time_ns);
}

static struct error *apply_free(struct heap_blocks *blocks, struct heap_process *process,
				const struct queued_record *queued)
{
	struct cursor cur = cursor_of(queued->bytes);
	struct heap_free_record record = CURSOR_READ(&cur, struct heap_free_record);
	const uint64_t *index = map_find(&process->by_address, record.address);
	if (!cur.failed && index &&
	    process->blocks.items[*index].allocated_ns <= record.allocated_by_ns)
		return free_block(blocks, process, &record.header, record.address, queued->time_ns);
	/*
	 * This is a realloc's old block, whose address was reused before this record was written.
	 */
	if (record.allocated_by_ns != record.header.time_ns && blocks->reused_addresses)
		blocks->reused_addresses--;
	return NULL;
}

static struct error *apply_start(struct heap_blocks *blocks, struct heap_process *process,
				 struct span bytes)
{
	struct cursor cur = cursor_of(bytes);
	struct heap_start_record record = CURSOR_READ(&cur, struct heap_start_record);
	process->silent_since_ns = 0;
	blocks->most_loaded_bytes = MAX(blocks->most_loaded_bytes, record.loaded_bytes);
	return blind_spots_add_bypasses(&blocks->blind_spots, record.bypasses, process->name);
}

static struct error *handle_record(UNUSED void *ingest, const struct queued_record *queued)
{
	struct heap_blocks *blocks = queued->context;
	struct cursor cur = cursor_of(queued->bytes);
	struct heap_record_header header = CURSOR_READ(&cur, struct heap_record_header);
	struct heap_process *process = find_process(blocks, header.pid);
	if (!process) {
		blocks->strays += header.kind == HEAP_RECORD_ALLOCATION;
		return NULL;
	}
	switch (header.kind) {
	case HEAP_RECORD_START:
		return apply_start(blocks, process, queued->bytes);
	case HEAP_RECORD_ALLOCATION:
		return apply_allocation(blocks, process, queued);
	case HEAP_RECORD_FREE:
		return apply_free(blocks, process, queued);
	case HEAP_RECORD_PYTHON:
		return ingest_apply_python(blocks->ingest, cursor_rest(&cur));
	default:
		return NULL;
	}
}

struct error *heap_blocks_push(struct heap_blocks *blocks, struct span record, uint64_t time_ns)
{
	struct queued_record queued = { time_ns, record, handle_record, .context = blocks };
	return ingest_push_record(blocks->ingest, queued, true);
}

static struct error *warn_if_silent(struct heap_blocks *blocks, const struct heap_process *process)
{
	if (!process->silent_since_ns)
		return NULL;
	/* The kernel reports an exit in the midst of an exec that gains privileges. */
	if (process->awaits_program)
		return blind_spots_add(&blocks->blind_spots, BLIND_PRIVILEGED, process->name);
	return blind_spots_add(&blocks->blind_spots, process->blind_spot ?: BLIND_NOT_PRELOADED,
			       process->name);
}

static int compare_numbers(const void *left, const void *right)
{
	const struct live_block *a = left, *b = right;
	return COMPARE(a->number, b->number);
}

static struct error *leave_blocks(struct heap_blocks *blocks, struct heap_process *process,
				  const struct task_change *change)
{
	/* Rising numbers compress best. */
	vector_sort(&process->blocks, compare_numbers);
	struct sample sample =
		sample_of(blocks, BLOCK_LEFT, change->pid, change->tid, change->time_ns);
	vector_for_each(block, &process->blocks) {
		sample.row.id = block->number;
		if (block->number)
			TRY(ingest_apply_block(blocks->ingest, &sample, 0));
	}
	return NULL;
}

static struct error *end_process(struct heap_blocks *blocks, const struct task_change *change)
{
	struct heap_process *process = find_process(blocks, change->pid);
	if (!process)
		return NULL;
	struct error *err =
		warn_if_silent(blocks, process) ?: leave_blocks(blocks, process, change);
	map_remove(&blocks->processes, change->pid);
	process_destroy(process);
	return err;
}

static struct error *begin_process(struct heap_blocks *blocks, const struct task_change *change)
{
	TRY(end_process(blocks, change));
	AUTO_FREE struct heap_process *made = calloc(1, sizeof(*made));
	TRY_ALLOC(made && map_put(&blocks->processes, change->pid, (uintptr_t)made));
	struct heap_process *process = take_ptr(&made);
	process->living_threads = 1;
	if (change->kind != CHANGE_EXEC)
		return NULL;
	snprintf(process->name, sizeof(process->name), "%s", change->name);
	process->silent_since_ns = change->time_ns;
	process->awaits_program = true;
	return NULL;
}

static struct error *note_program(struct heap_blocks *blocks, struct heap_process *process,
				  const struct binary *binary)
{
	process->awaits_program = false;
	if (binary)
		TRY(blind_spots_examine(&blocks->blind_spots, binary, &process->blind_spot));
	if (blind_spot_keeps_sampler_out(process->blind_spot))
		return NULL;
	return blind_spots_add(&blocks->blind_spots, process->blind_spot, process->name);
}

struct error *heap_blocks_follow(void *context, const struct task_change *change,
				 const struct binary *binary)
{
	struct heap_blocks *blocks = context;
	bool is_fork = change->kind == CHANGE_FORK && !change->fork.existed;
	if (change->kind == CHANGE_EXEC || (is_fork && change->pid == change->tid))
		return begin_process(blocks, change);
	struct heap_process *process = find_process(blocks, change->pid);
	if (!process)
		return NULL;
	process->living_threads += is_fork;
	if (change->kind == CHANGE_EXIT && --process->living_threads == 0)
		return end_process(blocks, change);
	bool maps_file = change->kind == CHANGE_MAPPING && change->mapping.path[0] == '/' &&
			 change->mapping.path[1] != '/';
	if (maps_file && *process->name && is_garbage_collected_runtime(change->mapping.path))
		TRY(blind_spots_add(&blocks->blind_spots, BLIND_GARBAGE_COLLECTOR, process->name));
	return maps_file && process->awaits_program ? note_program(blocks, process, binary) : NULL;
}

struct error *heap_blocks_audit(struct heap_blocks *blocks, uint64_t time_ns)
{
	size_t position = 0;
	for (const struct heap_process *process;
	     (process = map_next_pointer(&blocks->processes, &position));) {
		bool is_overdue = !process->awaits_program &&
				  process->silent_since_ns + LONGEST_START_NS <= time_ns;
		if (process->blind_spot || is_overdue)
			TRY(warn_if_silent(blocks, process));
	}
	return NULL;
}
