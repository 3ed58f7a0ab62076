#include "record/recorder/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "format/labels.h"
#include "format/sources/spe.h"
#include "format/trace/metric_definitions.h"
#include "record/recorder/auxtrace.h"
#include "record/recorder/ring_sizes.h"
#include "record/recorder/whole_cpus.h"
#include "record/target/proc.h"

static struct error *prepare_python(struct recording *recording)
{
	const struct record_options *options = recording->options;
	struct python_options python = {
		.mode = options->python,
		.target = &recording->target,
		.events = &recording->plan.sampling,
		.rate_is_default = !options->frequency && !options->period,
		.paused = options->delay_ns > 0,
		.records_waits = recording->plan.off_cpu != NULL,
	};
	return python_frames_init(&recording->python, &python);
}

struct error *recording_init(struct recording *recording, const struct record_options *options)
{
	recording->options = options;
	TRY(target_init(&recording->target, &options->target, options->command));
	if (options->heap_interval && recording->target.kind != TARGET_COMMAND)
		return error_usage(
			"--heap cannot see into a process that is running already, since "
			"its sampler is loaded at the start\n"
			"run the program as: pmrec record --heap COMMAND");
	TRY(event_plan_init(&recording->plan, options, &recording->target));
	TRY(prepare_python(recording));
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
	python_frames_deinit(&recording->python);
	heap_source_deinit(&recording->heap);
	close_events(recording);
	collector_deinit(&recording->regions);
	metadata_deinit(&recording->metadata);
	buffer_deinit(&recording->command_arguments);
	event_plan_deinit(&recording->plan);
	target_deinit(&recording->target);
}

/*
 * A thread that begins before this inherits the events without their programs, and so has no wakers
 * or Python frames. So it comes before the rings are mapped, which is slow.
 */
static struct error *attach_programs(struct recording *recording)
{
	const struct wakeups *wakeups = recording->plan.wakeups;
	if (wakeups)
		TRY(wakeups_connect(wakeups, &recording->sampling));
	TRY(python_frames_attach(&recording->python, &recording->sampling, &recording->rings));
	if (wakeups)
		wakeups_continue_with(wakeups, python_frames_program_fd(&recording->python));
	return NULL;
}

/* An event's wake-up level is fixed when it is opened, so other sizes need new descriptors. */
static struct error *open_events(struct recording *recording, pid_t command_pid)
{
	struct event_plan *plan = &recording->plan;
	ring_sizes_set_wakeups(&recording->ring_sizes, &plan->sampling);
	ring_sizes_set_wakeups(&recording->ring_sizes, &plan->side_band);
	struct event_set_options options = { .command_pid = command_pid, .per_cpu = true };
	TRY(event_set_open(&recording->side_band, &plan->side_band, &plan->surroundings, &options));
	TRY(event_set_open(&recording->sampling, &plan->sampling, &recording->target, &options));
	TRY(whole_cpus_open((struct whole_cpus_case){ recording->options, &recording->target,
						      &recording->plan },
			    &recording->sampling));
	return attach_programs(recording);
}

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
		if (!ring_sizes_shrink(&recording->ring_sizes, &recording->plan))
			return error_advise(err, LOCKED_MEMORY_ADVICE);
		error_destroy(err);
	}
}

static struct error *describe_tracer(struct recording *recording, const struct channel *channel)
{
	struct auxtrace_setup setup = {
		.event = channel->sources.items[0]->event,
		.control = channel->ring.control,
		.whole_cpus = !target_is_tasks(&recording->target),
		.snapshots = recording->plan.aux_snapshot_size > 0,
	};
	AUTO_BUFFER struct buffer info = { 0 };
	AUTO_BUFFER struct buffer conversion = { 0 };
	TRY(auxtrace_put_info(&setup, &info));
	auxtrace_put_time_conversion(&setup, &conversion);
	TRY(buffer_check(&info) ?: buffer_check(&conversion));
	TRY(metadata_bytes(&recording->metadata, PROPERTY_AUXTRACE_INFO, buffer_span(&info)));
	return metadata_bytes(&recording->metadata, PROPERTY_TIME_CONV, buffer_span(&conversion));
}

static struct error *describe_pmus(struct recording *recording)
{
	struct pmu_set *pmus = &recording->plan.sampling.pmus;
	TRY(pmu_set_load(pmus));
	vector_for_each(pmu, &pmus->pmus) {
		char key[sizeof(PROPERTY_PMU_PREFIX) + NAME_MAX];
		snprintf(key, sizeof(key), PROPERTY_PMU_PREFIX "%s", (*pmu)->name);
		TRY(metadata_property(&recording->metadata, key, "%u", (*pmu)->type));
	}
	vector_for_each(channel, &recording->rings.channels) {
		if (channel->role == RING_AUX)
			return describe_tracer(recording, channel);
	}
	return NULL;
}

static struct error *describe_target(struct recording *recording, pid_t command_pid)
{
	const struct record_options *options = recording->options;
	struct metadata *metadata = &recording->metadata;
	const char *description = recording->target.description;
	enum target_kind kind = recording->target.kind;
	/* A recording of every CPU follows its command too, so a critical path can end there. */
	bool has_every_cpu = kind == TARGET_CPUS && !recording->target.cpus_chosen;
	if (kind == TARGET_COMMAND || (has_every_cpu && command_pid > 0))
		TRY(metadata_property(metadata, PROPERTY_COMMAND_PID, "%d", command_pid));
	if (kind != TARGET_COMMAND)
		return metadata_property(metadata, PROPERTY_TARGET, "%s", description);
	recording->command_pid = (uint32_t)command_pid;
	for (char **word = options->command; *word && !options->no_arguments; word++)
		buffer_put_string(&recording->command_arguments, *word);
	TRY(buffer_check(&recording->command_arguments));
	return metadata_property(metadata, PROPERTY_TARGET, "%s",
				 options->no_arguments ? options->command[0] : description);
}

