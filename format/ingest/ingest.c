#include "format/ingest/ingest.h"

#include "common/base/parallel.h"
#include "format/ingest/naming.h"
#include "format/ingest/off_cpu.h"
#include "format/ingest/python_stacks.h"
#include "format/ingest/record_rows.h"

/*
 * Just short of 3/4 of 2^20, where the map of stacks would double. A flat recording, whose frames
 * weigh 4 with their stacks, stops just short of a doubling too.
 */
#define DEFAULT_EPOCH_LIMIT 780000
/* More workers than this would only wait for the thread that writes the rows. */
#define MOST_DEFAULT_JOBS 16
#define MOST_JOBS 256
/* Records have left the cache by their turn, and so many waits for memory are overlapped. */
#define RECORDS_FETCHED_TOGETHER 16
/* A flush writes a piece of each wait that is this old. Younger ones are left to end whole. */
#define LASTING_WAIT_NS (100 * NS_PER_MS)

struct ingest {
	struct ingest_options options;
	/* The parts of the progress that no stage counts. */
	struct ingest_progress progress;
	/*
	 * How far the pipeline has advanced, and the time of the latest record that it has handled.
	 */
	uint64_t time_ns;
	uint64_t handled_ns;
	/* The record being handled is older than that. */
	bool is_late;
	/* What is still to be added to TALLY_LATE and TALLY_MISORDERED. */
	uint64_t late_count;
	uint64_t misordered_count;

	/* What the stages look things up in. */
	struct event_table events;
	struct module_table modules;
	struct kernel_space kernel;
	struct dictionary dictionary;

	struct order_queue queue;
	struct process_table processes;
	cpu_history_vector cpu_tasks;
	struct python_stacks python;
	struct off_cpu off_cpu;
	struct stack_batch stacks;
	struct sample_rows rows;

	/* An input on its way into the queue, and a change on its way into the trace. */
	struct buffer packed;
	struct buffer record_body;
};

unsigned int ingest_jobs(uint64_t wanted, bool live)
{
	if (wanted)
		return MIN(wanted, MOST_JOBS);
	/* A live recording leaves half of the machine to the program. */
	unsigned int cpus = (parallel_cpus() + live) / (live ? 2 : 1);
	return MIN(cpus, MOST_DEFAULT_JOBS);
}

static struct error *use_writer(struct ingest *ingest, struct trace_writer *writer)
{
	ingest->dictionary.writer = writer;
	ingest->python.functions = &ingest->dictionary.managed;
	return ingest->options.jobs > 1 ? trace_writer_use_thread(writer) : NULL;
}

static struct error *copy_kernel(struct ingest *ingest)
{
	if (!ingest->options.copies_kernel)
		return NULL;
	return error_advise(
		error_wrap(naming_embed_kernel(&ingest->kernel), "--kcore"),
		"that needs root, and a kernel that has /proc/kcore and is not locked down");
}

struct error *ingest_create(const struct ingest_options *options, struct trace_writer *writer,
			    struct ingest **ret)
{
	AUTO_DESTROY(ingest) struct ingest *ingest = calloc(1, sizeof(*ingest));
	TRY_ALLOC(ingest);
	ingest->options = *options;
	ingest->options.epoch_limit = options->epoch_limit ?: DEFAULT_EPOCH_LIMIT;
	ingest->options.jobs = ingest_jobs(options->jobs, options->live);
	module_table_init(&ingest->modules, &ingest->options);
	ingest->kernel = (struct kernel_space){ .modules = &ingest->modules,
						.dictionary = &ingest->dictionary };
	ingest->processes = (struct process_table){ .modules = &ingest->modules,
						    .dictionary = &ingest->dictionary };
	ingest->off_cpu =
		(struct off_cpu){ .options = &ingest->options,
				  .samples = { &ingest->stacks,
					       .are_always_thinned = options->waits.are_thinned },
				  .states.processes = &ingest->processes };
	ingest->stacks =
		(struct stack_batch){ .processes = &ingest->processes, .rows = &ingest->rows };
	ingest->rows = (struct sample_rows){ .events = &ingest->events,
					     .modules = &ingest->modules,
					     .kernel = &ingest->kernel,
					     .dictionary = &ingest->dictionary,
					     .allocations.processes = &ingest->processes };
	TRY(stack_batch_init(&ingest->stacks, ingest->options.jobs));
	TRY(use_writer(ingest, writer));
	TRY(copy_kernel(ingest));
	*ret = take_ptr(&ingest);
	return NULL;
}

