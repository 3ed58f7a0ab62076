#include "record/recorder/ring_sizes.h"

#include "common/base/text.h"

#define FLAT_RING_SIZE (512 * KIB)
#define STACK_RING_SIZE (4 * MIB)
/* A tenth of a second at 100,000 switches a second. */
#define WAKE_UP_RING_SIZE (2 * MIB)
#define SIDE_BAND_RING_SIZE (256 * KIB)
#define LARGEST_SIDE_BAND_RING_SIZE (4 * MIB)
#define AUX_RECORD_RING_SIZE (64 * KIB)
#define TRIGGER_RING_SIZE (64 * KIB)
#define AUX_BUFFER_SIZE (4 * MIB)
/* About a thousand flat samples, or five hundred mappings. */
#define AMPLE_RING_SIZE (64 * KIB)
#define ENOUGH_FOR_STACKS (512 * KIB)
#define WAKEUP_LIMIT (256 * KIB)

/* Room for a sample that is being read and one that is being written. */
static size_t smallest_sample_ring(const struct event_plan *plan)
{
	size_t size = page_size();
	while (size < 2 * plan->sample_size)
		size *= 2;
	return size;
}

struct ring_sizes ring_sizes_wanted(const struct record_options *options,
				    const struct event_plan *plan)
{
	struct buffer_options wanted = options->buffers;
	size_t usual = plan_has_large_samples(plan) ? STACK_RING_SIZE : FLAT_RING_SIZE;
	size_t for_samples = MAX(wanted.ring ?: usual, smallest_sample_ring(plan));
	struct ring_sizes sizes = {
		.of = { [RING_SAMPLES] = for_samples,
			[RING_WAIT_STACKS] = for_samples,
			[RING_SIDE_BAND] = MAX(SIDE_BAND_RING_SIZE,
					       MIN(wanted.ring / 8, LARGEST_SIDE_BAND_RING_SIZE)),
			[RING_SWITCHES] = plan->wakeups ? MAX(WAKE_UP_RING_SIZE, wanted.ring / 2)
							: MAX(FLAT_RING_SIZE, wanted.ring / 8),
			[RING_AUX] = AUX_RECORD_RING_SIZE,
			[RING_TRIGGER] = TRIGGER_RING_SIZE },
		.aux = plan->tracer ? wanted.aux ?: AUX_BUFFER_SIZE : 0,
		.aux_overwrites = plan->aux_snapshot_size > 0,
	};
	vector_for_each(event, &plan->sampling.events)
		sizes.aux_overwrites |= (*event)->attr.aux_sample_size > 0;
	return sizes;
}

/* How readily a buffer is halved; 0 for not at all. Large samples need the room most. */
static size_t slack_of(const struct ring_sizes *sizes, const size_t *size,
		       const struct event_plan *plan)
{
	if (size == &sizes->of[RING_SAMPLES] || size == &sizes->of[RING_WAIT_STACKS])
		return *size > smallest_sample_ring(plan) ? *size : 0;
	/* A mapping's record holds a path, and some tracers need two pages. */
	if (*size <= 2 * page_size())
		return 0;
	bool gives_way =
		plan_has_large_samples(plan) && size != &sizes->aux && *size > AMPLE_RING_SIZE;
	return gives_way ? 8 * *size : *size;
}

bool ring_sizes_shrink(struct ring_sizes *sizes, const struct event_plan *plan)
{
	size_t *all[RING_ROLE_COUNT + 1] = { [RING_ROLE_COUNT] = &sizes->aux }, most = 0;
	for (size_t role = 0; role < RING_ROLE_COUNT; role++)
		all[role] = &sizes->of[role];
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		most = MAX(most, slack_of(sizes, all[i], plan));
	for (size_t i = 0; i < ARRAY_SIZE(all) && most; i++)
		*all[i] /= slack_of(sizes, all[i], plan) == most ? 2 : 1;
	return most > 0;
}

void ring_sizes_set_wakeups(const struct ring_sizes *sizes, struct event_list *list)
{
	vector_for_each(event, &list->events) {
		struct perf_attr *attr = &(*event)->attr;
		enum ring_role role = ring_role_of(*event);
		attr->watermark = 1;
		if (role == RING_SIDE_BAND || role == RING_TRIGGER)
			attr->wakeup_watermark = 1;
		else if (attr->write_backward)
			attr->wakeup_watermark = UINT32_MAX;
		else if (role == RING_WAIT_STACKS) /* The drain comes by often enough. */
			attr->wakeup_watermark = sizes->of[role] / 4;
		else
			attr->wakeup_watermark = MIN(sizes->of[role] / 4, WAKEUP_LIMIT);
		if (role == RING_AUX && !sizes->aux_overwrites)
			attr->aux_watermark = sizes->aux / 4;
	}
}

static struct error *tell_of_shrinking(struct metadata *metadata, const char *what, size_t size,
				       size_t wanted)
{
	if (size >= wanted)
		return NULL;
	return metadata_notice(metadata, NOTICE_NOTE,
			       "%s has %s instead of %s\n" LOCKED_MEMORY_ADVICE, what,
			       text_of_size(size).text, text_of_size(wanted).text);
}

struct error *ring_sizes_explain(const struct ring_sizes *sizes,
				 const struct record_options *options,
				 const struct event_plan *plan, struct metadata *metadata)
{
	struct ring_sizes wanted = ring_sizes_wanted(options, plan);
	size_t asked = options->buffers.ring, got = sizes->of[RING_SAMPLES];
	if (asked && asked < got)
		TRY(metadata_notice(metadata, NOTICE_NOTE,
				    "-m is raised to %s, since samples are as large as %s",
				    text_of_size(got).text, text_of_size(plan->sample_size).text));
	/* Otherwise an ordinary user would be told every time. */
	size_t enough = plan_has_large_samples(plan) ? ENOUGH_FOR_STACKS : AMPLE_RING_SIZE;
	if (asked || got < enough || history_is_in_rings(options))
		TRY(tell_of_shrinking(metadata, "each CPU's ring", got, wanted.of[RING_SAMPLES]));
	return tell_of_shrinking(metadata, "each AUX buffer", sizes->aux, wanted.aux);
}
