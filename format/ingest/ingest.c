#include "format/ingest/state.h"

/*
 * Just short of 3/4 of 2^20, where the map of stacks would double. A flat recording, whose frames
 * weigh 4 with their stacks, stops just short of a doubling too.
 */
#define DEFAULT_EPOCH_LIMIT 780000

struct error *ingest_create(const struct ingest_options *options, struct trace_writer *writer,
			    struct ingest **ret)
{
	AUTO_DESTROY(ingest) struct ingest *ingest = calloc(1, sizeof(*ingest));
	TRY_ALLOC(ingest);
	ingest->options = *options;
	ingest->options.epoch_limit = options->epoch_limit ?: DEFAULT_EPOCH_LIMIT;
	module_table_init(&ingest->modules, &ingest->options);
	ingest->dictionary.writer = writer;
	ingest->tasks = (struct task_table){ .modules = &ingest->modules,
					     .dictionary = &ingest->dictionary };
	ingest->kernel = (struct kernel_space){ .modules = &ingest->modules,
						.dictionary = &ingest->dictionary };
	struct trace_event made = {
		.attr = { .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
			  .sample_id_all = 1 },
	};
	TRY_ALLOC(vector_resize(&ingest->sample_sums, 1) && vector_push(&ingest->events, made));
	*ret = take_ptr(&ingest);
	return NULL;
}

void ingest_destroy(struct ingest *ingest)
{
	if (!ingest)
		return;
	for (size_t i = 0; i < SAMPLE_BATCH_SIZE; i++)
		vector_deinit(&ingest->batch[i].callers.addresses);
	for (size_t i = 0; i < PARALLEL_MAX_WORKERS; i++)
		unwinder_destroy(ingest->unwinders[i]);
	order_queue_deinit(&ingest->queue);
	task_table_deinit(&ingest->tasks);
	kernel_space_deinit(&ingest->kernel);
	module_table_deinit(&ingest->modules);
	dictionary_deinit(&ingest->dictionary);
	vector_deinit(&ingest->events);
	vector_deinit(&ingest->sample_sums);
	arena_deinit(&ingest->event_strings);
	map_deinit(&ingest->events_by_kernel_id);
	map_deinit(&ingest->counts);
	buffer_deinit(&ingest->made_record);
	buffer_deinit(&ingest->branch_frames);
	buffer_deinit(&ingest->branch_flags);
	free(ingest);
}

struct error *ingest_add_event(struct ingest *ingest, const struct trace_event *event,
			       uint32_t *ret)
{
	struct trace_event copy = *event;
	const char **texts[] = { &copy.name, &copy.requested, &copy.pmu, &copy.format };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		TRY_ALLOC(*texts[i] = arena_strdup(&ingest->event_strings, *texts[i]));
	*ret = (uint32_t)ingest->events.count;
	TRY_ALLOC(vector_resize(&ingest->sample_sums, *ret + 1) &&
		  vector_push(&ingest->events, copy));
	/* perf's BPF program has measured its waits already. */
	bool is_measured = event->attr.type == PERF_TYPE_SOFTWARE &&
			   event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
	if ((event->flags & EVENT_OFF_CPU) && !is_measured && !ingest->off_cpu_event)
		ingest->off_cpu_event = *ret;
	return trace_writer_add(ingest->dictionary.writer, TRACE_EVENTS, &copy, NULL);
}

struct error *ingest_add_kernel_id(struct ingest *ingest, uint64_t kernel_id, uint32_t event)
{
	if (event == 0 || event >= ingest->events.count)
		return error_new("an id belongs to event %u, which is not defined", event);
	TRY_ALLOC(!kernel_id || map_put(&ingest->events_by_kernel_id, kernel_id, event));
	return NULL;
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
	progress->throttles += kind == TALLY_THROTTLES ? amount : 0;
	progress->malformed += kind == TALLY_MALFORMED ? amount : 0;
	return trace_writer_tally(ingest->dictionary.writer, kind, event, amount);
}

struct ingest_progress ingest_progress(const struct ingest *ingest)
{
	struct ingest_progress progress = ingest->progress;
	progress.queued_bytes = ingest->queue.bytes;
	return progress;
}

struct sample_sum ingest_sample_sum(const struct ingest *ingest, uint32_t event)
{
	return ingest->sample_sums.items[event];
}

/* The writer has no ids but the events' at this point. */
static struct error *begin_epoch(struct ingest *ingest)
{
	dictionary_reset(&ingest->dictionary);
	vector_for_each(module, &ingest->modules.all) {
		(*module)->id = 0;
		map_deinit(&(*module)->embedded);
	}
	TRY(kernel_space_redefine(&ingest->kernel));
	TRY(task_table_redefine(&ingest->tasks));
	ingest->epoch_base_weight = ingest->dictionary.weight;
	return NULL;
}

/* Keeps the memory bounded. A batch holds no ids, so this can come between any two records. */
static struct error *limit_epoch(struct ingest *ingest)
{
	if (ingest->dictionary.weight - ingest->epoch_base_weight < ingest->options.epoch_limit)
		return NULL;
	TRY(naming_embed(ingest));
	TRY(trace_writer_new_epoch(ingest->dictionary.writer));
	return begin_epoch(ingest);
}