void ingest_destroy(struct ingest *ingest)
{
	if (!ingest)
		return;
	/* This comes first, since it ends the workers. */
	stack_batch_deinit(&ingest->stacks);
	state_rows_deinit(&ingest->off_cpu.states);
	sample_rows_deinit(&ingest->rows);
	process_table_deinit(&ingest->processes);
	cpu_tasks_deinit(&ingest->cpu_tasks);
	python_stacks_deinit(&ingest->python);
	order_queue_deinit(&ingest->queue);
	dictionary_deinit(&ingest->dictionary);
	kernel_space_deinit(&ingest->kernel);
	module_table_deinit(&ingest->modules);
	event_table_deinit(&ingest->events);
	buffer_deinit(&ingest->packed);
	buffer_deinit(&ingest->record_body);
	free(ingest);
}

struct error *ingest_add_event(struct ingest *ingest, const struct trace_event *event,
			       uint32_t *ret)
{
	TRY(event_table_add(&ingest->events, event, ingest->dictionary.writer, ret));
	if (ingest->options.live && event->flags & EVENT_AUX && !event->attr.exclude_kernel)
		TRY(kernel_space_map_running(&ingest->kernel));
	/* perf's BPF program has measured its waits already. */
	bool is_measured = event->attr.type == PERF_TYPE_SOFTWARE &&
			   event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
	if ((event->flags & EVENT_OFF_CPU) && !is_measured && !ingest->options.waits.are_measured &&
	    !ingest->off_cpu.samples.event)
		ingest->off_cpu.samples.event = *ret;
	return NULL;
}

const struct event_table *ingest_events(const struct ingest *ingest)
{
	return &ingest->events;
}

struct error *ingest_add_kernel_id(struct ingest *ingest, uint64_t kernel_id, uint32_t event)
{
	if (!event_table_has(&ingest->events, event))
		return error_new("an id belongs to event %u, which is not defined", event);
	TRY_ALLOC(!kernel_id || map_put(&ingest->events.by_kernel_id, kernel_id, event));
	return NULL;
}

void ingest_keep_followed_only(struct ingest *ingest, uint32_t event)
{
	ingest->events.all.items[event - 1].followed_only = true;
}

struct error *ingest_expect_build_id(struct ingest *ingest, const char *path,
				     const struct identity *build_id)
{
	struct module_advice *advice = module_table_advice(&ingest->modules, path, true);
	TRY_ALLOC(advice);
	advice->identity = *build_id;
	return NULL;
}

struct error *ingest_provide_symbols(struct ingest *ingest, const char *path,
				     struct symtab *symbols)
{
	struct module_advice *advice = module_table_advice(&ingest->modules, path, true);
	symtab_destroy(advice ? advice->symbols : symbols);
	TRY_ALLOC(advice);
	advice->symbols = symbols;
	return NULL;
}

void ingest_provide_kallsyms(struct ingest *ingest, struct kallsyms *kallsyms)
{
	kallsyms_destroy(ingest->kernel.kallsyms);
	ingest->kernel.kallsyms = kallsyms;
}

struct error *ingest_tally(struct ingest *ingest, enum tally_kind kind, uint32_t event,
			   uint64_t amount)
{
	struct ingest_progress *progress = &ingest->progress;
	progress->lost_samples += kind <= TALLY_LOST_RECORDER ? amount : 0;
	progress->lost_side_band += kind == TALLY_LOST_SIDE_BAND ? amount : 0;
	progress->lost_switches += kind == TALLY_LOST_SWITCHES ? amount : 0;
	progress->lost_heap_records +=
		kind == TALLY_LOST_ALLOCATIONS || kind == TALLY_LOST_FREES ? amount : 0;
	progress->throttles += kind == TALLY_THROTTLES ? amount : 0;
	progress->malformed += kind == TALLY_MALFORMED ? amount : 0;
	return trace_writer_tally(ingest->dictionary.writer, kind, event, amount);
}