/*
 * A user who names no event wants to know where the time goes, which a timer tells as well as
 * cycles do. But a period of -c changes its meaning with the event.
 */
static bool is_routine(const struct recording *recording, const struct event_notice *notice)
{
	const struct record_options *options = recording->options;
	return notice->kind == EVENT_NOTICE_STAND_IN && !options->events.count && !options->period;
}

static struct error *describe(struct recording *recording)
{
	struct metadata *metadata = &recording->metadata;
	TRY(metadata_describe_machine(metadata));
	TRY(describe_pmus(recording));
	TRY(metadata_bytes(metadata, PROPERTY_METRICS, buffer_span(&recording->plan.metrics)));
	TRY(metadata_property(metadata, PROPERTY_COMMAND, "%s", recording->options->command_line));
	if (recording->plan.wakeups)
		TRY(metadata_property(metadata, PROPERTY_WAKERS, "1"));
	TRY(metadata_property(metadata, PROPERTY_CLOCK,
			      recording->clock.is_perf_clock ? "perf" : "monotonic"));
	TRY(metadata_describe_clock(metadata, &recording->clock));
	AUTO_BUFFER struct buffer labels = { 0 };
	TRY(labels_put_typed(&recording->options->labels, &labels));
	TRY(metadata_bytes(metadata, PROPERTY_LABELS, buffer_span(&labels)));
	vector_for_each(notice, &recording->plan.sampling.notices) {
		bool is_plain = notice->kind == EVENT_NOTICE_PLAIN;
		TRY(metadata_notice(metadata, is_plain ? NOTICE_NOTE : NOTICE_SUBSTITUTION, "%s",
				    notice->text));
		if (is_routine(recording, notice))
			TRY(metadata_property(metadata, PROPERTY_ROUTINE, "%s", notice->text));
	}
	return NULL;
}

static struct error *add_warnings(struct recording *recording)
{
	struct metadata *metadata = &recording->metadata;
	vector_for_each(event, &recording->plan.sampling.events) {
		/* AMD's IBS is precise without being asked to. */
		bool is_ibs = text_starts_with((*event)->pmu_name, "ibs_");
		if (!((*event)->attr.precise_ip || is_ibs) || !(*event)->attr.sample_stack_user)
			continue;
		TRY(metadata_notice(
			metadata, NOTICE_WARNING,
			"some stacks of %s may be cut or wrong: a precise sample's stack "
			"is copied a moment after its address\n"
			"%s, or use --call-graph fp or lbr",
			(*event)->name,
			is_ibs ? "record cycles instead" : "leave out the modifier p"));
		break;
	}
	if (recording->target.kind == TARGET_CPUS && proc_pid_namespace())
		TRY(metadata_notice(metadata, NOTICE_WARNING,
				    "processes outside this PID namespace count as swapper, and "
				    "their functions have no names\n"
				    "run pmrec on the host, or in a container with --pid=host"));
	if (recording->target.skipped_children)
		TRY(metadata_notice(metadata, NOTICE_WARNING, SKIPPED_CHILDREN_NOTICE,
				    recording->target.description,
				    recording->target.skipped_children));
	if (!recording->sampling.uncertain_threads && !recording->side_band.uncertain_threads)
		return NULL;
	return metadata_notice(
		metadata, NOTICE_WARNING,
		"threads that began while pmrec was attaching may be missing or counted twice");
}

struct error *recording_open(struct recording *recording, pid_t command_pid)
{
	recording->ring_sizes = ring_sizes_wanted(recording->options, &recording->plan);
	size_t wanted = recording->ring_sizes.of[RING_SAMPLES];
	TRY(open_and_map(recording, command_pid));
	recording->rings_shrank = recording->ring_sizes.of[RING_SAMPLES] < wanted;
	TRY(ring_sizes_explain(&recording->ring_sizes, recording->options, &recording->plan,
			       &recording->metadata));
	TRY(describe(recording));
	TRY(describe_target(recording, command_pid));
	return add_warnings(recording);
}

static struct error *define_event(const struct recording *recording, const struct event *event,
				  uint32_t leader, struct ingest *ingest, uint32_t *ret)
{
	const struct event_plan *plan = &recording->plan;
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
	/* Unwinding adds registers of its own to those that the user has asked for. */
	if (recording->options->user_registers)
		row.requested_attr.sample_regs_user = recording->options->user_registers;
	if (event == plan->off_cpu)
		row.flags = EVENT_OFF_CPU;
	else if (role != RING_SAMPLES)
		row.flags = role == RING_AUX ? EVENT_AUX : EVENT_SIDE_BAND;
	if (auxtrace_is_spe(event))
		spe_announce_fields(&row);
	return ingest_add_event(ingest, &row, ret);
}

struct error *recording_define_events(const struct recording *recording, struct ingest *ingest)
{
	const struct event_plan *plan = &recording->plan;
	uint32_t id, leader = 0;
	vector_for_each(event, &plan->sampling.events) {
		TRY(define_event(recording, *event, leader, ingest, &id));
		leader = event_is_leader(*event) ? id : leader;
	}
	TRY(define_event(recording, plan->side_band.events.items[0], 0, ingest, &id));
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
