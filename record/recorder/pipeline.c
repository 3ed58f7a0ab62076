#include "record/recorder/pipeline.h"

#include <sys/eventfd.h>

#include "format/sources/spe.h"
#include "record/drain/capacity.h"
#include "record/drain/intake.h"
#include "record/recorder/auxtrace.h"
#include "record/recorder/build_keeper.h"
#include "record/recorder/python_notes.h"
#include "record/recorder/region_marks.h"
#include "record/recorder/synthesize.h"
#include "record/recorder/watch.h"
#include "record/recorder/whole_cpus.h"

/* How long after its time a record may still be on its way into a ring. */
#define LATENESS_NS (20 * NS_PER_MS)
/* An event with a period has no known rate, and is taken to have this one. */
#define USUAL_FREQUENCY 1000
#define ROUNDS_PER_FLUSH 4
#define LONGEST_ROUND_NS (250 * NS_PER_MS)
/* How much side-band may wait for a snapshot of the rings. Half is given up at a time. */
#define WAITING_SIDE_BAND_LIMIT (8 * MIB)

struct pipeline {
	struct recording *recording;
	const struct record_options *options;
	struct destination *destination;
	struct locator *locator;
	/* NULL if the build cache is off. */
	struct build_keeper *keeper;
	struct ingest *ingest;
	struct queue queue;
	struct drain *drain;
	struct intake intake;
	pthread_t thread;
	bool started;
	int news_fd;

	/* The thread's own. Times are on the trace's clock. */
	struct trace_clock clock;
	struct watch watch;
	/* NULL unless the tracer is Arm SPE. */
	struct spe_source *spe;
	uint64_t advanced_ns;
	uint64_t flushed_ns;
	/* How far the ordinary rounds that have been taken let the pipeline advance, or 0. */
	uint64_t due_ns;
	/* When the waiting side-band passed half its limit, or 0. */
	uint64_t half_full_ns;
	event_totals totals;
	struct coverage coverage;
	struct turnover turnover;
	struct metadata closing;
	/* How many of the heap's warnings the present file has. */
	uint32_t written_warnings;

	/* Guards the rest. */
	pthread_mutex_t lock;
	struct pipeline_news news;
	VECTOR(struct finished_trace) traces;
	string_vector warnings;
	size_t taken_warnings;
	struct error *error;
	struct ending ending;
	uint64_t end_ns;
};

static uint64_t round_interval_ns(const struct record_options *options)
{
	return MIN(options->flush_interval_ns / ROUNDS_PER_FLUSH,
		   options->heap_interval ? HEAP_ROUND_MS * NS_PER_MS : LONGEST_ROUND_NS);
}

static struct error *advance(struct pipeline *pipeline, uint64_t time_ns)
{
	pipeline->advanced_ns = MAX(pipeline->advanced_ns, time_ns);
	TRY(heap_source_push(&pipeline->recording->heap, pipeline->clock.offset_ns));
	return intake_advance(&pipeline->intake, pipeline->advanced_ns);
}

/* Takes over the trace, which `err` may have left unfinished. */
static struct error *announce(struct pipeline *pipeline, struct finished_trace *trace,
			      struct error *err)
{
	pthread_mutex_lock(&pipeline->lock);
	if (!err && !vector_push(&pipeline->traces, *trace))
		err = error_no_memory();
	pthread_mutex_unlock(&pipeline->lock);
	if (err)
		free(trace->path);
	eventfd_write(pipeline->news_fd, 1);
	return err;
}

/* A flight recorder's snapshot lacks some of the time since the one before, so it is not judged. */
static struct error *judge_rotated_trace(struct pipeline *pipeline)
{
	if (pipeline->options->overwrite)
		return NULL;
	AUTO(metadata_deinit) struct metadata findings = { 0 };
	TRY(coverage_check(&pipeline->coverage, pipeline->recording, &pipeline->totals, NULL,
			   pipeline->ingest, &findings));
	return metadata_write(&findings, pipeline->destination->writer);
}