struct error *ingest_add_aux(struct ingest *ingest, const struct trace_aux *piece)
{
	ingest->progress.aux_bytes += piece->data.size;
	ingest->progress.aux_losses +=
		(piece->flags & (AUX_AFTER_GAP | AUX_SNAPSHOT)) == AUX_AFTER_GAP;
	return trace_writer_aux(ingest->dictionary.writer, piece);
}

struct ingest_progress ingest_progress(const struct ingest *ingest)
{
	struct ingest_progress progress = ingest->progress;
	progress.samples = ingest->rows.count;
	memcpy(progress.stack_ends, ingest->rows.stack_ends, sizeof(progress.stack_ends));
	progress.thinned_waits = ingest->rows.thinned_count;
	progress.exits = ingest->processes.exit_count;
	progress.queued_records = ingest->queue.count;
	progress.queued_bytes = ingest->queue.bytes;
	return progress;
}

struct sample_sum ingest_sample_sum(const struct ingest *ingest, uint32_t event)
{
	return ingest->events.all.items[event - 1].sum;
}

struct cpu_task ingest_task_on_cpu(const struct ingest *ingest, uint32_t cpu, uint64_t time_ns)
{
	return cpu_tasks_find(&ingest->cpu_tasks, cpu, time_ns);
}

uint32_t ingest_pid_of(const struct ingest *ingest, uint32_t tid)
{
	const struct thread *thread = process_table_find_tid(&ingest->processes, tid);
	return thread ? thread->process->pid : tid;
}

static bool has_aux_data(const struct ingest *ingest)
{
	vector_for_each(event, &ingest->events.all) {
		if (event->row.flags & EVENT_AUX)
			return true;
	}
	return false;
}

/* The writer has no ids but the events' at this point. */
static struct error *begin_epoch(struct ingest *ingest)
{
	dictionary_reset(&ingest->dictionary);
	off_cpu_begin_epoch(&ingest->off_cpu);
	vector_for_each(module, &ingest->modules.all) {
		(*module)->id = 0;
		map_deinit(&(*module)->embedded);
	}
	TRY(kernel_space_redefine(&ingest->kernel));
	TRY(process_table_redefine(&ingest->processes, has_aux_data(ingest)));
	/* What every epoch begins with is no reason to begin another. */
	ingest->dictionary.weight = 0;
	return NULL;
}

/* These are counted one at a time, and would otherwise each get a row. */
static struct error *write_tallies(struct ingest *ingest)
{
	TRY(ingest_tally(ingest, TALLY_LATE, 0, ingest->late_count));
	TRY(ingest_tally(ingest, TALLY_MISORDERED, 0, ingest->misordered_count));
	TRY(ingest_tally(ingest, TALLY_DEEP_REGIONS, 0, ingest->processes.deep_region_samples));
	ingest->late_count = ingest->misordered_count = ingest->processes.deep_region_samples = 0;
	return NULL;
}

/* Writes the rows of all samples so far, and the symbols that they need. */
static struct error *write_pending(struct ingest *ingest, bool last)
{
	TRY(stack_batch_flush(&ingest->stacks));
	TRY(sample_rows_flush(&ingest->rows));
	TRY(write_tallies(ingest));
	if (has_aux_data(ingest))
		naming_announce_all(&ingest->modules);
	return naming_embed(&ingest->modules, &ingest->kernel, &ingest->dictionary, last);
}

/* Keeps the memory bounded. */
static struct error *limit_epoch(struct ingest *ingest)
{
	if (ingest->dictionary.weight < ingest->options.epoch_limit)
		return NULL;
	TRY(off_cpu_flush(&ingest->off_cpu, ingest->time_ns, LASTING_WAIT_NS));
	TRY(write_pending(ingest, false));
	TRY(trace_writer_new_epoch(ingest->dictionary.writer));
	return begin_epoch(ingest);
}

static struct error *limit_modules(struct ingest *ingest)
{
	if (ingest->options.live)
		process_table_unmap_ended(&ingest->processes, ingest->time_ns);
	if (!module_table_needs_trim(&ingest->modules))
		return NULL;
	TRY(write_pending(ingest, false));
	module_table_trim(&ingest->modules);
	return NULL;
}

