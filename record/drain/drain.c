#include "record/drain/drain.h"

#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "common/base/clock.h"
#include "record/drain/batches.h"

/*
 * A mapping wakes the drain at once, so that its file is opened while it is still there. Then the
 * side-band is not listened to for this long, so that a storm of processes costs few wake-ups.
 */
#define SIDE_BAND_REST_MS 4
/* With frequent visits, a round ends after this long, or when it has copied this much. */
#define VISITED_ROUND_NS (40 * NS_PER_MS)
#define VISITED_ROUND_SIZE MIB

struct drain {
	struct drain_options options;
	pthread_t thread;
	bool running;
	int wake_fd;
	/* One for each channel, then `wake_fd`. */
	struct pollfd *polled;
	struct copier copier;
	struct lane_set lanes;
	uint64_t served_snapshot;
	/* Whether a trigger has ever taken a snapshot. */
	bool was_triggered;
	uint64_t round_ended_ns;
	/* When batched samples were last delivered. */
	uint64_t delivered_ns;

	/* Guards the rest, and is held while events are enabled or disabled. */
	pthread_mutex_t lock;
	bool paused;
	uint64_t unreported_pause_ns;
	uint64_t unreported_resume_ns;
	bool stopping;
	uint64_t requested_snapshot;
};

static void enable_sources(struct drain *drain, const struct channel *channel, bool enabled)
{
	pthread_mutex_lock(&drain->lock);
	vector_for_each(source, &channel->sources)
		opened_event_enable(*source, enabled && !drain->paused);
	pthread_mutex_unlock(&drain->lock);
}

static void copy_forward_channel(struct drain *drain, struct channel *channel)
{
	/* The head is read first, because the records that mark gaps before it precede it. */
	bool has_trace = channel->aux.data && !channel->aux.overwrites;
	uint64_t aux_head = has_trace ? aux_buffer_head(&channel->aux) : 0;
	copier_read_ring(&drain->copier, channel);
	if (has_trace)
		copier_read_aux_trace(&drain->copier, channel, aux_head);
	/*
	 * Linux 6.12 leaves a stalled event enabled but stopped. Other versions disable it a moment
	 * after they say so, which is why the next round enables it again.
	 */
	if (channel->stalled)
		enable_sources(drain, channel, false);
	if (channel->stalled || channel->restarted)
		enable_sources(drain, channel, true);
	channel->restarted = channel->stalled;
	channel->stalled = false;
}

static bool takes_snapshots(const struct drain *drain, const struct channel *channel)
{
	return channel->aux.overwrites && drain->options.aux_snapshot_size;
}

/* They all stop before any is copied, since each writes over its past within milliseconds. */
static void stop_tracers(struct drain *drain)
{
	vector_for_each(channel, &drain->copier.rings->channels) {
		if (takes_snapshots(drain, channel))
			enable_sources(drain, channel, false);
	}
}

static void copy_aux_snapshots(struct drain *drain)
{
	vector_for_each(channel, &drain->copier.rings->channels) {
		if (!takes_snapshots(drain, channel))
			continue;
		struct aux_range range =
			aux_buffer_snapshot(&channel->aux, drain->options.aux_snapshot_size);
		if (range.size)
			copier_read_aux_range(&drain->copier, channel, range);
		enable_sources(drain, channel, true);
	}
}

static bool is_triggered(const struct drain *drain)
{
	vector_for_each(channel, &drain->copier.rings->channels) {
		if (channel->role == RING_TRIGGER &&
		    ring_head(&channel->ring) != channel->ring.position)
			return true;
	}
	return false;
}

static void take_requests(struct drain *drain, bool has_trigger)
{
	pthread_mutex_lock(&drain->lock);
	drain->requested_snapshot += has_trigger;
	drain->was_triggered |= has_trigger;
	drain->copier.round.paused_ns = drain->unreported_pause_ns;
	drain->copier.round.resumed_ns = drain->unreported_resume_ns;
	drain->copier.round.last = drain->stopping;
	drain->unreported_pause_ns = drain->unreported_resume_ns = 0;
	if (drain->served_snapshot != drain->requested_snapshot)
		drain->copier.round.snapshot = drain->served_snapshot = drain->requested_snapshot;
	pthread_mutex_unlock(&drain->lock);
}

/*
 * A tracer hands over what it has written whenever it is stopped. One that has not yet said in its
 * ring that it began may be waiting for an exec, and must not be enabled.
 */