/* Nobody should record a server for an hour only to hear that its heap could not be seen. */
static struct error *warn_of_heap(struct pipeline *pipeline, uint64_t largest_process)
{
	struct heap_source *heap = &pipeline->recording->heap;
	TRY(heap_source_audit(heap, pipeline->advanced_ns, largest_process));
	const struct intern_table *found = &heap->blocks.blind_spots.warnings;
	while (pipeline->written_warnings < found->keys.count) {
		const char *text = intern_text(found, pipeline->written_warnings++);
		TRY(trace_writer_notice(pipeline->destination->writer, NOTICE_WARNING, "%s", text));
		pthread_mutex_lock(&pipeline->lock);
		bool is_told = pipeline->warnings.count >= pipeline->written_warnings ||
			       vector_push(&pipeline->warnings, text);
		pthread_mutex_unlock(&pipeline->lock);
		TRY_ALLOC(is_told);
	}
	return NULL;
}

static struct error *describe_python(struct pipeline *pipeline)
{
	AUTO(metadata_deinit) struct metadata notes = { 0 };
	TRY(python_notes_add(&pipeline->recording->python, &notes));
	return metadata_write(&notes, pipeline->destination->writer);
}

/* In a series of traces, the wall clock may have been set since the first began. */
static struct error *restate_wall_clock(struct pipeline *pipeline)
{
	AUTO(metadata_deinit) struct metadata moment = { 0 };
	TRY(metadata_describe_clock(&moment, &pipeline->clock));
	return metadata_write(&moment, pipeline->destination->writer);
}

static struct error *cut(struct pipeline *pipeline)
{
	struct finished_trace trace;
	pipeline->half_full_ns = 0;
	TRY(totals_update(&pipeline->totals, pipeline->recording, pipeline->ingest));
	TRY(judge_rotated_trace(pipeline));
	TRY(describe_python(pipeline));
	TRY(warn_of_heap(pipeline, 0));
	pipeline->written_warnings = 0;
	TRY(restate_wall_clock(pipeline));
	return announce(pipeline, &trace,
			destination_cut(pipeline->destination, pipeline->advanced_ns, &trace));
}

static struct error *finish(struct pipeline *pipeline, uint64_t now_ns)
{
	pthread_mutex_lock(&pipeline->lock);
	struct ending ending = pipeline->ending;
	uint64_t end_ns = trace_clock_at(&pipeline->clock, pipeline->end_ns);
	pthread_mutex_unlock(&pipeline->lock);
	end_ns = MAX(end_ns, pipeline->destination->start.time_ns);
	TRY(advance(pipeline, now_ns));
	TRY(totals_update(&pipeline->totals, pipeline->recording, pipeline->ingest));
	TRY(audit_recording(pipeline->recording, &ending, &pipeline->totals, &pipeline->coverage,
			    pipeline->ingest, &pipeline->closing));
	TRY(region_marks_warn(&pipeline->recording->regions, !ending.was_paused,
			      &pipeline->closing));
	TRY(watch_audit(&pipeline->watch, &pipeline->closing));
	TRY(python_notes_add(&pipeline->recording->python, &pipeline->closing));
	TRY(warn_of_heap(pipeline, ending.usage.ru_maxrss * KIB));
	if (pipeline->options->rotation.enabled || pipeline->options->overwrite)
		TRY(metadata_describe_clock(&pipeline->closing, &pipeline->clock));
	TRY(ingest_finish(pipeline->ingest, end_ns));
	struct finished_trace trace;
	TRY(announce(
		pipeline, &trace,
		destination_finish(pipeline->destination, end_ns, &pipeline->closing, &trace)));
	return ingest_check(pipeline->ingest);
}

/* A sample needs the mappings of its time, so applying side-band gives up the samples before. */
static struct error *limit_waiting_side_band(struct pipeline *pipeline, uint64_t time_ns)
{
	uint64_t waiting = ingest_progress(pipeline->ingest).queued_bytes;
	if (waiting >= WAITING_SIDE_BAND_LIMIT / 2 && !pipeline->half_full_ns)
		pipeline->half_full_ns = time_ns;
	if (waiting < WAITING_SIDE_BAND_LIMIT)
		return NULL;
	TRY(advance(pipeline, pipeline->half_full_ns));
	pipeline->half_full_ns = 0;
	return destination_forget(pipeline->destination, pipeline->advanced_ns);
}

static struct error *keep_up(struct pipeline *pipeline, uint64_t time_ns)
{
	const struct record_options *options = pipeline->options;
	if (history_is_in_rings(options))
		return limit_waiting_side_band(pipeline, time_ns);
	TRY(advance(pipeline, time_ns));
	if (options->history_ns)
		return destination_age(pipeline->destination, pipeline->advanced_ns);
	/* The next round may come too late. */
	if (time_ns + round_interval_ns(options) / 2 <
	    pipeline->flushed_ns + options->flush_interval_ns)
		return NULL;
	pipeline->flushed_ns = time_ns;
	TRY(warn_of_heap(pipeline, 0));
	TRY(ingest_flush(pipeline->ingest));
	uint64_t size = trace_writer_size(pipeline->destination->writer);
	return options->rotation.size && size >= options->rotation.size ? cut(pipeline) : NULL;
}