static struct error *limit_modules(struct ingest *ingest)
{
	if (!module_table_is_crowded(&ingest->modules))
		return NULL;
	TRY(naming_embed(ingest));
	module_table_trim(&ingest->modules);
	return NULL;
}

static struct error *process(struct ingest *ingest, const struct kernel_record *record,
			     const struct queued_record *queued)
{
	ingest->time_ns = MAX(ingest->time_ns, queued->time_ns);
	TRY(limit_epoch(ingest));
	if (record->type == PERF_RECORD_SAMPLE)
		return samples_add(ingest, record, queued->event);
	TRY(samples_finish_batch(ingest));
	TRY(side_band_apply(ingest, record, queued->event, queued->module));
	module_release(&ingest->modules, queued->module);
	return NULL;
}

static struct error *enqueue(struct ingest *ingest, struct queued_record queued, bool copy)
{
	ingest->progress.latest_time_ns = MAX(ingest->progress.latest_time_ns, queued.time_ns);
	return order_queue_push(&ingest->queue, queued, copy);
}

static bool is_time(uint64_t time_ns)
{
	return time_ns != 0 && time_ns != UINT64_MAX;
}

static struct error *push(struct ingest *ingest, struct span bytes, uint32_t event, bool copy)
{
	const struct perf_attr *attr = &ingest->events.items[event].attr;
	struct queued_record queued = { .time_ns = kernel_sample_time(attr, bytes),
					.bytes = bytes,
					.event = event };
	/* Samples are many, and need no decoding until their turn. */
	if (is_time(queued.time_ns))
		return enqueue(ingest, queued, copy);

	struct kernel_record record;
	if (!kernel_record_decode(attr, bytes, &record))
		return ingest_tally(ingest, TALLY_MALFORMED, event, 1);
	if (ingest->options.live && side_band_is_of_stranger(&record))
		return NULL;
	if (side_band_is_user_mapping(&record))
		TRY(module_table_get_file(&ingest->modules, &record, &queued.module));
	queued.time_ns = is_time(record.origin.time_ns) ? record.origin.time_ns : 0;
	if (queued.time_ns)
		return enqueue(ingest, queued, copy);
	TRY(process(ingest, &record, &queued));
	return samples_finish_batch(ingest);
}

static struct error *push_of_kernel(struct ingest *ingest, struct span bytes, bool copy)
{
	if (ingest->events.count < 2)
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	uint64_t kernel_id = ingest->events.count > 2
				     ? kernel_record_id(&ingest->events.items[1].attr, bytes)
				     : 0;
	uint32_t event = (uint32_t)map_get(&ingest->events_by_kernel_id, kernel_id);
	/* A sample must not be counted for an event that may not be its own. */
	struct cursor header = cursor_of(bytes);
	if (kernel_id && !event && cursor_u32(&header) == PERF_RECORD_SAMPLE)
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	return push(ingest, bytes, event ?: 1, copy);
}

struct error *ingest_push(struct ingest *ingest, struct span record)
{
	return push_of_kernel(ingest, record, true);
}

struct error *ingest_push_in_place(struct ingest *ingest, struct span record)
{
	return push_of_kernel(ingest, record, false);
}

struct error *ingest_push_made(struct ingest *ingest, const struct kernel_record *record)
{
	buffer_clear(&ingest->made_record);
	if (!kernel_record_encode(&ingest->events.items[0].attr, record, &ingest->made_record))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	TRY(buffer_check(&ingest->made_record));
	return push(ingest, buffer_span(&ingest->made_record), 0, true);
}

struct error *ingest_advance(struct ingest *ingest, uint64_t time_ns)
{
	size_t count = order_queue_sort(&ingest->queue, time_ns);
	struct error *err = NULL;
	for (size_t i = 0; i < count && !err; i++) {
		const struct queued_record *queued = &ingest->queue.records.items[i];
		struct kernel_record record;
		if (kernel_record_decode(&ingest->events.items[queued->event].attr, queued->bytes,
					 &record))
			err = process(ingest, &record, queued);
		else
			err = ingest_tally(ingest, TALLY_MALFORMED, queued->event, 1);
	}
	err = err ?: samples_finish_batch(ingest);
	ingest->batch_count = 0;
	order_queue_drop(&ingest->queue, time_ns);
	/* The last call of all promises the end of time, which is no thread's waiting time. */
	if (time_ns != UINT64_MAX)
		ingest->time_ns = MAX(ingest->time_ns, time_ns);
	return err ?: limit_modules(ingest);
}

struct error *ingest_flush(struct ingest *ingest)
{
	TRY(naming_embed(ingest));
	return trace_writer_flush(ingest->dictionary.writer);
}

struct error *ingest_switch_writer(struct ingest *ingest, struct trace_writer *writer)
{
	TRY(off_cpu_flush(ingest, ingest->time_ns));
	TRY(ingest_flush(ingest));
	ingest->dictionary.writer = writer;
	for (size_t event = 1; event < ingest->events.count; event++)
		TRY(trace_writer_add(writer, TRACE_EVENTS, &ingest->events.items[event], NULL));
	return begin_epoch(ingest);
}

struct error *ingest_finish(struct ingest *ingest, uint64_t end_time_ns)
{
	TRY(ingest_advance(ingest, UINT64_MAX));
	TRY(off_cpu_flush(ingest, end_time_ns ?: ingest->time_ns));
	ingest->finished = true;
	return ingest_flush(ingest);
}
