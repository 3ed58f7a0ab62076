#include "record/python/frames.h"

#include "common/runtimes/python_binary.h"

static bool has_stacks(const struct event_list *events)
{
	vector_for_each(event, &events->events) {
		if ((*event)->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			return true;
	}
	return false;
}

/* Frames are matched with their samples by time, which BPF and the tracer take from this clock. */
static bool is_on_monotonic_clock(const struct event_list *events)
{
	return events->events.items[0]->attr.use_clockid;
}

static struct error *start_stopping(struct python_frames *frames)
{
	const struct python_options *options = &frames->options;
	if (host_is(ARCH_UNKNOWN))
		return error_new("threads can be stopped only on x86-64 and arm64");
	TRY(stopping_init(&frames->stopping, options->events, options->target,
			  options->rate_is_default ? PYTHON_STOPPING_FREQUENCY : 0,
			  options->paused));
	if (frames->stopping.plans.count)
		return NULL;
	return error_new("without BPF, they can be read only for samples in user mode, and not for "
			 "tracepoints or groups with :S\nuse sudo");
}

/* A wrong guess costs only time: pmrec's own, or that of an interpreter's first samples. */
static bool looks_like_python(const struct target *target)
{
	return target->kind == TARGET_COMMAND && strstr(target->description, "py");
}

/* The error says why neither way is open. */
static struct error *choose_way(struct python_frames *frames)
{
	const struct python_options *options = &frames->options;
	if (!is_on_monotonic_clock(options->events))
		return error_new("they cannot be read while recording on perf's own clock");
	if (options->mode == PYTHON_STOP)
		return start_stopping(frames);
	struct error *err =
		in_kernel_init(&frames->bpf, options->events, looks_like_python(options->target));
	if (!err || error_is_shortage(err) || options->mode == PYTHON_BPF ||
	    !target_is_tasks(options->target))
		return err;
	if (options->target->kind != TARGET_COMMAND)
		return error_advise(err, "add --python stop to read them by stopping the thread "
					 "briefly at each sample");
	error_destroy(err);
	return start_stopping(frames);
}

struct error *python_frames_init(struct python_frames *frames, const struct python_options *options)
{
	frames->options = *options;
	if (options->mode == PYTHON_STOP && !target_is_tasks(options->target))
		return error_usage("--python stop is for a command, -p or -t\n"
				   "pmrec does not stop every Python program of a machine");
	if (options->mode == PYTHON_OFF || !has_stacks(options->events)) {
		frames->options.mode = PYTHON_OFF;
		return NULL;
	}
	if (options->records_waits)
		TRY(python_sleepers_create(&frames->sleepers));
	frames->obstacle = choose_way(frames);
	return error_is_shortage(frames->obstacle) ? take_ptr(&frames->obstacle) : NULL;
}

void python_frames_deinit(struct python_frames *frames)
{
	in_kernel_deinit(&frames->bpf);
	python_sleepers_destroy(frames->sleepers);
	stopping_deinit(&frames->stopping);
	error_destroy(frames->obstacle);
	vector_deinit(&frames->loading);
	vector_for_each(warning, &frames->warnings)
		error_destroy(*warning);
	vector_deinit(&frames->warnings);
}

struct error *python_frames_attach(struct python_frames *frames, const struct event_set *events,
				   const struct ring_set *rings)
{
	frames->stopping.rings = rings;
	struct error *err = in_kernel_attach(&frames->bpf, events);
	if (!err || error_is_shortage(err))
		return err;
	in_kernel_deinit(&frames->bpf);
	frames->obstacle = err;
	return NULL;
}

int python_frames_program_fd(const struct python_frames *frames)
{
	return in_kernel_sample_program_fd(&frames->bpf);
}

void python_frames_pause(const struct python_frames *frames, bool paused)
{
	struct tracer_request request = { .kind = paused ? REQUEST_PAUSE : REQUEST_RESUME };
	tracer_ask(&frames->stopping.tracer, &request);
}

/* Sets `*is_done` unless the process is still in its exec. */
static struct error *announce(struct python_frames *frames, const struct loading_interpreter *found,
			      bool *is_done)
{
	struct tracer_request request = { REQUEST_INTERPRETER,
					  found->pid,
					  { .interpreter = found->interpreter } };
	enum program_state state = program_read_key(found->pid, &request.program.key);
	*is_done = state != PROGRAM_LOADING;
	if (state != PROGRAM_KNOWN)
		return NULL;
	if (frames->sleepers)
		python_sleepers_add_program(frames->sleepers, &request.program);
	tracer_ask(&frames->stopping.tracer, &request);
	return in_kernel_add_program(&frames->bpf, &request.program);
}

static struct error *announce_loaded(struct python_frames *frames)
{
	for (size_t i = frames->loading.count; i--;) {
		bool is_done;
		TRY(announce(frames, &frames->loading.items[i], &is_done));
		if (is_done)
			frames->loading.items[i] = frames->loading.items[--frames->loading.count];
	}
	return NULL;
}

static struct error *note_first_interpreter(struct python_frames *frames)
{
	frames->has_met_interpreter = true;
	if (frames->bpf.forwarder)
		frames->obstacle = error_advise(in_kernel_load_reader(&frames->bpf),
						"--python stop reads them without BPF");
	if (error_is_shortage(frames->obstacle))
		return take_ptr(&frames->obstacle);
	if (!frames->obstacle)
		return NULL;
	return warning_list_add(
		&frames->warnings,
		error_new("%s have no Python frames: %s",
			  frames->sleepers ? "the stacks of running threads" : "stacks",
			  frames->obstacle->message));
}

static struct error *note_unknown_version(struct python_frames *frames, const char *path)
{
	if (frames->has_met_unknown_version)
		return NULL;
	frames->has_met_unknown_version = true;
	return warning_list_add(
		&frames->warnings,
		error_new("%s has native stacks only: it is not a version of Python that pmrec "
			  "knows\nthose are CPython 3.%d to 3.%d, for 64 bits",
			  path, PYTHON_OLDEST_MINOR, PYTHON_NEWEST_MINOR));
}

static struct error *note_mapping(void *context, const struct task_change *change,
				  const struct binary *binary, const struct python_binary *python)
{
	struct python_frames *frames = context;
	if (!python->has_layout)
		return note_unknown_version(frames, change->mapping.path);
	if (!frames->has_met_interpreter)
		TRY(note_first_interpreter(frames));
	struct loading_interpreter found = { .pid = change->pid };
	if (!python_binary_locate(python, binary, change->mapping.start, change->mapping.offset,
				  &found.interpreter))
		return NULL;
	TRY_ALLOC(vector_push(&frames->loading, found));
	return announce_loaded(frames);
}

struct python_observer python_frames_observer(struct python_frames *frames)
{
	return (struct python_observer){ frames->options.mode == PYTHON_OFF ? NULL : note_mapping,
					 frames };
}

struct error *python_frames_push(struct python_frames *frames, struct ingest *ingest)
{
	TRY(announce_loaded(frames));
	TRY(in_kernel_push(&frames->bpf, ingest));
	return stopping_push(&frames->stopping, ingest, &frames->warnings);
}

struct error *python_frames_end_round(struct python_frames *frames, struct ingest *ingest,
				      uint64_t advanced_ns)
{
	stopping_advance(&frames->stopping, advanced_ns);
	return python_frames_push(frames, ingest);
}