static struct error *end_round(struct pipeline *pipeline, const struct round *round)
{
	TRY(ingest_tally(pipeline->ingest, TALLY_LOST_RECORDER, 0, round->dropped_samples));
	TRY(ingest_tally(pipeline->ingest, TALLY_LOST_SIDE_BAND, 0, round->dropped_side_band));
	trace_clock_maintain(&pipeline->clock, round->time_ns);
	uint64_t now_ns = trace_clock_at(&pipeline->clock, round->time_ns);
	TRY(region_marks_push(&pipeline->recording->regions, &pipeline->clock, round->time_ns,
			      pipeline->ingest));
	TRY(python_frames_end_round(&pipeline->recording->python, pipeline->ingest,
				    pipeline->advanced_ns));
	TRY(watch_end_round(&pipeline->watch, round));
	bool is_ordinary = !round->last && !round->snapshot;
	pipeline->due_ns =
		is_ordinary ? trace_clock_at(&pipeline->clock, round->complete_ns) - LATENESS_NS
			    : 0;
	if (is_ordinary)
		return NULL;
	if (round->last)
		return finish(pipeline, now_ns);
	TRY(advance(pipeline, now_ns));
	bool cuts = pipeline->options->overwrite || pipeline->options->rotation.enabled;
	return cuts ? cut(pipeline) : ingest_flush(pipeline->ingest);
}

static void publish(struct pipeline *pipeline, uint64_t snapshot)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->news.progress = ingest_progress(pipeline->ingest);
	pipeline->news.size = trace_writer_size(pipeline->destination->writer);
	pipeline->news.snapshots_served = MAX(pipeline->news.snapshots_served, snapshot);
	pthread_mutex_unlock(&pipeline->lock);
	if (snapshot)
		eventfd_write(pipeline->news_fd, 1);
}

static struct error *take_aux(struct pipeline *pipeline, struct cursor *cur)
{
	struct trace_aux piece = CURSOR_READ(cur, struct trace_aux);
	piece.data = cursor_rest(cur);
	piece.time_ns = trace_clock_at(&pipeline->clock, piece.time_ns);
	struct trace_writer *writer = pipeline->destination->writer;
	if (pipeline->spe)
		TRY(spe_source_push(pipeline->spe, &piece, pipeline->ingest, writer));
	return ingest_add_aux(pipeline->ingest, &piece);
}

/* What is older than the span that all rings share goes to the writer that discards. */
static struct error *begin_history(struct pipeline *pipeline, uint64_t whole_since_ns)
{
	uint64_t start_ns = MAX(whole_since_ns, pipeline->destination->start.time_ns);
	TRY(region_marks_push(&pipeline->recording->regions, &pipeline->clock, UINT64_MAX,
			      pipeline->ingest));
	TRY(advance(pipeline, start_ns - 1));
	return destination_begin_snapshot(pipeline->destination, start_ns);
}

static struct error *take_entry(struct pipeline *pipeline, enum entry_kind kind, struct span body,
				bool *is_last)
{
	struct python_frames *python = &pipeline->recording->python;
	struct cursor cur = cursor_of(body);
	switch (kind) {
	case ENTRY_RECORDS:
		whole_cpus_watch(&pipeline->turnover, body, &pipeline->recording->sampling,
				 pipeline->drain, pipeline->ingest);
		TRY(python_frames_push(python, pipeline->ingest));
		for (struct span record; (record = kernel_record_next(&cur)).size;) {
			if (!python_frames_replace(python, record))
				TRY(intake_push(&pipeline->intake, record));
		}
		return NULL;
	case ENTRY_AUX:
		return take_aux(pipeline, &cur);
	case ENTRY_HISTORY:
		return begin_history(pipeline, cursor_u64(&cur));
	case ENTRY_SLEEPER:
	case ENTRY_ARGUMENTS:
		return watch_take_answer(&pipeline->watch, kind, body);
	case ENTRY_ROUND:
		break;
	}
	struct round round = CURSOR_READ(&cur, struct round);
	TRY(end_round(pipeline, &round));
	if (!pipeline->due_ns)
		publish(pipeline, round.snapshot);
	*is_last = round.last;
	return NULL;
}

