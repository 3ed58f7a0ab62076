#include "record/recorder/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "common/clock.h"
#include "common/text.h"
#include "record/recorder/auxtrace.h"

#define FLAT_RING_SIZE (512 * KIB)
#define STACK_RING_SIZE (4 * MIB)
#define SIDE_BAND_RING_SIZE (256 * KIB)
#define AUX_RECORD_RING_SIZE (64 * KIB)
#define AUX_BUFFER_SIZE (4 * MIB)
#define WAKEUP_LIMIT (256 * KIB)

struct error *recording_init(struct recording *recording, const struct record_options *options)
{
	recording->options = options;
	TRY(target_init(&recording->target, &options->target, options->command));
	TRY(event_plan_init(&recording->plan, options, &recording->target));
	return recording->plan.uses_perf_clock ? trace_clock_use_perf(&recording->clock) : NULL;
}

static void close_events(struct recording *recording)
{
	ring_set_deinit(&recording->rings);
	event_set_deinit(&recording->sampling);
	event_set_deinit(&recording->side_band);
}

void recording_deinit(struct recording *recording)
{
	close_events(recording);
	collector_deinit(&recording->regions);
	heading_deinit(&recording->heading);
	event_plan_deinit(&recording->plan);
	target_deinit(&recording->target);
}

size_t recording_aux_snapshot_size(const struct recording *recording)
{
	const struct record_options *options = recording->options;
	if (!recording->plan.tracer)
		return 0;
	return options->aux_snapshot_size ?: options->overwrite ? SIZE_MAX : 0;
}

/* Room for a sample that is being read and one that is being written. */
static size_t smallest_sample_ring(const struct recording *recording)
{
	size_t size = page_size();
	while (size < 2 * recording->plan.sample_size)
		size *= 2;
	return size;
}

static struct error *choose_ring_sizes(struct recording *recording)
{
	struct buffer_options wanted = recording->options->buffers;
	size_t smallest = smallest_sample_ring(recording);
	size_t usual = recording->plan.sample_size > 8 * KIB ? STACK_RING_SIZE : FLAT_RING_SIZE;
	recording->ring_sizes = (struct ring_sizes){
		.of = { [RING_SAMPLES] = MAX(wanted.ring ?: usual, smallest),
			[RING_SIDE_BAND] = MAX(SIDE_BAND_RING_SIZE, MIN(wanted.ring / 8, 4 * MIB)),
			[RING_SWITCHES] = FLAT_RING_SIZE,
			[RING_AUX] = AUX_RECORD_RING_SIZE },
		.aux = wanted.aux ?: AUX_BUFFER_SIZE,
		.aux_overwrites = recording_aux_snapshot_size(recording) > 0,
	};
	vector_for_each(event, &recording->plan.sampling.events)
		recording->ring_sizes.aux_overwrites |= (*event)->attr.aux_sample_size > 0;
	if (!wanted.ring || wanted.ring >= smallest)
		return NULL;
	return heading_notice(&recording->heading, NOTICE_NOTE,
			      "-m is raised to %s, since samples are as large as %s",
			      text_of_size(smallest).text,
			      text_of_size(recording->plan.sample_size).text);
}

