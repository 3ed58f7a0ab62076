#include "record/python/in_kernel.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "config.h"
#include "record/target/proc.h"

#define RING_BYTES_PER_CPU MIB
#define LARGEST_RING (64 * MIB)

#if HAVE_BPF
static const uint8_t forwarder_object[] = {
#include "forward.bpf.inc"
};
static const uint8_t reader_object[] = {
#include "frames.bpf.inc"
};
#else
static const uint8_t forwarder_object[1], reader_object[1];
#endif

/* The kernel wants a program of another type for each kind of event. */
static const char *const program_names[] = { "at_sample", "at_tracepoint", "at_probe" };
enum program {
	AT_SAMPLE,
	AT_TRACEPOINT,
	AT_PROBE,
	NO_PROGRAM
};

static bool is_probe(const struct event *event)
{
	return event->probe_path || strcmp(event->pmu_name, "kprobe") == 0 ||
	       strcmp(event->pmu_name, "uprobe") == 0 ||
	       (event->tracepoint_format && strstr(event->tracepoint_format, "__probe_"));
}

static enum program program_for(const struct event *event)
{
	if (event->unsupported || event->system_wide || !event->attr.sample_period ||
	    !(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return NO_PROGRAM;
	if (is_probe(event))
		return AT_PROBE;
	return event->attr.type == PERF_TYPE_TRACEPOINT ? AT_TRACEPOINT : AT_SAMPLE;
}

static bool is_needed(const struct event_list *events, enum program program)
{
	vector_for_each(event, &events->events) {
		if (program_for(*event) == program)
			return true;
	}
	return false;
}

static struct error *write_settings(const struct bpf_module *module)
{
	struct frames_settings settings = { .pid_namespace = proc_pid_namespace() };
	if (!bpf_module_put(module, "settings", &(uint32_t){ 0 }, &settings))
		return error_from_errno("cannot set up the BPF program");
	return NULL;
}

struct error *in_kernel_load_reader(struct in_kernel *bpf)
{
	if (bpf->reader)
		return NULL;
	AUTO_DESTROY(bpf_module) struct bpf_module *module = NULL;
	TRY(bpf_module_create(span_of(reader_object, sizeof(reader_object)), &module));
	for (enum program program = AT_TRACEPOINT; program < NO_PROGRAM; program++) {
		if (!is_needed(bpf->events, program))
			bpf_module_leave_out(module, program_names[program]);
	}
	size_t ring_size = 2 * RING_BYTES_PER_CPU;
	while (ring_size < MIN(get_nprocs() * RING_BYTES_PER_CPU, LARGEST_RING))
		ring_size *= 2;
	bpf_module_size_map(module, "records", ring_size);
	bpf_module_size_map(module, "workspaces", get_nprocs_conf());
	TRY(bpf_module_load(module));
	TRY(write_settings(module));
	int fd = bpf_module_program_fd(module, program_names[AT_SAMPLE]);
	if (!bpf_module_put(bpf->forwarder, "next", &(uint32_t){ 0 }, &fd))
		return error_from_errno("cannot chain two BPF programs");
	bpf->reader = take_ptr(&module);
	return NULL;
}

static struct error *load(struct in_kernel *bpf, bool expects_python)
{
	TRY(bpf_module_create(span_of(forwarder_object, sizeof(forwarder_object)),
			      &bpf->forwarder));
	TRY(bpf_module_load(bpf->forwarder));
	bool can_wait = !expects_python && !is_needed(bpf->events, AT_TRACEPOINT) &&
			!is_needed(bpf->events, AT_PROBE);
	return can_wait ? NULL : in_kernel_load_reader(bpf);
}

struct error *in_kernel_init(struct in_kernel *bpf, const struct event_list *events,
			     bool expects_python)
{
	bpf->events = events;
	struct error *err = load(bpf, expects_python);
	if (err)
		in_kernel_deinit(bpf);
	return err;
}

void in_kernel_deinit(struct in_kernel *bpf)
{
	bpf_module_destroy(bpf->reader);
	bpf_module_destroy(bpf->forwarder);
	*bpf = (struct in_kernel){ 0 };
}

struct error *in_kernel_attach(const struct in_kernel *bpf, const struct event_set *events)
{
	vector_for_each(opened, &events->opened) {
		enum program program = program_for(opened->event);
		if (program == NO_PROGRAM || !bpf->forwarder)
			continue;
		int fd = program == AT_SAMPLE
				 ? in_kernel_sample_program_fd(bpf)
				 : bpf_module_program_fd(bpf->reader, program_names[program]);
		/*
		 * A tracepoint has one list of programs, for all the events that are open on it.
		 * The event at context switches may have a program already, which goes on with this
		 * one.
		 */
		if (ioctl(opened->fd, PERF_EVENT_IOC_SET_BPF, fd) < 0 && errno != EEXIST)
			return error_from_errno("cannot attach a BPF program to %s",
						opened->event->name);
	}
	return NULL;
}

int in_kernel_sample_program_fd(const struct in_kernel *bpf)
{
	return bpf->forwarder ? bpf_module_program_fd(bpf->forwarder, "forward") : -1;
}

struct error *in_kernel_add_program(const struct in_kernel *bpf,
				    const struct python_program *program)
{
	if (bpf->reader &&
	    !bpf_module_put(bpf->reader, "interpreters", &program->key, &program->interpreter))
		return error_from_errno("cannot tell the BPF program of an interpreter");
	return NULL;
}

static struct error *push_record(void *ingest, struct span record)
{
	return ingest_push_python(ingest, record);
}

struct error *in_kernel_push(struct in_kernel *bpf, struct ingest *ingest)
{
	return bpf->reader ? bpf_module_read(bpf->reader, "records", push_record, ingest) : NULL;
}