static void deliver_aux_data(struct drain *drain)
{
	vector_for_each(channel, &drain->copier.rings->channels) {
		if (!channel->aux.data || channel->aux.overwrites ||
		    !__atomic_load_n(&channel->ring.control->data_head, __ATOMIC_RELAXED))
			continue;
		enable_sources(drain, channel, false);
		enable_sources(drain, channel, true);
	}
}

/* Delivering interrupts each CPU that is sampled, so the rounds that come in between skip it. */
static void deliver_batches(struct drain *drain, bool is_snapshot)
{
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	if (!is_snapshot &&
	    now_ns - drain->delivered_ns < drain->options.interval_ms * NS_PER_MS / 2)
		return;
	drain->delivered_ns = now_ns;
	if (drain->options.has_batches)
		batches_deliver(drain->options.sampling);
	if (drain->options.aux_holds_samples && !drain->copier.round.last)
		deliver_aux_data(drain);
}

/* Each round costs the pipeline a wake-up and a sort, so frequent visits share one. */
static bool round_goes_on(const struct drain *drain)
{
	const struct round *round = &drain->copier.round;
	uint64_t longest_ns = MIN(VISITED_ROUND_NS, drain->options.interval_ms * NS_PER_MS);
	return drain->options.visit_ms && !round->snapshot && !round->last && !round->paused_ns &&
	       !round->resumed_ns && round->time_ns - drain->round_ended_ns < longest_ns &&
	       drain->copier.queue->filling.size < VISITED_ROUND_SIZE;
}

/* Unlocks the queue. */
static void end_visit(struct drain *drain, bool had_side_band)
{
	struct round *round = &drain->copier.round;
	if (!had_side_band && round_goes_on(drain)) {
		queue_unlock_quietly(drain->copier.queue);
		return;
	}
	queue_put_entry(drain->copier.queue, ENTRY_ROUND, span_of(round, sizeof(*round)));
	queue_unlock(drain->copier.queue);
	drain->round_ended_ns = round->time_ns;
	*round = (struct round){ .time_ns = round->time_ns, .last = round->last };
}

static void visit_rings(struct drain *drain, bool has_side_band)
{
	bool has_trigger = is_triggered(drain);
	take_requests(drain, has_trigger);
	bool is_snapshot = drain->copier.round.snapshot || drain->copier.round.last;
	/* Once a trigger has shown what was wanted, the program's end would only blur that. */
	bool takes_aux = drain->copier.round.snapshot || (is_snapshot && !drain->was_triggered);
	if (takes_aux)
		stop_tracers(drain);
	if (drain->options.has_batches || drain->options.aux_holds_samples)
		deliver_batches(drain, is_snapshot);
	queue_lock(drain->copier.queue);
	bool has_history = is_snapshot && copier_pause_history(&drain->copier);
	drain->copier.round.time_ns = clock_now_ns(CLOCK_MONOTONIC);
	drain->copier.round.complete_ns = drain->delivered_ns ?: drain->copier.round.time_ns;
	drain->copier.history_size = 0;
	uint64_t whole_since_ns = has_history ? copier_read_history(&drain->copier) : 0;
	vector_for_each(channel, &drain->copier.rings->channels) {
		/* A trigger that has come since the round began is left for the next. */
		if (channel->role == RING_TRIGGER && !takes_aux)
			continue;
		if (!channel->ring.backward && !lane_set_has(&drain->lanes, channel))
			copy_forward_channel(drain, channel);
	}
	lane_set_copy(&drain->lanes, &drain->copier.round);
	if (has_history)
		queue_put_entry(drain->copier.queue, ENTRY_HISTORY,
				span_of(&whole_since_ns, sizeof(whole_since_ns)));
	if (takes_aux)
		copy_aux_snapshots(drain);
	end_visit(drain, has_side_band);
	const struct record_observer *observer = &drain->copier.observer;
	if (observer->end_round)
		observer->end_round(observer->context, drain->copier.round.time_ns);
}

/* Any descriptor of a ring serves to wait for it, until that descriptor's threads are gone. */
static int descriptor_to_poll(const struct channel *channel, bool resting)
{
	if (channel->ring.backward || channel->polled_source == channel->sources.count ||
	    (resting && channel->role == RING_SIDE_BAND))
		return -1;
	return channel->sources.items[channel->polled_source]->fd;
}