static struct error *take_all_entries(struct pipeline *pipeline)
{
	for (bool is_last = false; !is_last;) {
		TRY(intake_take(&pipeline->intake));
		enum entry_kind kind;
		for (struct span body; intake_next(&pipeline->intake, &kind, &body);)
			TRY(take_entry(pipeline, kind, body, &is_last));
		/* Rounds that have piled up are taken as one, to give each worker a share. */
		if (pipeline->due_ns) {
			TRY(keep_up(pipeline, pipeline->due_ns));
			publish(pipeline, 0);
			pipeline->due_ns = 0;
		}
	}
	return NULL;
}

static void *run_pipeline(void *argument)
{
	struct pipeline *pipeline = argument;
	struct error *err = take_all_entries(pipeline);
	pthread_mutex_lock(&pipeline->lock);
	pipeline->error = err;
	pipeline->news.ended = true;
	pthread_mutex_unlock(&pipeline->lock);
	eventfd_write(pipeline->news_fd, 1);
	return NULL;
}

static struct error *create_ingest(struct pipeline *pipeline)
{
	const struct record_options *options = pipeline->options;
	struct destination *destination = pipeline->destination;
	TRY(locator_create(&options->locator, &pipeline->locator));
	if (!options->no_build_cache)
		TRY(build_keeper_create(&pipeline->keeper));
	TRY(destination_open(destination, &pipeline->recording->metadata));
	struct ingest_options ingest_options = {
		.arch = ARCH_HOST,
		.live = true,
		.clock_offset_ns = pipeline->clock.offset_ns,
		.keep_stacks = options->keep_stacks,
		.keep_registers = options->user_registers != 0,
		.leaves_jvms_alone = options->no_jvm_attach,
		.copies_kernel = options->copies_kernel,
		.locator = pipeline->locator,
		.jobs = options->jobs,
		.on_sampled = pipeline->keeper ? build_keeper_offer : NULL,
		.on_sampled_context = pipeline->keeper,
		.python = python_frames_observer(&pipeline->recording->python),
		.on_change = options->heap_interval ? heap_blocks_follow : NULL,
		.on_change_context = &pipeline->recording->heap.blocks,
		.carries_blocks_over = options->rotation.enabled || options->overwrite,
	};
	watch_set_ingest_options(pipeline->recording, &ingest_options);
	TRY(ingest_create(&ingest_options, destination->writer, &pipeline->ingest));
	destination->ingest = pipeline->ingest;
	const struct metadata *metadata = &pipeline->recording->metadata;
	if (auxtrace_is_spe(pipeline->recording->plan.tracer))
		TRY(spe_source_create(metadata_find(metadata, PROPERTY_TIME_CONV),
				      (const char *)metadata_find(metadata, PROPERTY_CPUID).data,
				      &pipeline->spe));
	TRY(recording_define_events(pipeline->recording, pipeline->ingest));
	return heap_source_define_events(&pipeline->recording->heap, pipeline->ingest);
}

static struct inflow inflow_of(const struct recording *recording)
{
	const struct event_plan *plan = &recording->plan;
	struct inflow inflow = { .is_bulky = plan_has_large_samples(plan) || plan->tracer };
	vector_for_each(event, &plan->sampling.events) {
		const struct perf_attr *attr = &(*event)->attr;
		if (attr->sample_period)
			inflow.samples_per_second +=
				attr->freq ? attr->sample_freq : USUAL_FREQUENCY;
	}
	inflow.samples_per_second *= recording->target.cpus.count;
	return inflow;
}

static struct error *set_up(struct pipeline *pipeline)
{
	struct recording *recording = pipeline->recording;
	if (pipeline->news_fd < 0)
		return error_from_errno("cannot start the thread that writes the trace");
	TRY(create_ingest(pipeline));
	struct inflow inflow = inflow_of(recording);
	struct drain_options options = {
		.budget = capacity_queue_budget(inflow, sysconf(_SC_PHYS_PAGES) * page_size()),
		.threads =
			capacity_drain_threads(inflow, ingest_jobs(pipeline->options->jobs, true)),
		.interval_ms = (int)(round_interval_ns(pipeline->options) / NS_PER_MS),
		.aux_snapshot_size = recording->plan.aux_snapshot_size,
		.sampling = &recording->sampling,
		.paused = pipeline->options->delay_ns > 0,
		.has_batches = recording->plan.has_batches,
		.aux_holds_samples = auxtrace_is_spe(recording->plan.tracer),
	};
	pipeline->watch = (struct watch){ recording, &pipeline->clock, .ingest = pipeline->ingest };
	TRY(watch_init(&pipeline->watch, &pipeline->queue, &options));
	TRY(drain_create(&options, &recording->rings, &pipeline->queue, &pipeline->drain));
	pipeline->intake = (struct intake){ &pipeline->queue, drain_lanes(pipeline->drain),
					    .ingest = pipeline->ingest };
	event_set_start(&recording->side_band);
	return synthesize_processes(recording, pipeline->ingest);
}