/* Halves the largest buffers that can still shrink. Returns false if none can. */
static bool shrink_rings(struct recording *recording)
{
	struct ring_sizes *sizes = &recording->ring_sizes;
	size_t *all[] = { &sizes->of[RING_SAMPLES], &sizes->of[RING_SIDE_BAND],
			  &sizes->of[RING_SWITCHES], &sizes->of[RING_AUX], &sizes->aux };
	/* A mapping's record holds a path, and some tracers need two pages. */
	size_t spare[ARRAY_SIZE(all)], largest = 0;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		size_t smallest = i == 0 ? smallest_sample_ring(recording) : 2 * page_size();
		spare[i] = *all[i] > smallest ? *all[i] : 0;
		if (all[i] == &sizes->aux && !recording->plan.tracer)
			spare[i] = 0;
		largest = MAX(largest, spare[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(all) && largest; i++)
		*all[i] /= spare[i] == largest ? 2 : 1;
	return largest > 0;
}

static void set_wakeups(struct event_list *list, const struct ring_sizes *sizes)
{
	vector_for_each(event, &list->events) {
		struct perf_attr *attr = &(*event)->attr;
		enum ring_role role = ring_role_of(*event);
		attr->watermark = 1;
		if (role == RING_SIDE_BAND)
			attr->wakeup_watermark = 1;
		else if (attr->write_backward)
			attr->wakeup_watermark = UINT32_MAX;
		else
			attr->wakeup_watermark = MIN(sizes->of[role] / 4, WAKEUP_LIMIT);
		if (role == RING_AUX && !sizes->aux_overwrites)
			attr->aux_watermark = sizes->aux / 4;
	}
}

/* An event's wake-up level is fixed when it is opened, so other sizes need new descriptors. */
static struct error *open_events(struct recording *recording, pid_t command_pid)
{
	struct event_plan *plan = &recording->plan;
	set_wakeups(&plan->sampling, &recording->ring_sizes);
	set_wakeups(&plan->side_band, &recording->ring_sizes);
	struct event_set_options options = { .command_pid = command_pid, .per_cpu = true };
	TRY(event_set_open(&recording->side_band, &plan->side_band, &plan->surroundings, &options));
	return event_set_open(&recording->sampling, &plan->sampling, &recording->target, &options);
}

#define MEMORY_ADVICE                                                       \
	"raise the limit on locked memory with ulimit -l, or: sudo sysctl " \
	"kernel.perf_event_mlock_kb=8192"

static struct error *open_and_map(struct recording *recording, pid_t command_pid)
{
	for (;; close_events(recording)) {
		TRY(open_events(recording, command_pid));
		struct error *err = ring_set_add(&recording->rings, &recording->side_band,
						 &recording->ring_sizes)
					    ?: ring_set_add(&recording->rings, &recording->sampling,
							    &recording->ring_sizes);
		if (!err || (err->errnum != EPERM && err->errnum != ENOMEM))
			return err;
		if (!shrink_rings(recording))
			return error_advise(err, MEMORY_ADVICE);
		error_destroy(err);
	}
}

static struct error *describe_tracer(struct recording *recording, const struct channel *channel)
{
	struct auxtrace_setup setup = {
		.event = channel->sources.items[0]->event,
		.control = channel->ring.control,
		.whole_cpus = !target_is_tasks(&recording->target),
		.snapshots = recording_aux_snapshot_size(recording) > 0,
	};
	AUTO_BUFFER struct buffer info = { 0 };
	AUTO_BUFFER struct buffer conversion = { 0 };
	auxtrace_put_info(&setup, &info);
	auxtrace_put_time_conversion(&setup, &conversion);
	TRY(buffer_check(&info) ?: buffer_check(&conversion));
	TRY(heading_bytes(&recording->heading, PROPERTY_AUXTRACE_INFO, buffer_span(&info)));
	return heading_bytes(&recording->heading, PROPERTY_TIME_CONV, buffer_span(&conversion));
}

static struct error *describe_pmus(struct recording *recording)
{
	struct pmu_set *pmus = &recording->plan.sampling.pmus;
	TRY(pmu_set_load(pmus));
	vector_for_each(pmu, &pmus->pmus) {
		char key[sizeof(PROPERTY_PMU_PREFIX) + NAME_MAX];
		snprintf(key, sizeof(key), PROPERTY_PMU_PREFIX "%s", (*pmu)->name);
		TRY(heading_property(&recording->heading, key, "%u", (*pmu)->type));
	}
	vector_for_each(channel, &recording->rings.channels) {
		if (channel->role == RING_AUX)
			return describe_tracer(recording, channel);
	}
	return NULL;
}

static struct error *describe(struct recording *recording)
{
	struct heading *heading = &recording->heading;
	TRY(heading_describe_machine(heading));
	TRY(describe_pmus(recording));
	TRY(heading_property(heading, PROPERTY_COMMAND, "%s", recording->options->command_line));
	TRY(heading_property(heading, PROPERTY_TARGET, "%s", recording->target.description));
	TRY(heading_property(heading, PROPERTY_CLOCK,
			     recording->clock.is_perf_clock ? "perf" : "monotonic"));
	TRY(heading_property(heading, PROPERTY_CLOCK_TIME, "%" PRIu64,
			     trace_clock_at(&recording->clock, clock_now_ns(CLOCK_MONOTONIC))));
	TRY(heading_property(heading, PROPERTY_CLOCK_WALL, "%" PRIu64,
			     clock_now_ns(CLOCK_REALTIME)));
	vector_for_each(notice, &recording->plan.sampling.notices) {
		bool is_plain = notice->kind == EVENT_NOTICE_PLAIN;
		TRY(heading_notice(heading, is_plain ? NOTICE_NOTE : NOTICE_SUBSTITUTION, "%s",
				   notice->text));
	}
	if (!recording->sampling.uncertain_threads && !recording->side_band.uncertain_threads)
		return NULL;
	return heading_notice(
		heading, NOTICE_WARNING,
		"threads that began while pmrec was attaching may be missing or counted twice");
}

struct error *recording_open(struct recording *recording, pid_t command_pid)
{
	TRY(choose_ring_sizes(recording));
	struct ring_sizes wanted = recording->ring_sizes;
	TRY(open_and_map(recording, command_pid));
	const struct ring_sizes *got = &recording->ring_sizes;
	if (got->of[RING_SAMPLES] < wanted.of[RING_SAMPLES])
		TRY(heading_notice(&recording->heading, NOTICE_NOTE,
				   "each CPU's ring has %s instead of %s\n" MEMORY_ADVICE,
				   text_of_size(got->of[RING_SAMPLES]).text,
				   text_of_size(wanted.of[RING_SAMPLES]).text));
	if (got->aux < wanted.aux)
		TRY(heading_notice(&recording->heading, NOTICE_NOTE,
				   "each AUX buffer has %s instead of %s\n" MEMORY_ADVICE,
				   text_of_size(got->aux).text, text_of_size(wanted.aux).text));
	return describe(recording);
}

static struct error *define_event(const struct event_plan *plan, const struct event *event,
				  uint32_t leader, struct ingest *ingest, uint32_t *ret)
{
	enum ring_role role = ring_role_of(event);
	struct trace_event row = {
		.name = event->name,
		.requested = event->typed,
		.pmu = event->pmu_name,
		.leader = event_is_leader(event) ? 0 : leader,
		.attr = event->attr,
		.requested_attr = event->requested,
		.format = event->tracepoint_format,
	};
	if (event == plan->off_cpu)
		row.flags = EVENT_OFF_CPU;
	else if (role != RING_SAMPLES)
		row.flags = role == RING_AUX ? EVENT_AUX : EVENT_SIDE_BAND;
	return ingest_add_event(ingest, &row, ret);
}

struct error *recording_define_events(const struct recording *recording, struct ingest *ingest)
{
	const struct event_plan *plan = &recording->plan;
	uint32_t id, leader = 0;
	vector_for_each(event, &plan->sampling.events) {
		TRY(define_event(plan, *event, leader, ingest, &id));
		leader = event_is_leader(*event) ? id : leader;
	}
	TRY(define_event(plan, plan->side_band.events.items[0], 0, ingest, &id));
	size_t position = 0;
	for (const struct map_entry *entry;
	     (entry = map_next(&recording->rings.sources_by_id, &position));) {
		const struct opened_event *source = ring_set_source(&recording->rings, entry->key);
		bool is_side_band = ring_role_of(source->event) == RING_SIDE_BAND;
		TRY(ingest_add_kernel_id(ingest, entry->key,
					 is_side_band ? id : source->index + 1));
	}
	return NULL;
}