/* Returns whether the side-band had something. */
static bool wait_for_work(struct drain *drain, bool resting)
{
	struct channel *channels = drain->copier.rings->channels.items;
	size_t count = drain->copier.rings->channels.count;
	int timeout_ms = MIN(drain->options.visit_ms ?: INT_MAX, drain->options.interval_ms);
	for (size_t i = 0; i < count; i++) {
		drain->polled[i] =
			(struct pollfd){ descriptor_to_poll(&channels[i], resting), POLLIN, 0 };
		if (resting || channels[i].restarted)
			timeout_ms = MIN(timeout_ms, SIDE_BAND_REST_MS);
	}
	drain->polled[count] = (struct pollfd){ drain->wake_fd, POLLIN, 0 };
	poll(drain->polled, count + 1, timeout_ms);

	eventfd_t wakes;
	if (drain->polled[count].revents)
		eventfd_read(drain->wake_fd, &wakes);
	bool had_side_band = false;
	for (size_t i = 0; i < count; i++) {
		if (drain->polled[i].revents & (POLLHUP | POLLERR))
			channels[i].polled_source++;
		had_side_band |= channels[i].role == RING_SIDE_BAND &&
				 ring_head(&channels[i].ring) != channels[i].ring.position;
	}
	return had_side_band;
}

static void *run_drain(void *argument)
{
	struct drain *drain = argument;
	setpriority(PRIO_PROCESS, gettid(), DRAIN_NICENESS);
	for (bool resting = false; !drain->copier.round.last;) {
		resting = wait_for_work(drain, resting);
		visit_rings(drain, resting);
	}
	return NULL;
}

static struct error *start_thread(struct drain *drain)
{
	if (drain->wake_fd < 0)
		return error_from_errno("cannot start the thread that reads the rings");
	TRY_ALLOC(drain->polled =
			  calloc(drain->copier.rings->channels.count + 1, sizeof(struct pollfd)));
	TRY(lane_set_init(&drain->lanes, drain->copier.rings, drain->options.threads,
			  drain->options.budget));
	int errnum = pthread_create(&drain->thread, NULL, run_drain, drain);
	if (errnum)
		return error_new("cannot start the thread that reads the rings: %s",
				 strerror(errnum));
	drain->running = true;
	return NULL;
}

struct error *drain_create(const struct drain_options *options, struct ring_set *rings,
			   struct queue *queue, struct drain **ret)
{
	struct drain *drain = calloc(1, sizeof(*drain));
	TRY_ALLOC(drain);
	drain->options = *options;
	drain->copier.rings = rings;
	drain->copier.queue = queue;
	drain->copier.budget = options->budget;
	drain->copier.observer = options->observer;
	drain->copier.thins_wait_stacks = options->thins_wait_stacks;
	vector_for_each(channel, &rings->channels)
		channel->whole_ns = clock_now_ns(CLOCK_MONOTONIC);
	drain->paused = options->paused;
	pthread_mutex_init(&drain->lock, NULL);
	drain->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct error *err = start_thread(drain);
	if (err)
		drain_destroy(drain);
	else
		*ret = drain;
	return err;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	close_at(&drain->wake_fd);
	lane_set_deinit(&drain->lanes);
	free(drain->polled);
	free(drain);
}

struct lane_set *drain_lanes(struct drain *drain)
{
	return &drain->lanes;
}

void drain_pause(struct drain *drain, bool paused)
{
	pthread_mutex_lock(&drain->lock);
	event_set_enable(drain->options.sampling, !paused);
	if (paused && !drain->paused && !drain->unreported_pause_ns)
		drain->unreported_pause_ns = clock_now_ns(CLOCK_MONOTONIC);
	if (paused != drain->paused)
		drain->unreported_resume_ns = paused ? 0 : clock_now_ns(CLOCK_MONOTONIC);
	drain->paused = paused;
	pthread_mutex_unlock(&drain->lock);
	eventfd_write(drain->wake_fd, 1);
}

void drain_hand_over(struct drain *drain, struct event_set *sampling)
{
	pthread_mutex_lock(&drain->lock);
	event_set_hand_over(sampling, !drain->paused);
	pthread_mutex_unlock(&drain->lock);
}

uint64_t drain_request_snapshot(struct drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	uint64_t number = ++drain->requested_snapshot;
	pthread_mutex_unlock(&drain->lock);
	eventfd_write(drain->wake_fd, 1);
	return number;
}

void drain_stop(struct drain *drain)
{
	if (!drain->running)
		return;
	drain_pause(drain, true);
	pthread_mutex_lock(&drain->lock);
	drain->stopping = true;
	pthread_mutex_unlock(&drain->lock);
	eventfd_write(drain->wake_fd, 1);
	pthread_join(drain->thread, NULL);
	drain->running = false;
}
