#include "record/drain/lanes.h"

/* Less than this is copied sooner than other threads wake up. */
#define WORTH_SHARING (512 * KIB)

static bool suits_a_lane(const struct channel *channel)
{
	return !channel->ring.backward &&
	       (channel->role == RING_SAMPLES || channel->role == RING_WAIT_STACKS);
}

bool lane_set_has(const struct lane_set *set, const struct channel *channel)
{
	return set->lanes.count && suits_a_lane(channel);
}

static void copy_lane(struct lane *lane)
{
	queue_lock(&lane->queue);
	vector_for_each(channel, &lane->channels)
		copier_read_ring(&lane->copier, *channel);
	queue_unlock_quietly(&lane->queue);
}

static struct error *run_lane(void *context, size_t index, UNUSED unsigned int worker)
{
	struct lane_set *set = context;
	copy_lane(&set->lanes.items[index % set->lanes.count]);
	return NULL;
}

struct error *lane_set_init(struct lane_set *set, struct ring_set *rings, unsigned int count,
			    size_t budget)
{
	if (count < 2)
		return NULL;
	TRY_ALLOC(vector_resize(&set->lanes, count));
	vector_for_each(lane, &set->lanes) {
		queue_init(&lane->queue);
		lane->copier.rings = rings;
		lane->copier.queue = &lane->queue;
		lane->copier.budget = budget / count;
	}
	/* Neighbouring CPUs tend to be busy together, so they go to different lanes. */
	size_t dealt = 0;
	vector_for_each(channel, &rings->channels) {
		struct lane *lane = &set->lanes.items[dealt % count];
		dealt += suits_a_lane(channel);
		TRY_ALLOC(!suits_a_lane(channel) || vector_push(&lane->channels, channel));
	}
	return pool_create(count, run_lane, set, &set->pool);
}

void lane_set_deinit(struct lane_set *set)
{
	pool_destroy(set->pool);
	vector_for_each(lane, &set->lanes) {
		queue_deinit(&lane->queue);
		vector_deinit(&lane->channels);
	}
	vector_deinit(&set->lanes);
}

static bool is_busy(const struct lane_set *set)
{
	size_t waiting = 0;
	vector_for_each(lane, &set->lanes) {
		vector_for_each(channel, &lane->channels)
			waiting += ring_head(&(*channel)->ring) - (*channel)->ring.position;
		if (waiting >= WORTH_SHARING)
			return true;
	}
	return false;
}

void lane_set_copy(struct lane_set *set, struct round *round)
{
	vector_for_each(lane, &set->lanes)
		lane->copier.round = (struct round){ .time_ns = round->time_ns };
	if (is_busy(set)) {
		/* No task fails, and the threads that this starts inherit the drain's priority. */
		set->task_count += set->lanes.count;
		error_destroy(pool_wait(set->pool, set->task_count));
	} else {
		vector_for_each(lane, &set->lanes)
			copy_lane(lane);
	}
	vector_for_each(lane, &set->lanes)
		round->dropped_samples += lane->copier.round.dropped_samples;
}
