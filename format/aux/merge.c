#include "format/aux/merge.h"

#include "common/base/parallel.h"

/* Segments in flight for each thread, so that one slow segment leaves no thread idle. */
#define JOBS_PER_WORKER 4
#define LEAST_JOBS_PER_STREAM 2

/* One segment on its way to becoming steps. */
struct job {
	const struct aux_stream *stream;
	struct aux_piece piece;
	/* 0 if the stream has ended. */
	size_t size;
	/* Its number in the pool. */
	size_t task;
	step_vector steps;
};

struct lane {
	struct aux_stream *stream;
	/* A ring, in the order of the stream from `head` on. */
	struct job *jobs;
	size_t head;
	/* The next step of the head. */
	size_t step;
	bool has_ended;
	struct stream_position position;
};

struct merger {
	struct aux_streams *streams;
	struct sampler *sampler;
	VECTOR(struct lane) lanes;
	VECTOR(struct job) jobs;
	size_t jobs_per_lane;
	/* By task number, modulo the number of jobs. */
	VECTOR(struct job *) tasks;
	size_t task_count;
	struct pool *pool;
	void *decoders[PARALLEL_MAX_WORKERS];
};

static void merger_deinit(struct merger *merger)
{
	pool_destroy(merger->pool);
	for (size_t i = 0; i < ARRAY_SIZE(merger->decoders); i++)
		merger->streams->decoder->destroy(merger->decoders[i]);
	vector_for_each(job, &merger->jobs) {
		buffer_deinit(&job->piece.data);
		vector_deinit(&job->steps);
	}
	vector_deinit(&merger->jobs);
	vector_deinit(&merger->tasks);
	vector_deinit(&merger->lanes);
}

static struct error *decode_job(void *context, size_t task, unsigned int worker)
{
	const struct merger *merger = context;
	struct job *job = merger->tasks.items[task % merger->tasks.count];
	struct path path = { .steps = job->steps,
			     .machine = merger->sampler->places.machine,
			     .code = merger->sampler->places.code,
			     .cpu = job->stream->cpu,
			     .default_tid = job->piece.tid };
	struct aux_segment segment = { .bytes = buffer_span(&job->piece.data),
				       .size = job->size,
				       .stream = job->stream->number,
				       .cpu = job->stream->cpu,
				       .reference = job->piece.reference };
	struct error *err =
		merger->streams->decoder->decode(merger->decoders[worker], &segment, &path);
	if (path.steps.count >= PATH_MAX_STEPS)
		path_add(&path, (struct step){ .kind = STEP_MISMATCH });
	job->steps = path.steps;
	return error_first(err, path.err);
}

static struct error *start_job(struct merger *merger, struct lane *lane, struct job *job)
{
	job->stream = lane->stream;
	job->steps.count = 0;
	TRY(aux_streams_next(merger->streams, lane->stream, &job->piece, &job->size));
	if (!job->size)
		return NULL;
	job->task = merger->task_count++;
	if (job->task >= merger->tasks.count)
		TRY(pool_wait(merger->pool, job->task - merger->tasks.count + 1));
	merger->tasks.items[job->task % merger->tasks.count] = job;
	pool_submit(merger->pool, merger->task_count);
	return NULL;
}

/* Waits for the lane's head, and tells the sampler of the gap before it. */
static struct error *open_head(struct merger *merger, struct lane *lane, bool is_first)
{
	const struct job *job = &lane->jobs[lane->head];
	lane->step = 0;
	lane->has_ended = !job->size;
	if (job->size)
		TRY(pool_wait(merger->pool, job->task + 1));
	enum step_kind gap = job->piece.gap;
	if (lane->stream->is_excerpt && (is_first || lane->has_ended))
		gap = STEP_NOT_RECORDED;
	uint64_t until_ns = job->steps.count ? job->steps.items[0].time_ns : 0;
	if (job->steps.count && !until_ns && lane->stream->cpu != TRACE_NONE)
		merger->sampler->totals->has_guessed_threads = true;
	if (gap)
		sampler_skip(merger->sampler, &lane->position, gap,
			     lane->has_ended ? UINT64_MAX : until_ns);
	return NULL;
}

/* Moves on until the lane has a step to give, or has ended. */
static struct error *refill(struct merger *merger, struct lane *lane)
{
	while (!lane->has_ended && lane->step == lane->jobs[lane->head].steps.count) {
		TRY(start_job(merger, lane, &lane->jobs[lane->head]));
		lane->head = (lane->head + 1) % merger->jobs_per_lane;
		TRY(open_head(merger, lane, false));
	}
	return NULL;
}

static struct error *start_lanes(struct merger *merger)
{
	const struct aux_streams *streams = merger->streams;
	unsigned int workers = parallel_workers();
	for (unsigned int worker = 0; worker < workers; worker++)
		TRY(streams->decoder->create(streams->setup, &merger->decoders[worker]));
	TRY(pool_create(workers, decode_job, merger, &merger->pool));
	size_t count = streams->all.count;
	merger->jobs_per_lane =
		MAX(LEAST_JOBS_PER_STREAM, (size_t)workers * JOBS_PER_WORKER / count);
	TRY_ALLOC(vector_resize(&merger->lanes, count) &&
		  vector_resize(&merger->jobs, count * merger->jobs_per_lane) &&
		  vector_resize(&merger->tasks, merger->jobs.count));
	for (size_t i = 0; i < count; i++) {
		struct lane *lane = &merger->lanes.items[i];
		*lane = (struct lane){ .stream = &streams->all.items[i],
				       .jobs = &merger->jobs.items[i * merger->jobs_per_lane],
				       .position.cpu = streams->all.items[i].cpu };
		for (size_t job = 0; job < merger->jobs_per_lane; job++)
			TRY(start_job(merger, lane, &lane->jobs[job]));
	}
	vector_for_each(lane, &merger->lanes) {
		TRY(open_head(merger, lane, true));
		TRY(refill(merger, lane));
	}
	return NULL;
}

/* The lane with the earliest step, or NULL; and the time of the earliest step of any other. */
static struct lane *choose_lane(const struct merger *merger, uint64_t *ret_until_ns)
{
	struct lane *earliest = NULL;
	uint64_t earliest_ns = *ret_until_ns = UINT64_MAX;
	vector_for_each(lane, &merger->lanes) {
		if (lane->has_ended)
			continue;
		uint64_t time_ns = lane->jobs[lane->head].steps.items[lane->step].time_ns;
		if (!earliest || time_ns < earliest_ns) {
			*ret_until_ns = earliest_ns;
			earliest_ns = time_ns;
			earliest = lane;
		} else {
			*ret_until_ns = MIN(*ret_until_ns, time_ns);
		}
	}
	return earliest;
}

struct error *merge_streams(struct aux_streams *streams, struct sampler *sampler)
{
	AUTO(merger_deinit) struct merger merger = { .streams = streams, .sampler = sampler };
	TRY(start_lanes(&merger));
	uint64_t until_ns;
	for (struct lane *lane; !sampler->places.err && (lane = choose_lane(&merger, &until_ns));) {
		const step_vector *steps = &lane->jobs[lane->head].steps;
		lane->step += sampler_take(sampler, &lane->position, steps->items + lane->step,
					   steps->count - lane->step, until_ns);
		TRY(refill(&merger, lane));
	}
	return sampler_finish(sampler);
}