/* A late sample gets the wrong names only if its process has changed since. */
static void count_late_sample(struct ingest *ingest, const struct sample *sample,
			      const struct thread *thread)
{
	/* A wait that was measured elsewhere comes at its end, with the time of its beginning. */
	if (event_table_row(&ingest->events, sample->row.event)->flags & EVENT_OFF_CPU)
		return;
	ingest->late_count++;
	ingest->misordered_count += sample->row.time_ns < thread->process->changed_ns;
}

/*
 * A change that the kernel tells of too late may have been missed by any sample since. Others come
 * late by their nature: a thread that is late with its region mark has not left libpmrec yet.
 */
static void count_late_change(struct ingest *ingest, const struct task_change *change)
{
	bool is_kernels = change->kind == CHANGE_MAPPING || change->record.type;
	ingest->late_count += is_kernels;
	ingest->misordered_count += is_kernels && change->kind != CHANGE_NONE;
}

/* Gives the sample itself, or `copy` with the frames that were read of a thread at that time. */
static const struct sample *add_python_frames(struct ingest *ingest, const struct sample *sample,
					      uint32_t tid, uint64_t time_ns, struct sample *copy)
{
	struct managed_stack managed = python_stacks_take(&ingest->python, tid, time_ns);
	if (!managed.frames.size)
		return sample;
	*copy = *sample;
	copy->managed = managed;
	return copy;
}

struct error *ingest_apply_python(struct ingest *ingest, struct span record)
{
	return python_stacks_add(&ingest->python, record);
}

static struct error *handle_python(void *ingest, const struct queued_record *record)
{
	return ingest_apply_python(ingest, record->bytes);
}

struct error *ingest_push_python(struct ingest *ingest, struct span record)
{
	struct cursor cur = cursor_of(record);
	struct queued_record queued = {
		.time_ns = CURSOR_READ(&cur, struct python_record_header).time_ns,
		.bytes = record,
		.handler = handle_python
	};
	return ingest_push_record(ingest, queued, true);
}

struct error *ingest_apply_sample(struct ingest *ingest, const struct sample *sample)
{
	uint32_t event = sample->row.event;
	if (!event_table_has(&ingest->events, event))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	if (ingest->events.all.items[event - 1].followed_only &&
	    !process_table_follows(&ingest->processes, sample))
		return NULL;
	struct sample_sum *sum = &ingest->events.all.items[event - 1].sum;
	sum->count++;
	sum->period += sample->row.period;
	struct thread *thread;
	TRY(process_table_thread(&ingest->processes, sample->pid, sample->tid, &thread));
	TRY(process_table_set_cgroup(&ingest->processes, thread, sample->row.cgroup));
	if (ingest->is_late)
		count_late_sample(ingest, sample, thread);
	struct sample whole;
	sample = add_python_frames(ingest, sample, sample->tid, sample->row.time_ns, &whole);
	if (event == ingest->off_cpu.samples.event)
		return off_cpu_note_stack(&ingest->off_cpu, thread, sample);
	TRY(off_cpu_note_running(&ingest->off_cpu, thread, sample->row.time_ns));
	return stack_batch_add(&ingest->stacks, thread, sample);
}

struct error *ingest_apply_block(struct ingest *ingest, const struct sample *sample,
				 uint64_t python_time_ns)
{
	struct thread *thread;
	TRY(process_table_thread(&ingest->processes, sample->pid, sample->tid, &thread));
	struct sample whole;
	if (sample->block_change == BLOCK_ALLOCATED)
		sample = add_python_frames(ingest, sample, sample->tid, python_time_ns, &whole);
	return stack_batch_add(&ingest->stacks, thread, sample);
}

struct error *ingest_apply_wait_detail(struct ingest *ingest, const struct wait_detail *detail)
{
	struct wait_detail whole = *detail;
	struct sample stack;
	if (detail->kind == DETAIL_SLEEPER)
		whole.stack = add_python_frames(ingest, detail->stack, detail->tid,
						detail->reading_began_ns, &stack);
	return off_cpu_note_detail(&ingest->off_cpu, &whole);
}

/* Processes outside this PID namespace all have the id 0, so their changes would mix. */
static bool is_of_stranger(const struct ingest *ingest, const struct task_change *change)
{
	enum change_kind kind = change->kind;
	return ingest->options.live && change->pid == 0 &&
	       (kind == CHANGE_NAME || kind == CHANGE_EXEC || kind == CHANGE_FORK ||
		kind == CHANGE_EXIT || kind == CHANGE_MAPPING);
}

