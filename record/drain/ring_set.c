#include "record/drain/ring_set.h"

#include <sys/ioctl.h>

enum ring_role ring_role_of(const struct event *event)
{
	if (event->has_aux)
		return RING_AUX;
	if (event->is_trigger)
		return RING_TRIGGER;
	if (event->wait_role)
		return event->wait_role == WAIT_ROLE_REPORTS ? RING_SWITCHES : RING_WAIT_STACKS;
	if (event->attr.mmap || event->attr.text_poke || event->attr.ksymbol)
		return RING_SIDE_BAND;
	return event->attr.context_switch ? RING_SWITCHES : RING_SAMPLES;
}

static struct error *add_channel(struct ring_set *set, const struct opened_event *source,
				 const struct ring_sizes *sizes)
{
	struct channel *channel = vector_add(&set->channels);
	TRY_ALLOC(channel);
	channel->role = ring_role_of(source->event);
	TRY(ring_init(&channel->ring, source->fd, sizes->of[channel->role],
		      source->event->attr.write_backward));
	if (channel->role != RING_AUX)
		return NULL;
	channel->aux_stream = set->aux_count++;
	return aux_buffer_init(&channel->aux, &channel->ring, sizes->aux, sizes->aux_overwrites);
}

static struct error *add_source(struct ring_set *set, const struct opened_event *source,
				const struct ring_sizes *sizes)
{
	enum ring_role role = ring_role_of(source->event);
	uint32_t kind = role == RING_AUX ? RING_ROLE_COUNT + source->index : role;
	uint64_t *number = map_slot(&set->channels_by_key, map_pair(kind, source->scope.cpu));
	TRY_ALLOC(number);
	if (*number == 0) {
		TRY(add_channel(set, source, sizes));
		*number = set->channels.count;
	} else if (ioctl(source->fd, PERF_EVENT_IOC_SET_OUTPUT,
			 set->channels.items[*number - 1].ring.fd) < 0) {
		return error_from_errno("cannot share the ring of CPU %d", source->scope.cpu);
	}
	TRY_ALLOC(vector_push(&set->channels.items[*number - 1].sources, source));
	return NULL;
}

struct error *ring_set_add(struct ring_set *set, const struct event_set *events,
			   const struct ring_sizes *sizes)
{
	vector_for_each(source, &events->opened) {
		const struct event *event = source->event;
		uint64_t id;
		if (ioctl(source->fd, PERF_EVENT_IOC_ID, &id) < 0)
			return error_from_errno("cannot get the id of %s", event->name);
		TRY_ALLOC(map_put(&set->sources_by_id, id, (uintptr_t)source));
		bool only_counts =
			ring_role_of(event) == RING_SAMPLES && !event->attr.sample_period;
		if (!only_counts)
			TRY(error_wrap(add_source(set, source, sizes), "%s", event->name));
	}
	return NULL;
}

void ring_set_deinit(struct ring_set *set)
{
	vector_for_each(channel, &set->channels) {
		aux_buffer_deinit(&channel->aux);
		ring_deinit(&channel->ring);
		vector_deinit(&channel->sources);
	}
	vector_deinit(&set->channels);
	map_deinit(&set->sources_by_id);
	map_deinit(&set->channels_by_key);
	*set = (struct ring_set){ 0 };
}