struct error *pipeline_create(struct recording *recording, struct destination *destination,
			      struct pipeline **ret)
{
	struct pipeline *pipeline = malloc(sizeof(*pipeline));
	TRY_ALLOC(pipeline);
	*pipeline = (struct pipeline){
		.recording = recording,
		.options = recording->options,
		.destination = destination,
		.clock = recording->clock,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	queue_init(&pipeline->queue);
	struct error *err = set_up(pipeline);
	if (err)
		pipeline_destroy(pipeline);
	else
		*ret = pipeline;
	return err;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	if (pipeline->started) {
		drain_stop(pipeline->drain);
		pthread_join(pipeline->thread, NULL);
	}
	drain_destroy(pipeline->drain);
	watch_deinit(&pipeline->watch);
	queue_deinit(&pipeline->queue);
	ingest_destroy(pipeline->ingest);
	spe_source_destroy(pipeline->spe);
	build_keeper_destroy(pipeline->keeper);
	locator_destroy(pipeline->locator);
	vector_deinit(&pipeline->totals);
	coverage_deinit(&pipeline->coverage);
	metadata_deinit(&pipeline->closing);
	vector_for_each(trace, &pipeline->traces)
		free(trace->path);
	vector_deinit(&pipeline->traces);
	vector_deinit(&pipeline->warnings);
	error_destroy(pipeline->error);
	close_at(&pipeline->news_fd);
	free(pipeline);
}

struct error *pipeline_start(struct pipeline *pipeline, uint64_t start_ns)
{
	pipeline->flushed_ns = trace_clock_at(&pipeline->clock, start_ns);
	pipeline->destination->start.time_ns = pipeline->flushed_ns;
	TRY(watch_start(&pipeline->watch, pipeline->flushed_ns));
	int errnum = pthread_create(&pipeline->thread, NULL, run_pipeline, pipeline);
	if (errnum)
		return error_new("cannot start the thread that writes the trace: %s",
				 strerror(errnum));
	pipeline->started = true;
	return NULL;
}

struct drain *pipeline_drain(const struct pipeline *pipeline)
{
	return pipeline->drain;
}

int pipeline_news_fd(const struct pipeline *pipeline)
{
	return pipeline->news_fd;
}

struct pipeline_news pipeline_news(struct pipeline *pipeline)
{
	eventfd_t count;
	eventfd_read(pipeline->news_fd, &count);
	pthread_mutex_lock(&pipeline->lock);
	struct pipeline_news news = pipeline->news;
	pthread_mutex_unlock(&pipeline->lock);
	return news;
}

bool pipeline_take_trace(struct pipeline *pipeline, struct finished_trace *ret)
{
	pthread_mutex_lock(&pipeline->lock);
	bool found = pipeline->traces.count > 0;
	if (found) {
		*ret = pipeline->traces.items[0];
		memmove(pipeline->traces.items, pipeline->traces.items + 1,
			--pipeline->traces.count * sizeof(*ret));
	}
	pthread_mutex_unlock(&pipeline->lock);
	return found;
}

const char *pipeline_take_warning(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	const char *text = pipeline->taken_warnings < pipeline->warnings.count
				   ? pipeline->warnings.items[pipeline->taken_warnings++]
				   : NULL;
	pthread_mutex_unlock(&pipeline->lock);
	return text;
}

void pipeline_stop(struct pipeline *pipeline, const struct ending *ending, uint64_t end_ns)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->ending = *ending;
	pipeline->end_ns = end_ns;
	pthread_mutex_unlock(&pipeline->lock);
	drain_stop(pipeline->drain);
}

struct error *pipeline_take_error(struct pipeline *pipeline)
{
	return take_ptr(&pipeline->error);
}

const struct metadata *pipeline_closing(const struct pipeline *pipeline)
{
	return &pipeline->closing;
}