/* Gives a reference to the module of the file that a change maps, or NULL. */
static struct error *open_file(struct ingest *ingest, const struct task_change *change,
			       struct module **ret)
{
	*ret = NULL;
	return change->kind == CHANGE_MAPPING ? module_table_get_file(&ingest->modules, change, ret)
					      : NULL;
}

static bool is_switch(const struct task_change *change)
{
	enum change_kind kind = change->kind;
	return kind == CHANGE_BLOCK || kind == CHANGE_PREEMPT || kind == CHANGE_RUN;
}

/* Takes over the reference to `file`. */
static struct error *apply_change(struct ingest *ingest, const struct task_change *change,
				  struct module *file)
{
	if (ingest->is_late)
		count_late_change(ingest, change);
	/* Samples have no snapshot of the kernel's mappings, since those seldom change. */
	if (change->kind == CHANGE_KERNEL_MAPPING || change->kind == CHANGE_KERNEL_CODE) {
		TRY(stack_batch_flush(&ingest->stacks));
		TRY(kernel_space_apply(&ingest->kernel, change));
	}
	if (ingest->options.on_change)
		TRY(ingest->options.on_change(ingest->options.on_change_context, change,
					      file ? file->binary : NULL));
	TRY(process_table_apply(&ingest->processes, change, file));
	module_release(&ingest->modules, file);
	if (change->record.type == PERF_RECORD_CGROUP)
		TRY(cgroup_table_add_record(&ingest->processes.cgroups, change->record.body));
	TRY(cpu_tasks_apply(&ingest->cpu_tasks, change));
	TRY(off_cpu_apply(&ingest->off_cpu, change));
	if (change->kind == CHANGE_STATE)
		return state_rows_copy(&ingest->off_cpu.states, change);
	if (ingest->options.waits.drop_switch_records && is_switch(change))
		return NULL;
	return record_rows_write(ingest->dictionary.writer, change, &ingest->record_body);
}

struct error *ingest_apply_change(struct ingest *ingest, const struct task_change *change)
{
	if (is_of_stranger(ingest, change))
		return NULL;
	struct module *file;
	TRY(open_file(ingest, change, &file));
	return apply_change(ingest, change, file);
}

static struct error *handle(struct ingest *ingest, const struct queued_record *record)
{
	ingest->time_ns = MAX(ingest->time_ns, record->time_ns);
	ingest->is_late = record->time_ns && record->time_ns < ingest->handled_ns;
	ingest->handled_ns = MAX(ingest->handled_ns, record->time_ns);
	TRY(limit_epoch(ingest));
	return record->handler(ingest, record);
}

struct error *ingest_push_record(struct ingest *ingest, struct queued_record record, bool copy)
{
	if (record.time_ns == 0 || record.time_ns == UINT64_MAX) {
		record.time_ns = 0;
		struct error *err = handle(ingest, &record);
		return error_first(err, stack_batch_flush(&ingest->stacks));
	}
	ingest->progress.latest_time_ns = MAX(ingest->progress.latest_time_ns, record.time_ns);
	return order_queue_push(&ingest->queue, record, copy);
}

static struct error *push_packed(struct ingest *ingest, struct queued_record record)
{
	TRY(buffer_check(&ingest->packed));
	record.bytes = buffer_span(&ingest->packed);
	return ingest_push_record(ingest, record, true);
}

static struct error *handle_sample(void *ingest, const struct queued_record *record)
{
	struct sample sample;
	sample_unpack(record->bytes, &sample);
	return ingest_apply_sample(ingest, &sample);
}

struct error *ingest_push_sample_at(struct ingest *ingest, const struct sample *sample,
				    uint64_t turn_ns)
{
	buffer_clear(&ingest->packed);
	sample_pack(sample, &ingest->packed);
	return push_packed(ingest,
			   (struct queued_record){ .time_ns = turn_ns, .handler = handle_sample });
}

struct error *ingest_push_sample(struct ingest *ingest, const struct sample *sample)
{
	return ingest_push_sample_at(ingest, sample, sample->row.time_ns);
}

static struct error *handle_change(void *ingest, const struct queued_record *record)
{
	struct task_change change;
	task_change_unpack(record->bytes, &change);
	return apply_change(ingest, &change, record->context);
}

struct error *ingest_push_change(struct ingest *ingest, const struct task_change *change)
{
	if (is_of_stranger(ingest, change))
		return NULL;
	struct module *file;
	TRY(open_file(ingest, change, &file));
	buffer_clear(&ingest->packed);
	task_change_pack(change, &ingest->packed);
	return push_packed(ingest, (struct queued_record){ .time_ns = change->time_ns,
							   .handler = handle_change,
							   .context = file });
}

static struct error *handle_all(struct ingest *ingest, uint64_t time_ns)
{
	struct queued_record records[RECORDS_FETCHED_TOGETHER];
	for (size_t count = ARRAY_SIZE(records); count == ARRAY_SIZE(records);) {
		for (count = 0; count < ARRAY_SIZE(records) &&
				order_queue_pop(&ingest->queue, time_ns, &records[count]);
		     count++)
			queued_record_prefetch(&records[count]);
		for (size_t i = 0; i < count; i++)
			TRY(handle(ingest, &records[i]));
	}
	return NULL;
}

struct error *ingest_advance(struct ingest *ingest, uint64_t time_ns)
{
	struct error *err = handle_all(ingest, time_ns);
	err = error_first(err, stack_batch_flush(&ingest->stacks));
	if (!err)
		order_queue_release(&ingest->queue, time_ns);
	/* The last call of all promises the end of time, which is no thread's waiting time. */
	if (time_ns != UINT64_MAX)
		ingest->time_ns = MAX(ingest->time_ns, time_ns);
	return err ?: limit_modules(ingest);
}

struct error *ingest_list_recorded_threads(const struct ingest *ingest, u32_vector *ret)
{
	/* On a whole machine, most threads sleep through the recording and are left out of it. */
	const struct wait_options *options = &ingest->options.waits;
	bool all_count = options->cover_every_task && !options->cover_machine;
	size_t position = 0;
	const struct thread *thread;
	while ((thread = process_table_next_thread(&ingest->processes, &position))) {
		if (!thread->has_exited && (all_count || thread->waiting.is_recorded))
			TRY_ALLOC(vector_push(ret, thread->tid));
	}
	return NULL;
}

struct error *ingest_flush(struct ingest *ingest)
{
	TRY(off_cpu_flush(&ingest->off_cpu, ingest->time_ns, LASTING_WAIT_NS));
	TRY(write_pending(ingest, false));
	return trace_writer_flush(ingest->dictionary.writer);
}

struct error *ingest_switch_writer(struct ingest *ingest, struct trace_writer *writer)
{
	TRY(off_cpu_flush(&ingest->off_cpu, ingest->time_ns, 0));
	TRY(ingest_flush(ingest));
	TRY(use_writer(ingest, writer));
	TRY(event_table_redefine(&ingest->events, writer));
	TRY(begin_epoch(ingest));
	TRY(copy_kernel(ingest));
	TRY(cpu_tasks_restate(&ingest->cpu_tasks, writer));
	struct resolver resolver = { &ingest->modules, &ingest->kernel, &ingest->dictionary,
				     .time_ns = ingest->time_ns };
	TRY(allocation_rows_restate(&ingest->rows.allocations, resolver));
	return state_rows_restate(&ingest->off_cpu.states, ingest->time_ns);
}

struct error *ingest_finish(struct ingest *ingest, uint64_t end_time_ns)
{
	TRY(ingest_advance(ingest, UINT64_MAX));
	TRY(off_cpu_flush(&ingest->off_cpu, end_time_ns ?: ingest->time_ns, 0));
	TRY(write_pending(ingest, true));
	const struct error *shortage = ingest->modules.shortage;
	if (shortage)
		TRY(trace_writer_notice(ingest->dictionary.writer, NOTICE_WARNING,
					"names or callers may be missing, because the recording "
					"machine ran short: %s",
					shortage->message));
	return trace_writer_flush(ingest->dictionary.writer);
}

struct error *ingest_check(const struct ingest *ingest)
{
	return ingest->modules.shortage ? error_copy(ingest->modules.shortage) : NULL;
}
